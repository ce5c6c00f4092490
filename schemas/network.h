/*
 * Network grants say what a sandbox may reach. A grant is `open`, or a host with or without a port:
 * `example.org`, `*.example.org`, `example.org:8443`, `192.0.2.7`, `[2001:db8::7]:443` or `localhost:5432`.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* This grant gives the machine's own network, with no proxy. */
#define NETWORK_OPEN "open"
#define LOCALHOST "localhost"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

/*
 * The environment variables that name the user's proxy (each is also used in upper case), and those that name
 * the user's certificate authorities.
 */
extern const char *const PROXY_VARIABLES[], *const CERTIFICATE_VARIABLES[];

typedef struct {
    /* The host is in lower case, with no final dot and no brackets. 127.0.0.1 and ::1 become LOCALHOST. */
    const char *host;
    int port; /* 0 if none was given, in which case a grant covers all ports */
} HostPort;

/* Reads HOST or HOST:PORT. `*` may stand for any part of the host only if `is_pattern`. */
bool host_port_parse(const char *text, bool is_pattern, HostPort *parsed, Arena *arena);
const char *host_port_text(HostPort target, Arena *arena);
bool host_port_covers(HostPort grant, HostPort target);

bool network_grant_check(const char *grant, GError **error);
bool network_grants_check(TextList grants, GError **error);
/* Joins the grants with commas, and quotes the result as one word for a shell. */
const char *network_grants_join(TextList grants, Arena *arena);
