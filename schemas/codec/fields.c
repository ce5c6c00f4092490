#include "schemas/codec/fields.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/suggest.h"
#include "schemas/names.h"

bool record_is_pair(const RecordType *type)
{
    return type->count == 2 && g_str_equal(type->fields[1].name, "value");
}

const Field *field_find(const RecordType *type, const char *name, GError **error)
{
    for (size_t i = 0; i < type->count; i++)
        if (g_str_equal(type->fields[i].name, name))
            return &type->fields[i];

    Suggestion nearest = {.typed = name};
    g_autoptr(GString) key_list = g_string_new(NULL);
    for (size_t i = 0; i < type->count; i++) {
        suggestion_consider(&nearest, type->fields[i].name);
        g_string_append_printf(key_list, "%s%s", i ? ", " : "; the keys are ", type->fields[i].name);
    }
    g_autofree char *hint = suggestion_phrase(&nearest);
    error_set(error, ERROR_INVALID, "unknown key '%.80s'%s", name, nearest.best ? hint : key_list->str);
    return NULL;
}

bool enum_parse(const EnumType *type, const char *text, int *value, GError **error)
{
    for (int i = 1; i < type->count; i++) {
        /* The first letters are compared first, without their case bit, to save most of the calls. */
        if ((*type->names[i] | ' ') == (*text | ' ') && g_ascii_strcasecmp(type->names[i], text) == 0) {
            *value = i;
            return true;
        }
    }
    g_autoptr(GString) choices = g_string_new(NULL);
    for (int i = 1; i < type->count; i++)
        g_string_append_printf(choices, "%s%s", i > 1 ? ", " : "", type->names[i]);
    return fail(error, ERROR_INVALID, "'%.80s' is not one of %s", text, choices->str);
}

static bool parse_bool(const char *text, bool *value, GError **error)
{
    /* The words at odd indexes mean true. */
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(WORDS); i++) {
        if (g_ascii_strcasecmp(WORDS[i], text) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return fail(error, ERROR_INVALID, "'%.80s' is not true or false", text);
}

static bool parse_int(const char *text, int64_t *value, GError **error)
{
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, value, NULL) ||
           fail(error, ERROR_INVALID, "'%.80s' is not a whole number", text);
}

static bool parse_id(const char *text, int64_t *value, GError **error)
{
    return g_ascii_string_to_signed(text + (*text == '#'), 10, 1, INT64_MAX, value, NULL) ||
           fail(error, ERROR_INVALID, "'%.80s' is not an id; ids are 1, 2, 3 and so on", text);
}

static bool parse_time(const char *text, int64_t *value, GError **error)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    if (!time)
        return fail(error, ERROR_INVALID, "'%.80s' is not a time like 2030-01-31T12:00:00Z", text);
    *value = g_date_time_to_unix(time) * SECOND + g_date_time_get_microsecond(time) / 1000;
    return true;
}

bool field_parse(const Field *field, const char *text, void *slot, Arena *arena, GError **error)
{
    bool truth = false;
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_JSON:
        *(const char **)slot = arena_text(arena, text);
        return true;
    case KIND_BOOL:
        return parse_bool(text, slot, error);
    case KIND_MAYBE_BOOL:
        if (!parse_bool(text, &truth, error))
            return false;
        *(Maybe *)slot = some(truth);
        return true;
    case KIND_MAYBE_INT:
        ((Maybe *)slot)->set = true;
        return parse_int(text, &((Maybe *)slot)->value, error);
    case KIND_INT:
        return parse_int(text, slot, error);
    case KIND_ID:
        return parse_id(text, slot, error);
    case KIND_TIME:
        return parse_time(text, slot, error);
    case KIND_DURATION:
        return duration_parse(text, slot, error);
    case KIND_ENUM:
        return enum_parse(field->choices, text, slot, error);
    default:
        return fail(error, ERROR_INVALID, "it takes keys and values, not text");
    }
}

static bool check_size(const Field *field, size_t size, const char *unit, GError **error)
{
    if (!field->limit || size <= (size_t)field->limit)
        return true;
    bool is_whole_mib = g_str_equal(unit, "bytes") && field->limit % (1 << 20) == 0;
    g_autofree char *in_mib =
        is_whole_mib ? g_strdup_printf(" (%d MiB)", (int)(field->limit >> 20)) : g_strdup("");
    return fail(error, ERROR_LIMIT, "%zu %s is over the limit of %" PRId64 "%s", size, unit, field->limit,
                in_mib);
}

static bool check_range(const Field *field, int64_t value, GError **error)
{
    if (value < field->min)
        return fail(error, ERROR_INVALID, "it must be at least %" PRId64 "%s", field->min,
                    field->kind == KIND_DURATION ? "ms" : "");
    if (field->kind == KIND_DURATION && value > LONGEST_DURATION)
        return fail(error, ERROR_INVALID, "it is longer than the limit of ten years");
    return !field->max || value <= field->max ||
           fail(error, ERROR_INVALID, "it must be at most %" PRId64, field->max);
}

static bool check_value(const Field *field, const void *value, GError **error)
{
    switch (field->kind) {
    case KIND_NAME:
        return name_check(*(const char *const *)value, error);
    case KIND_TEXT:
    case KIND_JSON:
        if (field->required && !**(const char *const *)value)
            return fail(error, ERROR_INVALID, "it is empty");
        return check_size(field, strlen(*(const char *const *)value), "bytes", error);
    case KIND_BYTES:
        return check_size(field, ((const Bytes *)value)->size, "bytes", error);
    case KIND_RECORD:
        return record_check(field->record, field->list ? value : *(void *const *)value, error);
    case KIND_MAYBE_INT:
        return check_range(field, ((const Maybe *)value)->value, error);
    case KIND_INT:
    case KIND_ID:
    case KIND_DURATION:
        return check_range(field, *(const int64_t *)value, error);
    default:
        return true;
    }
}

