/* Resolves a selector, such as the value of --hosts, to the names of hosts. */
#pragma once

#include "lead/core/lead.h"
#include "schemas/types.h"

typedef struct {
    /*
     * Gives the names of the joined hosts that the selector matches. A term that matches none is
     * ERROR_NOT_FOUND.
     */
    bool (*find)(void *data, TextList selector, TextList *names, GError **error);
    void *data;
} HostFinder;

/* Whether the selector is empty, or says only `local`. */
bool hosts_are_local(TextList selector);
/*
 * Sets `names` to LOCAL_HOST if the selector includes it, followed by the joined hosts in natural order.
 * Without a `find` function, as when a blueprint is only checked, each term stands for one host.
 */
bool hosts_resolve(const HostFinder *finder, TextList selector, TextList *names, Arena *arena,
                   GError **error);

/* A finder that asks the broker. For a dry run it starts no broker, and so fails if none runs. */
HostFinder host_finder(Lead *lead, bool dry_run);
