/*
 * The code that all codecs share: finding fields, reading their values from text, and checking and copying
 * records.
 */
#pragma once

#include <string.h>

#include "schemas/descriptors.h"

static inline void *field_at(const Field *field, const void *record)
{
    return (char *)record + field->offset;
}

/* Lists of every item type have one layout. */
static inline AnyList field_list(const Field *field, const void *record)
{
    AnyList list;
    memcpy(&list, field_at(field, record), sizeof list);
    return list;
}

static inline bool field_is_absent(const Field *field, const void *record)
{
    const void *at = field_at(field, record);
    if (field->list)
        return !field_list(field, record).len;
    switch (field->kind) {
    case KIND_TEXT:
    case KIND_NAME:
    case KIND_JSON:
    case KIND_RECORD:
        return !*(void *const *)at;
    case KIND_BYTES:
        return !((const Bytes *)at)->size;
    case KIND_BOOL:
        return !*(const bool *)at;
    case KIND_MAYBE_BOOL:
    case KIND_MAYBE_INT:
        return !((const Maybe *)at)->set;
    case KIND_ENUM:
        return !*(const int *)at;
    default:
        return !*(const int64_t *)at;
    }
}

/* The number of bytes that the field takes in its record. */
size_t field_size(const Field *field);

static inline bool field_is_text(const Field *field)
{
    return field->kind == KIND_TEXT || field->kind == KIND_NAME || field->kind == KIND_JSON;
}

/* The size of one value, which for a list is one item. */
static inline size_t field_item_size(const Field *field)
{
    if (field->kind == KIND_RECORD)
        return field->record->size;
    return field_is_text(field) ? sizeof(char *) : sizeof(int64_t);
}

static inline void *field_item(const Field *field, const AnyList *list, size_t index)
{
    return (char *)list->items + index * field_item_size(field);
}

/* Where a decoder puts the field's next value: a new item, a new record, or the field itself. */
static inline void *field_slot(const Field *field, void *record, Arena *arena)
{
    void *at = field_at(field, record);
    if (field->list)
        return arena_push(arena, at, field_item_size(field));
    if (field->kind != KIND_RECORD)
        return at;
    return *(void **)at = arena_alloc(arena, field->record->size);
}

/* Whether the record is just a name and a value. In a keyed list, such a record is written as its value. */
bool record_is_pair(const RecordType *type);

/* Returns NULL, with an error that suggests the nearest name, if there is no such field. */
const Field *field_find(const RecordType *type, const char *name, GError **error);
/* Matches the name without regard to case. The error lists the choices. */
bool enum_parse(const EnumType *type, const char *text, int *value, GError **error);
/* Reads one value that is not a record, as a person would write it, into `slot`. */
bool field_parse(const Field *field, const char *text, void *slot, Arena *arena, GError **error);
/*
 * Like field_parse, but checks the value at once, because a zero would later look absent and escape the range
 * check. `A=B` fills the first two fields of a record.
 */
bool field_read(const Field *field, const char *text, void *slot, Arena *arena, GError **error);

/* Checks required fields, limits, ranges and names. The error begins with the field's name. */
bool field_check(const Field *field, const void *record, GError **error);
bool record_check(const RecordType *type, const void *record, GError **error);

/* Copies all that the record points to into the arena, so that it no longer depends on its source. */
void record_detach(const RecordType *type, void *record, Arena *arena);
/*
 * Does the same, but shares what is unchanged with `earlier`, a version of the record that lives in the
 * arena. `earlier` may be NULL.
 */
void record_detach_changes(const RecordType *type, void *record, const void *earlier, Arena *arena);
/* Copies only the lists and the nested records, so that the record can be changed. Its texts stay shared. */
void record_unshare(const RecordType *type, void *record, Arena *arena);
/* Gives each field that the record lacks the value that it has in `defaults`. */
void record_fill_absent(const RecordType *type, void *record, const void *defaults);