bool field_read(const Field *field, const char *text, void *slot, Arena *arena, GError **error)
{
    if (field->kind != KIND_RECORD)
        return field_parse(field, text, slot, arena, error) && check_value(field, slot, error);
    const Field *parts = field->record->fields;
    g_auto(GStrv) halves = g_strsplit(text, "=", 2);
    if (g_strv_length(halves) != 2)
        return fail(error, ERROR_INVALID, "'%.80s' has no '='; write it as %s=%s", text, parts[0].name,
                    parts[1].name);
    for (size_t i = 0; i < 2; i++) {
        if (!field_read(&parts[i], halves[i], field_slot(&parts[i], slot, arena), arena, error)) {
            g_prefix_error(error, "%s: ", parts[i].name);
            return false;
        }
    }
    return true;
}

static bool check_items(const Field *field, const void *record, GError **error)
{
    AnyList list = field_list(field, record);
    if (!field_is_text(field) && !check_size(field, list.len, "items", error))
        return false;
    for (size_t i = 0; i < list.len; i++)
        if (!check_value(field, field_item(field, &list, i), error))
            return false;
    return true;
}

bool field_check(const Field *field, const void *record, GError **error)
{
    if (field_is_absent(field, record))
        return !field->required || fail(error, ERROR_INVALID, "'%s' is missing", field->name);
    if (field->list ? check_items(field, record, error) : check_value(field, field_at(field, record), error))
        return true;
    g_prefix_error(error, "%s: ", field->name);
    return false;
}

bool record_check(const RecordType *type, const void *record, GError **error)
{
    for (size_t i = 0; i < type->count; i++)
        if (!field_check(&type->fields[i], record, error))
            return false;
    return true;
}

/* Returns a list's items, or a nested record as a list of one. */
static AnyList container_items(const Field *field, const void *record)
{
    if (field->list)
        return field_list(field, record);
    void *nested = *(void **)field_at(field, record);
    return (AnyList){nested, nested != NULL, 0};
}

static void container_set(const Field *field, void *record, AnyList items)
{
    if (field->list)
        memcpy(field_at(field, record), &(AnyList){items.items, items.len, items.len}, sizeof items);
    else
        *(void **)field_at(field, record) = items.items;
}

static AnyList container_copy(const Field *field, void *record, Arena *arena)
{
    AnyList items = container_items(field, record);
    items.items = items.len ? arena_copy(arena, items.items, items.len * field_item_size(field)) : NULL;
    container_set(field, record, items);
    return items;
}

static void detach_container(const Field *field, void *record, const void *earlier, Arena *arena)
{
    AnyList now = container_items(field, record),
            before = earlier ? container_items(field, earlier) : (AnyList){0};
    if (now.len == before.len &&
        (!now.len || !memcmp(now.items, before.items, now.len * field_item_size(field)))) {
        container_set(field, record, before);
        return;
    }
    now = container_copy(field, record, arena);
    for (size_t i = 0; field->kind == KIND_RECORD && i < now.len; i++)
        record_detach(field->record, field_item(field, &now, i), arena);
    for (size_t i = 0; field_is_text(field) && i < now.len; i++)
        ((const char **)now.items)[i] = arena_text(arena, ((const char **)now.items)[i]);
}

void record_detach_changes(const RecordType *type, void *record, const void *earlier, Arena *arena)
{
    g_assert(type->pointer_fields);
    for (size_t i = 0; i < type->containers; i++)
        detach_container(&type->fields[type->pointer_fields[i]], record, earlier, arena);
    for (size_t i = type->containers; i < type->pointers; i++) {
        const Field *field = &type->fields[type->pointer_fields[i]];
        /* The first member of Bytes is its pointer, so this serves for both texts and bytes. */
        const void **data = field_at(field, record);
        if (*data && !(earlier && *data == *(const void **)field_at(field, earlier)))
            *data =
                arena_copy(arena, *data, field->kind == KIND_BYTES ? ((Bytes *)data)->size : strlen(*data));
    }
}

void record_detach(const RecordType *type, void *record, Arena *arena)
{
    record_detach_changes(type, record, NULL, arena);
}

void record_unshare(const RecordType *type, void *record, Arena *arena)
{
    for (size_t i = 0; i < type->containers; i++) {
        const Field *field = &type->fields[type->pointer_fields[i]];
        if (!*(void **)field_at(field, record))
            continue;
        AnyList items = container_copy(field, record, arena);
        for (size_t item = 0; field->kind == KIND_RECORD && item < items.len; item++)
            record_unshare(field->record, field_item(field, &items, item), arena);
    }
}

size_t field_size(const Field *field)
{
    if (field->list)
        return sizeof(AnyList);
    return field->kind == KIND_BOOL   ? sizeof(bool)
           : field->kind == KIND_ENUM ? sizeof(int)
                                      : field_item_size(field);
}

void record_fill_absent(const RecordType *type, void *record, const void *defaults)
{
    for (const Field *field = type->fields; field < type->fields + type->count; field++)
        if (field_is_absent(field, record))
            memcpy(field_at(field, record), field_at(field, defaults), field_size(field));
}
