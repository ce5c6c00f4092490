#include "schemas/codec/msgpack.h"

#include <msgpack.h>
#include <string.h>

#include "base/error.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack_scan.h"

enum {
    MAX_FIELDS = 128,
    /*
     * The memory for decoded lists is limited, because an empty map is one byte on the wire but a whole
     * struct in memory.
     */
    ALLOWANCE_PER_INPUT_BYTE = 32,
    BASE_ALLOWANCE_BYTES = 1 << 20,
    GROWTH_BYTES = 500,
};

typedef struct {
    Arena *arena;
    size_t allowance;
} Decoder;

typedef struct {
    GByteArray *array;
    size_t used;
} Output;

static void pack_record(msgpack_packer *packer, const RecordType *type, const void *record);
static bool unpack_record(Decoder *decoder, const RecordType *type, const msgpack_object *object,
                          void *record, GError **error);

/*
 * GLib checks one byte at a time, so leading ASCII is first skipped eight bytes at a time. A NUL is not
 * valid.
 */
static bool is_valid_text(const char *text, size_t size)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX, high_bits = ones << 7;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        if ((word | (word - ones)) & high_bits)
            break;
    }
    return g_utf8_validate_len(text + at, size - at, NULL);
}

static void pack_text(msgpack_packer *packer, const char *text)
{
    size_t size = strlen(text);
    /* Invalid text is repaired, because the decoder would refuse the whole frame or stored record. */
    g_autofree char *repaired = is_valid_text(text, size) ? NULL : g_utf8_make_valid(text, -1);
    msgpack_pack_str_with_body(packer, repaired ? repaired : text, repaired ? strlen(repaired) : size);
}

static void pack_bool(msgpack_packer *packer, bool value)
{
    (value ? msgpack_pack_true : msgpack_pack_false)(packer);
}

static void pack_value(msgpack_packer *packer, const Field *field, const void *value)
{
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_JSON:
        pack_text(packer, *(const char *const *)value);
        break;
    case KIND_BYTES:
        msgpack_pack_bin_with_body(packer, ((const Bytes *)value)->data, ((const Bytes *)value)->size);
        break;
    case KIND_BOOL:
        pack_bool(packer, *(const bool *)value);
        break;
    case KIND_MAYBE_BOOL:
        pack_bool(packer, ((const Maybe *)value)->value);
        break;
    case KIND_MAYBE_INT:
        msgpack_pack_int64(packer, ((const Maybe *)value)->value);
        break;
    case KIND_ENUM:
        pack_text(packer, enum_name(field->choices, *(const int *)value));
        break;
    case KIND_RECORD:
        pack_record(packer, field->record, field->list ? value : *(void *const *)value);
        break;
    default:
        msgpack_pack_int64(packer, *(const int64_t *)value);
    }
}

static void pack_record(msgpack_packer *packer, const RecordType *type, const void *record)
{
    const Field *present[MAX_FIELDS];
    size_t count = 0;
    g_assert(type->count <= MAX_FIELDS);
    for (size_t i = 0; i < type->count; i++)
        if (!field_is_absent(&type->fields[i], record))
            present[count++] = &type->fields[i];

    msgpack_pack_map(packer, count);
    for (size_t i = 0; i < count; i++) {
        const Field *field = present[i];
        msgpack_pack_str_with_body(packer, field->name, field->name_size);
        if (!field->list) {
            pack_value(packer, field, field_at(field, record));
            continue;
        }
        AnyList list = field_list(field, record);
        msgpack_pack_array(packer, list.len);
        for (size_t item = 0; item < list.len; item++)
            pack_value(packer, field, field_item(field, &list, item));
    }
}

/* The packer writes a few bytes at a time, so the array is grown in larger steps and cut back at the end. */
static int append(void *data, const char *bytes, size_t size)
{
    Output *output = data;
    if (output->used + size > output->array->len)
        g_byte_array_set_size(output->array, (guint)(output->used + size + GROWTH_BYTES));
    if (size)
        memcpy(output->array->data + output->used, bytes, size);
    output->used += size;
    return 0;
}

void msgpack_encode(const RecordType *type, const void *record, GByteArray *out)
{
    msgpack_packer packer;
    Output output = {out, out->len};
    msgpack_packer_init(&packer, &output, append);
    pack_record(&packer, type, record);
    g_byte_array_set_size(out, (guint)output.used);
}

Bytes msgpack_encode_in(const RecordType *type, const void *record, Arena *arena)
{
    g_autoptr(GByteArray) out = g_byte_array_sized_new(512);
    msgpack_encode(type, record, out);
    return (Bytes){arena_copy(arena, out->data, out->len), out->len};
}

static bool unpack_text(const msgpack_object *object, const char **text, Arena *arena, GError **error)
{
    if (object->type != MSGPACK_OBJECT_STR)
        return fail(error, ERROR_INVALID, "it must be text");
    if (!is_valid_text(object->via.str.ptr, object->via.str.size))
        return fail(error, ERROR_INVALID, "it is not UTF-8, or holds a NUL");
    *text = arena_copy(arena, object->via.str.ptr, object->via.str.size);
    return true;
}

