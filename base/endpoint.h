/* TCP endpoints, as people write them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Reads tcp://ADDR:PORT, with or without the scheme, and returns it as ZeroMQ wants it, for g_free. Only to
 * listen may the address be `*` or all zeros, and the port 0 or `*`.
 */
char *endpoint_parse(const char *text, bool to_listen, GError **error);
