/* Pairs of a sender and a receiver, each keeping a fixed number of messages in flight. */
#pragma once

#include "tests/bench/load/loop.h"

typedef struct Route Route;

/* How one server carries a pair's messages. */
typedef struct {
    /* Returns once both ends are connected and the receiver has asked for messages. */
    void *(*open)(Loop *loop, Route *route, int number);
    void (*add)(void *ends, const char *body);
    /* Sends what was added, in one write. */
    void (*flush)(void *ends);
    void (*close)(void *ends);
} Carrier;

extern const Carrier SQUADBUS_CARRIER, REDIS_CARRIER;

/* The server has told the sender that the next message is stored. */
void route_confirmed(Route *route);
/* Gives up unless it is the next message, whole. */
void route_received(Route *route, const char *body, size_t size);
/* The server has told the receiver that this many receipts are stored. */
void route_acknowledged(Route *route, int64_t count);
/* For the end of each read: counts the messages that are through, and sends others in their place. */
void route_advance(Route *route);

void messages_run(Loop *loop, const Carrier *carrier, int pairs, int window, int64_t milliseconds);
