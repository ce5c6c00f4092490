#include "lead/ops/task.h"

#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/local_host.h"
#include "client/step.h"
#include "lead/ops/code/own_commits.h"
#include "lead/ops/merge.h"
#include "lead/ops/notifier.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"

enum {
    SUBJECT_BYTES = 120,
};

static bool host_is_away(const char *folder)
{
    g_autofree char *lock = g_build_filename(folder, HOST_LOCK_FILE, NULL);
    return !file_is_locked(lock);
}

bool work_lacks_host(const Invocation *lead, const TeamView *team)
{
    if (team->team.state == TEAM_ARCHIVED || !team->team.members)
        return false;
    g_autofree char *folder = local_host_folder(lead->home, team->host_key);
    return local_host_is_here(lead->home, team->host_key) ? host_is_away(folder) : team->host_is_near;
}

/* The key went with the host's folder. Of several commands that do this at once, one's new key is taken. */
static bool replace_host_key(Invocation *lead, TeamView *team, GError **error)
{
    KeyPair keys;
    TeamRekey request = {.lost_key = team->host_key, .host_key = keys.public};
    invocation_pin_team(lead, team->team.id);
    if (!local_host_prepare(lead->home, &keys, error) || !ask_team_rekey(lead, &request, team, error))
        return false;
    if (!g_str_equal(team->host_key, keys.public))
        local_host_discard(lead->home, keys.public, NULL);
    local_host_await_exit(lead->home, request.lost_key);
    local_host_discard(lead->home, request.lost_key, NULL);
    return true;
}

bool work_ensure_host(Invocation *lead, TeamView *team, GError **error)
{
    bool key_is_lost = team->host_is_near && !local_host_is_here(lead->home, team->host_key);
    if (team->team.state != TEAM_ARCHIVED && key_is_lost && !replace_host_key(lead, team, error))
        return false;
    notifier_ensure(lead, team);
    return team->team.state == TEAM_ARCHIVED || local_host_ensure(lead->home, team->host_key, error);
}

bool work_revive_host(Invocation *lead, TeamView *team, GError **error)
{
    return !team->team.members || work_ensure_host(lead, team, error);
}

static bool any_host_is_away(const char *home)
{
    g_autofree char *hosts = g_build_filename(home, HOME_HOSTS, NULL);
    g_autoptr(GDir) entries = g_dir_open(hosts, 0, NULL);
    bool has_none = true;
    for (const char *name; entries && (name = g_dir_read_name(entries)); has_none = false) {
        g_autofree char *folder = g_build_filename(hosts, name, NULL);
        if (host_is_away(folder))
            return true;
    }
    return has_none;
}

/* The home's folders show that all hosts run, without a request to learn which is this team's. */
static bool revive_host_if_any_is_away(Invocation *lead, GError **error)
{
    TeamView team;
    return !any_host_is_away(lead->home) ||
           (invocation_team(lead, &team, error) && work_revive_host(lead, &team, error));
}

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
                      .hooks = hooks_for(&team->charter, event, arena),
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

static bool run_hooks(Invocation *lead, HookEvent event, const CheckJob *job, GError **error)
{
    const char *notes = NULL;
    if (!checks_run(job, &notes, lead->arena, error)) {
        g_prefix_error(error, "the team's %s hooks did not pass: ", enum_name(&HOOK_EVENT_TYPE, event));
        return false;
    }
    if (!text_is_empty(notes))
        screen_note("%s", notes);
    return true;
}

static bool rehearse(Invocation *lead, const TeamView *team, Op op, const void *request, GError **error)
{
    Rehearse rehearsal = rehearsal_of(op, request, team->team.id, lead->arena);
    g_autoptr(GError) answer = NULL;
    if (record_check(OPS[op].request, request, &answer))
        ask_rehearse(lead, &rehearsal, NULL, &answer);
    if (!rehearsal_is_refused(answer))
        return true;
    g_propagate_error(error, g_steal_pointer(&answer));
    return false;
}

bool work_check_new_tasks(Invocation *lead, const TeamView *team, NewTaskList tasks, Op op,
                          const void *request, GError **error)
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

static bool check_completion(Invocation *lead, const TeamView *team, const TaskUpdate *request,
                             GError **error)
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

bool work_add_tasks(Invocation *lead, const TaskAdd *request, TasksAdded *added, GError **error)
{
    TeamView team;
    return record_check(&TASK_ADD_TYPE, request, error) && invocation_team(lead, &team, error) &&
           work_check_new_tasks(lead, &team, request->tasks, OP_TASK_ADD, request, error) &&
           (!team.team.starts.len || own_commits_take_in(lead, &team, error)) &&
           work_revive_host(lead, &team, error) && ask_task_add(lead, request, added, error);
}

bool work_update_task(Invocation *lead, const TaskUpdate *request, Task *task, GError **error)
{
    TeamView team;
    if (!record_check(&TASK_UPDATE_TYPE, request, error) || !invocation_team(lead, &team, error))
        return false;
    if (request->status == TASK_COMPLETED && !check_completion(lead, &team, request, error))
        return false;
    bool takes_work_away = request->status == TASK_CANCELLED || request->status == TASK_DEFERRED;
    return (takes_work_away || work_revive_host(lead, &team, error)) &&
           ask_task_update(lead, request, task, error);
}

bool work_send(Invocation *lead, const MessageSend *request, MessagePage *sent, GError **error)
{
    return revive_host_if_any_is_away(lead, error) && ask_message_send(lead, request, sent, error);
}

/* The broker knows no git, so whoever says yes to a merge into a branch makes it. */
static bool approve_merge(Invocation *lead, ApprovalDecide request, Approval *approval, GError **error)
{
    ApprovalPage page;
    if (!ask_list_approvals(lead, &(ListApprovals){.after = request.id - 1, .all = true}, &page, error))
        return false;
    const MergeInto *into = page.approvals.len ? approval_into(page.approvals.items) : NULL;
    if (into && !merge_grant(lead, into, error)) {
        g_prefix_error(error, "approval %" PRId64 " stays open, and can be rejected: ", request.id);
        return false;
    }
    request.carried_out = into != NULL;
    return ask_approval_decide(lead, &request, approval, error);
}

bool work_decide(Invocation *lead, const ApprovalDecide *request, Approval *approval, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (revive_host_if_any_is_away(lead, &refusal) && ask_approval_decide(lead, request, approval, &refusal))
        return true;
    if (error_code(refusal) == ERROR_BLOCKED)
        return approve_merge(lead, *request, approval, error);
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

bool work_shut_down(Invocation *lead, const MemberShutdown *request, Member *member, GError **error)
{
    TeamView team;
    if (!invocation_team(lead, &team, error) || !ask_member_shutdown(lead, request, member, error))
        return false;
    /* Only now, so that it does not start the member. If it cannot start, the member's lease ends it. */
    if (!member_has_ended(member))
        work_revive_host(lead, &team, NULL);
    return true;
}

TaskSpec work_task_of_text(const char *text, Arena *arena)
{
    const char *line = arena_copy(arena, text, strcspn(text, "\r\n"));
    const char *subject = arena_take(arena, text_clip(line, SUBJECT_BYTES));
    return (TaskSpec){.subject = subject, .description = g_str_equal(subject, text) ? NULL : text};
}
