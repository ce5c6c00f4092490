#include "client/tools/page.h"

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
