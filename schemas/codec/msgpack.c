/* Writing records as MessagePack. msgpack_read.c reads them. */
#include "schemas/codec/msgpack.h"

#include <msgpack/pack_define.h>
#include <msgpack/timestamp.h>
#include <msgpack/util.h>
#include <string.h>

#include "base/text.h"
#include "schemas/codec/fields.h"

enum {
    BUFFER_BYTES = 4096,
};

/* Most records fit in the buffer, so they need no allocation. */
typedef struct {
    GByteArray *array; /* takes what overflows the buffer, and is made when it is first needed */
    size_t used;
    uint8_t buffer[BUFFER_BYTES];
} Output;

static void flush_and_append(Output *output, const void *bytes, size_t size)
{
    if (!output->array)
        output->array = g_byte_array_new();
    g_byte_array_append(output->array, output->buffer, (guint)output->used);
    g_byte_array_append(output->array, bytes, (guint)size);
    output->used = 0;
}

static inline int append(Output *output, const void *bytes, size_t size)
{
    size_t used = output->used;
    if (G_UNLIKELY(size > BUFFER_BYTES - used)) {
        flush_and_append(output, bytes, size);
    } else {
        output->used = used + size;
        memcpy(output->buffer + used, bytes, size);
    }
    return 0;
}

/* This makes msgpack-c's packer call `append` directly, and not through a pointer for every few bytes. */
#define msgpack_pack_inline_func(name) G_GNUC_UNUSED static inline int pack##name
#define msgpack_pack_inline_func_cint(name) msgpack_pack_inline_func(name)
#define msgpack_pack_inline_func_fixint(name) msgpack_pack_inline_func(_fix##name)
#define msgpack_pack_user Output *
#define msgpack_pack_append_buffer(output, bytes, size) return append(output, bytes, size)
#include <msgpack/pack_template.h>

static void pack_record(Output *output, const RecordType *type, const void *record);

/* Most texts are the names of fields. Two moves that overlap copy one sooner than a call to memcpy would. */
G_ALWAYS_INLINE static inline void pack_valid_text(Output *output, const char *text, size_t size)
{
    pack_str(output, size);
    uint8_t *to = output->buffer + output->used;
    if (size < 4 || size > 16 || size > BUFFER_BYTES - output->used) {
        append(output, text, size);
        return;
    }
    output->used += size;
    if (size < 8) {
        memcpy(to, text, 4);
        memcpy(to + size - 4, text + size - 4, 4);
    } else {
        memcpy(to, text, 8);
        memcpy(to + size - 8, text + size - 8, 8);
    }
}

static void pack_text(Output *output, const char *text)
{
    size_t size = strlen(text);
    /* Invalid text is repaired, because the decoder would refuse the whole frame or stored record. */
    char *repaired = text_is_valid(text, size) ? NULL : g_utf8_make_valid(text, -1);
    pack_valid_text(output, repaired ? repaired : text, repaired ? strlen(repaired) : size);
    if (repaired)
        g_free(repaired);
}

G_ALWAYS_INLINE static inline void pack_value(Output *output, const Field *field, const void *value)
{
    const char *choice;
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_JSON:
        pack_text(output, *(const char *const *)value);
        break;
    case KIND_BYTES:
        pack_bin(output, ((const Bytes *)value)->size);
        append(output, ((const Bytes *)value)->data, ((const Bytes *)value)->size);
        break;
    case KIND_BOOL:
        (*(const bool *)value ? pack_true : pack_false)(output);
        break;
    case KIND_MAYBE_BOOL:
        (((const Maybe *)value)->value ? pack_true : pack_false)(output);
        break;
    case KIND_MAYBE_INT:
        pack_int64(output, ((const Maybe *)value)->value);
        break;
    case KIND_ENUM:
        choice = enum_name(field->choices, *(const int *)value);
        pack_valid_text(output, choice, strlen(choice));
        break;
    case KIND_RECORD:
        pack_record(output, field->record, field->list ? value : *(void *const *)value);
        break;
    default:
        pack_int64(output, *(const int64_t *)value);
    }
}

static void pack_record(Output *output, const RecordType *type, const void *record)
{
    uint8_t present[MAX_FIELDS];
    size_t count = type->list_present(record, present);
    pack_map(output, count);
    for (size_t i = 0; i < count; i++) {
        const Field *field = &type->fields[present[i]];
        pack_valid_text(output, field->name, field->name_size);
        if (!field->list) {
            pack_value(output, field, field_at(field, record));
            continue;
        }
        AnyList list = field_list(field, record);
        pack_array(output, list.len);
        for (size_t item = 0; item < list.len; item++)
            pack_value(output, field, field_item(field, &list, item));
    }
}

void msgpack_encode(const RecordType *type, const void *record, GByteArray *out)
{
    Output output;
    output.array = out;
    output.used = 0;
    pack_record(&output, type, record);
    g_byte_array_append(out, output.buffer, (guint)output.used);
}

Bytes msgpack_encode_in(const RecordType *type, const void *record, Arena *arena)
{
    Output output;
    output.array = NULL;
    output.used = 0;
    pack_record(&output, type, record);
    if (!output.array)
        return (Bytes){arena_copy(arena, output.buffer, output.used), output.used};
    g_autoptr(GByteArray) whole = g_byte_array_append(output.array, output.buffer, (guint)output.used);
    return (Bytes){arena_copy(arena, whole->data, whole->len), whole->len};
}
