/*
 * The clients' connections, with their unsent replies and their waiting requests. ZeroMQ does not report a
 * closed connection, so a peer is forgotten when it is silent for long or does not read its replies. If it
 * then sends a frame, it is told to reconnect.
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
    unsigned announcement; /* the list of brokers that it last got */
    zframe_t *whole;       /* the large frame whose pieces are arriving, or NULL */
    size_t whole_filled;
    GQueue waiting;
    ReplyList outgoing;
    struct UnsentBytes *unsent_count;
} Peer;

Peers *peers_new(Router *router);
void peers_free(Peers *peers);

/*
 * Returns the sender's peer, which stays valid until peers_flush. Returns NULL, and tells the client to
 * reconnect, if the peer was forgotten and either this frame continues its connection or its replies are
 * still unread.
 */
Peer *peers_find_or_add(Peers *peers, const Incoming *incoming, bool continued, int64_t clock);
/* Returns NULL if no peer with this key has the address any more. */
Peer *peers_find(Peers *peers, zframe_t *address, const char *key);
void peers_forget_silent(Peers *peers, int64_t clock);
/* Tells every client to reconnect, and drops the replies that are queued for it. */
void peers_reset_all(Peers *peers);
/* Tells the client why this broker is not the active one, and forgets the peer. */
void peers_turn_away(Peers *peers, Peer *peer, const char *cause);
/* If the brokers' addresses have changed, each client gets them with its next frame. They are copied. */
void peers_announce_brokers(Peers *peers, TextList addresses);

/* Adds a piece of a large frame. After the last piece, `whole` is set to that frame, which the caller owns.
 */
bool peer_add_piece(Peer *peer, const RequestFrame *frame, zframe_t **whole, GError **error);

/* The arena, and all that the reply points to, must stay valid until peers_flush. */
void peers_queue(Peers *peers, Peer *peer, const Reply *reply, Arena *arena);
void peers_flush(Peers *peers);

/*
 * Keeps a copy of the command until its topic is notified. Returns false if the peer has too many waiting
 * requests.
 */
bool peers_park(Peers *peers, Peer *peer, const Command *command, Topic topic);

/* The command is valid only during the call. */
typedef void (*WakeCallback)(void *data, Peer *peer, const Command *command);
void peers_wake(Peers *peers, const Effects *effects, WakeCallback woken, void *data);
