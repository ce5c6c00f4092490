#include "lead/ops/host.h"

#include "base/files.h"
#include "base/paths.h"
#include "client/local_host.h"
#include "lead/ops/notifier.h"

static bool host_is_stopped(const char *folder)
{
    g_autofree char *lock = g_build_filename(folder, HOST_LOCK_FILE, NULL);
    return !file_is_locked(lock);
}

bool lead_lacks_host(const Lead *lead, const TeamView *team)
{
    if (team->team.state == TEAM_ARCHIVED || !team->team.members)
        return false;
    g_autofree char *folder = local_host_folder(lead->home, team->host_key);
    return local_host_has_key(lead->home, team->host_key) ? host_is_stopped(folder) : team->host_is_near;
}

/*
 * Replaces a key that was lost with the host's folder. If several commands race, the broker accepts only one
 * key.
 */
static bool replace_host_key(Lead *lead, TeamView *team, GError **error)
{
    KeyPair keys;
    TeamRekey request = {.lost_key = team->host_key, .host_key = keys.public};
    lead_pin_team(lead, team->team.id);
    if (!local_host_prepare(lead->home, &keys, error) || !ask_team_rekey(lead, &request, team, error))
        return false;
    if (!g_str_equal(team->host_key, keys.public))
        local_host_discard(lead->home, keys.public, NULL);
    local_host_await_exit(lead->home, request.lost_key);
    local_host_discard(lead->home, request.lost_key, NULL);
    return true;
}

bool lead_ensure_host(Lead *lead, TeamView *team, GError **error)
{
    bool key_is_lost = team->host_is_near && !local_host_has_key(lead->home, team->host_key);
    if (team->team.state != TEAM_ARCHIVED && key_is_lost && !replace_host_key(lead, team, error))
        return false;
    notifier_ensure(lead, team);
    return team->team.state == TEAM_ARCHIVED || local_host_ensure(lead->home, team->host_key, error);
}

bool lead_revive_host(Lead *lead, TeamView *team, GError **error)
{
    return !team->team.members || lead_ensure_host(lead, team, error);
}

static bool any_host_may_be_stopped(const char *home)
{
    g_autofree char *hosts = g_build_filename(home, HOME_HOSTS, NULL);
    g_autoptr(GDir) entries = g_dir_open(hosts, 0, NULL);
    bool has_no_hosts = true;
    for (const char *name; entries && (name = g_dir_read_name(entries)); has_no_hosts = false) {
        g_autofree char *folder = g_build_filename(hosts, name, NULL);
        if (host_is_stopped(folder))
            return true;
    }
    return has_no_hosts;
}

bool lead_revive_chosen_host(Lead *lead, GError **error)
{
    TeamView team;
    return !any_host_may_be_stopped(lead->home) ||
           (lead_get_team(lead, &team, error) && lead_revive_host(lead, &team, error));
}
