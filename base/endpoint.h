/* TCP endpoints, as people write them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Reads tcp://ADDR:PORT, with or without the scheme, and returns it in ZeroMQ's form. The caller frees the
 * result. The address may be `*` or all zeros, and the port 0 or `*`, only if `to_listen` is set.
 */
char *endpoint_parse(const char *text, bool to_listen, GError **error);
/* Whether a result of endpoint_parse has a name, and not an IP address. */
bool endpoint_has_name(const char *endpoint);
