/* Which hosts a sandbox may reach, and by which way. */
#pragma once

#include "client/default_hosts.h"
#include "schemas/network.h"

typedef LIST_OF(HostPort) HostPortList;

typedef struct {
    HostPortList named; /* the user's grants, and the URLs in their settings */
    HostPortList built_in, unneeded;
    const char *http_proxy, *https_proxy, *no_proxy; /* the user's own; any may be NULL */
} Allowlist;

typedef enum {
    PERMIT_NONE,
    PERMIT_UNNEEDED, /* refused too, but the refusal is not reported */
    PERMIT_WILDCARD, /* this and the next are valid only for public addresses */
    PERMIT_BUILT_IN,
    PERMIT_NAMED,
} Permit;

/* Whether a permitted connection may be opened now. */
typedef enum {
    ADMIT_NOW,
    ADMIT_LATER, /* ask again */
    ADMIT_NEVER, /* it would spend a refresh token that another process has just used */
} Admission;

/* The user's own proxy. */
typedef struct {
    HostPort place;
    const char *fields; /* with the credentials, for each request */
} Upstream;

/* Combines the hosts of default_hosts with the grants in `confinement->network`. */
bool allowlist_build(const MemberSpec *member, const Confinement *confinement, char **environment,
                     Allowlist *allowlist, Arena *arena, GError **error);
Permit allowlist_permit(const Allowlist *allowlist, HostPort place);
/* Chooses the user's proxy for a place. `upstream->place.host` is NULL for none. False if it is unusable. */
bool allowlist_upstream(const Allowlist *allowlist, HostPort place, bool is_tunnel, Upstream *upstream,
                        Arena *arena);
