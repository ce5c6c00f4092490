/* The fixed list of error codes, and the exit status of each. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_REFUSED = 3,
    STATUS_BROKER = 4,
    STATUS_TIMEOUT = 5,
    STATUS_BLOCKED = 6,
} ExitStatus;

typedef enum {
    ERROR_FAILED,
    ERROR_INVALID,
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,
    ERROR_FORBIDDEN,
    ERROR_LIMIT,
    ERROR_FENCED,
    ERROR_VETOED,
    ERROR_UNTRUSTED,
    ERROR_REVOKED,
    ERROR_UNREACHABLE,
    ERROR_STORAGE,
    ERROR_OUTCOME_UNKNOWN,
    ERROR_OUT_OF_ORDER,
    ERROR_VERSION,
    ERROR_TIMEOUT,
    ERROR_BLOCKED,
} ErrorCode;

#define SQUADBUS_ERROR (squadbus_error_quark())
GQuark squadbus_error_quark(void);

void error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* As error_set, with ": " and the text of errno appended. */
void error_set_errno(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Use these as `return fail(...)`. They are macros so that static analysis can see that they return false. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
/* Moves `*cause`, an error that the caller has looked at, into `error`. */
#define fail_with(error, cause) (g_propagate_error(error, g_steal_pointer(cause)), false)

/* An error from another library counts as ERROR_FAILED. */
ErrorCode error_code(const GError *error);
const char *error_code_name(ErrorCode code);
ErrorCode error_code_named(const char *name);
ExitStatus error_exit_status(const GError *error);
