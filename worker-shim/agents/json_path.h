/* Looking into what an agent sent, by a path such as "item.changes". What is not there reads as empty. */
#pragma once

#include "schemas/codec/json.h"

json_t *json_at(const json_t *json, const char *path);
/* Never NULL. */
const char *text_at(const json_t *json, const char *path);
/* Within what any count of tokens or time can be. */
int64_t number_at(const json_t *json, const char *path);
/* From a number of dollars. */
Maybe micro_usd_at(const json_t *json, const char *path);

static inline bool is_at(const json_t *json, const char *path, const char *text)
{
    return g_str_equal(text_at(json, path), text);
}

/* Over an array, or over nothing if it is none. */
#define JSON_EACH(item, array)                                                                               \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)                     \
        for (json_t * (item) = json_array_get(array, item##_index); (item); (item) = NULL)
