/* Records as JSON, for people's scripts and for agents. Ids are texts and times are RFC 3339. */
#pragma once

#include <jansson.h>

#include "schemas/descriptors.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The result has every field that is not hidden. An absent field is null, false, 0 or empty. */
json_t *json_encode(const RecordType *type, const void *record);
/* Encodes any LIST_OF records as an array. */
json_t *json_encode_list(const RecordType *type, const void *list);
json_t *json_encode_error(const GError *error);

/*
 * Refuses unknown keys, and checks the record. It takes what people and models write: a number or truth
 * value as text, an id as a number, and one value for a list of one.
 */
bool json_decode(const RecordType *type, const json_t *json, void *record, Arena *arena, GError **error);

/* Parses one document, with or without a BOM. */
json_t *json_parse(const char *text, size_t size, GError **error);
/* Escapes characters that could control a terminal. The caller frees the result with g_free. */
char *json_print(const json_t *json, bool indented);

/* Encodes the record, and prints it on one line. The caller frees the result with g_free. */
char *json_print_record(const RecordType *type, const void *record);
/* Parses the text, and decodes it as json_decode does. */
bool json_parse_record(const RecordType *type, const char *text, size_t size, void *record, Arena *arena,
                       GError **error);

/* Returns the value at a path such as "user.login", or NULL. */
json_t *json_at(const json_t *json, const char *path);

/* Iterates over an array. Any other value counts as empty. */
#define JSON_EACH(item, array)                                                                               \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)                     \
        for (json_t * (item) = json_array_get(array, item##_index); (item); (item) = NULL)
