/* The generated tables that describe each declared type. The codecs walk these tables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct {
    const void *data;
    size_t size;
} Bytes;

/* A number or truth value for which zero is not the same as absent. */
typedef struct {
    bool set;
    int64_t value;
} Maybe;

static inline Maybe some(int64_t value)
{
    return (Maybe){true, value};
}

typedef enum {
    KIND_TEXT,
    KIND_NAME,
    KIND_JSON,
    KIND_BYTES,
    KIND_BOOL,
    KIND_MAYBE_BOOL,
    KIND_INT,
    KIND_MAYBE_INT,
    KIND_ID,
    KIND_TIME,
    KIND_DURATION,
    KIND_ENUM,
    KIND_RECORD, /* a pointer in a field, the struct itself in a list */
} FieldKind;

/* Value 0 is "unset" and has no name. */
typedef struct {
    const char *const *names;
    int count;
} EnumType;

enum {
    MAX_FIELDS = 256,
};

typedef struct RecordType RecordType;

typedef struct {
    const char *name;
    size_t name_size;
    const char *doc;
    size_t offset;
    FieldKind kind;
    const EnumType *choices;
    const RecordType *record;
    int64_t limit; /* the most bytes in each text, or else the most items in the list; 0 for no limit */
    int64_t min, max;
    bool list, required, hidden, keyed;
} Field;

struct RecordType {
    const char *name;
    size_t size;
    size_t count;
    const Field *fields;

    /* Only a generated type has the rest, which the MessagePack codec and record_detach need. */

    /* Writes the indexes of the fields that are not absent, and returns their count. */
    size_t (*list_present)(const void *record, uint8_t indexes[static MAX_FIELDS]);
    /* The indexes of the fields that hold pointers. The first `containers` are lists and records. */
    const uint8_t *pointer_fields;
    size_t pointers, containers;
};

typedef enum {
    SCOPE_NO_TEAM,
    SCOPE_LIVE_TEAM,
    SCOPE_ANY_TEAM,
} TeamScope;

typedef struct {
    const char *name;
    const RecordType *request, *reply;
    unsigned callers; /* a bit for each Caller */
    TeamScope scope;
    bool writes;
    bool waits;
    bool essential; /* may use the reserve when the disk is full */
    bool service;   /* the rules only admit the request, and the server answers it */
    bool open_to_read_only, open_to_some_hosts; /* a lead that was invited with that limit may send it */
} OpType;

typedef struct {
    const char *name;
    const char *doc;
    const char *brief;         /* what a model lead is told in place of `doc` */
    const char *const *listed; /* the arguments that a model lead is shown; ends with NULL */
    const RecordType *arguments;
    unsigned callers;
    bool read_only;
} ToolType;

static inline const char *enum_name(const EnumType *type, int value)
{
    return type->names[value];
}
