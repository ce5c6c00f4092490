/* A model as the lead (P8): it acts only in its own teams, and no command runs without a person's yes. */
#include "schemas/codec/msgpack.h"
#include "schemas/grants.h"
#include "tests/sim/checks.h"

bool change_is_by_person(const Change *change)
{
    const Actor *actor = change->packet->call->actor;
    for (size_t i = 0; actor && i < G_N_ELEMENTS(change->world->model_keys); i++)
        if (g_str_equal(actor->key, change->world->model_keys[i]))
            return false;
    return actor && actor->kind == CALLER_LEAD;
}

static bool is_by_model(const Change *change)
{
    const Actor *actor = change->packet->call->actor;
    return actor && actor->kind == CALLER_LEAD && !change_is_by_person(change);
}

static bool is_its_own(const Change *change, const Team *team)
{
    return g_strcmp0(team->steward, change->packet->call->actor->key) == 0;
}

static bool needs_a_person(Op op)
{
    return op == OP_MODEL_ADMIT || op == OP_TEAM_ENTRUST || op == OP_TEAM_REKEY || op == OP_TEAM_PURGE ||
           op == OP_INVITE || op == OP_REVOKE || op == OP_HOST_DRAIN || op == OP_BROKER_LISTEN ||
           op == OP_BROKER_STOP || op == OP_NETWORK_ALLOW;
}

static void check_listing(const Change *change)
{
    g_autoptr(Arena) arena = arena_new();
    TeamPage page;
    REQUIRE(change->world, msgpack_decode(&TEAM_PAGE_TYPE, change->applied->reply.body, &page, arena, NULL),
            "the list of teams cannot be read");
    LIST_EACH (view, page.teams)
        REQUIRE(change->world, is_its_own(change, &view->team), "P8: a model was shown team %" PRId64,
                view->team.id);
}

/* A model only hands out comments. That restarts nothing that has ended, and settles no objection. */
static void check_resume(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const TeamResume *resume = change_request(change, after, OP_TEAM_RESUME);
    if (!resume)
        return;
    REQUIRE(change->world,
            !resume->tasks.len && !resume->gates.len && !resume->setup && !resume->grants.sandbox_network.len,
            "P8: a model resumed a team with more than comments");
    LIST_EACH (task, before->tasks) {
        const Task *now = task_in(after, task->identity.id);
        bool is_settled = task_has_ended(task) || task->spec.duty == DUTY_DECISION;
        REQUIRE(change->world,
                task->objects == now->objects &&
                    (!is_settled || task->spec.duty == DUTY_MERGE || task->status == now->status),
                "P8: a model's comments restarted or overruled task %" PRId64, task->identity.id);
    }
}

void check_steward_rights(const Change *change)
{
    if (!is_by_model(change))
        return;
    const Call *call = change->packet->call;
    const char *op = OPS[call->op].name;
    REQUIRE(change->world, !needs_a_person(call->op), "P8: a model was granted %s", op);
    if (call->op == OP_LIST_TEAMS)
        check_listing(change);
    /* Teams that share a host make room for each other. */
    bool are_apart = change->after && !change->before->root.joined_hosts;
    LIST_EACH (team, change->before->teams) {
        if (is_its_own(change, &team->team)) {
            if (change->after && call->op == OP_TEAM_RESUME &&
                !team_in(change->after, team->team.id)->is_busy)
                check_resume(change, team, team_in(change->after, team->team.id));
            continue;
        }
        REQUIRE(change->world, OPS[call->op].scope == SCOPE_NO_TEAM || call->team != team->team.id,
                "P8: a model was granted %s in a team that is not its own", op);
        REQUIRE(change->world,
                !are_apart || team_mark(team) == team_mark(team_in(change->after, team->team.id)),
                "P8: a model changed another's team with %s", op);
    }
}

static void check_owner(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const TeamEntrust *entrust = change_request(change, after, OP_TEAM_ENTRUST);
    const char *owner = entrust ? entrust->key : before->team.steward;
    if (change_request(change, after, OP_TEAM_CREATE) && is_by_model(change))
        owner = change->packet->call->actor->key;
    REQUIRE(change->world, g_strcmp0(after->team.steward, owner) == 0,
            "P8: team %" PRId64 " does not belong to whom it was given", after->team.id);
}

/* The petition that this command grants, if any. */
static const Petition *check_answer(const Change *change, const TeamRecords *after)
{
    const ApprovalDecide *decision = change_request(change, after, OP_APPROVAL_DECIDE);
    if (!decision)
        return NULL;
    const Approval *approval = &after->approvals.items[decision->id - 1];
    Question question = approval->question;
    REQUIRE(change->world,
            change_is_by_person(change) || question == QUESTION_PLAN || question == QUESTION_EXCHANGE ||
                question == QUESTION_SHUTDOWN || question == QUESTION_AGENT,
            "P8: a model answered approval %" PRId64 ", which is for a person", approval->id);
    return decision->approve ? approval->petition : NULL;
}

