/* What every load generator shares: one thread, one epoll set, and timings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    BODY_BYTES = 256,
};

typedef struct {
    const char *address; /* the server's socket */
    char **keys;         /* for squadbus: the broker's public key, then each worker's secret one */
    int epoll;
    GArray *timings; /* of int64_t microseconds: one for each piece of work that counts */
} Loop;

typedef struct {
    void (*readable)(void *data);
    void *data;
} Watch;

/* Work that went wrong has no speed, so any surprise ends the program. */
G_NORETURN void give_up(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* `watch` must last as long as the descriptor is open. */
void loop_watch(Loop *loop, int fd, Watch *watch);
/* Serves what becomes readable within the time. Returns whether anything did. */
bool loop_poll(Loop *loop, int milliseconds);
/* The same, but gives up on a server that stays silent. */
void loop_turn(Loop *loop);
void loop_count(Loop *loop, int64_t began);
/* Prints the count, the seconds since `began` and the median timing, as JSON. */
void loop_report(Loop *loop, int64_t began);
