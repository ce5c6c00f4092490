#include "client/tools/page.h"

#include <string.h>

static bool is_empty(const json_t *value)
{
    return json_is_null(value) || (json_is_string(value) && !json_string_length(value)) ||
           (json_is_array(value) && !json_array_size(value)) ||
           (json_is_object(value) && !json_object_size(value));
}

static void drop_empty_fields(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        drop_empty_fields(json_array_get(value, i));
    const char *key;
    json_t *field;
    void *next;
    json_object_foreach_safe(value, next, key, field)
    {
        /* A task's metadata is its author's own JSON, in which a null may mean something. */
        if (!g_str_equal(key, "metadata"))
            drop_empty_fields(field);
        if (is_empty(field))
            json_object_del(value, key);
    }
}

json_t *page_condense(const json_t *result)
{
    json_t *copy = json_deep_copy(result);
    drop_empty_fields(copy);
    return json_is_object(copy) ? copy : json_pack("{s:o?}", json_is_array(copy) ? "items" : "value", copy);
}

static size_t printed_size(const json_t *value)
{
    g_autofree char *printed = json_print(value, false);
    return strlen(printed);
}

static json_t *split_off_value(json_t *whole, size_t room);

static json_t *split_off_text(json_t *whole, size_t room)
{
    const char *text = json_string_value(whole);
    size_t size = json_string_length(whole);
    /* Escapes make a text longer, so the cut moves back until it fits. */
    for (size_t cut = MIN(size - 1, room); size && cut; cut -= cut / 8 + 1) {
        /* The cut must not fall inside a UTF-8 character. */
        while ((text[cut] & 0xc0) == 0x80)
            cut--;
        if (!cut)
            break;
        const char *line_end = memrchr(text + cut / 2, '\n', cut - cut / 2);
        size_t taken = line_end ? (size_t)(line_end + 1 - text) : cut;
        g_autoptr(json_t) part = json_stringn(text, taken);
        if (printed_size(part) <= room && json_string_setn(whole, text + taken, size - taken) == 0)
            return g_steal_pointer(&part);
    }
    return NULL;
}

static json_t *split_off_items(json_t *whole, size_t room)
{
    g_autoptr(json_t) part = json_array();
    size_t used = strlen("[]");
    for (json_t *item; (item = json_array_get(whole, 0)) && (used += printed_size(item) + 1) <= room;) {
        json_array_append(part, item);
        json_array_remove(whole, 0);
    }
    if (!json_array_size(part) && room > strlen("[]"))
        json_array_append_new(part, split_off_value(json_array_get(whole, 0), room - strlen("[]")));
    return json_array_size(part) ? g_steal_pointer(&part) : NULL;
}

static size_t printed_key_size(const char *key)
{
    g_autoptr(json_t) text = json_string(key);
    return printed_size(text) + strlen(":,");
}

/* The fields that fit come first, so that a record's first page says what the record is. */
static json_t *split_off_fields(json_t *whole, size_t room)
{
    g_autoptr(json_t) part = json_object();
    size_t used = strlen("{}");
    const char *key;
    json_t *field;
    void *next;
    json_object_foreach_safe(whole, next, key, field)
    {
        size_t size = printed_key_size(key) + printed_size(field);
        if (used + size > room)
            continue;
        used += size;
        json_object_set(part, key, field);
        json_object_del(whole, key);
    }
    key = json_object_iter_key(json_object_iter(whole));
    if (key && (used += printed_key_size(key)) < room)
        json_object_set_new(part, key, split_off_value(json_object_get(whole, key), room - used));
    return json_object_size(part) ? g_steal_pointer(&part) : NULL;
}

/* Removes and returns the start of a value that is larger than `room`. NULL if no part of the value fits. */
static json_t *split_off_value(json_t *whole, size_t room)
{
    if (json_is_string(whole))
        return split_off_text(whole, room);
    return json_is_array(whole) ? split_off_items(whole, room) : split_off_fields(whole, room);
}

json_t *page_cut(json_t *rest, size_t room)
{
    json_t *page = split_off_fields(rest, room);
    if (page || !json_object_size(rest))
        return page ? page : json_object();
    /* A key is longer than a page, so the rest goes as text. */
    g_autofree char *printed = json_print(rest, false);
    json_object_clear(rest);
    json_object_set_new(rest, "json", json_string(printed));
    return split_off_fields(rest, room);
}
