/* The public keys that the broker knows, with their holders and leases. */
#pragma once

#include "broker/rules/core/records.h"

Key identity_key(const char *key);
/* Refuses a key that is malformed or already known. */
bool identity_add(Context *ctx, const Identity *identity, GError **error);
/* Returns NULL for an unknown key. */
Identity *identity_find(Context *ctx, const char *key);
/* Changes the length of the key's lease, and restarts a lease that has run out. */
void identity_set_lease(Context *ctx, const char *key, int64_t length);
/* Tells the server, which times the leases, of a new length. A length of 0 ends the lease. */
void announce_lease(Context *ctx, const char *key, int64_t length);
/* The key stays known for a while, so that its holder can be told the reason. */
void identity_revoke(Context *ctx, const char *key, const char *reason);
void identity_forget(Context *ctx, const char *key);
/* An unknown key counts as revoked. */
bool identity_is_revoked(Store *store, const char *key, Arena *arena);
/* Refuses a worker that acts under a claim that was taken from it. */
bool fence_check(Context *ctx, int64_t fence, GError **error);
