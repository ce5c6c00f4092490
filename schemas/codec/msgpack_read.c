/*
 * Reading MessagePack straight into records, in one pass. msgpack-c's reader is not used, because it builds a
 * tree first, and trusts the counts in its input.
 */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

enum {
    MAX_DEPTH = 32,
    /*
     * The memory for decoded lists is limited, because an empty map is one byte on the wire but a whole
     * struct in memory.
     */
    ALLOWANCE_PER_INPUT_BYTE = 32,
    BASE_ALLOWANCE_BYTES = 1 << 20,
    FIRST_FORMAT_TAG = 0xc0,
    TRUE_TAG = 0xc3,
};

typedef enum {
    ITEM_BROKEN,
    ITEM_NIL,
    ITEM_BOOL,
    ITEM_INT,
    ITEM_UNSIGNED, /* too large for an int64_t, once it has been read */
    ITEM_TEXT,
    ITEM_BINARY,
    ITEM_OTHER,
    ITEM_ARRAY,
    ITEM_MAP,
} ItemKind;

/* One value. The elements of an array or a map follow it in the input. */
typedef struct {
    ItemKind kind;
    uint64_t number; /* the value, or else the count of bytes, elements or pairs */
} Item;

typedef struct {
    const uint8_t *at, *end;
    Arena *arena;
    size_t allowance;
    int depth;
} Decoder;

/* What follows each tag from FIRST_FORMAT_TAG on. */
static const struct {
    ItemKind kind;
    uint8_t number_bytes, more_bytes;
} FORMATS[] = {
    {ITEM_NIL, 0, 0},      {ITEM_BROKEN, 0, 0},   {ITEM_BOOL, 0, 0},     {ITEM_BOOL, 0, 0},
    {ITEM_BINARY, 1, 0},   {ITEM_BINARY, 2, 0},   {ITEM_BINARY, 4, 0},   {ITEM_OTHER, 1, 1},
    {ITEM_OTHER, 2, 1},    {ITEM_OTHER, 4, 1},    {ITEM_OTHER, 0, 4},    {ITEM_OTHER, 0, 8},
    {ITEM_UNSIGNED, 1, 0}, {ITEM_UNSIGNED, 2, 0}, {ITEM_UNSIGNED, 4, 0}, {ITEM_UNSIGNED, 8, 0},
    {ITEM_INT, 1, 0},      {ITEM_INT, 2, 0},      {ITEM_INT, 4, 0},      {ITEM_INT, 8, 0},
    {ITEM_OTHER, 0, 2},    {ITEM_OTHER, 0, 3},    {ITEM_OTHER, 0, 5},    {ITEM_OTHER, 0, 9},
    {ITEM_OTHER, 0, 17},   {ITEM_TEXT, 1, 0},     {ITEM_TEXT, 2, 0},     {ITEM_TEXT, 4, 0},
    {ITEM_ARRAY, 2, 0},    {ITEM_ARRAY, 4, 0},    {ITEM_MAP, 2, 0},      {ITEM_MAP, 4, 0},
};

static bool unpack_record(Decoder *decoder, const RecordType *type, Item map, void *record, GError **error);

static size_t bytes_left(const Decoder *decoder)
{
    return (size_t)(decoder->end - decoder->at);
}

static Item read_format(Decoder *decoder, uint8_t tag)
{
    size_t size = FORMATS[tag - FIRST_FORMAT_TAG].number_bytes;
    Item item = {FORMATS[tag - FIRST_FORMAT_TAG].kind, tag == TRUE_TAG};
    if (size > bytes_left(decoder))
        return (Item){ITEM_BROKEN, 0};
    if (item.kind == ITEM_INT && *decoder->at > INT8_MAX)
        item.number = UINT64_MAX;
    for (size_t i = 0; i < size; i++)
        item.number = item.number << 8 | decoder->at[i];
    decoder->at += size;
    item.number += FORMATS[tag - FIRST_FORMAT_TAG].more_bytes;
    if (item.kind == ITEM_UNSIGNED && item.number <= INT64_MAX)
        item.kind = ITEM_INT;
    return item;
}

