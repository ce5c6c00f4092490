#include "lead/core/host_finder.h"

#include "base/paths.h"
#include "client/broker_start.h"
#include "client/identity.h"

static bool find(void *data, TextList selector, TextList *names, GError **error)
{
    Invocation *lead = data;
    FleetPage fleet;
    if (!ask_list_fleet(lead, &(ListFleet){selector}, &fleet, error))
        return false;
    *names = (TextList){0};
    LIST_EACH (host, fleet.hosts)
        *LIST_PUSH(lead->arena, names) = host->name;
    return true;
}

static bool find_if_running(void *data, TextList selector, TextList *names, GError **error)
{
    const Invocation *lead = data;
    if (home_has_joined(lead->home) || broker_is_running(lead->home))
        return find(data, selector, names, error);
    if (!g_file_test(arena_printf(lead->arena, "%s/" HOME_STORE, lead->home), G_FILE_TEST_EXISTS))
        return fail(error, ERROR_NOT_FOUND,
                    "no host matches '%.80s': none has joined; `lead host invite NAME` adds one",
                    selector.items[0]);
    return fail(error, ERROR_UNREACHABLE,
                "only the broker knows the hosts, and a dry run starts none; run `lead broker start` first");
}

HostFinder host_finder(Invocation *lead, bool dry_run)
{
    return (HostFinder){dry_run ? find_if_running : find, lead};
}
