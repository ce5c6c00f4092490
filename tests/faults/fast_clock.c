/*
 * Preloaded into a broker, lets hours pass for it in a moment. It counts no long jump, so they pass tick by
 * tick. The link that $FAST_CLOCK names has the milliseconds as its target, and is removed once they are
 * over.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_MS = 200,
    MS_PER_SECOND = 1000,
    NS_PER_MS = 1000000,
    NS_PER_SECOND = 1000000000,
};

/* ZeroMQ's own thread keeps the real time. */
static _Thread_local long passed_ms, left_ms;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    static _Thread_local __typeof__(clock_gettime) *real;
    real = real ? real : (__typeof__(real))dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(clock_id, tp);
    if (clock_id == CLOCK_MONOTONIC || clock_id == CLOCK_BOOTTIME) {
        long nanos = tp->tv_nsec + passed_ms % MS_PER_SECOND * NS_PER_MS;
        tp->tv_sec += passed_ms / MS_PER_SECOND + nanos / NS_PER_SECOND;
        tp->tv_nsec = nanos % NS_PER_SECOND;
    }
    return result;
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    static _Thread_local __typeof__(poll) *real;
    real = real ? real : (__typeof__(real))dlsym(RTLD_NEXT, "poll");
    const char *link = getenv("FAST_CLOCK");
    char order[NAME_MAX] = "";
    if (timeout <= 0 || !link || strcmp(program_invocation_short_name, "squadbus-broker") != 0)
        return real(fds, nfds, timeout);
    if (left_ms <= 0 && readlink(link, order, sizeof order - 1) > 0)
        left_ms = strtol(order, NULL, 10);
    if (left_ms <= 0)
        return real(fds, nfds, timeout);
    passed_ms += TICK_MS;
    if ((left_ms -= TICK_MS) <= 0)
        unlink(link);
    return real(fds, nfds, 0);
}
