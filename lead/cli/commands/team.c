#include "lead/cli/commands/team.h"

#include "base/clock.h"
#include "client/local_host.h"
#include "lead/cli/flags.h"
#include "lead/core/paging.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"
#include "schemas/names.h"

static bool run_list(Invocation *lead, GError **error)
{
    return paging_print(lead, OP_LIST_TEAMS, &(ListTeams){0}, &TEAM_FORMAT,
                        "No teams. `lead run BLUEPRINT` or `lead team create NAME` makes one.", error);
}

static bool choose_named_team(Invocation *lead, GError **error)
{
    const char *name = invocation_word(lead, 0), *flag = flag_text(lead, "team");
    if (name && !*name)
        return fail(error, ERROR_INVALID, "the name is empty; `lead team list` shows the names");
    if (name && flag && !name_equal(name, flag))
        return fail(error, ERROR_INVALID, "both '%.80s' and --team '%.80s' name a team; give one", name,
                    flag);
    if (name)
        invocation_choose_team(lead, &(TeamChoice){.team = name});
    return true;
}

bool team_delete(Invocation *lead, TeamView *deleted, GError **error)
{
    TeamView team;
    Standstill end;
    if (!invocation_team(lead, &team, error))
        return false;
    /* A host that is started again tells the broker which shims died with it. */
    TeamStop request = {.mode = STOP_DELETE, .host_gone = work_lacks_host(lead, &team)};
    if (!ask_team_stop(lead, &request, &team, error) || !work_revive_host(lead, &team, error))
        return false;
    if (!ask_team_wait(lead, &(TeamWait){.archived = true}, &end, error))
        return false;
    local_host_await_exit(lead->home, team.host_key);
    *deleted = end.view;
    return !team.charter.code || branches_announce(lead, error);
}

static bool run_delete(Invocation *lead, GError **error)
{
    TeamView team;
    if (!choose_named_team(lead, error) || !team_delete(lead, &team, error))
        return false;
    screen_outcome(&lead->screen, &TEAM_VIEW_TYPE, &team,
                   "Archived team %s. Its records stay until `lead team purge %s`.", team.team.spec.name,
                   team.team.spec.name);
    return true;
}

/* A live team that is named stays in the list, so that the broker says why it cannot go. */
static bool find_purgeable(Invocation *lead, int64_t age, TeamViewList *found, GError **error)
{
    TeamViewList teams = {0};
    bool named = lead->team.team != NULL;
    if (named ? !invocation_team(lead, LIST_PUSH(lead->arena, &teams), error)
              : !paging_collect(lead, OP_LIST_TEAMS, &(ListTeams){0}, &teams, error))
        return false;
    LIST_EACH (view, teams)
        if (view->team.state == TEAM_ARCHIVED ? !age || clock_wall() - view->team.ended_at >= age : named)
            *LIST_PUSH(lead->arena, found) = *view;
    return true;
}

/* Once for each repository, as each time looks at all teams. */
static bool drop_mirrors(Invocation *lead, TeamViewList purged, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (view, purged) {
        const Codebase *code = view->charter.code;
        if (code && g_hash_table_add(seen, (void *)code->repository) &&
            !branches_drop_mirror(lead, code, error))
            return false;
    }
    return true;
}

static bool run_purge(Invocation *lead, GError **error)
{
    const char *older = flag_text(lead, "older-than");
    int64_t age = 0;
    if (older && !duration_parse(older, &age, error)) {
        g_prefix_error(error, "--older-than: ");
        return false;
    }
    TeamViewList teams = {0};
    if (!choose_named_team(lead, error) || !find_purgeable(lead, age, &teams, error))
        return false;

    g_autoptr(Listing) listing = listing_new(&lead->screen, &TEAM_FORMAT);
    LIST_EACH (view, teams) {
        if (view->team.state == TEAM_ARCHIVED && view->host_key)
            local_host_await_exit(lead->home, view->host_key);
        invocation_pin_team(lead, view->team.id);
        Branches branches;
        if (!branches_update(lead, view, &branches, error))
            return false;
        if (branches.trouble && !flag_is_set(lead, "force"))
            return fail(error, ERROR_CONFLICT,
                        "team %s has work that is not in your repository yet: %s. --force erases it anyway",
                        view->team.spec.name, branches.trouble);
        if (!ask_team_purge(lead, &(TeamPurge){0}, NULL, error))
            return false;
        if (lead->screen.json)
            listing_add(listing, view);
        screen_say(&lead->screen, "Erased team %s.", view->team.spec.name);
    }
    listing_end(listing, teams.len ? NULL : "No archived team to erase.");
    g_autoptr(GError) cause = NULL;
    if (!drop_mirrors(lead, teams, &cause))
        screen_note("a repository's mirror stays: %s", cause->message);
    return true;
}

const Command TEAM_COMMANDS[] = {
    {
        .name = "team list",
        .alias = "teams",
        .summary = "List all teams, archived ones too",
        .example = "lead team list",
        .run = run_list,
    },
    {
        .name = "team delete",
        .arguments = "[NAME]",
        .max_words = 1,
        .summary = "Archive a team that has no running member",
        .details =
            "Its tasks, messages and report can still be read. `lead stop` ends a team whose members run.",
        .example = "lead team delete docs",
        .run = run_delete,
    },
    {
        .name = "team purge",
        .arguments = "[NAME]",
        .max_words = 1,
        .summary = "Erase archived teams for good",
        .details = "It erases the team that NAME, --team or SQUADBUS_TEAM names; with none of them, every "
                   "archived team. This machine's mirror of a repository goes with its last team.",
        .example = "lead team purge --older-than 30d",
        .groups = {OPTIONS({"older-than", "DURATION", "Only those archived at least this long ago", 0},
                           {"force", NULL, "Also work that cannot be brought to its repository first", 0})},
        .run = run_purge,
    },
    {0},
};
