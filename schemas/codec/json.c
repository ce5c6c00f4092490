#include "schemas/codec/json.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "schemas/codec/fields.h"

static bool decode_record(const RecordType *type, const json_t *json, void *record, Arena *arena,
                          GError **error);

static json_t *encode_and_free_text(char *text)
{
    json_t *json = json_string(text);
    g_free(text);
    return json;
}

static json_t *encode_text(const char *text)
{
    json_t *json = json_string(text);
    return json ? json : encode_and_free_text(g_utf8_make_valid(text, -1));
}

static json_t *encode_value(const Field *field, const void *value)
{
    const char *const *text = value;
    const int64_t *number = value;
    json_t *parsed;
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
        return encode_text(*text);
    case KIND_JSON:
        parsed = json_parse(*text, strlen(*text), NULL);
        return parsed ? parsed : encode_text(*text);
    case KIND_BYTES:
        return encode_and_free_text(
            g_base64_encode(((const Bytes *)value)->data, ((const Bytes *)value)->size));
    case KIND_BOOL:
        return json_boolean(*(const bool *)value);
    case KIND_MAYBE_BOOL:
        return json_boolean(((const Maybe *)value)->value);
    case KIND_MAYBE_INT:
        return json_integer(((const Maybe *)value)->value);
    case KIND_ID:
        return json_sprintf("%" PRId64, *number);
    case KIND_TIME:
        return encode_and_free_text(time_format(*number));
    case KIND_DURATION:
        return encode_and_free_text(duration_format(*number));
    case KIND_ENUM:
        return json_string(enum_name(field->choices, *(const int *)value));
    case KIND_RECORD:
        return json_encode(field->record, field->list ? value : *(void *const *)value);
    default:
        return json_integer(*number);
    }
}

static json_t *encode_field(const Field *field, const void *record)
{
    if (!field->list) {
        bool shown = !field_is_absent(field, record) || field->kind == KIND_BOOL || field->kind == KIND_INT;
        return shown ? encode_value(field, field_at(field, record)) : json_null();
    }
    AnyList list = field_list(field, record);
    json_t *json = field->keyed ? json_object() : json_array();
    for (size_t i = 0; i < list.len; i++) {
        const void *item = field_item(field, &list, i);
        if (!field->keyed) {
            json_array_append_new(json, encode_value(field, item));
            continue;
        }
        const Field *fields = field->record->fields;
        g_autoptr(json_t) key = encode_field(&fields[0], item);
        json_object_set_new(json, json_string_value(key),
                            record_is_pair(field->record) ? encode_field(&fields[1], item)
                                                          : encode_value(field, item));
    }
    return json;
}

json_t *json_encode(const RecordType *type, const void *record)
{
    json_t *json = json_object();
    for (size_t i = 0; i < type->count; i++)
        if (!type->fields[i].hidden)
            json_object_set_new_nocheck(json, type->fields[i].name, encode_field(&type->fields[i], record));
    return json;
}

json_t *json_encode_list(const RecordType *type, const void *list)
{
    return encode_field(&(Field){.kind = KIND_RECORD, .record = type, .list = true}, list);
}

json_t *json_encode_error(const GError *error)
{
    return json_pack("{s:{s:s,s:o}}", "error", "code", error_code_name(error_code(error)), "message",
                     encode_text(error->message));
}

static bool decode_value(const Field *field, const json_t *json, void *slot, Arena *arena, GError **error)
{
    if (field->kind == KIND_RECORD)
        return decode_record(field->record, json, slot, arena, error);
    if (json_is_string(json) && field->kind != KIND_JSON)
        return field_parse(field, json_string_value(json), slot, arena, error);
    if (field->kind != KIND_JSON && (json_is_object(json) || json_is_array(json) || json_is_null(json)))
        return fail(error, ERROR_INVALID, "it must be %s", field_is_text(field) ? "text" : "a single value");

    /* With more digits than a double keeps, 0.1 would become 0.10000000000000001. */
    g_autofree char *text = json_is_real(json)
                                ? json_dumps(json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG))
                                : json_print(json, false);
    /* A whole number that was written as 3.0 is accepted as 3. */
    if (json_is_real(json) && !field_is_text(field) && g_str_has_suffix(text, ".0"))
        text[strlen(text) - 2] = '\0';
    return field_parse(field, text, slot, arena, error);
}

