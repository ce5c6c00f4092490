/* Classifies the errors of a model's provider. Agents pass them on with a status, or only as text. */
#pragma once

#include "worker-shim/agents/agent.h"

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_PAYMENT_REQUIRED = 402,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_UNAVAILABLE = 503,
    HTTP_OVERLOADED = 529,
};

/* `http_status` is 0 if unknown. The result is never PROVIDER_ERROR_NONE. */
ProviderError provider_error_classify(int64_t http_status, const char *text);
/* The wait that the text names, as in "try again in 20s"; 0 if none. */
int64_t provider_error_wait(const char *text);
