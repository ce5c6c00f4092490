/*
 * Connections, with their unsent replies and their requests that wait. ZeroMQ does not say when one closes,
 * so a peer is forgotten when it is silent, or does not take its replies. If it speaks again it is told so.
 */
#pragma once

#include "broker/rules/apply.h"
#include "broker/server/router.h"

typedef struct Peers Peers;

typedef struct {
    zframe_t *address;
    char *key;
    int64_t last_heard;
    size_t answered_bytes; /* in the current batch */
    bool forgotten;
    GQueue waiting;
    ReplyList outgoing;
    struct UnsentBytes *unsent_count;
} Peer;

Peers *peers_new(Router *router);
void peers_free(Peers *peers);

/*
 * NULL if the connection is forgotten, and the frame continues it or it has yet to take its replies. A peer
 * stays valid until peers_flush.
 */
Peer *peers_find_or_add(Peers *peers, const Incoming *incoming, bool continued, int64_t clock);
void peers_forget_silent(Peers *peers, int64_t clock);

/* What the reply points to, and the arena, must last until peers_flush. */
void peers_queue(Peers *peers, Peer *peer, const Reply *reply, Arena *arena);
void peers_flush(Peers *peers);

/* Keeps a copy of the command until the topic is named. False if too many wait already. */
bool peers_park(Peers *peers, Peer *peer, const Command *command, Topic topic);

/* The command ends with the call. */
typedef void (*WakeCallback)(void *data, Peer *peer, const Command *command);
void peers_wake(Peers *peers, const Effects *effects, WakeCallback woken, void *data);
