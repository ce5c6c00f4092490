/* The members that a team has. */
#include "lead/cli/flags.h"
#include "lead/core/paging.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"

static bool run_peers(Invocation *lead, GError **error)
{
    const char *if_empty = arena_printf(lead->arena, "No members. `%s` adds one.",
                                        invocation_hint(lead, "spawn NAME --agent shell"));
    return paging_print(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &MEMBER_FORMAT, if_empty, error);
}

static bool run_interrupt(Invocation *lead, GError **error)
{
    Member member;
    if (!ask_member_interrupt(lead, &(MemberInterrupt){.name = invocation_word(lead, 0)}, &member, error))
        return false;
    screen_outcome(&lead->screen, &MEMBER_TYPE, &member, "Interrupted %s.", member.spec.name);
    return true;
}

static bool run_compact(Invocation *lead, GError **error)
{
    MemberPage asked;
    if (!ask_member_compact(lead, &(MemberCompact){invocation_word(lead, 0)}, &asked, error))
        return false;
    if (lead->screen.json)
        screen_list(&lead->screen, &MEMBER_FORMAT, &asked.members, NULL);
    LIST_EACH (member, asked.members)
        screen_say(&lead->screen, "%s compacts its conversation before its next turn.", member->spec.name);
    return true;
}

static bool run_lift(Invocation *lead, GError **error)
{
    MemberPage held;
    if (!ask_limits_lift(lead, &(LimitsLift){0}, &held, error))
        return false;
    if (lead->screen.json)
        screen_list(&lead->screen, &MEMBER_FORMAT, &held.members, NULL);
    LIST_EACH (member, held.members)
        screen_say(&lead->screen, "%s no longer waits for a rate limit.", member->spec.name);
    if (!held.members.len)
        screen_say(&lead->screen, "No member waits for a rate limit.");
    return true;
}

static bool run_shutdown(Invocation *lead, GError **error)
{
    MemberShutdown request = {
        .name = invocation_word(lead, 0),
        .reason = flag_text(lead, "reason"),
        .force = flag_is_set(lead, "force"),
    };
    int64_t timeout = 0;
    Member member;
    if (!flag_duration(lead, "timeout", &timeout, error) ||
        !text_or_input(lead, &request.reason, LIMIT_TEXT_BYTES, error) ||
        !work_shut_down(lead, &request, &member, error))
        return false;
    const char *name = member.spec.name;
    MemberGet answer = {.name = name, .until = MILESTONE_ANSWERED};
    if (!invocation_ask(lead, OP_MEMBER_GET, &answer, &member, timeout, error)) {
        g_prefix_error(error, "%s was asked to exit, and has not yet: ", name);
        return false;
    }
    if (!member_has_ended(&member))
        return fail(error, ERROR_CONFLICT, "%s refused to shut down: %s\n`%s` ends it anyway", name,
                    member.reason ? member.reason : "it gave no reason",
                    invocation_hint(lead, "shutdown %s --force", name));
    screen_outcome(&lead->screen, &MEMBER_TYPE, &member, "%s has shut down.", name);
    return !member.spec.worktree || branches_announce(lead, error);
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
        .min_words = 1,
        .max_words = 1,
        .summary = "End a member's current turn",
        .example = "lead interrupt alice",
        .run = run_interrupt,
    },
    {
        .name = "compact",
        .arguments = "[NAME]",
        .max_words = 1,
        .summary = "Have an agent, or all that can, compact its conversation",
        .details =
            "Any agent of a session; elsewhere those that have a command for it. One that is in a turn "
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
        .min_words = 1,
        .max_words = 1,
        .summary = "Ask a member to exit, and wait for its answer",
        .details = "An idle member agrees at once. A busy one may refuse, which is exit 3 with its reason.",
        .example = "lead shutdown alice --reason 'The work is done'",
        .groups = {OPTIONS({"force", NULL, "End it now, without asking", 0},
                           {"reason", "TEXT", "What it is told", 0},
                           {"timeout", "DURATION", "Wait no longer than this", 0})},
        .run = run_shutdown,
    },
    {0},
};