/* The tags outside FORMATS hold a small integer, or the size of a small map, array or text. */
static inline Item read_item(Decoder *decoder)
{
    if (!bytes_left(decoder))
        return (Item){ITEM_BROKEN, 0};
    uint8_t tag = *decoder->at++;
    Item item;
    if ((tag & 0xe0) == 0xa0)
        item = (Item){ITEM_TEXT, tag & 0x1f};
    else if (tag < 0x80 || tag >= 0xe0)
        return (Item){ITEM_INT, (uint64_t)(tag < 0x80 ? tag : tag - 0x100)};
    else if (tag < 0xa0)
        item = (Item){tag < 0x90 ? ITEM_MAP : ITEM_ARRAY, tag & 0x0f};
    else
        item = read_format(decoder, tag);
    /* Every element takes at least a byte, so no count can exceed the bytes that are left. */
    if (item.kind >= ITEM_TEXT && item.number > bytes_left(decoder))
        return (Item){ITEM_BROKEN, 0};
    if (item.kind >= ITEM_TEXT && item.kind <= ITEM_OTHER)
        decoder->at += item.number;
    return item;
}

/* The contents of the text or binary that was read last. */
static const char *contents(const Decoder *decoder, Item item)
{
    return (const char *)decoder->at - item.number;
}

static bool fail_as_broken(GError **error)
{
    return fail(error, ERROR_INVALID, "it is not one whole MessagePack value");
}

static bool descend(Decoder *decoder, GError **error)
{
    return ++decoder->depth <= MAX_DEPTH || fail(error, ERROR_INVALID, "it is nested too deeply");
}

static bool skip_value(Decoder *decoder, Item item, GError **error)
{
    if (item.kind < ITEM_ARRAY)
        return item.kind != ITEM_BROKEN || fail_as_broken(error);
    if (!descend(decoder, error))
        return false;
    for (uint64_t left = item.kind == ITEM_MAP ? 2 * item.number : item.number; left; left--)
        if (!skip_value(decoder, read_item(decoder), error))
            return false;
    decoder->depth--;
    return true;
}

static bool unpack_text(Decoder *decoder, Item item, const char **text, GError **error)
{
    if (item.kind != ITEM_TEXT)
        return fail(error, ERROR_INVALID, "it must be text");
    if (!text_is_valid(contents(decoder, item), item.number))
        return fail(error, ERROR_INVALID, "it is not UTF-8, or holds a NUL");
    *text = arena_copy(decoder->arena, contents(decoder, item), item.number);
    return true;
}

static bool unpack_int(Item item, int64_t *value, GError **error)
{
    *value = (int64_t)item.number;
    return item.kind == ITEM_INT || fail(error, ERROR_INVALID, "it must be a whole number");
}

static bool unpack_value(Decoder *decoder, const Field *field, Item item, void *slot, GError **error)
{
    const char *choice = NULL;
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_JSON:
        return unpack_text(decoder, item, slot, error);
    case KIND_BYTES:
        if (item.kind != ITEM_BINARY)
            return fail(error, ERROR_INVALID, "it must be binary");
        *(Bytes *)slot = (Bytes){contents(decoder, item), item.number};
        return true;
    case KIND_BOOL:
    case KIND_MAYBE_BOOL:
        if (item.kind != ITEM_BOOL)
            return fail(error, ERROR_INVALID, "it must be true or false");
        if (field->kind == KIND_BOOL)
            *(bool *)slot = item.number;
        else
            *(Maybe *)slot = some((int64_t)item.number);
        return true;
    case KIND_MAYBE_INT:
        ((Maybe *)slot)->set = true;
        return unpack_int(item, &((Maybe *)slot)->value, error);
    case KIND_ENUM:
        return unpack_text(decoder, item, &choice, error) && enum_parse(field->choices, choice, slot, error);
    case KIND_RECORD:
        return unpack_record(decoder, field->record, item, slot, error);
    default:
        return unpack_int(item, slot, error);
    }
}

