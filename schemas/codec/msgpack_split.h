/* Reads one long list of a MessagePack map item by item, so that the map need not be decoded all at once. */
#pragma once

#include "schemas/descriptors.h"

typedef struct {
    const char *name;   /* the key of the list */
    size_t items_left;  /* the caller counts this down as it takes the list's items from the input */
    size_t pairs_left;  /* of the map */
    GByteArray *others; /* the map without the list; complete after split_end */
} Split;

/*
 * These functions remove what they read from the start of `input`, and return false if it is not valid.
 *
 * split_begin reads a map up to the first item of the list, or to its end if it has no such list. The caller
 * sets `name` and `others` first.
 */
bool split_begin(Split *split, Bytes *input);
/* Reads the rest of the map, once all the items have been taken. */
bool split_end(Split *split, Bytes *input);
/* Takes one whole value. */
bool split_take(Bytes *input, Bytes *value);
