/*
 * The only way out of a sandbox: HTTP and CONNECT to the allowed hosts, and any TCP to the granted ports of
 * this machine's loopback. It runs on the main loop, and decrypts no TLS. handshake.h says how a sandbox is
 * connected to it.
 */
#pragma once

#include "base/children.h"
#include "worker-shim/proxy/allowlist.h"

typedef struct Proxy Proxy;

typedef struct {
    /* Asked whenever a sandbox starts, and by proxy_refresh. */
    bool (*build_allowlist)(void *data, Allowlist *allowlist, Arena *arena, GError **error);
    /* `grant` is what would allow the host. */
    void (*refused)(void *data, const char *grant);
    void *data;
    /* Asked before each connection that is permitted. It may be NULL. */
    Admission (*admit)(void *data, const char *host);
} ProxyOwner;

/* Listens on the Unix socket `path`, whose folder no sandbox may see. Returns NULL on failure. */
Proxy *proxy_new(const char *path, Children *children, const ProxyOwner *owner, GError **error);
/* The main loop must not run again with the Children that proxy_new was given. */
void proxy_free(Proxy *proxy);
const char *proxy_path(const Proxy *proxy);
/* Call this when the grants have changed. Running sandboxes get the new grants too. */
void proxy_refresh(Proxy *proxy);
