/*
 * The addresses of brokers that share a database. Clients learn them from the brokers' answers, and keep them
 * in a file of the home, so that the next process finds the active broker although the first one is gone.
 */
#pragma once

#include "schemas/types.h"

/* Adds the addresses that the home remembers of these credentials' brokers. */
void known_brokers_recall(const char *home, Credentials *credentials, Arena *arena);
/* Remembers exactly the credentials' addresses. A failure is ignored, as the brokers will tell them again. */
void known_brokers_save(const char *home, const Credentials *credentials);
