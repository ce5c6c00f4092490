/*
 * Decides who may use the console. The printed address carries a token, which the first request exchanges for
 * a cookie.
 *
 * A browser sends its cookies to every port of a host, so also to a server that an agent has started. A
 * browser therefore gets two halves: a cookie that opens only the static files, and a key that the page keeps
 * in the storage of its own origin. The API needs both halves, or the token itself.
 */
#pragma once

#include "lead/web/address.h"
#include "lead/web/http.h"

typedef struct {
    const Address *address;
    const char *token;
    const char *cookie_name, *browser_cookie, *browser_key;
} Guard;

/*
 * Each start has a new token, unless `keep_token` is set. That is the default because, once the console has
 * ended, any user can take its port, and a browser sends both halves to whoever answers there.
 */
bool guard_open(const WebSettings *settings, const char *home, const Address *address, Guard *guard,
                Arena *arena, GError **error);
/*
 * Answers a request that is refused, or that signs in with the token. Any other request is left unanswered.
 */
void guard_screen(const Guard *guard, Exchange *exchange);
