/* Listing and steering a team's members, and letting their sandboxes reach more. */
#include "lead/ops/member.h"
#include "base/text_list.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/render/listing.h"
#include "lead/render/records.h"

static bool run_peers(Invocation *cli, GError **error)
{
    const char *if_empty = arena_printf(cli->arena, "No members. `%s` adds one.",
                                        lead_hint(cli->lead, "spawn NAME --agent shell"));
    return print_list(cli, OP_LIST_MEMBERS, &(ListMembers){0}, &MEMBER_FORMAT, if_empty, error);
}

static bool run_interrupt(Invocation *cli, GError **error)
{
    Member member;
    if (!lead_interrupt(cli->lead, &(InterruptTool){.name = invocation_word(cli, 0)}, &member, error))
        return false;
    screen_outcome(&cli->screen, &MEMBER_TYPE, &member, "Interrupted %s.", member.spec.name);
    return true;
}

static bool run_compact(Invocation *cli, GError **error)
{
    MemberPage compacting;
    if (!ask_member_compact(cli->lead, &(MemberCompact){invocation_word(cli, 0)}, &compacting, error))
        return false;
    if (cli->screen.json)
        screen_list(&cli->screen, &MEMBER_FORMAT, &compacting.members, NULL);
    LIST_EACH (member, compacting.members)
        screen_say(&cli->screen, "%s compacts its conversation before its next turn.", member->spec.name);
    return true;
}

static bool run_lift(Invocation *cli, GError **error)
{
    MemberPage released;
    if (!ask_limits_lift(cli->lead, &(LimitsLift){0}, &released, error))
        return false;
    if (cli->screen.json)
        screen_list(&cli->screen, &MEMBER_FORMAT, &released.members, NULL);
    LIST_EACH (member, released.members)
        screen_say(&cli->screen, "%s no longer waits for a rate limit.", member->spec.name);
    if (!released.members.len)
        screen_say(&cli->screen, "No member waits for a rate limit.");
    return true;
}

static bool run_shutdown(Invocation *cli, GError **error)
{
    MemberShutdown request = {
        .name = invocation_word(cli, 0),
        .reason = flag_text(cli, "reason"),
        .force = flag_is_set(cli, "force"),
    };
    int64_t timeout = 0;
    Member member;
    if (!flag_duration(cli, "timeout", &timeout, error) ||
        !text_or_input(cli, &request.reason, LIMIT_TEXT_BYTES, error) ||
        !lead_shut_down(cli->lead, &request, &member, error) ||
        !lead_await_shutdown(cli->lead, &member, timeout, error))
        return false;
    screen_outcome(&cli->screen, &MEMBER_TYPE, &member, "%s has shut down.", member.spec.name);
    return true;
}

static bool run_allow(Invocation *cli, GError **error)
{
    NetworkAllow request = {user_list(cli->arguments.words, cli->arena)};
    TeamView team;
    if (!lead_allow_network(cli->lead, &request, &team, error))
        return false;
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &team, "The sandboxes of team %s may now reach %s.",
                   team.team.spec.name, text_list_join(cli->arena, request.hosts));
    return true;
}

const Command MEMBER_COMMANDS[] = {
    {
        .name = "peers",
        .alias = "list-peers",
        .summary = "List the members, and what each is doing",
        .example = "lead peers",
        .run = run_peers,
    },
    {
        .name = "interrupt",
        .arguments = "NAME",
        .summary = "End a member's current turn",
        .example = "lead interrupt alice",
        .run = run_interrupt,
    },
    {
        .name = "compact",
        .arguments = "[NAME]",
        .summary = "Compact the conversation of one agent, or of all",
        .details = "In a session this works for every agent. In other teams it works for agents that have a "
                   "command to compact. An agent that is in a turn "
                   "finishes that first.",
        .example = "lead compact alice",
        .run = run_compact,
    },
    {
        .name = "lift",
        .summary = "Have the members that wait for a rate limit try again now",
        .details = "Use it after you have bought more usage, or logged in to another account. A member that "
                   "meets the limit again waits again.",
        .example = "lead lift",
        .run = run_lift,
    },
    {
        .name = "shutdown",
        .arguments = "NAME",
        .summary = "Ask a member to exit, and wait for its answer",
        .details = "An idle member agrees at once. A busy one may refuse, which is exit 3 with its reason.",
        .example = "lead shutdown alice --reason 'The work is done'",
        .groups = {OPTIONS({"force", NULL, "End the member now, without asking", 0},
                           {"reason", "TEXT", "The reason that the member is given", 0},
                           {"timeout", "DURATION", "Wait no longer than this", 0})},
        .run = run_shutdown,
    },
    {
        .name = "allow",
        .arguments = "HOST...",
        .summary = "Let the team's sandboxes reach a host, with no restart",
        .details = "A HOST is a name, a wildcard, NAME:PORT or localhost:PORT. No agent is told, so send a "
                   "message to one that waits for it. A joined host may limit what it allows.",
        .example = "lead allow docs.example.org\nlead allow '*.example.org' localhost:5432",
        .run = run_allow,
    },
    {0},
};
