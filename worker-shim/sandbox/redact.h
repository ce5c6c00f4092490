/* Taking the credentials out of a file of settings, so that it still parses. */
#pragma once

#include "client/secrets.h"

/* The path tells its syntax. A value stays if it only names a variable of the environment. */
const char *redact_credentials(const Secrets *secrets, const char *path, const char *text, char **environment,
                               Arena *arena);