static bool unpack_list(Decoder *decoder, const Field *field, Item array, void *record, GError **error)
{
    if (array.kind != ITEM_ARRAY)
        return fail(error, ERROR_INVALID, "it must be a list");
    uint64_t size = array.number * field_item_size(field);
    if (size > decoder->allowance)
        return fail(error, ERROR_LIMIT, "it has too many empty items");
    decoder->allowance -= size;
    AnyList list = {arena_alloc(decoder->arena, size), array.number, array.number};
    memcpy(field_at(field, record), &list, sizeof list);
    for (size_t i = 0; i < list.len; i++)
        if (!unpack_value(decoder, field, read_item(decoder), field_item(field, &list, i), error))
            return false;
    return true;
}

/*
 * Returns the field's index, or `type->count` if there is no such field. Fields usually come in their
 * declared order, so the search begins after the last one found.
 */
static size_t match_field(const RecordType *type, const char *name, size_t size, size_t first)
{
    for (size_t tried = 0, index = first; tried < type->count; tried++, index++) {
        index = index < type->count ? index : 0;
        const Field *field = &type->fields[index];
        if (field->name_size == size && memcmp(field->name, name, size) == 0)
            return index;
    }
    return type->count;
}

static bool unpack_record(Decoder *decoder, const RecordType *type, Item map, void *record, GError **error)
{
    if (map.kind != ITEM_MAP)
        return fail(error, ERROR_INVALID, "it must be a map");
    if (!descend(decoder, error))
        return false;
    uint8_t seen[MAX_FIELDS / 8] = {0};
    for (size_t left = map.number, index = type->count; left; left--) {
        Item key = read_item(decoder);
        if (key.kind != ITEM_TEXT)
            return fail(error, ERROR_INVALID, "the keys of a map must be text");
        index = match_field(type, contents(decoder, key), key.number, index + 1);
        Item value = read_item(decoder);
        if (index == type->count || value.kind == ITEM_NIL) {
            if (!skip_value(decoder, value, error))
                return false;
            continue;
        }
        const Field *field = &type->fields[index];
        if (seen[index / 8] & 1 << index % 8)
            return fail(error, ERROR_INVALID, "'%s' is given twice", field->name);
        seen[index / 8] |= 1 << index % 8;
        if (!(field->list
                  ? unpack_list(decoder, field, value, record, error)
                  : unpack_value(decoder, field, value, field_slot(field, record, decoder->arena), error))) {
            g_prefix_error(error, "%s: ", field->name);
            return false;
        }
    }
    decoder->depth--;
    return true;
}

bool msgpack_decode(const RecordType *type, Bytes input, void *record, Arena *arena, GError **error)
{
    memset(record, 0, type->size);
    if (!input.size)
        return true;
    const Decoder start = {input.data, (const uint8_t *)input.data + input.size, arena,
                           .allowance = BASE_ALLOWANCE_BYTES + input.size * ALLOWANCE_PER_INPUT_BYTE};
    Decoder decoder = start;
    g_autoptr(GError) cause = NULL;
    if (unpack_record(&decoder, type, read_item(&decoder), record, &cause) && !bytes_left(&decoder))
        return true;
    /* If the input is not MessagePack at all, that says more than the first field that went wrong. */
    decoder = start;
    if (!skip_value(&decoder, read_item(&decoder), error))
        return false;
    if (bytes_left(&decoder) || !cause)
        return fail_as_broken(error);
    return fail(error, error_code(cause), "%s", cause->message);
}

size_t msgpack_measure(Bytes input, uint64_t most_elements)
{
    Decoder decoder = {input.data, .end = (const uint8_t *)input.data + input.size};
    for (uint64_t seen = 0, expected = 1; seen < expected; seen++) {
        Item item = read_item(&decoder);
        expected += item.kind == ITEM_MAP ? 2 * item.number : item.kind == ITEM_ARRAY ? item.number : 0;
        if (item.kind == ITEM_BROKEN || expected > most_elements)
            return 0;
    }
    return input.size - bytes_left(&decoder);
}
