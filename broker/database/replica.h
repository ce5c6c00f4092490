/*
 * One broker's copy of a store whose log is in the database. A standby's copy follows the log. A standby
 * becomes active by taking the lease and then adding an empty entry, the fence: from then on the log refuses
 * the next entry of any broker that was active before. So writes are safe whatever the clocks do, and the
 * lease only has to keep an old broker from answering reads.
 *
 * The active broker becomes a standby at any failure of the database. If it does not know whether its last
 * entry arrived, the log then tells it: either it finds the entry as it follows, or a fence takes the entry's
 * number.
 */
#pragma once

#include "broker/database/database.h"

typedef struct Replica Replica;

/*
 * The replica uses `*store`, which is open in `folder`, and replaces it if the log no longer fits that copy.
 * `lead_key` identifies the home among the brokers.
 */
Replica *replica_new(Database *database, Store **store, const char *folder, const char *lead_key);
/* The store must not be used afterwards, other than to close it. */
void replica_free(Replica *replica);

/*
 * Call this about ten times a second, between batches. It follows the log, takes or renews the lease, and
 * reports the broker with this address and count of clients. It fails only if the broker cannot go on.
 */
bool replica_tick(Replica *replica, const char *address, int64_t clients, GError **error);
/*
 * Whether no other broker can have become active yet, so that what has been read from the store so far may be
 * told to a client. Once this is false, it stays false until replica_tick has been called.
 */
bool replica_holds_lease(Replica *replica);
/* Becomes a standby, and lets the home with this lead's key take over at once, or any home if it is NULL. */
void replica_hand_over(Replica *replica, const char *successor);
/* Hands over, and tells the other brokers that this one has stopped. */
void replica_leave(Replica *replica);

/* Why the broker is not active, or NULL if it is. */
const char *replica_standby_cause(const Replica *replica);
/* What was last read about the brokers. It is valid until the next tick. */
const DatabaseView *replica_view(const Replica *replica);
const LogPosition *replica_position(const Replica *replica);
