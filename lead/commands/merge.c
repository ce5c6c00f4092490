/* Bringing a team's work together. */
#include "client/local_host.h"
#include "lead/code/merging.h"
#include "lead/commands/attach.h"
#include "lead/flags.h"
#include "lead/preferences.h"
#include "lead/report/deliver.h"
#include "lead/run/vigil.h"

static bool await_merge(Invocation *lead, TeamView *team, int64_t task, const FollowOptions *options,
                        VigilCause *cause, GError **error)
{
    VigilTerms terms = {.until = {.archived = team->team.merging_after != OUTCOME_UNSET,
                                  .or_blocked = !user_can_be_asked() && !options->wait_when_blocked},
                        .timeout = options->timeout};
    *LIST_PUSH(lead->arena, &terms.until.tasks) = task;
    VigilEnd end;
    if (!vigil_keep(lead, team, &terms, &end, error))
        return false;
    *team = end.team;
    *cause = end.cause;
    if (team->team.state == TEAM_ARCHIVED)
        local_host_await_exit(lead->home, team->host_key);
    return true;
}

static bool run_merge(Invocation *lead, GError **error)
{
    const char *into = flag_text(lead, "into");
    FollowOptions options;
    TeamView team;
    int64_t id;
    VigilCause cause = VIGIL_REACHED;
    Task task = {.status = TASK_COMPLETED};
    if (!follow_flags_read(lead, &options, error) || !invocation_team(lead, &team, error) ||
        !merge_begin(lead, &team, into, &id, error) ||
        (id && (!await_merge(lead, &team, id, &options, &cause, error) ||
                !ask_task_get(lead, &(TaskGet){id}, &task, error))))
        return false;
    bool is_merged = task.status == TASK_COMPLETED;
    Report report;
    if ((is_merged && into && !merge_into(lead, &team, into, error)) ||
        !report_compute(lead, &team, &(ReportScope){.settled = cause == VIGIL_REACHED}, &report, error) ||
        !report_deliver(lead, &report, FORMAT_TEXT, options.report_path, error))
        return false;
    if (is_merged && into)
        screen_note("%s now has the team's work", into);
    if (cause != VIGIL_REACHED)
        lead->status = cause == VIGIL_BLOCKED ? STATUS_BLOCKED : STATUS_TIMEOUT;
    else
        lead->status = is_merged && report.branch ? STATUS_DONE : STATUS_FAILED;
    return true;
}

const Command MERGE_COMMANDS[] = {
    {
        .name = "merge",
        .summary = "Merge the accepted work into the branch squad/TEAM",
        .details = "The gates run on the result, and a conflict becomes a task for the member that wrote the "
                   "latest work. Nothing is merged past a review that did not approve. An archived team is "
                   "reopened for the merge alone.",
        .example = "lead merge\nlead merge --into main",
        .groups = {OPTIONS({"into", "BRANCH", "Also bring this branch of yours up to the result", 0}),
                   &FOLLOW_OPTIONS},
        .run = run_merge,
    },
    {0},
};
