/* One YAML document as a plain tree: no aliases, tags or NULs, and bounded in size and depth. */
#pragma once

#include "base/arena.h"

typedef enum {
    NODE_NULL,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
} NodeKind;

/* A mapping's children are its keys and values in turn. */
typedef struct Node {
    NodeKind kind;
    int line;
    const char *text; /* a scalar's text, as written */
    struct Node *children, *next;
} Node;

/* The tree lives in the arena. An empty document is a null node. Errors begin with `FILE:LINE: `. */
const Node *yaml_tree_read(const char *file, const char *text, size_t size, Arena *arena, GError **error);