static bool unpack_int(const msgpack_object *object, int64_t *value, GError **error)
{
    bool positive = object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.u64 <= INT64_MAX;
    if (!positive && object->type != MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return fail(error, ERROR_INVALID, "it must be a whole number");
    *value = object->via.i64;
    return true;
}

static bool unpack_value(Decoder *decoder, const Field *field, const msgpack_object *object, void *slot,
                         GError **error)
{
    const char *choice;
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_JSON:
        return unpack_text(object, slot, decoder->arena, error);
    case KIND_BYTES:
        if (object->type != MSGPACK_OBJECT_BIN)
            return fail(error, ERROR_INVALID, "it must be binary");
        *(Bytes *)slot = (Bytes){object->via.bin.ptr, object->via.bin.size};
        return true;
    case KIND_BOOL:
    case KIND_MAYBE_BOOL:
        if (object->type != MSGPACK_OBJECT_BOOLEAN)
            return fail(error, ERROR_INVALID, "it must be true or false");
        if (field->kind == KIND_BOOL)
            *(bool *)slot = object->via.boolean;
        else
            *(Maybe *)slot = some(object->via.boolean);
        return true;
    case KIND_MAYBE_INT:
        ((Maybe *)slot)->set = true;
        return unpack_int(object, &((Maybe *)slot)->value, error);
    case KIND_ENUM:
        return unpack_text(object, &choice, decoder->arena, error) &&
               enum_parse(field->choices, choice, slot, error);
    case KIND_RECORD:
        return unpack_record(decoder, field->record, object, slot, error);
    default:
        return unpack_int(object, slot, error);
    }
}

static bool unpack_field(Decoder *decoder, const Field *field, const msgpack_object *object, void *record,
                         GError **error)
{
    if (!field->list)
        return unpack_value(decoder, field, object, field_slot(field, record, decoder->arena), error);
    if (object->type != MSGPACK_OBJECT_ARRAY)
        return fail(error, ERROR_INVALID, "it must be a list");

    size_t size = object->via.array.size * field_item_size(field);
    if (size > decoder->allowance)
        return fail(error, ERROR_LIMIT, "it has too many empty items");
    decoder->allowance -= size;
    AnyList list = {arena_alloc(decoder->arena, size), object->via.array.size, object->via.array.size};
    memcpy(field_at(field, record), &list, sizeof list);
    for (size_t i = 0; i < list.len; i++)
        if (!unpack_value(decoder, field, &object->via.array.ptr[i], field_item(field, &list, i), error))
            return false;
    return true;
}

/* Fields usually come in their declared order, so the search goes on from the last one found. */
static const Field *match_field(const RecordType *type, const msgpack_object_str *name, size_t *next)
{
    for (size_t tried = 0; tried < type->count; tried++) {
        const Field *field = &type->fields[*next];
        *next = *next + 1 < type->count ? *next + 1 : 0;
        if (field->name_size == name->size && memcmp(field->name, name->ptr, name->size) == 0)
            return field;
    }
    return NULL;
}

static bool unpack_record(Decoder *decoder, const RecordType *type, const msgpack_object *object,
                          void *record, GError **error)
{
    if (object->type != MSGPACK_OBJECT_MAP)
        return fail(error, ERROR_INVALID, "it must be a map");
    bool seen[MAX_FIELDS] = {0};
    size_t next = 0;
    for (size_t i = 0; i < object->via.map.size; i++) {
        const msgpack_object_kv *entry = &object->via.map.ptr[i];
        if (entry->key.type != MSGPACK_OBJECT_STR)
            return fail(error, ERROR_INVALID, "the keys of a map must be text");
        const Field *field = match_field(type, &entry->key.via.str, &next);
        if (!field || entry->val.type == MSGPACK_OBJECT_NIL)
            continue;
        if (seen[field - type->fields])
            return fail(error, ERROR_INVALID, "'%s' is given twice", field->name);
        seen[field - type->fields] = true;
        if (!unpack_field(decoder, field, &entry->val, record, error)) {
            g_prefix_error(error, "%s: ", field->name);
            return false;
        }
    }
    return true;
}

bool msgpack_decode(const RecordType *type, Bytes input, void *record, Arena *arena, GError **error)
{
    memset(record, 0, type->size);
    if (!input.size)
        return true;
    if (!msgpack_scan(input))
        return fail(error, ERROR_INVALID, "it is not one whole MessagePack value");

    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    size_t offset = 0;
    Decoder decoder = {arena, BASE_ALLOWANCE_BYTES + input.size * ALLOWANCE_PER_INPUT_BYTE};
    bool done = msgpack_unpack_next(&unpacked, input.data, input.size, &offset) == MSGPACK_UNPACK_SUCCESS
                    ? unpack_record(&decoder, type, &unpacked.data, record, error)
                    : fail(error, ERROR_INVALID, "it is nested too deeply");
    msgpack_unpacked_destroy(&unpacked);
    return done;
}
