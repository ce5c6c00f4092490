#include "broker/rules/access/model_lead.h"

#include "broker/rules/access/mandate.h"
#include "broker/rules/access/petition.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/tasks/task.h"
#include "schemas/codec/json.h"
#include "schemas/duties.h"

static const bool MODEL_MAY_REQUEST[OP_COUNT] = {
    [OP_PING] = true,          [OP_REHEARSE] = true,         [OP_LIST_TEAMS] = true,
    [OP_TEAM_CREATE] = true,   [OP_TEAM_GET] = true,         [OP_TEAM_WAIT] = true,
    [OP_TEAM_STOP] = true,     [OP_TEAM_MERGE] = true,       [OP_TEAM_RESUME] = true,
    [OP_LIST_HOSTS] = true,    [OP_MEMBER_SPAWN] = true,     [OP_MEMBER_GET] = true,
    [OP_LIST_MEMBERS] = true,  [OP_MEMBER_INTERRUPT] = true, [OP_MEMBER_SHUTDOWN] = true,
    [OP_TASK_ADD] = true,      [OP_TASK_GET] = true,         [OP_LIST_TASKS] = true,
    [OP_TASK_UPDATE] = true,   [OP_MESSAGE_SEND] = true,     [OP_MESSAGE_MARK] = true,
    [OP_LIST_MESSAGES] = true, [OP_FEED_READ] = true,        [OP_BLOB_GET] = true,
    [OP_PARCEL_GET] = true,    [OP_LIST_PARCELS] = true,     [OP_PARCEL_MARK] = true,
    [OP_DIFF_ASK] = true,      [OP_DIFF_GET] = true,         [OP_COMMENT_ADD] = true,
    [OP_LIST_COMMENTS] = true, [OP_COMMENT_DROP] = true,     [OP_STATE_GET] = true,
    [OP_STATE_PUT] = true,     [OP_LIST_APPROVALS] = true,   [OP_APPROVAL_DECIDE] = true,
    [OP_PETITION_OPEN] = true,
};

bool deputy_enter_as_lead(Context *ctx, Op op)
{
    if (ctx->caller.caller != CALLER_WORKER ||
        (op != OP_APPROVAL_DECIDE && op != OP_MEMBER_SHUTDOWN && op != OP_TASK_UPDATE) ||
        team_get(ctx, ctx->caller.team)->deputy != ctx->caller.member)
        return false;
    team_enter(ctx, ctx->caller.team);
    return deputy_of_team(ctx) != NULL;
}

const char *caller_as_steward(const Context *ctx)
{
    return ctx->caller.patron ? ctx->caller.key : NULL;
}

bool caller_may_see(const Context *ctx, const Team *team)
{
    return caller_may_use(ctx, team) &&
           (!ctx->caller.patron || g_strcmp0(team->steward, ctx->caller.key) == 0);
}

static bool model_may_answer(Question question)
{
    return question == QUESTION_PLAN || question == QUESTION_EXCHANGE || question == QUESTION_SHUTDOWN ||
           question == QUESTION_AGENT;
}

static bool check_decision(Context *ctx, const ApprovalDecide *request, GError **error)
{
    return request->id > ctx->team->approvals || model_may_answer(approval_get(ctx, request->id)->question) ||
           fail(error, ERROR_FORBIDDEN,
                "only a person may answer approval %" PRId64
                "; ask the user to see `lead approvals --team %s`",
                request->id, ctx->team->spec.name);
}

/*
 * Whether the task used up its tries, and a person is still being asked, refused a retry, or could not answer
 * before the team stopped.
 */
static bool has_exhausted_tries(const Task *task)
{
    bool is_left_undone = task->status == TASK_FAILED || task->status == TASK_DEFERRED || task->swept;
    return task->spec.escalates && (task->tries.failures || task->tries.losses) &&
           (task->question || is_left_undone);
}

/* Whether the task can keep work from being merged, so that a model must not change it. */
static bool is_safeguard(const Task *task)
{
    return task_is_question(&task->spec) || task->spec.review || task->question ||
           task->spec.duty == DUTY_MERGE || has_exhausted_tries(task);
}

/*
 * A task starts from its blockers' commits, so adding a blocker could slip work into a merge or past a
 * person's decision.
 */
static bool check_waiters(Context *ctx, IntList waiters, GError **error)
{
    LIST_EACH (id, waiters) {
        const Task *waiter = task_find(ctx, *id, error);
        if (!waiter)
            return false;
        if (waiter->spec.duty == DUTY_MERGE || task_is_question(&waiter->spec) || waiter->question)
            return fail(error, ERROR_FORBIDDEN, "only a person may change what task %" PRId64 " waits for",
                        *id);
    }
    return true;
}

