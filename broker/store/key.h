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
    KEY_NUMBERS_OFFSET = KEY_TABLE_OFFSET + 1,
    SHORT_KEY_CAPACITY = 32,
    /* The longest text that key_with_text accepts. */
    KEY_TEXT_BYTES = 380,
};

typedef struct {
    size_t size;
    uint8_t bytes[KEY_CAPACITY];
} Key;

#define KEY_PARTS(...) (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
/*
 * KEY(team, table, numbers...). No number may be negative. A key with only the team is the prefix of all the
 * team's rows.
 */
#define KEY(...) key_from_parts(KEY_PARTS(__VA_ARGS__))
/*
 * The Bytes of a key with at most two numbers, which last until the end of the block. Every command looks up
 * a dozen records, and to pass a whole Key would cost as much as the search.
 */
#define SHORT_KEY(...) key_write((uint8_t[SHORT_KEY_CAPACITY]){0}, SHORT_KEY_CAPACITY, KEY_PARTS(__VA_ARGS__))

static inline Bytes key_write(uint8_t *bytes, size_t capacity, const int64_t *parts, size_t count)
{
    g_assert(count * sizeof *parts <= capacity);
    size_t at = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        uint64_t big_endian = GUINT64_TO_BE((uint64_t)parts[i]);
        /* The second part is the table, which takes one byte. */
        size_t size = i == 1 ? 1 : sizeof big_endian;
        memcpy(bytes + at, (uint8_t *)&big_endian + sizeof big_endian - size, size);
        at += size;
    }
    return (Bytes){bytes, at};
}

static inline Key key_from_parts(const int64_t *parts, size_t count)
{
    Key key;
    key.size = key_write(key.bytes, KEY_CAPACITY, parts, count).size;
    return key;
}

static inline Bytes key_bytes(const Key *key)
{
    return (Bytes){key->bytes, key->size};
}

/* Sets a key to a short one followed by a text, without copying a whole Key. */
Bytes key_set(Key *key, Bytes start, const char *text, size_t size);
Key key_with_number(Key key, int64_t number);
Key key_with_text(Key key, const char *text, size_t size);
/* Appends 128 bits of the SHA-256 of a text of any length. They take the room of two numbers. */
Key key_with_hash(Key key, const char *text);
/* Returns 63 bits of the text's SHA-256. */
int64_t text_hash(const char *text);

/* Reads a number of the key. Index 0 is the first number after the table. */
int64_t key_number(const Key *key, size_t index);
int64_t key_last_number(const Key *key);

/* A hash set of structs whose first field is the Bytes of a key. It lives in an arena, and begins zeroed. */
typedef struct {
    struct KeySlot *slots;
    size_t capacity, count;
} KeyTable;

void *key_table_find(const KeyTable *table, Bytes key);
/* Adds a struct of this size, which is zeroed but for a copy of the key. The key must be new. */
void *key_table_add(KeyTable *table, Bytes key, size_t size, Arena *arena);

/* A GHashFunc for `Bytes`. */
guint bytes_hash(const void *data);
