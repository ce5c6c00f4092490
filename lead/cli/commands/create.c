/* Building a team by hand. */
#include "lead/cli/flags.h"
#include "lead/ops/member.h"
#include "lead/ops/team.h"
#include "lead/render/listing.h"

static bool run_create(Invocation *cli, GError **error)
{
    TeamView team;
    SettingsLayer flags;
    if (!flag_settings(cli, &flags, error) ||
        !lead_create_team(cli->lead, &flags, &(TeamCreate){.spec.name = invocation_word(cli, 0)}, &team,
                          error))
        return false;
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &team,
                   "Created team %s. `lead spawn NAME --agent shell --team %s` adds a member.",
                   team.team.spec.name, team.team.spec.name);
    return true;
}

static void print_manual_spawn(Invocation *cli, const Spawned *spawned)
{
    const IssuedInvitation *issued = &spawned->issued;
    if (cli->screen.json) {
        json_t *json = json_encode(&MEMBER_TYPE, &spawned->member);
        json_object_update_new(json,
                               json_pack("{s:s,s:s}", "token", issued->token, "command", issued->command));
        screen_document(&cli->screen, json);
    } else {
        screen_note("Added %s. Run this within an hour, in the directory where it should work:",
                    spawned->member.spec.name);
    }
    screen_say(&cli->screen, "%s", issued->command);
}

static bool run_spawn(Invocation *cli, GError **error)
{
    SettingsLayer flags;
    SpawnRequest request = {.name = invocation_word(cli, 0),
                            .overrides.worker_budget = flag_text(cli, "budget"),
                            .flags = &flags,
                            .manual = flag_is_set(cli, "manual"),
                            .address = flag_text(cli, "address")};
    Spawned spawned;
    if (!flag_duration(cli, "timeout", &request.timeout, error) || !flag_settings(cli, &flags, error) ||
        !lead_spawn(cli->lead, &request, &spawned, error))
        return false;
    const Member *member = &spawned.member;
    if (request.manual)
        print_manual_spawn(cli, &spawned);
    else if (member->state == MEMBER_COLD)
        screen_outcome(&cli->screen, &MEMBER_TYPE, member, "Added %s, which is cold: %s", member->spec.name,
                       member->reason ? member->reason : "it starts when there is work for it");
    else
        screen_outcome(&cli->screen, &MEMBER_TYPE, member, "%s is ready.", member->spec.name);
    return true;
}

const Command CREATE_COMMANDS[] = {
    {
        .name = "team create",
        .arguments = "NAME",
        .summary = "Make an empty team that works in this directory",
        .details = "It lives until `lead stop`, `lead cancel` or `lead team delete`.",
        .example = "lead team create docs --gate 'make test'",
        .groups = {&TEAM_OPTIONS, &TRUST_OPTIONS},
        .run = run_create,
    },
    {
        .name = "spawn",
        .arguments = "NAME [-- ARGV...]",
        .summary = "Add a member and start it",
        .details = "It returns when the member is ready, or is cold because its host is full. A `shell` "
                   "member runs tasks' commands. A `command` member runs ARGV once for each turn, with the "
                   "prompt on standard input.",
        .example = "lead spawn builder --agent shell\n"
                   "lead spawn alice --agent command --plan -- ./my-agent --fast",
        .groups = {OPTIONS(
                       {"budget", "BUDGET", "The same as --worker-budget", 0},
                       {"timeout", "DURATION",
                        "Wait no longer than this (13m): exit 5, and it goes on starting", 0},
                       {"manual", NULL,
                        "Print the command that starts it, to run in a pane or container of your own", 0},
                       {"address", "ADDR:PORT", "With --manual: where the broker is reached from there", 0}),
                   &MEMBER_OPTIONS, &GRANT_OPTIONS, &MODEL_OPTIONS, &TRUST_OPTIONS},
        .most_used = "agent role model prompt=TEXT plan worktree read-only timeout",
        .run = run_spawn,
    },
    {0},
};
