/*
 * The server of a broker that shares a database: it is active while its replica holds the lease, and a
 * standby otherwise. A standby applies no request and fires no timer. It turns clients away, with the
 * addresses of the other brokers. Becoming active is like a restart, as all that the server keeps in memory
 * is loaded again.
 */
#pragma once

#include "broker/server/server.h"

/*
 * Call this once the store and the listener are open. It waits, for a few seconds at most, until the home's
 * lead can use the active broker.
 */
bool standby_open(Server *server, GError **error);
void standby_close(Server *server);

/* Follows the log, or keeps the lease. Returns whether the server has just become active. */
bool standby_tick(Server *server);
/*
 * Whether the server may tell clients what it has read from its store. If it has just lost its lease, it
 * becomes a standby here, and drops every connection with its unsent replies.
 */
bool server_confirm_active(Server *server);
/* Notes that the client has reached this broker. Returns whether the frame has been turned away. */
bool standby_turn_away(Server *server, Peer *peer, const Incoming *incoming, const RequestFrame *frame);
/* Hands over to another broker, as this one stops. */
void standby_leave(Server *server);
void standby_describe(const Server *server, BrokerReport *report, Arena *arena);
