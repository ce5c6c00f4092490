/* Which hosts a sandbox may reach, and by which way. */
#pragma once

#include "client/default_hosts.h"
#include "schemas/network.h"

typedef LIST_OF(HostPort) HostPortList;

typedef struct {
    HostPortList named; /* by the user: grants, and URLs in their settings */
    HostPortList built_in, unneeded;
    const char *http_proxy, *https_proxy, *no_proxy; /* the user's own; any may be NULL */
} Allowlist;

typedef enum {
    PERMIT_NONE,
    PERMIT_UNNEEDED, /* refused too, and not worth a word */
    PERMIT_WILDCARD, /* these two hold only at public addresses */
    PERMIT_BUILT_IN,
    PERMIT_NAMED,
} Permit;

/* What becomes of a connection that is permitted. */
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

/* As default_hosts, with `confinement->network` granted. */
bool allowlist_build(const MemberSpec *member, const Confinement *confinement, char **environment,
                     Allowlist *allowlist, Arena *arena, GError **error);
Permit allowlist_permit(const Allowlist *allowlist, HostPort place);
/* `upstream->place.host` is NULL if the place is dialled directly. False if the user's proxy is unusable. */
bool allowlist_upstream(const Allowlist *allowlist, HostPort place, bool is_tunnel, Upstream *upstream,
                        Arena *arena);