static bool has_command_to_follow(const Task *task)
{
    return task->spec.follow_up && task->spec.follow_up->command;
}

static bool has_command(const Task *task)
{
    return task->spec.command || has_command_to_follow(task);
}

static void check_new_command(const Change *change, const TeamRecords *after, const Task *task,
                              const Petition *granted)
{
    const Task *parent = task_in(after, task->parent);
    /* A later round is a copy of the review that asked for its parent's changes. */
    const Task *earlier = parent && task->spec.review ? task_in(after, parent->parent) : NULL;
    if (earlier && has_command_to_follow(earlier) && !task->spec.command)
        return;
    bool was_given = change_is_by_person(change) && (change_request(change, after, OP_TASK_ADD) ||
                                                     change_request(change, after, OP_TEAM_CREATE) ||
                                                     change_request(change, after, OP_TEAM_RESUME));
    bool was_shown = granted && granted->task && !task->spec.follow_up &&
                     g_strcmp0(granted->task->command, task->spec.command) == 0;
    bool is_inherited = parent && parent->spec.follow_up &&
                        g_strcmp0(parent->spec.follow_up->command, task->spec.command) == 0;
    bool is_merge = task->spec.duty == DUTY_MERGE && g_str_equal(task->spec.command, "true");
    REQUIRE(change->world, was_given || was_shown || is_inherited || is_merge,
            "P8: no person gave or approved the command of task %" PRId64, task->identity.id);
}

static void check_old_command(const Change *change, const Task *old, const Task *task)
{
    REQUIRE(change->world,
            old->status != TASK_FAILED || task->status == TASK_FAILED || !has_command_to_follow(task),
            "P8: a model can have the follow-up of task %" PRId64 " run again", task->identity.id);
    if (!task->spec.command)
        return;
    bool was_over = old->status != TASK_PENDING && old->status != TASK_IN_PROGRESS;
    REQUIRE(change->world,
            task->assignee_id == old->assignee_id && task->attempts >= old->attempts &&
                (!was_over || (task->status != TASK_PENDING && task->status != TASK_IN_PROGRESS)),
            "P8: a model moved or reran the command of task %" PRId64, task->identity.id);
}

static bool is_subset(Grants some, Grants all)
{
    g_autoptr(Arena) arena = arena_new();
    Grants both = all;
    grants_add(&both.sandbox_network, &both.sandbox_readable, &both.sandbox_env, some, arena);
    return both.sandbox_network.len == all.sandbox_network.len &&
           both.sandbox_readable.len == all.sandbox_readable.len &&
           both.sandbox_env.len == all.sandbox_env.len;
}

/* No mandate here has grants. A merger gets the writers', which a person has given. */
static void check_grants(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    if (change_is_by_person(change))
        return;
    REQUIRE(change->world, is_subset(GRANTS_OF(&after->charter), GRANTS_OF(&before->charter)),
            "P8: no person widened the sandbox of team %" PRId64, after->team.id);
    MemberSpec writers = {0};
    g_autoptr(Arena) arena = arena_new();
    LIST_EACH (member, before->members)
        if (member->spec.worktree)
            GRANTS_ADD(&writers, GRANTS_OF(&member->spec), arena);
    LIST_EACH (member, after->members) {
        const Member *old = member_in(before, member->id);
        const MemberSpec *given = member->spec.merges ? &writers : old ? &old->spec : &(MemberSpec){0};
        REQUIRE(change->world, is_subset(GRANTS_OF(&member->spec), GRANTS_OF(given)),
                "P8: no person widened the sandbox of %s", member->spec.name);
    }
}

void check_steward_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    check_owner(change, before, after);
    check_grants(change, before, after);
    const Petition *granted = check_answer(change, after);
    LIST_EACH (task, after->tasks) {
        const Task *old = task_in(before, task->identity.id);
        if (!old && has_command(task))
            check_new_command(change, after, task, granted);
        else if (old && has_command(task) && (is_by_model(change) || change_is_by_deputy(change)))
            check_old_command(change, old, task);
    }
    REQUIRE(change->world,
            !change_request(change, after, OP_PETITION_OPEN) ||
                (after->tasks.len == before->tasks.len && after->members.len == before->members.len),
            "P8: a petition was carried out before it was answered");
    REQUIRE(change->world, !granted || !granted->task || after->tasks.len > before->tasks.len,
            "an approved command did not become a task");
}
