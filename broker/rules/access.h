/* Keys, who holds them, and what they may ask. */
#pragma once

#include "broker/rules/context.h"

/* Finds the caller and, where the request names one, the team. */
bool access_check(Context *ctx, const OpType *op, GError **error);

/* Refuses a key that is not well formed, or is known already. */
bool identity_add(Context *ctx, const Identity *identity, GError **error);
/* NULL if there is none. */
Identity *identity_find(Context *ctx, const char *key);
/* Also starts it again if it has run out. */
void identity_set_lease(Context *ctx, const char *key, int64_t length);
/* The key stays known for a while, so that its holder can be told the reason. */
void identity_revoke(Context *ctx, const char *key, const char *reason);
void identity_forget(Context *ctx, const char *key);
bool identity_is_revoked(Store *store, const char *key, Arena *arena);
