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
    const char *text; /* for the caller to keep what edit_prepare gives */
} Edit;

typedef LIST_OF(Edit) EditList;

/* What a file would hold that has nothing else. */
const char *edit_show(const Edit *edit, Arena *arena);
/* The file's new text, or NULL if it needs no change. A file that it could damage is refused. */
bool edit_prepare(const Edit *edit, const char **text, Arena *arena, GError **error);
/* In one step, through any link, with the mode that the file had. */
bool edit_save(const char *path, const char *text, GError **error);
