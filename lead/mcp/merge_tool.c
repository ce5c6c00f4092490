#include "lead/mcp/merge_tool.h"

#include "base/clock.h"
#include "lead/mcp/petition.h"
#include "lead/ops/merge.h"
#include "lead/ops/report.h"
#include "lead/ops/task.h"
#include "schemas/codec/json.h"

/* Clients time out, and the delivery of the branch must fit in too. */
#define MODEL_PATIENCE (15 * SECOND)

static bool note_open_merge(void *found, const void *item, G_GNUC_UNUSED GError **error)
{
    const Task *task = item;
    if (task->spec.duty == DUTY_MERGE && !task_has_ended(task))
        *(int64_t *)found = task->identity.id;
    return true;
}

/* A new merge would cancel one that is under way, so a model that calls again waits for that one. */
static bool merge_for_model(Lead *lead, TeamView *team, MergeEnd *end, GError **error)
{
    WaitOptions options = {
        .until.or_blocked = !team->team.merging_after, .timeout = MODEL_PATIENCE, .quiet = true};
    int64_t open = 0, deadline = clock_monotonic() + MODEL_PATIENCE;
    if (!paging_visit(lead, OP_LIST_TASKS, &(ListTasks){.brief = true}, note_open_merge, &open, error) ||
        (open &&
         (!lead_revive_host(lead, team, error) || !merge_await(lead, team, open, options, end, error))))
        return false;
    if (open && !end->is_merged)
        return true;
    options.timeout = MAX(deadline - clock_monotonic(), 1);
    return lead_merge(lead, team, NULL, options, end, error);
}

static bool ask_for_branch(Lead *lead, const TeamView *team, const char *into, json_t *result, GError **error)
{
    Branches branches;
    bool has_result;
    if (!branches_update(lead, team, &branches, error) ||
        !merge_branch_has(lead, team, into, branches.result, &has_result, error))
        return false;
    if (has_result || !branches.result)
        return true;
    json_t *asked = ask_person(lead, (Petition){.into = &(MergeInto){into, branches.result->id}}, error);
    return asked && json_object_update_new(result, asked) == 0;
}

static const char *state_of(const MergeEnd *end)
{
    if (end->is_merged)
        return "done";
    if (end->cause == WAIT_BLOCKED)
        return "blocked";
    return end->cause == WAIT_TIMED_OUT ? "running" : "failed";
}

json_t *merge_tool_serve(Lead *lead, const void *arguments, GError **error)
{
    const char *into = ((const MergeTool *)arguments)->into;
    TeamView team;
    MergeEnd end;
    Report report;
    if (!lead_get_team(lead, &team, error) ||
        (into && team.charter.code && !merge_branch_has(lead, &team, into, NULL, &(bool){false}, error)) ||
        !(lead->is_model
              ? merge_for_model(lead, &team, &end, error)
              : lead_merge(lead, &team, into, (WaitOptions){.until.or_blocked = true}, &end, error)) ||
        !report_compute(lead, &team,
                        &(ReportScope){.settled = end.cause == WAIT_REACHED,
                                       .into = end.is_merged && !lead->is_model ? into : NULL,
                                       .gained = end.gained},
                        &report, error))
        return NULL;
    g_autoptr(json_t) result = json_encode(&REPORT_TYPE, &report);
    json_object_set_new(result, "merge", json_string(state_of(&end)));
    if (!end.is_merged && end.cause != WAIT_REACHED)
        json_object_set_new(
            result, "next",
            json_string(end.cause == WAIT_BLOCKED
                            ? "Call Merge again once the open approvals are answered."
                            : "The merge goes on. Call Merge again, with the same arguments."));
    if (into && end.is_merged && lead->is_model && !ask_for_branch(lead, &team, into, result, error))
        return NULL;
    return g_steal_pointer(&result);
}
