#include "tests/bench/load/messages.h"

#include <string.h>

enum {
    LETTERS = 26,
    STAMP_LETTERS = 12,
};

struct Route {
    Loop *loop;
    const Carrier *carrier;
    void *ends;
    int number, window;
    int64_t deadline; /* after which no more is sent */
    int64_t sent, confirmed, received, acknowledged, counted;
    int64_t *sent_at; /* a ring of `window` */
    char *body;
};

/* The pair's own text, beginning with the message's number. */
static const char *body_of(Route *route, int64_t message)
{
    for (int i = 0; i < STAMP_LETTERS; i++, message /= LETTERS)
        route->body[i] = (char)('a' + message % LETTERS);
    return route->body;
}

void route_confirmed(Route *route)
{
    route->confirmed++;
}

void route_received(Route *route, const char *body, size_t size)
{
    if (size != BODY_BYTES || memcmp(body, body_of(route, route->received++), size) != 0)
        give_up("pair %d received a message that is altered, repeated or out of order", route->number);
}

void route_acknowledged(Route *route, int64_t count)
{
    route->acknowledged += count;
}

void route_advance(Route *route)
{
    for (; route->counted < MIN(route->confirmed, route->acknowledged); route->counted++)
        loop_count(route->loop, route->sent_at[route->counted % route->window]);
    int64_t now = g_get_monotonic_time();
    if (route->sent == route->counted + route->window || now >= route->deadline)
        return;
    for (; route->sent < route->counted + route->window; route->sent++) {
        route->sent_at[route->sent % route->window] = now;
        route->carrier->add(route->ends, body_of(route, route->sent));
    }
    route->carrier->flush(route->ends);
}

void messages_run(Loop *loop, const Carrier *carrier, int pairs, int window, int64_t milliseconds)
{
    g_autofree Route *routes = g_new(Route, pairs);
    for (int i = 0; i < pairs; i++) {
        routes[i] = (Route){loop,
                            carrier,
                            .number = i,
                            .window = window,
                            .sent_at = g_new(int64_t, window),
                            .body = g_strdup_printf("%0*d", BODY_BYTES, i)};
        routes[i].ends = carrier->open(loop, &routes[i], i);
    }
    int64_t began = g_get_monotonic_time();
    for (int i = 0; i < pairs; i++) {
        routes[i].deadline = g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
        route_advance(&routes[i]);
    }
    for (int i = 0; i < pairs; i++)
        while (routes[i].counted < routes[i].sent)
            loop_turn(loop);
    loop_report(loop, began);
    for (int i = 0; i < pairs; i++) {
        carrier->close(routes[i].ends);
        g_free(routes[i].sent_at);
        g_free(routes[i].body);
    }
}
