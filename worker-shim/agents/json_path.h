/* Reads the JSON that an agent sent, by a path such as "item.changes". A missing value reads as empty. */
#pragma once

#include "schemas/codec/json.h"

/* Returns "" if the value is missing or is not a string. */
const char *text_at(const json_t *json, const char *path);
/* The number is clamped to the range that a count of tokens or a time can have. */
int64_t number_at(const json_t *json, const char *path);
/* Converts a number of dollars to millionths of a dollar. */
Maybe micro_usd_at(const json_t *json, const char *path);

static inline bool text_at_equals(const json_t *json, const char *path, const char *text)
{
    return g_str_equal(text_at(json, path), text);
}
