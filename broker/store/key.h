/* A row's key: its team (0 for none), its table, then parts that sort as they compare. */
#pragma once

#include <string.h>

#include "schemas/descriptors.h"

enum {
    KEY_CAPACITY = 440,
    KEY_TABLE_OFFSET = sizeof(int64_t),
    /* The most that key_with_text takes. */
    KEY_TEXT_BYTES = 380,
};

typedef struct {
    size_t size;
    uint8_t bytes[KEY_CAPACITY];
} Key;

/* KEY(team, table, numbers...). No number may be negative. */
#define KEY(...) key_of((int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
/* With the team alone, the prefix of all its rows. */
static inline Key key_of(const int64_t *parts, size_t count)
{
    Key key;
    key.size = 0;
    g_assert(count * sizeof *parts <= KEY_CAPACITY);
    for (size_t i = 0; i < count; i++) {
        uint64_t big_endian = GUINT64_TO_BE((uint64_t)parts[i]);
        size_t size = i == 1 ? 1 : sizeof big_endian;
        memcpy(key.bytes + key.size, (uint8_t *)&big_endian + sizeof big_endian - size, size);
        key.size += size;
    }
    return key;
}

Key key_with_number(Key key, int64_t number);
Key key_with_text(Key key, const char *text, size_t size);
/* For a text of any length: 128 bits of its SHA-256, which take the room of two numbers. */
Key key_with_hash(Key key, const char *text);
/* 63 bits of the same. */
int64_t text_hash(const char *text);

/* The numbers after the table, counted from 0. */
int64_t key_number(const Key *key, size_t index);
int64_t key_last_number(const Key *key);

/* A set of structs that begin with the Bytes of a key. */
GHashTable *key_table_new(void);

/* A GHashFunc for `Bytes`. */
guint bytes_hash(const void *data);
