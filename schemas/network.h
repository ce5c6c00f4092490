/*
 * Grants: what a sandbox may reach. One is `open`, or a host with or without a port: `example.org`,
 * `*.example.org`, `example.org:8443`, `192.0.2.7`, `[2001:db8::7]:443` or `localhost:5432`.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* The machine's own network, with no proxy. */
#define NETWORK_OPEN "open"
#define LOCALHOST "localhost"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

/* The variables that name the user's proxy, each also in upper case, and their certificate authorities. */
extern const char *const PROXY_VARIABLES[], *const AUTHORITY_VARIABLES[];

typedef struct {
    /* In lower case, with no final dot and no brackets. 127.0.0.1 and ::1 are LOCALHOST. */
    const char *host;
    int port; /* 0: none was given, so a grant is for all */
} HostPort;

/* Reads HOST or HOST:PORT. `*` may stand for any part of the host only if `is_pattern`. */
bool host_port_parse(const char *text, bool is_pattern, HostPort *parsed, Arena *arena);
const char *host_port_text(HostPort place, Arena *arena);
bool host_port_covers(HostPort grant, HostPort place);

bool network_grant_check(const char *grant, GError **error);
bool network_grants_check(TextList grants, GError **error);
/* As one word for a shell, with commas between them. */
const char *network_grants_join(TextList grants, Arena *arena);