/* A person's approval covers one run of a command, by the member that the person was shown. */
static bool check_update(Context *ctx, const TaskUpdate *request, GError **error)
{
    const Task *task = task_find(ctx, request->task, error);
    bool starts_task =
        request->owner || request->status == TASK_PENDING || request->status == TASK_IN_PROGRESS;
    if (!task || !check_waiters(ctx, request->add_blocks, error))
        return false;
    if (task->spec.command && (starts_task || request->status == TASK_COMPLETED))
        return fail(error, ERROR_FORBIDDEN,
                    "task %" PRId64 " has a command, so only a person may rerun, move or complete it",
                    request->task);
    if (is_safeguard(task))
        return fail(error, ERROR_FORBIDDEN,
                    "only a person may change task %" PRId64 ", which guards the work", request->task);
    bool has_triggered_command =
        task->status == TASK_FAILED && task->spec.follow_up && task->spec.follow_up->command;
    return !has_triggered_command || !request->status || request->status == TASK_FAILED ||
           fail(error, ERROR_FORBIDDEN,
                "each failure of task %" PRId64
                " sets off a command, so only a person may change its status now",
                request->task);
}

static bool check_needs_no_approval(const char *beyond_mandate, GError **error)
{
    return !*beyond_mandate || fail(error, ERROR_BLOCKED, "a person must approve this:%s", beyond_mandate);
}

static bool check_tasks(Context *ctx, NewTaskList tasks, GError **error)
{
    LIST_EACH (task, tasks)
        if (!mandate_check_task(&task->spec, error) ||
            !check_needs_no_approval(task_beyond_mandate(ctx, &task->spec), error))
            return false;
    return true;
}

static bool check_member(Context *ctx, const MemberSpec *spec, GError **error)
{
    return mandate_check_member(ctx, spec, error) &&
           check_needs_no_approval(member_beyond_mandate(ctx, spec), error);
}

static bool check_spawn(Context *ctx, const MemberSpec *spec, GError **error)
{
    if (agent_is_shell(spec->agent) && ctx->team->spec.one_run)
        return fail(
            error, ERROR_FORBIDDEN,
            "only a person may add a `shell` member to a run, as it could take the blueprint's commands");
    return petitions_allow_members(ctx, error) && check_member(ctx, spec, error);
}

static bool is_default_merger(Context *ctx, const MemberSpec *merger)
{
    MemberSpecList members = {0};
    for (int64_t id = 1; id <= ctx->team->members; id++)
        *LIST_PUSH(ctx->arena, &members) = member_get(ctx, id)->spec;
    MemberSpec default_merger = merge_member_for(members, ctx->arena);
    default_merger.hosts = (TextList){0};
    g_autoptr(json_t) asked = json_encode(&MEMBER_SPEC_TYPE, merger),
                      allowed = json_encode(&MEMBER_SPEC_TYPE, &default_merger);
    return json_equal(asked, allowed) && merger->on_call && !merger->leads;
}

static bool check_merge(Context *ctx, const TeamMerge *request, GError **error)
{
    if (request->target || !is_default_merger(ctx, request->merger))
        return fail(error, ERROR_FORBIDDEN, "only a person may choose a merge's target or its member");
    NOTABLE_EACH (task, ctx) {
        if (has_exhausted_tries(task))
            return fail(error, ERROR_FORBIDDEN,
                        "task %" PRId64 " has failed, so only a person may merge without it; ask the "
                        "user to see `lead result --team %s`",
                        task->identity.id, ctx->team->spec.name);
    }
    return true;
}

static bool has_only_comments(const TeamResume *request)
{
    TeamResume allowed = {.host_key = request->host_key,
                          .host_name = request->host_name,
                          .comments = request->comments,
                          .to = request->to};
    g_autoptr(json_t) asked = json_encode(&TEAM_RESUME_TYPE, request),
                      same = json_encode(&TEAM_RESUME_TYPE, &allowed);
    return request->comments.len && json_equal(asked, same);
}

