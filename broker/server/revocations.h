/*
 * The keys of the hosts and leads that have been revoked, in a file of the home. It is beside the store so
 * that it outlasts one that is damaged or replaced, and no key ever leaves it.
 */
#pragma once

#include "broker/store/store.h"

/* Adds the keys that this store knows as revoked. No batch may be open. */
bool revocations_save(const char *home, Store *store, GError **error);
bool revocations_load(const char *home, TextList *keys, Arena *arena, GError **error);
