/*
 * A row's key is its team (0 for none), its table, and then further parts. Numbers are big-endian, so keys
 * sort in numeric order.
 */
#pragma once

#include <string.h>

#include "schemas/descriptors.h"

enum {
    KEY_CAPACITY = 440,
    KEY_TABLE_OFFSET = sizeof(int64_t),
    /* The longest text that key_with_text accepts. */
    KEY_TEXT_BYTES = 380,
};

typedef struct {
    size_t size;
    uint8_t bytes[KEY_CAPACITY];
} Key;

/* KEY(team, table, numbers...). No number may be negative. */
#define KEY(...) key_from_parts((int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
/* A key with only the team is the prefix of all the team's rows. */
static inline Key key_from_parts(const int64_t *parts, size_t count)
{
    Key key;
    key.size = 0;
    g_assert(count * sizeof *parts <= KEY_CAPACITY);
    for (size_t i = 0; i < count; i++) {
        uint64_t big_endian = GUINT64_TO_BE((uint64_t)parts[i]);
        /* The second part is the table, which takes one byte. */
        size_t size = i == 1 ? 1 : sizeof big_endian;
        memcpy(key.bytes + key.size, (uint8_t *)&big_endian + sizeof big_endian - size, size);
        key.size += size;
    }
    return key;
}

Key key_with_number(Key key, int64_t number);
Key key_with_text(Key key, const char *text, size_t size);
/* Appends 128 bits of the SHA-256 of a text of any length. They take the room of two numbers. */
Key key_with_hash(Key key, const char *text);
/* Returns 63 bits of the text's SHA-256. */
int64_t text_hash(const char *text);

/* Reads a number of the key. Index 0 is the first number after the table. */
int64_t key_number(const Key *key, size_t index);
int64_t key_last_number(const Key *key);

/* Returns a hash set of structs whose first field is the Bytes of a key. */
GHashTable *key_table_new(void);

/* A GHashFunc for `Bytes`. */
guint bytes_hash(const void *data);
