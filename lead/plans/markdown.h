/* A Markdown file as a flat list of pieces that know their lines. Comments yield no piece. */
#pragma once

#include "base/error.h"
#include "schemas/descriptors.h"

typedef struct {
    const char *data;
    size_t size;
} Span;

typedef enum {
    BLOCK_HEADING, /* outside any list or quotation */
    BLOCK_LINE,    /* one line of a paragraph */
    BLOCK_ROW,     /* of a table's body */
    BLOCK_VERBATIM,
} BlockKind;

typedef enum {
    BOX_NONE,
    BOX_OPEN,
    BOX_TICKED,
} Box;

typedef struct {
    const char *text; /* without markup */
    TextList codes;   /* its code spans */
} Cell;

typedef LIST_OF(Cell) CellList;

typedef struct {
    int line;
    CellList cells;
} TableHead;

/* The unit in which plans are read: a heading, one line of a paragraph, a table's row, or a block of code. */
typedef struct {
    BlockKind kind;
    int line, last; /* counted from 1 */
    int level;      /* of a heading */
    int depth;      /* how many list items it is nested in */
    Box box;
    bool opens_item, opens_paragraph;
    const char *text; /* a line as written, less its indentation and marks; else without markup */
    size_t offset;    /* of a line's `text` in the file */
    TextList codes;
    CellList cells;
    const TableHead *head;
} Piece;

typedef LIST_OF(const Piece *) PieceList;

typedef struct {
    const char *file; /* for messages */
    Span text;        /* owned by the caller */
    PieceList pieces;
    int lines;
    uint32_t *starts; /* the offset of each line, then the file's size */
    Arena *arena;
} Markdown;

/*
 * Refuses text that is not UTF-8, or is over the limits on size and depth. Errors begin with `FILE:LINE: `.
 */
bool markdown_read(const char *file, Bytes text, Markdown *markdown, Arena *arena, GError **error);

/* A line of the file, without its end. */
Span markdown_line(const Markdown *markdown, int line);
/* Returns the pieces as they were written, with LF for line ends, and with their tables' header rows. */
const char *markdown_excerpt(const Markdown *markdown, PieceList pieces);
/* Whether a later piece is part of the list item that `item` opens. */
bool piece_is_within(const Piece *piece, const Piece *item);
/* The cell under the first column whose title begins with one of these words, or NULL. */
const Cell *row_cell(const Piece *row, const char *const *words);
#define ROW_CELL(row, ...) row_cell(row, (const char *const[]){__VA_ARGS__, NULL})
/* Returns the line end that the text uses first, or "\n" if it has none. */
const char *line_end_of(Span text);

#define markdown_refuse(markdown, line, error, format, ...)                                                  \
    fail(error, ERROR_INVALID, "%s:%d: " format, (markdown)->file, line, ##__VA_ARGS__)

/*
 * These check the limits on a file, for markdown.c. Most run before cmark sees the text, because cmark would
 * be slow on a file that breaks them.
 */
bool markdown_check_size(const Markdown *markdown, GError **error);
/* `markdown->starts` must be filled in first. */
bool markdown_check_lines(const Markdown *markdown, GError **error);
bool markdown_check_depth(const Markdown *markdown, int line, int depth, GError **error);
