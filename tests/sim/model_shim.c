/* A shim around the real worker's state machine. Its agent and its steps take a random time. */
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"
#include "worker-shim/worker/machine.h"

typedef struct {
    Actor actor;
    int64_t team;
    Worker worker;
    MessageList letters;
    int64_t newest_letter;
    IntList being_read;
    const Call *tool;
    TurnEnd end;
    int64_t shown_serial; /* of the last wish for a diff that it has answered */
    Claim checked_out;    /* whose work is in its worktree */
} ModelShim;

static void feed(ModelShim *shim, Input input);

int64_t shim_fence(const Actor *shim)
{
    return ((const ModelShim *)shim)->worker.turn.fence;
}

const Member *shim_self(const Actor *shim)
{
    return ((const ModelShim *)shim)->worker.assignment->member;
}

static void send_request(ModelShim *shim, Op op, const void *request, Answered answered)
{
    ask(&shim->actor, 0, op, request, answered);
}

bool shim_leftovers(const Actor *actor, ParcelPut *put)
{
    const ModelShim *shim = (const ModelShim *)actor;
    const TeamRecords *team = team_in(actor->world->known, shim->team);
    if (!team || !shim->checked_out.task || shim_self(actor)->spec.read_only)
        return false;
    *put = any_parcel_put(actor->world, team, PARCEL_SAVED);
    put->parcel.member = shim_self(actor)->spec.name;
    put->parcel.task = shim->checked_out.task;
    put->fence = shim->checked_out.fence;
    return true;
}

void shim_record_work(Actor *shim, ParcelKind kind)
{
    ParcelPut put;
    if (!shim_leftovers(shim, &put) || percent(shim->world, 20))
        return;
    put.parcel.kind = kind;
    ask(shim, 0, OP_PARCEL_PUT, &put, NULL);
}

static bool calls_for_turn(const Message *message)
{
    return message->type != MAIL_SHUTDOWN_REQUEST && message->type != MAIL_HINT &&
           message->type != MAIL_PLAN_APPROVAL_RESPONSE;
}

static MailSummary mail_of(const ModelShim *shim)
{
    MailSummary mail = {.newest = shim->newest_letter, .any = shim->letters.len > 0};
    LIST_EACH (letter, shim->letters)
        if (!mail.first && calls_for_turn(letter))
            mail.first = letter->id;
    return mail;
}

static void feed_mail(ModelShim *shim)
{
    feed(shim, (Input){.kind = INPUT_MAIL, .mail = mail_of(shim)});
}

static void give_receipt(ModelShim *shim, IntList ids, Receipt state)
{
    if (ids.len)
        send_request(shim, OP_MESSAGE_MARK, &(MessageMark){.ids = ids, .state = state}, NULL);
}

static IntList take_letters(ModelShim *shim, bool for_turn, bool *only_peers)
{
    IntList taken = {0};
    size_t kept = 0;
    LIST_EACH (letter, shim->letters) {
        if (calls_for_turn(letter) != for_turn) {
            shim->letters.items[kept++] = *letter;
            continue;
        }
        *LIST_PUSH(shim->actor.world->arena, &taken) = letter->id;
        *only_peers &= letter->sender != 0;
    }
    shim->letters.len = kept;
    return taken;
}

static void on_inbox(Actor *actor, G_GNUC_UNUSED const Call *call, const void *reply)
{
    ModelShim *shim = (ModelShim *)actor;
    const Feed *inbox = reply;
    REQUIRE(actor->world, inbox, "a worker was refused its inbox");
    IntList ids = {0};
    LIST_EACH (message, inbox->messages) {
        *LIST_PUSH(actor->world->arena, &shim->letters) = *message;
        *LIST_PUSH(actor->world->arena, &ids) = message->id;
        shim->newest_letter = MAX(shim->newest_letter, message->id);
    }
    give_receipt(shim, ids, RECEIPT_DELIVERED);
    send_request(shim, OP_FEED_READ, &(FeedRead){.stream = FEED_INBOX, .after = inbox->cursor, .wait = true},
                 on_inbox);
    feed_mail(shim);
}

