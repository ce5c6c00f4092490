/* The database that a home remembers. */
#pragma once

#include "broker/database/database.h"

/* Sets `url` to NULL if the home remembers none. The caller frees it. */
bool home_database_url(const char *home, char **url, GError **error);
/* Sets `database` to NULL if the home remembers none. It does not connect. */
bool home_database(const char *home, Deadlines deadlines, Database **database, GError **error);
/* Waits as long as a person would for a first connection. */
bool database_await(Database *database, GError **error);
