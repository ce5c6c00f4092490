#include "tests/bench/load/idle.h"

#include <stdio.h>

#include "base/clock.h"
#include "tests/bench/load/wire.h"

typedef struct {
    Loop *loop;
    Wire *wire;
    int64_t beat_at;
    bool watches;
} Idler;

static void on_answered(void *data, Op op, const void *reply)
{
    Idler *idler = data;
    if (op == OP_PING) {
        loop_count(idler->loop, idler->beat_at);
        return;
    }
    if (idler->watches)
        give_up("an idle worker was disturbed");
    idler->watches = true;
    const Assignment *assignment = reply;
    wire_add(idler->wire, OP_WORKER_WATCH, &(WorkerWatch){.seen = assignment->member->revision});
    wire_add(idler->wire, OP_FEED_READ, &(FeedRead){.stream = FEED_INBOX, .wait = true});
    wire_add(idler->wire, OP_FEED_READ, &(FeedRead){.stream = FEED_SCRATCHPAD, .wait = true});
}

/* The workers start at evenly spread times, and beat on the whole second before, as shims do. */
static void keep_beating(Loop *loop, Idler *idlers, int workers, int64_t beat, int64_t milliseconds)
{
    int64_t start = clock_monotonic();
    guint beats = 0;
    for (int64_t due = 0; due < milliseconds; due = ++beats * beat / workers) {
        for (int64_t left; (left = start + due / SECOND * SECOND - clock_monotonic()) > 0;)
            loop_poll(loop, (int)left);
        Idler *idler = &idlers[beats % (guint)workers];
        idler->beat_at = g_get_monotonic_time();
        wire_add(idler->wire, OP_PING, &(Ping){0});
        wire_flush(idler->wire);
    }
    while (loop->timings->len < beats)
        loop_turn(loop);
}

void idle_run(Loop *loop, int workers, int64_t beat, int64_t milliseconds)
{
    g_autofree Idler *idlers = g_new0(Idler, workers);
    for (int i = 0; i < workers; i++) {
        idlers[i].loop = loop;
        idlers[i].wire = wire_open(loop, i, (WireListener){.answered = on_answered, .data = &idlers[i]});
        wire_add(idlers[i].wire, OP_WORKER_WATCH, &(WorkerWatch){0});
        for (wire_flush(idlers[i].wire); !idlers[i].watches;)
            loop_turn(loop);
    }
    puts("connected");
    fflush(stdout);
    int64_t began = g_get_monotonic_time();
    keep_beating(loop, idlers, workers, beat, milliseconds);
    loop_report(loop, began);
    for (int i = 0; i < workers; i++)
        wire_close(idlers[i].wire);
}
