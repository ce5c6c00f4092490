/*
 * A worker's connection to the broker, as thin as hiredis is for Redis: the real protocol, keys and codec,
 * with no retries. A Client has a ZeroMQ context and its threads to itself, which suits one process but not a
 * crowd.
 */
#pragma once

#include "schemas/protocol.h"
#include "tests/bench/load/loop.h"

typedef struct Wire Wire;

typedef struct {
    /* `reply` is of the op's reply type. A refusal ends the program. What this adds is sent after the read.
     */
    void (*answered)(void *data, Op op, const void *reply);
    void (*drained)(void *data); /* after each read; may be NULL */
    void *data;
} WireListener;

/* With the key of that worker. Returns once the broker has answered a ping. */
Wire *wire_open(Loop *loop, int worker, WireListener listener);
void wire_close(Wire *wire);
void wire_add(Wire *wire, Op op, const void *request);
/* Sends what was added. Call it only from a listener, because wire_flush must follow. */
void wire_end_frame(Wire *wire);
/* Sends what was added, in one frame. It may call the listener. */
void wire_flush(Wire *wire);
