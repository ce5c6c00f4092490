/* Finding the hosts that a selector, such as that of --hosts, means. */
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
 * LOCAL_HOST if the selector has it, and then the names of the joined hosts in natural order. Without a
 * `find` function, as when a blueprint is only checked, each term stands for one host.
 */
bool hosts_resolve(const HostFinder *finder, TextList selector, TextList *names, Arena *arena,
                   GError **error);

/* A finder that asks the broker. For a dry run it starts no broker, and so fails if none runs. */
HostFinder host_finder(Lead *lead, bool dry_run);
