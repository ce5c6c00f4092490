/* One attempt at a connection to the broker. Once it is lost, it is freed and another is opened. */
#pragma once

#include "schemas/types.h"

typedef struct Link Link;

typedef enum {
    LOSS_ABSENT,    /* nobody listens */
    LOSS_DROPPED,   /* the broker went away, or forgot us */
    LOSS_DENIED,    /* it does not know our key */
    LOSS_HANDSHAKE, /* it does not have the key that we expect */
} LinkLoss;

typedef struct {
    void (*connected)(void *data);
    void (*received)(void *data, const Reply *reply);
    /* The last call. The link may be freed in it, and only in it or outside all of these. */
    void (*lost)(void *data, LinkLoss loss);
    void *data;
} LinkListener;

/* NULL if no socket could be made. */
Link *link_open(void *context, const Credentials *credentials, const LinkListener *listener);
void link_free(Link *link);
/* Queues the frame, which may be lost. */
void link_send(Link *link, RequestFrame *frame);
