/* Records as JSON, for people's scripts and for agents. Ids are texts and times are RFC 3339. */
#pragma once

#include <jansson.h>

#include "schemas/descriptors.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Has every field that is not hidden; an absent one is null, false, 0 or empty. */
json_t *json_encode(const RecordType *type, const void *record);
/* An array of records, from any LIST_OF them. */
json_t *json_encode_list(const RecordType *type, const void *list);
json_t *json_encode_error(const GError *error);

/*
 * Refuses unknown keys, and checks the record. It takes what people and models write: a number or truth
 * value as text, an id as a number, and one value for a list of one.
 */
bool json_decode(const RecordType *type, const json_t *json, void *record, Arena *arena, GError **error);

/* One document, with or without a BOM. */
json_t *json_parse(const char *text, size_t size, GError **error);
/* The caller frees it with g_free. Characters that could steer a terminal are escaped. */
char *json_print(const json_t *json, bool indented);

/* json_encode and json_print, on one line. The caller frees it with g_free. */
char *json_print_record(const RecordType *type, const void *record);
/* json_parse and json_decode. */
bool json_parse_record(const RecordType *type, const char *text, size_t size, void *record, Arena *arena,
                       GError **error);
