/* Running SQL through libpq, for the files that implement database.h. */
#pragma once

#include "broker/database/database.h"

typedef struct {
    enum {
        PARAMETER_END,
        PARAMETER_BIGINT,
        PARAMETER_TEXT,
        PARAMETER_BYTEA,
    } type;
    int64_t number;
    const char *text; /* NULL for SQL's null */
    Bytes bytes;
} Parameter;

#define BIGINT(value) ((Parameter){PARAMETER_BIGINT, .number = (value)})
#define TEXT(value) ((Parameter){PARAMETER_TEXT, .text = (value)})
#define BYTEA(value) ((Parameter){PARAMETER_BYTEA, .bytes = (value)})

/* Runs one statement, which must be a string literal, with the parameters that follow it. */
#define sql_run(database, error, statement, ...)                                                             \
    sql_run_with(database, "" statement, (Parameter[]){__VA_ARGS__ __VA_OPT__(, ){.type = PARAMETER_END}},   \
                 error)
bool sql_run_with(Database *database, const char *statement, const Parameter *parameters, GError **error);
/* Runs statements that have no parameters, and whose rows are not needed. */
bool sql_run_script(Database *database, const char *script, GError **error);
/* Refuses a database that does not sync its commits. */
bool sql_check_sync(Database *database, GError **error);

/* These read the last statement's result. The count is of the rows that it has returned or changed. */
int sql_count(const Database *database);
/* The column must be a bigint. Null is 0. */
int64_t sql_number(const Database *database, int row, int column);
/* Null is NULL. */
const char *sql_text(const Database *database, int row, int column, Arena *arena);
Bytes sql_bytes(const Database *database, int row, int column, Arena *arena);
