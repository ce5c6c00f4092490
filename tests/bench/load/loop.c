#include "tests/bench/load/loop.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    EVENTS = 256,
    PATIENCE_MS = 60000,
};

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "load: %s\n", message);
    _exit(1);
}

void loop_watch(Loop *loop, int fd, Watch *watch)
{
    if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = watch}}) != 0)
        give_up("cannot watch a connection: %s", g_strerror(errno));
}

bool loop_poll(Loop *loop, int milliseconds)
{
    struct epoll_event events[EVENTS];
    long count = TEMP_FAILURE_RETRY(epoll_wait(loop->epoll, events, EVENTS, milliseconds));
    for (long i = 0; i < count; i++) {
        const Watch *watch = events[i].data.ptr;
        watch->readable(watch->data);
    }
    return count > 0;
}

void loop_turn(Loop *loop)
{
    if (!loop_poll(loop, PATIENCE_MS))
        give_up("the server at %s does not answer", loop->address);
}

void loop_count(Loop *loop, int64_t began)
{
    int64_t timing = g_get_monotonic_time() - began;
    g_array_append_val(loop->timings, timing);
}

static int by_value(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

void loop_report(Loop *loop, int64_t began)
{
    double seconds = (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC;
    GArray *timings = loop->timings;
    g_array_sort(timings, by_value);
    printf("{\"count\": %u, \"seconds\": %f, \"median_us\": %" G_GINT64_FORMAT "}\n", timings->len, seconds,
           g_array_index(timings, int64_t, timings->len / 2));
}
