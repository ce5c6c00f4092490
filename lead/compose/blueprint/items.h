/* The items of a fan-out. */
#pragma once

#include "schemas/types.h"

typedef struct {
    const char *value; /* what a command gets */
    const char *shown; /* what a template gets: unique in its list, and without secrets */
    size_t number;     /* from 1 */
} Item;

typedef LIST_OF(Item) ItemList;

/*
 * Splits at commas, and leaves out empty and repeated items. Paths start from `directory`, unless that is
 * NULL.
 */
ItemList items_split(const char *text, ItemKind kind, const char *directory, Arena *arena);
