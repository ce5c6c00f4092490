/*
 * Decides who may use the console. The printed address carries a token, which the first request exchanges for
 * a cookie.
 *
 * A browser sends its cookies to every port of a host, so also to a server that an agent has started. A
 * browser therefore gets two halves: a cookie that opens only the static files, and a key that the page keeps
 * in the storage of its own origin. The API needs both halves, or the token itself.
 */
#pragma once

#include "lead/core/lead.h"
#include "lead/web/address.h"
#include "lead/web/http.h"

typedef struct {
    const Address *address;
    const char *token;
    const char *cookie_name, *browser_cookie, *browser_key;
} Guard;

/* Each start has a new token, unless `keep_token` is set. */
bool guard_open(const Lead *lead, const WebSettings *settings, const Address *address, Guard *guard,
                GError **error);
/*
 * Answers a request that is refused, or that signs in with the token. Any other request is left unanswered.
 */
void guard_screen(const Guard *guard, Exchange *exchange);
