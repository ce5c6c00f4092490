#include "lead/ops/task.h"

#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "client/step.h"
#include "lead/compose/blueprint/import.h"
#include "lead/core/foreign_team.h"
#include "lead/ops/code/branches.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"

enum {
    SUBJECT_BYTES = 120,
};

static CheckJob hook_job(const TeamView *team, HookEvent event, Arena *arena)
{
    Confinement *confinement = ARENA_NEW(arena, Confinement);
    *confinement = (Confinement){
        .sandbox = team->team.agents_write ? SANDBOX_BUBBLEWRAP : SANDBOX_NONE,
        .workspace = team->charter.directory,
        .may_write = true,
        .writable = team->charter.writable,
        .network = text_list_union(team->charter.network, team->team.allowed, arena),
        .readable = team->charter.readable,
        .passed = team->charter.sandbox_env,
    };
    return (CheckJob){.confinement = confinement,
                      .hooks =
                          team_is_foreign(team) ? (TextList){0} : hooks_for(&team->charter, event, arena),
                      .vars = team->charter.vars};
}

static HookInput hook_input(const TeamView *team, HookEvent event, int64_t task, const TaskSpec *spec)
{
    return (HookInput){
        .hook_event_name = event,
        .team_name = team->team.spec.name,
        .teammate_name = LEAD_NAME,
        .task_id = task,
        .task_subject = spec->subject,
        .task_description = spec->description,
    };
}

static bool run_hooks(Lead *lead, HookEvent event, const CheckJob *job, GError **error)
{
    const char *notes = NULL;
    if (!checks_run(job, &notes, lead->arena, error)) {
        g_prefix_error(error, "the team's %s hooks did not pass: ", enum_name(&HOOK_EVENT_TYPE, event));
        return false;
    }
    if (!text_is_empty(notes))
        lead_note(lead, "%s", notes);
    return true;
}

/* Asks the broker whether it would refuse the request, so that no hook runs in vain. */
static bool rehearse(Lead *lead, const TeamView *team, Op op, const void *request, GError **error)
{
    Rehearse rehearsal = rehearse_request_for(op, request, team->team.id, lead->arena);
    return record_check(OPS[op].request, request, error) && ask_rehearse(lead, &rehearsal, NULL, error);
}

bool lead_check_new_tasks(Lead *lead, const TeamView *team, NewTaskList tasks, Op op, const void *request,
                          GError **error)
{
    CheckJob job = hook_job(team, HOOK_TASK_CREATED, lead->arena);
    if (!job.hooks.len || !tasks.len)
        return true;
    if (!rehearse(lead, team, op, request, error))
        return false;
    LIST_EACH (task, tasks)
        *LIST_PUSH(lead->arena, &job.inputs) = hook_input(team, HOOK_TASK_CREATED, 0, &task->spec);
    return run_hooks(lead, HOOK_TASK_CREATED, &job, error);
}

static bool check_completion(Lead *lead, const TeamView *team, const TaskUpdate *request, GError **error)
{
    CheckJob job = hook_job(team, HOOK_TASK_COMPLETED, lead->arena);
    Task task;
    if (!job.hooks.len)
        return true;
    if (!rehearse(lead, team, OP_TASK_UPDATE, request, error) ||
        !ask_task_get(lead, &(TaskGet){request->task}, &task, error))
        return false;
    *LIST_PUSH(lead->arena, &job.inputs) = hook_input(team, HOOK_TASK_COMPLETED, request->task, &task.spec);
    return run_hooks(lead, HOOK_TASK_COMPLETED, &job, error);
}

bool lead_add_tasks(Lead *lead, const TaskAdd *request, TasksAdded *added, GError **error)
{
    TeamView team;
    return record_check(&TASK_ADD_TYPE, request, error) && lead_get_team(lead, &team, error) &&
           lead_check_new_tasks(lead, &team, request->tasks, OP_TASK_ADD, request, error) &&
           (!team.team.code.starts.len || adopt_user_commits(lead, &team, error)) &&
           lead_revive_host(lead, &team, error) && ask_task_add(lead, request, added, error);
}

bool lead_import_tasks(Lead *lead, const char *source, Bytes lines, TasksAdded *added, GError **error)
{
    MemberList members = {0};
    TaskAdd request = {0};
    return lead_get_team(lead, &(TeamView){0}, error) &&
           lead_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &members, error) &&
           import_read(source, lines, members, &request.tasks, lead->arena, error) &&
           lead_add_tasks(lead, &request, added, error);
}

bool lead_update_task(Lead *lead, const TaskUpdate *request, Task *task, GError **error)
{
    TeamView team;
    if (!record_check(&TASK_UPDATE_TYPE, request, error) || !lead_get_team(lead, &team, error))
        return false;
    if (request->status == TASK_COMPLETED && !check_completion(lead, &team, request, error))
        return false;
    bool takes_work_away = request->status == TASK_CANCELLED || request->status == TASK_DEFERRED;
    return (takes_work_away || lead_revive_host(lead, &team, error)) &&
           ask_task_update(lead, request, task, error);
}

TaskSpec task_spec_of_text(const char *text, Arena *arena)
{
    const char *line = arena_copy(arena, text, strcspn(text, "\r\n"));
    const char *subject = arena_take(arena, text_clip(line, SUBJECT_BYTES));
    return (TaskSpec){.subject = subject, .description = g_str_equal(subject, text) ? NULL : text};
}
