#include "base/error.h"

#include <errno.h>

#include "base/text.h"

static const struct {
    const char *name;
    ExitStatus status;
} CODES[] = {
    [ERROR_FAILED] = {"failed", STATUS_FAILED},
    [ERROR_INVALID] = {"invalid", STATUS_USAGE},
    [ERROR_NOT_FOUND] = {"not_found", STATUS_REFUSED},
    [ERROR_CONFLICT] = {"conflict", STATUS_REFUSED},
    [ERROR_FORBIDDEN] = {"forbidden", STATUS_REFUSED},
    [ERROR_LIMIT] = {"limit", STATUS_REFUSED},
    [ERROR_FENCED] = {"fenced", STATUS_REFUSED},
    [ERROR_VETOED] = {"vetoed", STATUS_REFUSED},
    [ERROR_UNTRUSTED] = {"untrusted", STATUS_REFUSED},
    [ERROR_REVOKED] = {"revoked", STATUS_REFUSED},
    [ERROR_UNREACHABLE] = {"unreachable", STATUS_BROKER},
    [ERROR_STORAGE] = {"storage", STATUS_BROKER},
    [ERROR_OUTCOME_UNKNOWN] = {"outcome_unknown", STATUS_BROKER},
    [ERROR_OUT_OF_ORDER] = {"out_of_order", STATUS_BROKER},
    [ERROR_VERSION] = {"version", STATUS_BROKER},
    [ERROR_TIMEOUT] = {"timeout", STATUS_TIMEOUT},
    [ERROR_BLOCKED] = {"blocked", STATUS_BLOCKED},
};

GQuark squadbus_error_quark(void)
{
    return g_quark_from_static_string("squadbus");
}

void error_set(GError **error, ErrorCode code, const char *format, ...)
{
    g_autofree char *message = FORMAT_VARARGS(format);
    /* A path need not be UTF-8, and %.80s can cut a character in two. */
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_set_error_literal(error, SQUADBUS_ERROR, (int)code, valid);
}

void error_set_errno(GError **error, ErrorCode code, const char *format, ...)
{
    int cause = errno;
    g_autofree char *context = FORMAT_VARARGS(format);
    error_set(error, code, "%s: %s", context, g_strerror(cause));
}

ErrorCode error_code(const GError *error)
{
    return error->domain == SQUADBUS_ERROR ? (ErrorCode)error->code : ERROR_FAILED;
}

const char *error_code_name(ErrorCode code)
{
    return CODES[code].name;
}

ErrorCode error_code_named(const char *name)
{
    for (size_t code = 0; code < G_N_ELEMENTS(CODES); code++)
        if (g_strcmp0(CODES[code].name, name) == 0)
            return (ErrorCode)code;
    return ERROR_FAILED;
}

ExitStatus error_exit_status(const GError *error)
{
    return CODES[error_code(error)].status;
}
