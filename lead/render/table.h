/* Aligned columns. Any text may be a cell: it is put on one line, escaped, and cut to fit the terminal. */
#pragma once

#include "lead/render/screen.h"

typedef struct Table Table;

/* A list of columns ends with a zeroed one. */
typedef struct {
    const char *title; /* if the first is "", there is no heading */
    bool right;        /* aligned to the right */
    bool elastic;      /* it is cut when the terminal is too narrow */
    bool wraps;        /* for an elastic last column: it wraps instead of being cut */
    bool optional;     /* left out if all its cells are empty */
} Column;

Table *table_new(const Screen *screen, const Column *columns);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Cells fill row after row. NULL is an empty one. A long table is printed in parts as it grows. */
void table_cell(Table *table, Style style, const char *text);
void table_cellf(Table *table, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds a cell with the number, or an empty cell for 0. */
void table_id(Table *table, int64_t id);
/* Adds a cell, and frees `text` with g_free. */
void table_take(Table *table, Style style, char *text);

/* Prints the rows that are not printed yet. A table with no row prints nothing. */
void table_print(Table *table);
