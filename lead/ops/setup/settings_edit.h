/* Changing one of an agent's settings files, and keeping all else that the user has in it. */
#pragma once

#include "schemas/codec/json.h"

typedef enum {
    EDIT_JSON_SERVER, /* the content is our entry of `mcpServers` */
    EDIT_JSON_MCP,    /* our entry of `mcp` */
    EDIT_JSON_HOOKS,  /* for each event, a group with our hook */
    EDIT_TOML_SERVER, /* our table of `mcp_servers` */
} EditKind;

typedef struct {
    EditKind kind;
    const char *path;
    json_t *content;
    const char *text; /* the file's new text, from edit_prepare */
} Edit;

typedef LIST_OF(Edit) EditList;

/* The text that the file would have if it held nothing but this edit. */
const char *edit_as_new_file(const Edit *edit, Arena *arena);
/*
 * Sets `text` to the file's new text, or to NULL if the file needs no change. It fails if the edit could
 * damage the file.
 */
bool edit_prepare(const Edit *edit, const char **text, Arena *arena, GError **error);
/* Replaces the file atomically. It follows links, and keeps the file's mode. */
bool edit_save(const char *path, const char *text, GError **error);
