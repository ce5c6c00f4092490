#include "broker/store/changes.h"

#include <string.h>

/* The key and the value follow it. */
typedef struct {
    uint32_t key, value;
} Sizes;

void changes_add(GByteArray *changes, Row change)
{
    Sizes sizes = {(uint32_t)change.key.size, (uint32_t)change.value.size};
    g_byte_array_append(changes, (const guint8 *)&sizes, sizeof sizes);
    g_byte_array_append(changes, change.key.data, sizes.key);
    g_byte_array_append(changes, change.value.data, sizes.value);
}

bool changes_take(Bytes *changes, Row *change)
{
    Sizes sizes;
    if (changes->size < sizeof sizes)
        return false;
    memcpy(&sizes, changes->data, sizeof sizes);
    size_t whole = sizeof sizes + sizes.key + sizes.value;
    if (changes->size < whole)
        return false;
    const uint8_t *key = (const uint8_t *)changes->data + sizeof sizes;
    *change = (Row){{key, sizes.key}, {key + sizes.key, sizes.value}};
    *changes = (Bytes){(const uint8_t *)changes->data + whole, changes->size - whole};
    return true;
}
