/*
 * One direction of a connection. Relayed bytes pass through a pipe and never enter our memory. Nothing more
 * is read while bytes wait to be written, so a slow reader slows the sender down.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FLOW_UNLIMITED INT64_MAX

typedef struct {
    GString *queued_text; /* text from flow_put that is not written yet, or NULL */
    GString *gathered;    /* the beginning of a head or line, or NULL */
    int pipe[2];          /* open only while `has_pipe` */
    bool has_pipe;
    size_t piped;
} Flow;

typedef enum {
    FLOW_MOVED,
    FLOW_BLOCKED,
    FLOW_ENDED,
    FLOW_FAILED,
} FlowResult;

void flow_clear(Flow *flow);
/* An idle connection should not hold a pipe. */
void flow_release_pipe(Flow *flow);

/* Queues bytes of our own. No relayed bytes may be waiting. */
void flow_put(Flow *flow, const char *text);
bool flow_has_output(const Flow *flow);
FlowResult flow_write(Flow *flow, int to);

/* Reads at most `*left` bytes to relay, and subtracts them from it. */
FlowResult flow_read_to_pipe(Flow *flow, int from, int64_t *left);
/*
 * Reads a head or one line, and not a byte more. Once that is complete it sets `*whole`, for the caller to
 * free.
 */
FlowResult flow_read_text(Flow *flow, int from, bool is_head, GString **complete_text);
FlowResult flow_discard(int from);