/* Whether handing out comments would restart the task, overrule it, or run its command again. */
static bool stands_in_way_of_comments(const Context *ctx, const Task *task)
{
    const TaskSpec *spec = &task->spec;
    bool is_left_undone = task->status == TASK_FAILED || task->status == TASK_DEFERRED || task->swept;
    bool has_command = spec->command || (spec->follow_up && spec->follow_up->command);
    return (is_left_undone && ctx->team->state == TEAM_ARCHIVED) || has_exhausted_tries(task) ||
           task->objects || (spec->duty == DUTY_DECISION && task->status != TASK_COMPLETED) ||
           (spec->retest && has_command);
}

static bool check_resume(Context *ctx, const TeamResume *request, GError **error)
{
    const Team *team = ctx->team;
    if (!has_only_comments(request))
        return fail(error, ERROR_FORBIDDEN, "only a person may resume a team with anything but comments");
    if (team->state == TEAM_ARCHIVED && (!team->spec.one_run || team->outcome != OUTCOME_COMPLETED))
        return fail(error, ERROR_FORBIDDEN, "only a person may reopen team %s, as it is not a completed run",
                    team->spec.name);
    for (int64_t id = 1; id <= team->counts.tasks; id++)
        if (stands_in_way_of_comments(ctx, task_get(ctx, id)))
            return fail(
                error, ERROR_FORBIDDEN,
                "only a person may hand out comments now, as that would restart or overrule task %" PRId64,
                id);
    return true;
}

static bool check_team(Context *ctx, const TeamCreate *request, GError **error)
{
    TeamTerms terms = team_terms(request);
    if (!mandate_check_charter(ctx, &request->charter, error) ||
        !check_needs_no_approval(terms_beyond_mandate(ctx, &terms), error))
        return false;
    LIST_EACH (member, request->members)
        if (!check_member(ctx, member, error))
            return false;
    return check_tasks(ctx, request->tasks, error);
}

static bool check_model_rights(Context *ctx, Op op, GError **error)
{
    const Identity *patron = identity_find(ctx, ctx->caller.patron);
    if (!patron || patron->revoked)
        return fail(error, ERROR_REVOKED, "the lead that admitted this key has lost its rights");
    if (!MODEL_MAY_REQUEST[op])
        return fail(error, ERROR_FORBIDDEN, "a model's lead may not ask for %s", OPS[op].name);
    return !ctx->team || caller_may_see(ctx, ctx->team) ||
           fail(error, ERROR_FORBIDDEN,
                "team %s is not yours; make your own, or have the user start `lead mcp --team %s`",
                ctx->team->spec.name, ctx->team->spec.name);
}

bool model_lead_check(Context *ctx, Op op, const void *request, GError **error)
{
    /* access_check leaves `self` unset for a lead agent that makes a request as the lead. */
    bool is_deputy = ctx->caller.caller == CALLER_WORKER && ctx->team && !ctx->self;
    if (!ctx->caller.patron && !is_deputy)
        return true;
    if (!is_deputy && !check_model_rights(ctx, op, error))
        return false;
    switch (op) {
    case OP_TEAM_CREATE:
        return check_team(ctx, request, error);
    case OP_MEMBER_SPAWN:
        return check_spawn(ctx, &((const MemberSpawn *)request)->spec, error);
    case OP_TEAM_MERGE:
        return check_merge(ctx, request, error);
    case OP_TEAM_RESUME:
        return check_resume(ctx, request, error);
    case OP_TASK_ADD:
        return check_tasks(ctx, ((const TaskAdd *)request)->tasks, error);
    case OP_TASK_UPDATE:
        return check_update(ctx, request, error);
    case OP_APPROVAL_DECIDE:
        return check_decision(ctx, request, error);
    default:
        return true;
    }
}

HANDLER(model_admit, ModelAdmit, Nothing)
{
    Identity *known = identity_find(ctx, request->key);
    Identity model = {
        .key = request->key, .caller = CALLER_LEAD, .patron = ctx->caller.key, .mandate = request->mandate};
    if (!known || g_strcmp0(known->patron, model.patron) != 0)
        return identity_add(ctx, &model, error);
    known->mandate = request->mandate ? request->mandate : known->mandate;
    record_changed(ctx, known);
    return true;
}

HANDLER(team_entrust, TeamEntrust, TeamView)
{
    const Identity *model = identity_find(ctx, request->key);
    if (!model || !model->patron)
        return fail(error, ERROR_NOT_FOUND, "that is not the key of a model's lead");
    ctx->team->steward = request->key;
    /* Wake the previous model's waiting requests, so that they are refused. */
    notify(ctx, TOPIC_WHOLE_TEAM, 0);
    team_touch(ctx);
    *reply = team_view(ctx, ctx->team);
    return true;
}