static void on_assignment(Actor *actor, G_GNUC_UNUSED const Call *call, const void *reply)
{
    const Assignment *assignment = reply;
    REQUIRE(actor->world, assignment, "a worker was refused its assignment");
    ((ModelShim *)actor)->worker.is_persistent = agent_converses(assignment->member->spec.agent);
    ((ModelShim *)actor)->worker.has_worktree = assignment->member->spec.worktree;
    send_request((ModelShim *)actor, OP_WORKER_WATCH, &(WorkerWatch){.seen = assignment->member->revision},
                 on_assignment);
    feed((ModelShim *)actor, (Input){.kind = INPUT_ASSIGNMENT, .assignment = assignment});
}

static void on_reported(Actor *actor, G_GNUC_UNUSED const Call *call, const void *reply)
{
    const Revision *revision = reply;
    feed((ModelShim *)actor, (Input){.kind = INPUT_ANSWERED, .number = revision ? revision->revision : 0});
}

static void on_tool_answered(Actor *actor, const Call *call, const void *reply)
{
    ModelShim *shim = (ModelShim *)actor;
    if (shim->tool != call)
        return;
    shim->tool = NULL;
    const Task *task = call->op == OP_TASK_UPDATE ? reply : NULL;
    if (task && task->holder == shim_self(actor)->id)
        feed(shim, (Input){.kind = INPUT_CLAIM_TAKEN, .number = task->fence});
    else if (task ? task->identity.id == shim->worker.turn.claim.task : reply && call->op == OP_PLAN_SUBMIT)
        feed(shim, (Input){.kind = INPUT_CLAIM_SETTLED});
}

void shim_use_tool(Actor *shim, Op op, const void *request)
{
    ((ModelShim *)shim)->tool = ask(shim, 0, op, request, on_tool_answered);
}

static void begin_turn(ModelShim *shim)
{
    const Turn *turn = &shim->worker.turn;
    shim->end = (TurnEnd){.fence = turn->claim.fence, .step = turn->claim.step};
    shim->being_read = (IntList){0};
    if (turn->purpose != PURPOSE_MESSAGE)
        return;
    WorkerReport report = {.activity = ACTIVITY_BUSY, .peer_turn = true};
    shim->being_read = take_letters(shim, true, &report.peer_turn);
    send_request(shim, OP_WORKER_REPORT, &report, NULL);
    feed_mail(shim);
}

static void end_turn(ModelShim *shim)
{
    World *world = shim->actor.world;
    TurnEnd *end = &shim->end;
    end->outcome = shim->worker.turn.purpose == PURPOSE_PLAN ? TURN_PLANNED : TURN_COMPLETED;
    end->end.result = new_text(world);
    const Task *task = shim->worker.assignment->task;
    if (task && (task->spec.review || task->judged))
        give_any_verdict(world, &end->end);
    if (task && task->spec.picks_one)
        end->end.winner = any_winner(world, task);
    if (task && task->spec.retest && percent(world, 40)) {
        end->outcome = TURN_FAILED;
        end->end.exit_code = some(1);
        *LIST_PUSH(world->arena, &end->end.authors) = between(world, 0, 6);
    }
    if (task && task->spec.check)
        end->cursor = new_text(world);
    if (!world->calm && percent(world, task && task->tries.failures ? 50 : 15))
        end->outcome = ONE_OF(world, TurnOutcome, TURN_FAILED, TURN_FAILED, TURN_LOST);
    /* The default time that it would wait is longer than a run. */
    if (!world->calm && shim->worker.is_persistent && shim->worker.assignment->team->spec.stall < MINUTE &&
        percent(world, shim_self(&shim->actor)->claim.unanswered ? 70 : 5))
        end->outcome = TURN_AWAITING;
    if (!world->calm && percent(world, 30))
        end->end.exit_code = some(between(world, 0, 3));
    const MemberSpec *spec = &shim_self(&shim->actor)->spec;
    if (!world->calm && agent_converses(spec->agent) && percent(world, spec->fallback.len ? 50 : 15)) {
        end->outcome = TURN_POSTPONED;
        *(percent(world, 80) ? &end->rate_limit : &end->locked_out) = "the provider says no";
        end->retry_after = percent(world, spec->fallback.len ? 70 : 20) ? DAY : between(world, 0, 3000);
        end->no_credit = percent(world, 50) ? end->locked_out : NULL;
        end->limits_model = percent(world, 50);
        end->model = g_quark_to_string(shim->worker.agent_model);
    }
    shim->tool = NULL;
    feed(shim, (Input){.kind = INPUT_TURN_ENDED,
                       .needs_checks = end->outcome == TURN_COMPLETED,
                       .mail = mail_of(shim)});
}

