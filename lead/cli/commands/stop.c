/* Ending a team, and reopening it. */

#include "lead/cli/flags.h"
#include "lead/cli/follow.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/comment.h"
#include "lead/ops/task.h"
#include "lead/ops/team.h"
#include "schemas/codec/fields.h"

static bool end_team(Invocation *cli, const TeamStop *request, GError **error)
{
    FollowOptions options;
    TeamView team;
    if (!follow_flags_read(cli, &options, error) || !lead_stop_team(cli->lead, request, &team, error))
        return false;
    options.leaves_team_on_signal = true;
    return follow_stop(cli, &team, &options, error) &&
           (!team.charter.code || branches_announce(cli->lead, error));
}

static bool run_stop(Invocation *cli, GError **error)
{
    TeamStop request = {.mode = flag_is_set(cli, "now") ? STOP_NOW : STOP_DRAIN,
                        .force = flag_is_set(cli, "force")};
    return end_team(cli, &request, error);
}

static bool run_cancel(Invocation *cli, GError **error)
{
    return end_team(cli, &(TeamStop){.mode = STOP_CANCEL}, error);
}

static bool read_new_task(Invocation *cli, NewTaskList *tasks, GError **error)
{
    const char *text = invocation_word(cli, 0);
    if (!text)
        return true;
    if (!text_or_input(cli, &text, LIMIT_TEXT_BYTES, error))
        return false;
    text = g_strstrip(arena_text(cli->arena, text));
    if (!*text)
        return fail(error, ERROR_INVALID, "the text is empty; say what to do next, or leave it out");
    LIST_PUSH(cli->arena, tasks)->spec = task_spec_of_text(text, cli->arena);
    return true;
}

/* Only flags are read, because the team already got the settings when it was made. */
static bool read_sandbox_flags(Invocation *cli, TeamResume *request, GError **error)
{
    static const char *const FLAGS[] = {"sandbox-writable", "sandbox-network", "sandbox-readable",
                                        "sandbox-env"};
    for (size_t i = 0; i < G_N_ELEMENTS(FLAGS); i++) {
        const char *name = g_strdelimit(arena_text(cli->arena, FLAGS[i]), "-", '_');
        if (!flag_field(cli, FLAGS[i], &TEAM_RESUME_TYPE, name, request, error))
            return false;
        if (!sandbox_list_read(field_find(&TEAM_RESUME_TYPE, name, NULL), request, cli->lead->directory,
                               cli->arena, error)) {
            g_prefix_error(error, "--%s: ", FLAGS[i]);
            return false;
        }
    }
    return true;
}

static bool run_resume(Invocation *cli, GError **error)
{
    FollowOptions options;
    TeamResume request = {0};
    TeamView team;
    if (!follow_flags_read(cli, &options, error) || !read_new_task(cli, &request.tasks, error) ||
        !flag_field(cli, "gate", &TEAM_RESUME_TYPE, "gates", &request, error) ||
        !flag_field(cli, "setup", &TEAM_RESUME_TYPE, "setup", &request, error) ||
        !flag_field(cli, "to", &TEAM_RESUME_TYPE, "to", &request, error) ||
        !read_sandbox_flags(cli, &request, error))
        return false;
    bool detach = flag_is_set(cli, "detach"), must_wait = options.timeout || options.report_path;
    if (detach && must_wait)
        return fail(error, ERROR_INVALID, "--detach does not wait; give --timeout and --report to `%s`",
                    lead_hint(cli->lead, "attach"));
    if (!lead_get_team(cli->lead, &team, error) ||
        !lead_waiting_comments(cli->lead, &request.comments, error))
        return false;

    bool follows = !detach && (team.team.spec.one_run || must_wait);
    options.leaves_team_on_signal = !team.team.spec.one_run;
    if (!lead_resume(cli->lead, request, follows && !options.leaves_team_on_signal, &team, error))
        return false;
    if (follows)
        return follow_team(cli, &team, &options, error);

    g_autofree char *counts = task_counts_describe(&team.team.counts);
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &team, "Resumed team %s; tasks: %s. `%s` waits for them.",
                   team.team.spec.name, counts, lead_hint(cli->lead, "wait"));
    return true;
}

#define TIMEOUT_OPTION                                                                                       \
    {                                                                                                        \
        "timeout", "DURATION", "Wait no longer than this: exit 5, and the stop goes on", 0                   \
    }

const Command STOP_COMMANDS[] = {
    {
        .name = "stop",
        .summary = "Let current tasks end, shut the members down and archive the team",
        .details = "Tasks that are left are deferred, for `lead resume`. A busy member may refuse to exit; "
                   "its second refusal becomes an approval. It returns when no process of the team is left.",
        .example = "lead stop\nlead stop --now --force",
        .groups = {OPTIONS({"now", NULL, "Do not wait for current tasks", 0},
                           {"force", NULL, "Members may not refuse", 0}, TIMEOUT_OPTION, ON_BLOCKED_OPTION)},
        .run = run_stop,
    },
    {
        .name = "cancel",
        .summary = "Kill the members at once and archive the team",
        .details = "Results so far are kept. It returns when no process of the team is left.",
        .example = "lead cancel",
        .groups = {OPTIONS(TIMEOUT_OPTION)},
        .run = run_cancel,
    },
    {
        .name = "resume",
        .arguments = "[TEXT]",
        .summary = "Hand out your comments, and rerun what failed or was deferred",
        .details =
            "An archived team is reopened; a running one only takes the comments and TEXT. Each comment goes "
            "to the member that wrote its lines, and so do the findings of a review that halted the run. "
            "TEXT, which may be `-` for standard input, is added as a task for an agent. A run is "
            "followed to its report, as in `lead run`. A team from `lead team create` stays up, and "
            "is waited for only with --timeout or --report.",
        .example = "lead resume\nlead resume 'Also update the changelog' --detach\n"
                   "lead resume --to backend\nlead resume --gate 'make check'",
        .groups = {OPTIONS({"detach", NULL, "Return once the team is open again", 0},
                           {"to", "MEMBER",
                            "Give the comments and TEXT to this member, whoever wrote the lines", 0},
                           {"gate", "COMMAND",
                            "Replace the team's gates; repeat it for several, or give '' for none", 0},
                           {"setup", "COMMAND", "Replace the team's setup; '' for none", 0},
                           {"sandbox-writable", "PATH", "One more path that sandboxed agents may write", 0}),
                   &GRANT_OPTIONS, &FOLLOW_OPTIONS},
        .run = run_resume,
    },
    {0},
};
