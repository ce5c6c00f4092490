/* One attempt to connect to the broker. When a link is lost, the client frees it and opens another. */
#pragma once

#include "schemas/types.h"

typedef struct Link Link;

typedef enum {
    LOSS_ABSENT,    /* nobody listens */
    LOSS_DROPPED,   /* the broker went away, or forgot us */
    LOSS_DENIED,    /* the broker does not know our key */
    LOSS_HANDSHAKE, /* the peer does not have the key that we expect */
    LOSS_STANDBY,   /* the broker is not active; only after this loss may the link be used again */
} LinkLoss;

typedef struct {
    void (*connected)(void *data);
    void (*received)(void *data, const ReplyFrame *frame);
    /* This is the last callback, and the only one that may free the link. */
    void (*lost)(void *data, LinkLoss loss);
    void *data;
} LinkListener;

/* Connects to `address` or, if that is NULL, to the credentials' home. NULL if no socket could be made. */
Link *link_open(void *context, const Credentials *credentials, const char *address, bool prefers_ipv6,
                const LinkListener *listener);
void link_set_listener(Link *link, const LinkListener *listener);
/* The address that the link was opened with. */
const char *link_address(const Link *link);
void link_free(Link *link);
/* Queues the frame. It is lost if the connection fails. */
void link_send(Link *link, RequestFrame *frame);
