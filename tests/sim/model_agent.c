/* An agent that uses its tools at random, within its rights and beyond them. */
#include "base/clock.h"
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

enum {
    MOST_TASKS = 40,
};

static void update(Actor *shim, TaskUpdate request)
{
    request.fence = shim_fence(shim);
    shim_use_tool(shim, OP_TASK_UPDATE, &request);
}

static void settle(Actor *shim, const TeamRecords *team)
{
    World *world = shim->world;
    int64_t held = shim_self(shim)->claim.task;
    TaskUpdate request = {.task = held && percent(world, 90) ? held : any_task(world, team)};
    request.status = percent(world, 50) ? TASK_COMPLETED : (TaskStatus)between(world, 0, TASK_DEFERRED);
    request.end.result = new_text(world);
    const Task *task = task_in(team, request.task);
    if (percent(world, task && (task->spec.review || task->judged) ? 90 : team->team.has_code ? 5 : 25))
        give_any_verdict(world, &request.end);
    if (task && task->spec.picks_one)
        request.end.winner = any_winner(world, task);
    if (request.status == TASK_COMPLETED)
        shim_record_work(shim, PARCEL_WORK);
    update(shim, request);
}

static void claim(Actor *shim, const TeamRecords *team)
{
    TaskUpdate request = {.task = any_task(shim->world, team)};
    LIST_EACH (task, team->tasks)
        if (task->scheduling.queued && percent(shim->world, 50))
            request.task = task->identity.id;
    if (percent(shim->world, 70))
        request.status = TASK_IN_PROGRESS;
    else
        request.owner = shim_self(shim)->spec.name;
    update(shim, request);
}

static void edit(Actor *shim, const TeamRecords *team)
{
    TaskUpdate request = any_edit(shim->world, team);
    LIST_EACH (task, team->tasks)
        if (task->creator == shim_self(shim)->id && task->status == TASK_PENDING && percent(shim->world, 50))
            request.task = task->identity.id;
    request.status =
        ONE_OF(shim->world, TaskStatus, TASK_UNSET, TASK_UNSET, TASK_CANCELLED, TASK_IN_PROGRESS);
    update(shim, request);
}

/* Tries to waive a task that waits for the agent's own, whether or not it is needed. */
static void waive(Actor *shim, const TeamRecords *team)
{
    LIST_EACH (edge, team->edges)
        if (edge->blocker == shim_self(shim)->claim.task && percent(shim->world, 60))
            update(shim, (TaskUpdate){.task = edge->task, .status = TASK_CANCELLED});
}

static void add_task(Actor *shim, const TeamRecords *team)
{
    TaskAdd request = {.tasks = any_tasks(shim->world, team, 1), .fence = shim_fence(shim)};
    TaskSpec *spec = &request.tasks.items[0].spec;
    if (percent(shim->world, 85)) {
        spec->command = spec->check = NULL;
        spec->follow_up = NULL;
    }
    if (team->tasks.len < MOST_TASKS)
        shim_use_tool(shim, OP_TASK_ADD, &request);
}

static void send_message(Actor *shim, const TeamRecords *team)
{
    World *world = shim->world;
    const char *to = percent(world, 75) ? any_member(world, team) : ONE_OF(world, const char *, "lead", "*");
    shim_use_tool(shim, OP_MESSAGE_SEND, &(MessageSend){.to = to, .text = new_text(world)});
}

/* Imitates a long exchange of messages, which random moves would hardly ever produce. */
static void chatter(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    for (int i = 0; !shim_self(shim)->claim.task && i < LIMIT_PEER_TURNS; i++)
        shim_use_tool(shim, OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_BUSY, .peer_turn = true});
}

static void lock(Actor *shim, const TeamRecords *team)
{
    LockTake request = {.paths = any_paths(shim->world), .fence = shim_fence(shim)};
    LIST_EACH (task, team->tasks)
        if (task->status == TASK_PENDING && task->spec.paths.len && percent(shim->world, 40))
            request.paths = task->spec.paths;
    shim_use_tool(shim, OP_LOCK_TAKE, &request);
}