static bool decode_field(const Field *field, const json_t *json, void *record, Arena *arena, GError **error);

static bool decode_keyed(const Field *field, const json_t *json, void *record, Arena *arena, GError **error)
{
    if (!json_is_object(json))
        return fail(error, ERROR_INVALID, "it must be an object");
    const Field *fields = field->record->fields;
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)json, key, value)
    {
        void *item = field_slot(field, record, arena);
        bool decoded = json_is_null(value) ||
                       (record_is_pair(field->record) ? decode_field(&fields[1], value, item, arena, error)
                                                      : decode_value(field, value, item, arena, error));
        if (!decoded || !field_parse(&fields[0], key, field_at(&fields[0], item), arena, error))
            return false;
    }
    return true;
}

static bool decode_field(const Field *field, const json_t *json, void *record, Arena *arena, GError **error)
{
    if (field->keyed)
        return decode_keyed(field, json, record, arena, error);
    if (!field->list || !json_is_array(json))
        return decode_value(field, json, field_slot(field, record, arena), arena, error);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!decode_value(field, json_array_get(json, i), field_slot(field, record, arena), arena, error))
            return false;
    return true;
}

static bool decode_record(const RecordType *type, const json_t *json, void *record, Arena *arena,
                          GError **error)
{
    if (!json_is_object(json))
        return fail(error, ERROR_INVALID, "it must be a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)json, key, value)
    {
        const Field *field = field_find(type, key, error);
        if (!field)
            return false;
        if (!json_is_null(value) && !decode_field(field, value, record, arena, error)) {
            g_prefix_error(error, "%s: ", field->name);
            return false;
        }
    }
    return true;
}

bool json_decode(const RecordType *type, const json_t *json, void *record, Arena *arena, GError **error)
{
    memset(record, 0, type->size);
    return decode_record(type, json, record, arena, error) && record_check(type, record, error);
}

json_t *json_parse(const char *text, size_t size, GError **error)
{
    size_t bom_size = text_bom_size(text, size);
    json_error_t cause;
    json_t *json =
        json_loadb(text + bom_size, size - bom_size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &cause);
    if (!json && json_error_code(&cause) == json_error_null_character) {
        error_set(error, ERROR_INVALID, "a text may not hold \\u0000; remove it");
    } else if (!json) {
        g_autofree char *reason = g_utf8_make_valid(cause.text, -1);
        error_set(error, ERROR_INVALID, "not valid JSON: %s", reason);
    }
    return json;
}

char *json_print(const json_t *json, bool indented)
{
    char *dumped = json_dumps(json, JSON_ENCODE_ANY | (indented ? JSON_INDENT(2) : JSON_COMPACT));
    GString *out = g_string_sized_new(strlen(dumped));
    /* jansson escapes the C0 controls, but leaves DEL and the C1 controls as they are. */
    for (const unsigned char *at = (unsigned char *)dumped; *at; at++) {
        bool is_c1_control = at[0] == 0xc2 && at[1] < 0xa0;
        at += is_c1_control;
        if (is_c1_control || *at == 0x7f)
            g_string_append_printf(out, "\\u%04x", *at);
        else
            g_string_append_c(out, (char)*at);
    }
    free(dumped);
    return g_string_free(out, FALSE);
}

char *json_print_record(const RecordType *type, const void *record)
{
    g_autoptr(json_t) json = json_encode(type, record);
    return json_print(json, false);
}

bool json_parse_record(const RecordType *type, const char *text, size_t size, void *record, Arena *arena,
                       GError **error)
{
    g_autoptr(json_t) json = json_parse(text, size, error);
    return json && json_decode(type, json, record, arena, error);
}

json_t *json_at(const json_t *json, const char *path)
{
    for (;;) {
        size_t size = strcspn(path, ".");
        json_t *found = json_object_getn(json, path, size);
        if (!path[size])
            return found;
        json = found;
        path += size + 1;
    }
}
