/*
 * A file in the home that lists the keys of revoked hosts and leads. It is outside the store so that it
 * survives a damaged or restored store. No key is ever removed from it.
 */
#pragma once

#include "broker/store/store.h"

/* Adds the keys that this store knows as revoked. No batch may be open. */
bool revocations_save(const char *home, Store *store, GError **error);
bool revocations_load(const char *home, TextList *keys, Arena *arena, GError **error);
