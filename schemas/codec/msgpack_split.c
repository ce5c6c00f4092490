#include "schemas/codec/msgpack_split.h"

#include <string.h>

#include "schemas/codec/msgpack.h"

/* The tags of a kind of value: with a size of up to 4 or 5 bits in the tag itself, and with sizes after it.
 */
typedef struct {
    uint8_t short_tag, short_mask, tag8, tag16, tag32;
} Tags;

static const Tags MAP = {0x80, 0x0f, 0, 0xde, 0xdf}, ARRAY = {0x90, 0x0f, 0, 0xdc, 0xdd},
                  STRING = {0xa0, 0x1f, 0xd9, 0xda, 0xdb};

static Bytes after(Bytes input, size_t size)
{
    return (Bytes){(const uint8_t *)input.data + size, input.size - size};
}

/* Takes the header of a value of this kind. Otherwise returns false, and leaves the input as it was. */
static bool take_header(Bytes *input, const Tags *tags, size_t *count)
{
    const uint8_t *bytes = input->data;
    if (!input->size || !*bytes)
        return false;
    size_t width = *bytes == tags->tag8 ? 1 : *bytes == tags->tag16 ? 2 : *bytes == tags->tag32 ? 4 : 0;
    if (width ? width >= input->size : (*bytes & ~tags->short_mask) != tags->short_tag)
        return false;
    *count = width ? 0 : *bytes & tags->short_mask;
    for (size_t i = 1; i <= width; i++)
        *count = *count << 8 | bytes[i];
    *input = after(*input, width + 1);
    return true;
}

bool split_take(Bytes *input, Bytes *value)
{
    *value = (Bytes){input->data, msgpack_measure(*input, input->size)};
    *input = after(*input, value->size);
    return value->size > 0;
}

static bool is_text(Bytes value, const char *text)
{
    size_t size;
    return take_header(&value, &STRING, &size) && size == strlen(text) && memcmp(value.data, text, size) == 0;
}

/* Copies the value that follows the key, and counts the pair in the header of `others`. */
static bool keep_pair(Split *split, Bytes key, Bytes *input)
{
    Bytes value;
    if (!split_take(input, &value))
        return false;
    g_byte_array_append(split->others, key.data, (guint)(key.size + value.size));
    uint32_t pairs;
    memcpy(&pairs, split->others->data + 1, sizeof pairs);
    pairs = GUINT32_TO_BE(GUINT32_FROM_BE(pairs) + 1);
    memcpy(split->others->data + 1, &pairs, sizeof pairs);
    return true;
}

static bool read_pairs(Split *split, Bytes *input, bool stops_at_list)
{
    while (split->pairs_left) {
        Bytes key;
        split->pairs_left--;
        if (!split_take(input, &key))
            return false;
        if (is_text(key, split->name) && take_header(input, &ARRAY, &split->items_left))
            return stops_at_list;
        if (!keep_pair(split, key, input))
            return false;
    }
    return true;
}

bool split_begin(Split *split, Bytes *input)
{
    const uint8_t empty_map[] = {MAP.tag32, 0, 0, 0, 0};
    g_byte_array_set_size(split->others, 0);
    g_byte_array_append(split->others, empty_map, sizeof empty_map);
    split->items_left = 0;
    return take_header(input, &MAP, &split->pairs_left) && read_pairs(split, input, true);
}

bool split_end(Split *split, Bytes *input)
{
    g_assert(!split->items_left);
    return read_pairs(split, input, false);
}
