/* A Markdown file as a tree of headings and list items, with what each says of its own state. */
#pragma once

#include "lead/plans/entries.h"

typedef struct OutlineNode OutlineNode;

struct OutlineNode {
    const Piece *piece;
    const char *form;           /* heading, box, item, line or row; "" for what cannot begin a step */
    const char *text;           /* without its box; a numbered item's begins with its number */
    const char *above;          /* the heading above it, or the titles of its table's columns */
    const OutlineNode *heading; /* the nearest one above it, but not the file's title */
    const OutlineNode *end;     /* follows the last node that is under it */
    Box box;
    bool is_optional; /* Kiro's star follows its box */
    bool is_aside;    /* it is under a heading such as "Acceptance criteria" */
    PlanState state;
    const char *status;
    const char *unknown_status; /* from a field or a column, if no state has these words */
};

typedef LIST_OF(OutlineNode) OutlineTree;

/* There is a node for each piece, in the file's order. */
OutlineTree outline_tree_make(const PlanReader *reader, const Markdown *markdown);
/* Returns the node's text, or its lines if it is a block of code. */
const char *outline_node_text(const Markdown *markdown, const OutlineNode *node);
size_t outline_node_lines(const OutlineNode *node);
/* Whether any heading above the node matches the pattern. */
bool outline_node_is_under(const OutlineNode *node, const GRegex *heading);
