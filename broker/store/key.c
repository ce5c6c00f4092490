#include "broker/store/key.h"

/* This is 2^64 divided by the golden ratio, which spreads out numbers that are near each other. */
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

enum {
    DIGEST_BYTES = 32,
    KEY_HASH_BYTES = 16,
    FIRST_SLOTS = 64,
};

struct KeySlot {
    guint hash;
    Bytes *item;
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

Bytes key_set(Key *key, Bytes start, const char *text, size_t size)
{
    key->size = 0;
    append(key, start.data, start.size);
    append(key, text, size);
    return key_bytes(key);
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
    return read_number(key->bytes + KEY_NUMBERS_OFFSET + index * sizeof(int64_t));
}

int64_t key_last_number(const Key *key)
{
    return read_number(key->bytes + key->size - sizeof(int64_t));
}

static uint64_t word_at(const void *bytes, size_t at)
{
    uint64_t word;
    memcpy(&word, (const uint8_t *)bytes + at, sizeof word);
    return word;
}

static uint64_t mix(uint64_t hash, uint64_t part)
{
    hash = (hash ^ part) * HASH_FACTOR;
    return hash ^ hash >> 32;
}

/*
 * This function and the next read a key in the pieces that it was just written in. A read across two pieces
 * would have to wait until both had left the processor's store buffer.
 */
G_ALWAYS_INLINE static inline guint hash_of(Bytes key)
{
    const uint8_t *bytes = key.data;
    uint64_t hash = 0;
    size_t at = 0;
    if (key.size >= KEY_NUMBERS_OFFSET) {
        hash = (GUINT64_FROM_BE(word_at(bytes, 0)) << 8 | bytes[KEY_TABLE_OFFSET]) * HASH_FACTOR;
        at = KEY_NUMBERS_OFFSET;
    }
    for (; at + sizeof hash <= key.size; at += sizeof hash)
        hash = mix(hash, GUINT64_FROM_BE(word_at(bytes, at)));
    for (; at < key.size; at++)
        hash = mix(hash, bytes[at]);
    return (guint)(hash >> 32);
}

G_ALWAYS_INLINE static inline bool is_same_key(const uint8_t *a, const uint8_t *b, size_t size)
{
    if (size % sizeof(int64_t) != 1 || size < KEY_NUMBERS_OFFSET)
        return memcmp(a, b, size) == 0;
    uint64_t difference = (word_at(a, 0) ^ word_at(b, 0)) | (a[KEY_TABLE_OFFSET] ^ b[KEY_TABLE_OFFSET]);
    for (size_t at = KEY_NUMBERS_OFFSET; at < size; at += sizeof difference)
        difference |= word_at(a, at) ^ word_at(b, at);
    return !difference;
}

guint bytes_hash(const void *data)
{
    return hash_of(*(const Bytes *)data);
}

G_ALWAYS_INLINE static inline void *find(const KeyTable *table, Bytes key)
{
    guint hash = hash_of(key);
    for (size_t at = hash;; at++) {
        const struct KeySlot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->item || (slot->hash == hash && slot->item->size == key.size &&
                            is_same_key(slot->item->data, key.data, key.size)))
            return slot->item;
    }
}

G_NO_INLINE static void *find_any_size(const KeyTable *table, Bytes key)
{
    return find(table, key);
}

/* Most keys have one number, and a search that knows their size has no loops over their parts. */
void *key_table_find(const KeyTable *table, Bytes key)
{
    const size_t usual_size = KEY_NUMBERS_OFFSET + sizeof(int64_t);
    if (!table->count)
        return NULL;
    return key.size == usual_size ? find(table, (Bytes){key.data, usual_size}) : find_any_size(table, key);
}

static void fill_slot(KeyTable *table, struct KeySlot slot)
{
    size_t at = slot.hash;
    while (table->slots[at & (table->capacity - 1)].item)
        at++;
    table->slots[at & (table->capacity - 1)] = slot;
}

static void grow(KeyTable *table, Arena *arena)
{
    KeyTable old = *table;
    table->capacity = MAX(2 * old.capacity, FIRST_SLOTS);
    table->slots = arena_alloc(arena, table->capacity * sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].item)
            fill_slot(table, old.slots[i]);
}

void *key_table_add(KeyTable *table, Bytes key, size_t size, Arena *arena)
{
    if (2 * ++table->count > table->capacity)
        grow(table, arena);
    char *item = arena_alloc(arena, size + key.size);
    *(Bytes *)item = (Bytes){memcpy(item + size, key.data, key.size), key.size};
    fill_slot(table, (struct KeySlot){hash_of(key), (Bytes *)item});
    return item;
}
