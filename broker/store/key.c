#include "broker/store/key.h"

#include <string.h>

enum {
    HEAD_BYTES = sizeof(int64_t) + 1,
    DIGEST_BYTES = 32,
    HASH_BYTES = 16,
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

Key key_of(const int64_t *parts, size_t count)
{
    Key key = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 1)
            append(&key, &(uint8_t){(uint8_t)parts[i]}, 1);
        else
            append_number(&key, parts[i]);
    }
    return key;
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
    append(&key, digest, HASH_BYTES);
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
    return read_number(key->bytes + HEAD_BYTES + index * sizeof(int64_t));
}

int64_t key_last_number(const Key *key)
{
    return read_number(key->bytes + key->size - sizeof(int64_t));
}
