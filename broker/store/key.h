/* A row's key: its team (0 for none), its table, then parts that sort as they compare. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    KEY_CAPACITY = 440,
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
Key key_of(const int64_t *parts, size_t count);

Key key_with_number(Key key, int64_t number);
Key key_with_text(Key key, const char *text, size_t size);
/* For a text of any length: 128 bits of its SHA-256, which take the room of two numbers. */
Key key_with_hash(Key key, const char *text);
/* 63 bits of the same. */
int64_t text_hash(const char *text);

/* The numbers after the table, counted from 0. */
int64_t key_number(const Key *key, size_t index);
int64_t key_last_number(const Key *key);
