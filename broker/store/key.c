#include "broker/store/key.h"

/* This is 2^64 divided by the golden ratio, which spreads out numbers that are near each other. */
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

enum {
    TEAM_AND_TABLE_BYTES = KEY_TABLE_OFFSET + 1,
    DIGEST_BYTES = 32,
    KEY_HASH_BYTES = 16,
};

static void append(Key *key, const void *data, size_t size)
{
    g_assert(key->size + size <= KEY_CAPACITY);
    memcpy(key->bytes + key->size, data, size);
    key->size += size;
}

static void append_number(Key *key, int64_t number)
{
    uint64_t big_endian = GUINT64_TO_BE((uint64_t)number);
    append(key, &big_endian, sizeof big_endian);
}

static int64_t read_number(const uint8_t *bytes)
{
    uint64_t big_endian;
    memcpy(&big_endian, bytes, sizeof big_endian);
    return (int64_t)GUINT64_FROM_BE(big_endian);
}

Key key_with_number(Key key, int64_t number)
{
    append_number(&key, number);
    return key;
}

Key key_with_text(Key key, const char *text, size_t size)
{
    append(&key, text, size);
    return key;
}

static void digest_text(const char *text, uint8_t digest[DIGEST_BYTES])
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &(gsize){DIGEST_BYTES});
}

Key key_with_hash(Key key, const char *text)
{
    uint8_t digest[DIGEST_BYTES];
    digest_text(text, digest);
    append(&key, digest, KEY_HASH_BYTES);
    return key;
}

int64_t text_hash(const char *text)
{
    uint8_t digest[DIGEST_BYTES];
    digest_text(text, digest);
    return read_number(digest) & INT64_MAX;
}

int64_t key_number(const Key *key, size_t index)
{
    return read_number(key->bytes + TEAM_AND_TABLE_BYTES + index * sizeof(int64_t));
}

int64_t key_last_number(const Key *key)
{
    return read_number(key->bytes + key->size - sizeof(int64_t));
}

static uint64_t mix(uint64_t hash, uint64_t part)
{
    hash = (hash ^ part) * HASH_FACTOR;
    return hash ^ hash >> 32;
}

guint bytes_hash(const void *data)
{
    const Bytes *key = data;
    const uint8_t *bytes = key->data;
    uint64_t hash = 0;
    size_t at = 0;
    for (; at + sizeof(int64_t) <= key->size; at += sizeof(int64_t))
        hash = mix(hash, (uint64_t)read_number(bytes + at));
    for (; at < key->size; at++)
        hash = mix(hash, bytes[at]);
    return (guint)hash;
}

static gboolean bytes_equal(const void *first, const void *second)
{
    const Bytes *a = first, *b = second;
    return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

GHashTable *key_table_new(void)
{
    return g_hash_table_new(bytes_hash, bytes_equal);
}
