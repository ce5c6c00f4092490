#include "lead/core/host_selector.h"

#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "client/broker_start.h"
#include "client/identity.h"
#include "client/user_input.h"
#include "schemas/names.h"
#include "schemas/protocol.h"
#include "schemas/selector.h"

bool hosts_are_local(TextList selector)
{
    LIST_EACH (term, selector)
        if (!name_equal(*term, LOCAL_HOST))
            return false;
    return true;
}

static int compare_names(const void *first, const void *second)
{
    return strverscmp(*(const char *const *)first, *(const char *const *)second);
}

bool hosts_resolve(const HostFinder *finder, TextList selector, TextList *names, Arena *arena, GError **error)
{
    TextList terms = user_list(selector, arena), remote = {0}, joined = {0};
    if (!selector_check(terms, error))
        return false;
    LIST_EACH (term, terms)
        if (!name_equal(*term, LOCAL_HOST))
            *LIST_PUSH(arena, &remote) = *term;
    if (!finder->find)
        joined = remote;
    else if (remote.len && !finder->find(finder->data, remote, &joined, error))
        return false;
    if (joined.len)
        qsort(joined.items, joined.len, sizeof *joined.items, compare_names);

    *names = (TextList){0};
    /* A machine that has joined its own broker is one host, with one row in a report and one last audit. */
    bool has_local = !terms.len || selector_matches_local(terms, NULL);
    LIST_EACH (name, joined)
        has_local &= !name_equal(*name, g_get_host_name());
    if (has_local)
        *LIST_PUSH(arena, names) = LOCAL_HOST;
    LIST_EACH (name, joined)
        *LIST_PUSH(arena, names) = *name;
    return true;
}

static bool query_broker(void *data, TextList selector, TextList *names, GError **error)
{
    Lead *lead = data;
    FleetPage fleet;
    if (!ask_list_fleet(lead, &(ListFleet){selector}, &fleet, error))
        return false;
    *names = (TextList){0};
    LIST_EACH (host, fleet.hosts)
        *LIST_PUSH(lead->arena, names) = host->name;
    return true;
}

static bool query_running_broker(void *data, TextList selector, TextList *names, GError **error)
{
    const Lead *lead = data;
    if (home_has_joined(lead->home) || broker_is_running(lead->home))
        return query_broker(data, selector, names, error);
    if (!g_file_test(arena_printf(lead->arena, "%s/" HOME_STORE, lead->home), G_FILE_TEST_EXISTS))
        return fail(error, ERROR_NOT_FOUND,
                    "no host matches '%.80s': none has joined; `lead host invite NAME` adds one",
                    selector.items[0]);
    return fail(error, ERROR_UNREACHABLE,
                "only the broker knows the hosts, and a dry run starts none; run `lead broker start` first");
}

HostFinder host_finder(Lead *lead, bool dry_run)
{
    return (HostFinder){dry_run ? query_running_broker : query_broker, lead};
}