static void report_end(ModelShim *shim)
{
    if (shim->worker.turn.cut)
        shim->end.outcome = shim->worker.turn.cut == CUT_TAKEN_OVER ? TURN_POSTPONED : TURN_FAILED;
    Purpose purpose = shim->worker.turn.purpose;
    if (purpose == PURPOSE_SUMMARISE)
        shim->end.upkeep = UPKEEP_SUMMARISED;
    if (purpose == PURPOSE_RELAY)
        shim->end.upkeep = shim->worker.turn.cut ? UPKEEP_DROPPED : UPKEEP_RELAYED;
    shim->end.renewals = some(shim->worker.renewals_seen);
    shim->end.linger = shim->worker.idle_hooks_due;
    give_receipt(shim, shim->being_read, RECEIPT_READ);
    if (shim->end.outcome == TURN_COMPLETED || percent(shim->actor.world, 30))
        shim_record_work(&shim->actor, shim->end.outcome == TURN_COMPLETED ? PARCEL_WORK : PARCEL_SAVED);
    send_request(shim, OP_TURN_END, &shim->end, on_reported);
}

/* The shim first saves what an earlier claim has left in its worktree. */
static void prepare(ModelShim *shim)
{
    World *world = shim->actor.world;
    const Claim *claim = &shim->worker.prepared;
    const Task *task = shim->worker.assignment->task;
    bool may_conflict = task && task->code.sources.len && task->spec.duty != DUTY_RESOLVE;
    bool conflicts = may_conflict && !world->calm && percent(world, task->code.conflicts ? 60 : 15);
    bool fails = conflicts || (claim->task && !world->calm && percent(world, 3));
    if (percent(world, 20))
        shim_record_work(&shim->actor, PARCEL_SAVED);
    if (!fails)
        shim->checked_out = *claim;
    shim->end = (TurnEnd){.end.error = "it cannot be checked out",
                          .fence = claim->fence,
                          .step = claim->step,
                          .outcome = conflicts ? TURN_CONFLICTED : TURN_FAILED};
    feed(shim, (Input){.kind = INPUT_PREPARED, .vetoed = fails});
}

static void feed(ModelShim *shim, Input input)
{
    input.now = shim->actor.world->now;
    unsigned actions = worker_step(&shim->worker, &input);
    REQUIRE(shim->actor.world, shim->worker.unanswered >= 0, "a shim has an answer that it did not wait for");
    if (!actions)
        return;
    const Member *self = shim_self(&shim->actor);
    if (actions & ACTION_REPORT_READY)
        send_request(shim, OP_WORKER_READY, &(WorkerReady){.starts = self->starts, .pid = 1}, on_reported);
    if (actions & ACTION_DISMISS_MAIL)
        give_receipt(shim, take_letters(shim, false, &(bool){false}), RECEIPT_READ);
    if (actions & ACTION_REPORT_UNPREPARED)
        send_request(shim, OP_TURN_END, &shim->end, on_reported);
    if (actions & ACTION_BEGIN_TURN)
        begin_turn(shim);
    if (actions & ACTION_REPORT_STALLED)
        send_request(shim, OP_WORKER_REPORT,
                     &(WorkerReport){.activity = ACTIVITY_STALLED, .notice = "silent"}, NULL);
    if (actions & ACTION_REPORT_BUSY)
        send_request(shim, OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_BUSY}, NULL);
    if (actions & ACTION_REPORT_END)
        report_end(shim);
    if (actions & ACTION_REPORT_IDLE)
        send_request(shim, OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_IDLE}, on_reported);
    if (actions & ACTION_REPORT_TAKEN_OVER)
        send_request(shim, OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_TAKEN_OVER}, on_reported);
    if (actions & ACTION_AGREE_TO_EXIT)
        send_request(shim, OP_SHUTDOWN_ANSWER,
                     &(ShutdownAnswer){.request = self->stopping.shutdown_request, .approve = true},
                     on_reported);
    if (actions & (ACTION_EXIT | ACTION_GIVE_UP_HUNG))
        shim->actor.dead = true;
}

