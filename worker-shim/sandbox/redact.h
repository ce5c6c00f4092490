/* Removes the credentials from a file of settings, in a way that keeps the file valid. */
#pragma once

#include "client/secrets.h"

/* The path selects the syntax. A value stays if it only refers to a variable of the environment. */
const char *redact_credentials(const Secrets *secrets, const char *path, const char *text, char **environment,
                               Arena *arena);
