/*
 * A file in the home that lists the keys of revoked hosts and leads. It is outside the store so that it
 * survives a damaged or restored store. No key is ever removed from it.
 */
#pragma once

#include "broker/database/database.h"

/* Adds the keys that this store knows as revoked. Unless `database` is NULL, the file and the database also
 * get each other's keys. No batch may be open. */
bool revocations_save(const char *home, Store *store, Database *database, GError **error);
bool revocations_load(const char *home, TextList *keys, Arena *arena, GError **error);