/* An agent that is interrupted may still get some requests in. */
static void go_on_with_turn(ModelShim *shim)
{
    Actor *actor = &shim->actor;
    World *world = actor->world;
    const TeamRecords *team = team_in(world->known, shim->team);
    int64_t deadline = worker_deadline(&shim->worker);
    if (deadline && deadline <= world->now && !world->calm) {
        feed(shim, (Input){.kind = INPUT_DEADLINE});
    } else if (shim->tool && !shim->worker.turn.cut) {
        return;
    } else if (world->calm || percent(world, shim->worker.turn.cut ? 25 : world->agent_haste)) {
        end_turn(shim);
    } else if (team && !agent_is_shell(shim_self(actor)->spec.agent) && percent(world, world->agent_whims)) {
        agent_use_any_tool(actor, team);
        feed(shim, (Input){.kind = INPUT_SIGN_OF_LIFE});
    }
}

/* What a shim does beside its turns: it shows its worktree, reports changed lines, and lets a person take
 * over. */
static void serve_person(ModelShim *shim)
{
    World *world = shim->actor.world;
    const Worker *worker = &shim->worker;
    const DiffWish *wish = shim_self(&shim->actor)->diff_wish;
    const Task *task = worker->assignment->task;
    if (wish && wish->serial != shim->shown_serial) {
        shim->shown_serial = wish->serial;
        send_request(shim, OP_DIFF_PUT, &(DiffPut){{.wish = wish}}, NULL);
    }
    if (!world->calm && task && shim->checked_out.task && percent(world, task->code.reports_edits ? 60 : 2)) {
        int64_t gap = 10 * between(world, 0, 1);
        LineEdit edit = {"file", .first = gap, .last = gap + 1, .content = between(world, 0, 3)};
        send_request(shim, OP_EDITS_PUT,
                     &(EditsPut){shim->checked_out.fence, {&edit, 1, 1}, percent(world, 20)}, NULL);
    }
    if (worker->takeover_wanted
            ? world->calm || percent(world, 10)
            : worker->is_persistent && worker->agent_name && !world->calm && percent(world, 1))
        feed(shim, (Input){.kind = INPUT_TAKEOVER, .number = !worker->takeover_wanted});
}

static void act(Actor *actor)
{
    ModelShim *shim = (ModelShim *)actor;
    if (!shim->worker.assignment)
        return;
    serve_person(shim);
    Stage stage = shim->worker.stage;
    bool vetoed = !actor->world->calm && percent(actor->world, 20);
    if (shim->worker.agent == AGENT_STATE_STARTING) {
        bool fails = !actor->world->calm && percent(actor->world, actor->world->failed_starts);
        feed(shim, (Input){.kind = fails ? INPUT_LEAVE : INPUT_AGENT_READY});
    } else if (shim->worker.agent == AGENT_STATE_STOPPING) {
        feed(shim, (Input){.kind = INPUT_AGENT_GONE});
    } else if (stage == STAGE_PREPARING) {
        prepare(shim);
    } else if (stage == STAGE_TURN) {
        go_on_with_turn(shim);
    } else if (stage == STAGE_STEP || stage == STAGE_IDLE_HOOKS) {
        shim->end.outcome = vetoed ? TURN_VETOED : shim->end.outcome;
        feed(shim, (Input){.kind = INPUT_STEP_ENDED, .vetoed = vetoed});
    }
}

Actor *shim_start(const Actor *host, const char *key, int64_t team)
{
    ModelShim *shim = actor_new(host->world, sizeof *shim, CALLER_WORKER, key, act);
    shim->actor.parent = host;
    shim->team = team;
    shim->worker.has_idle_hooks = percent(host->world, 25);
    shim->worker.scratchpad_revision = INT64_MAX;
    send_request(shim, OP_WORKER_WATCH, NULL, on_assignment);
    send_request(shim, OP_FEED_READ, &(FeedRead){.stream = FEED_INBOX, .wait = true}, on_inbox);
    return &shim->actor;
}