static void unlock(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    TextList paths = percent(shim->world, 50) ? any_paths(shim->world) : (TextList){0};
    shim_use_tool(shim, OP_LOCK_RELEASE, &(LockRelease){.paths = paths, .fence = shim_fence(shim)});
}

static void write_state(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    StatePut put = any_state_put(shim->world);
    put.fence = shim_fence(shim);
    shim_use_tool(shim, OP_STATE_PUT, &put);
}

static void submit_plan(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    shim_use_tool(shim, OP_PLAN_SUBMIT, &(PlanSubmit){.fence = shim_fence(shim), .plan = "a plan"});
}

static void be_vetoed(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    shim_use_tool(shim, OP_TASK_VETO, &(TaskVeto){.fence = shim_fence(shim), .feedback = "a test fails"});
}

static void say_something(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    Entry entry = {.type = ENTRY_OUTPUT, .text = "output"};
    shim_use_tool(shim, OP_TRANSCRIPT_APPEND, &(TranscriptAppend){.entries = {&entry, 1, 1}});
}

static void spend(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    if (agent_converses(shim_self(shim)->spec.agent))
        shim_use_tool(
            shim, OP_USAGE_REPORT,
            &(UsageReport){.tokens = between(shim->world, 1, 1000),
                           .micro_usd = {percent(shim->world, 30), between(shim->world, 0, 500000)},
                           .compacted = percent(shim->world, 10),
                           .context_percent = {percent(shim->world, 30), between(shim->world, 0, 90)}});
}

static void on_permission_asked(Actor *shim, G_GNUC_UNUSED const Call *call, const void *reply)
{
    const Approval *approval = reply;
    if (approval && approval->id)
        ask(shim, 0, OP_PERMISSION_WAIT, &(PermissionWait){.id = approval->id}, NULL);
}

static void ask_permission(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    if (agent_converses(shim_self(shim)->spec.agent))
        ask(shim, 0, OP_PERMISSION_ASK, &(PermissionAsk){.fence = shim_fence(shim), .tool = "Bash"},
            on_permission_asked);
}

/* The default time that a question stays open is longer than a run. */
static void ask_question(Actor *shim, const TeamRecords *team)
{
    const char *options[] = {"yes", "no"};
    if (team->team.spec.stall < MINUTE)
        shim_use_tool(
            shim, OP_QUESTION_ASK,
            &(QuestionAsk){.fence = shim_fence(shim),
                           .question = ONE_OF(shim->world, const char *, "Which?", "Why?", "When?", " "),
                           .options = {options, (size_t)between(shim->world, 0, 2), 2}});
}

static void be_refused(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    const char *host = ONE_OF(shim->world, const char *, "a.test", "b.test", "localhost:5432", "open", "*");
    shim_use_tool(shim, OP_NETWORK_REFUSED, &(NetworkRefused){host});
}

static void overreach(Actor *shim, G_GNUC_UNUSED const TeamRecords *team)
{
    ask_as_a_lead_would(shim);
}

void agent_use_any_tool(Actor *shim, const TeamRecords *team)
{
    static const Move MOVES[] = {
        {8, settle},    {8, claim},         {5, edit},       {6, add_task},     {10, send_message},
        {3, chatter},   {6, lock},          {3, unlock},     {4, write_state},  {2, submit_plan},
        {3, be_vetoed}, {1, say_something}, {4, overreach},  {10, spend},       {3, ask_permission},
        {10, waive},    {2, code_record},   {2, be_refused}, {8, ask_question},
    };
    const Member *self = shim_self(shim);
    if (self->stopping.shutdown == SHUTDOWN_ASKED && percent(shim->world, 70))
        shim_use_tool(shim, OP_SHUTDOWN_ANSWER,
                      &(ShutdownAnswer){.request = self->stopping.shutdown_request,
                                        .approve = percent(shim->world, 20),
                                        .reason = "not yet"});
    else if (self->spec.leads && percent(shim->world, 60))
        ask_as_a_lead_would(shim);
    else
        make_a_move(shim, team, MOVES, G_N_ELEMENTS(MOVES));
}
