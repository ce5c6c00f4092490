/* Making a home one of those that share a database. The process must have no threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Makes the home remember the database. If the database is empty, the home's store, blobs and key are
 * uploaded first. Otherwise the home must have a copy of the database's store, or a store that was never
 * used. The error is ERROR_CONFLICT if the home's broker is running.
 */
bool home_join_database(const char *home, const char *url, GError **error);
