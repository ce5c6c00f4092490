/* Listing, archiving and erasing teams. */
#include "lead/ops/team.h"
#include "base/clock.h"
#include "lead/cli/flags.h"
#include "lead/render/records.h"
#include "schemas/names.h"

static bool run_list(Invocation *cli, GError **error)
{
    return print_list(cli, OP_LIST_TEAMS, &(ListTeams){0}, &TEAM_FORMAT,
                      "No teams. `lead run BLUEPRINT` or `lead team create NAME` makes one.", error);
}

static bool choose_named_team(Invocation *cli, GError **error)
{
    const char *name = invocation_word(cli, 0), *flag = flag_text(cli, "team");
    if (name && !*name)
        return fail(error, ERROR_INVALID, "the name is empty; `lead team list` shows the names");
    if (name && flag && !name_equal(name, flag))
        return fail(error, ERROR_INVALID, "both '%.80s' and --team '%.80s' name a team; give one", name,
                    flag);
    if (name)
        lead_choose_team(cli->lead, &(TeamChoice){.team = name});
    return true;
}

static bool run_delete(Invocation *cli, GError **error)
{
    TeamView team;
    if (!choose_named_team(cli, error) || !lead_delete_team(cli->lead, NULL, &team, error))
        return false;
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &team,
                   "Archived team %s. Its records stay until `lead team purge %s`.", team.team.spec.name,
                   team.team.spec.name);
    return true;
}

static bool run_purge(Invocation *cli, GError **error)
{
    const char *older_than = flag_text(cli, "older-than");
    int64_t age = 0;
    if (older_than && !duration_parse(older_than, &age, error)) {
        g_prefix_error(error, "--older-than: ");
        return false;
    }
    TeamViewList teams = {0};
    if (!choose_named_team(cli, error) || !lead_find_purgeable(cli->lead, age, &teams, error))
        return false;

    g_autoptr(Listing) listing = listing_new(&cli->screen, &TEAM_FORMAT);
    LIST_EACH (view, teams) {
        if (!lead_purge_team(cli->lead, view, flag_is_set(cli, "force"), error))
            return false;
        if (cli->screen.json)
            listing_add(listing, view);
        screen_say(&cli->screen, "Erased team %s.", view->team.spec.name);
    }
    listing_end(listing, teams.len ? NULL : "No archived team to erase.");
    g_autoptr(GError) cause = NULL;
    if (!lead_drop_mirrors(cli->lead, teams, &cause))
        screen_note("cannot remove a repository's mirror: %s", cause->message);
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
        .summary = "Archive a team that has no running member",
        .details = "The team's tasks, messages and report can still be read. `lead stop` ends a team whose "
                   "members run.",
        .example = "lead team delete docs",
        .run = run_delete,
    },
    {
        .name = "team purge",
        .arguments = "[NAME]",
        .summary = "Erase archived teams for good",
        .details = "It erases the team that NAME, --team or SQUADBUS_TEAM names; with none of them, every "
                   "archived team. This machine's mirror of a repository goes with its last team.",
        .example = "lead team purge --older-than 30d",
        .groups = {OPTIONS(
            {"older-than", "DURATION", "Only those archived at least this long ago", 0},
            {"force", NULL, "Erase a team even if its work cannot be saved to its repository", 0})},
        .run = run_purge,
    },
    {0},
};
