#include "worker-shim/worker/machine.h"

#include "base/clock.h"
#include "schemas/duties.h"

#define INTERRUPT_TIMEOUT (30 * SECOND)

/* Each of these actions is answered with INPUT_ANSWERED. */
static const unsigned REPORT_ACTIONS = ACTION_REPORT_READY | ACTION_REPORT_UNPREPARED | ACTION_REPORT_END |
                                       ACTION_REPORT_IDLE | ACTION_AGREE_TO_EXIT | ACTION_REPORT_TAKEN_OVER;

static const Member *member_of(const Worker *worker)
{
    return worker->assignment->member;
}

const char *assignment_model(const Assignment *assignment)
{
    return assignment->model ? assignment->model : assignment->member->spec.model;
}

static bool is_same_claim_step(const Claim *a, const Claim *b)
{
    return a->fence == b->fence && a->step == b->step;
}

/* The turn's deadlines are moved, because the time for which the worker was frozen does not count. */
static unsigned thaw(Worker *worker, int64_t now)
{
    if (!worker->frozen_at)
        return 0;
    worker->turn.last_sign_of_life = now;
    if (worker->turn.deadline && !worker->turn.asking_since)
        worker->turn.deadline += now - worker->frozen_at;
    if (worker->turn.cut)
        worker->turn.cut_at = now;
    worker->frozen_at = 0;
    return ACTION_THAW;
}

/*
 * The time for which the agent waits for the lead does not count against its deadlines either.
 */
static unsigned note_waiting_for_lead(Worker *worker, bool asking, int64_t now)
{
    Turn *turn = &worker->turn;
    if (worker->stage != STAGE_TURN || asking == (turn->asking_since != 0))
        return 0;
    if (!asking && turn->deadline)
        turn->deadline += now - turn->asking_since;
    turn->asking_since = asking ? now : 0;
    turn->last_sign_of_life = now;
    return asking ? ACTION_REPORT_WAITING : ACTION_REPORT_BUSY;
}

static bool is_sign_of_life(const Worker *worker, const Input *input)
{
    bool is_sign = input->kind == INPUT_SIGN_OF_LIFE || input->kind == INPUT_AGENT_WORKING ||
                   input->kind == INPUT_TOOLS_RUNNING;
    /* Output that our own interrupt provokes is not a sign of life. */
    return is_sign && !worker->turn.asking_status;
}

static void end_step(Worker *worker, bool vetoed)
{
    g_assert(worker->stage == STAGE_STEP || worker->stage == STAGE_IDLE_HOOKS);
    if (worker->stage == STAGE_STEP) {
        worker->stage = STAGE_AFTER_TURN;
    } else {
        worker->stage = STAGE_IDLE;
        worker->idle_vetoes = vetoed ? worker->idle_vetoes + 1 : 0;
        worker->told_to_keep_working =
            vetoed && worker->idle_vetoes < LIMIT_VETOES && !agent_is_shell(member_of(worker)->spec.agent);
    }
}

static unsigned end_preparing(Worker *worker, bool failed)
{
    g_assert(worker->stage == STAGE_PREPARING);
    worker->stage = STAGE_IDLE;
    worker->has_checkout = true;
    if (!failed)
        return 0;
    worker->last_claim_turn = worker->prepared;
    worker->prepared = (Claim){0};
    return ACTION_REPORT_UNPREPARED;
}

static unsigned apply_input(Worker *worker, const Input *input)
{
    Turn *turn = &worker->turn;
    if (is_sign_of_life(worker, input))
        turn->last_sign_of_life = input->now;
    switch (input->kind) {
    case INPUT_ASSIGNMENT:
        if (!worker->assignment) {
            worker->interrupts_seen = input->assignment->member->interrupts;
            worker->compacts_seen = input->assignment->member->compacts_asked;
            worker->renewals_seen = input->assignment->member->renewals;
        }
        worker->assignment = input->assignment;
        break;
    case INPUT_MAIL:
        worker->mail = input->mail;
        break;
    case INPUT_SCRATCHPAD_SYNCED:
        worker->scratchpad_revision = input->number;
        break;
    case INPUT_ANSWERED:
        g_assert(worker->unanswered > 0);
        worker->unanswered--;
        /*
         * After a refused report any newer revision will do, as it will show what the broker knew and we did
         * not.
         */
        worker->awaited_revision = input->number ? input->number : worker->awaited_revision;
        break;
    case INPUT_AGENT_READY:
        worker->agent = AGENT_STATE_READY;
        break;
    case INPUT_AGENT_GONE:
        worker->agent = AGENT_STATE_OFF;
        break;
    case INPUT_AGENT_WORKING:
        turn->agent_tools = input->number;
        break;
    case INPUT_ASKING_LEAD:
        return note_waiting_for_lead(worker, input->number > 0, input->now);
    case INPUT_TOOLS_RUNNING:
        worker->tools_running = input->number;
        break;
    case INPUT_CLAIM_SETTLED:
        turn->settled = true;
        break;
    case INPUT_CLAIM_VETOED:
        /*
         * The agent has tried to settle the task, so it gets another reminder before the task fails for being
         * left open.
         */
        turn->reminded = false;
        break;
    case INPUT_CLAIM_TAKEN:
        turn->fence = input->number;
        break;
    case INPUT_TURN_ENDED:
        worker->stage = STAGE_AFTER_TURN;
        turn->needs_upload = input->needs_upload;
        turn->needs_checks = input->needs_checks;
        turn->ending = input->ending;
        worker->mail = input->mail;
        turn->agent_tools = turn->asking_since = 0;
        break;
    case INPUT_STEP_ENDED:
        end_step(worker, input->vetoed);
        break;
    case INPUT_PREPARED:
        return end_preparing(worker, input->vetoed);
    case INPUT_TAKEOVER:
        worker->takeover_wanted = input->number;
        worker->stage = worker->stage == STAGE_TAKEN_OVER ? STAGE_IDLE : worker->stage;
        break;
    case INPUT_LEASE_LAPSED:
        /* No other turn can follow meanwhile, because the broker must first answer this turn's report. */
        if (worker->frozen_at ||
            (turn->outlasts_lease && worker->stage >= STAGE_TURN && worker->stage <= STAGE_STEP))
            break;
        worker->frozen_at = input->now;
        return ACTION_FREEZE;
    case INPUT_LEASE_RENEWED:
        return thaw(worker, input->now);
    case INPUT_SIGN_OF_LIFE:
    case INPUT_DEADLINE:
    case INPUT_LEAVE:
        break;
    }
    return 0;
}

static unsigned begin_leaving(Worker *worker, unsigned action)
{
    worker->stage = STAGE_LEAVING;
    return action;
}

static CutReason reason_to_cut(Worker *worker, int64_t now)
{
    const Member *member = member_of(worker);
    const Turn *turn = &worker->turn;
    bool interrupted = member->interrupts > worker->interrupts_seen;
    worker->interrupts_seen = member->interrupts;
    if (turn->fence && member->revoked >= turn->fence)
        return CUT_REVOKED;
    if (interrupted)
        return CUT_INTERRUPTED;
    if (worker->stage != STAGE_TURN)
        return CUT_NONE;
    if (member->hold == HOLD_BUDGET)
        return CUT_BUDGET;
    if (worker->takeover_wanted)
        return CUT_TAKEN_OVER;
    return turn->deadline && !turn->asking_since && now >= turn->deadline ? CUT_TIMED_OUT : CUT_NONE;
}

/*
 * Returns the time at which the agent's silence counts as a stall, or 0 while a command, one of our tools or
 * a question is pending.
 */
static int64_t stall_deadline(const Worker *worker)
{
    const Turn *turn = &worker->turn;
    int64_t stall = worker->assignment->team->spec.stall;
    if (agent_is_shell(member_of(worker)->spec.agent) || worker->tools_running || turn->asking_since)
        return 0;
    /* An agent that is only waiting for its model ends its turn at once when it is interrupted. */
    if (turn->asking_status)
        return turn->last_sign_of_life + MIN(stall, INTERRUPT_TIMEOUT);
    return turn->last_sign_of_life +
           (turn->agent_tools && !turn->stalled ? MAX(stall, COMMAND_TIMEOUT) : stall);
}

/* Only a persistent agent has this deadline. The adapter kills a one-shot agent that ignores an interrupt. */
static int64_t interrupt_deadline(const Worker *worker)
{
    return worker->is_persistent && worker->stage == STAGE_TURN ? worker->turn.cut_at + INTERRUPT_TIMEOUT : 0;
}

static unsigned watch_for_stall(Worker *worker, const Input *input)
{
    Turn *turn = &worker->turn;
    if (turn->stalled && is_sign_of_life(worker, input)) {
        turn->stalled = false;
        return ACTION_REPORT_BUSY;
    }
    if (!stall_deadline(worker) || input->now < stall_deadline(worker))
        return 0;
    if (turn->stalled)
        return begin_leaving(worker, ACTION_GIVE_UP_HUNG);
    turn->stalled = true;
    turn->asking_status = worker->is_persistent;
    turn->last_sign_of_life = input->now;
    return ACTION_REPORT_STALLED | (turn->asking_status ? ACTION_INTERRUPT : 0);
}

static unsigned supervise_turn(Worker *worker, const Input *input)
{
    Turn *turn = &worker->turn;
    if (turn->cut)
        return interrupt_deadline(worker) && input->now >= interrupt_deadline(worker)
                   ? begin_leaving(worker, ACTION_GIVE_UP_HUNG)
                   : 0;
    if ((turn->cut = reason_to_cut(worker, input->now))) {
        turn->cut_at = input->now;
        return worker->stage == STAGE_TURN ? ACTION_INTERRUPT : ACTION_ABORT_STEP;
    }
    if (worker->stage != STAGE_TURN)
        return 0;
    unsigned actions = watch_for_stall(worker, input);
    if (!worker->steers || !worker->mail.for_steering || turn->asking_status || worker->stage != STAGE_TURN ||
        purpose_is_upkeep(turn->purpose))
        return actions;
    /* The message may keep the agent from completing its task, so the agent gets another reminder. */
    worker->mail.for_steering = turn->reminded = false;
    return actions | ACTION_STEER;
}

static bool is_asked_to_exit(const Member *member)
{
    return member->stopping.shutdown == SHUTDOWN_ASKED || member->stopping.shutdown == SHUTDOWN_AGREED;
}

/*
 * Chooses a further prompt within the turn, if any. A waiting message replaces a reminder, as it starts a
 * turn.
 */
static unsigned choose_follow_up(Worker *worker, bool claim_is_open, int64_t now)
{
    const Member *member = member_of(worker);
    Turn *turn = &worker->turn;
    bool was_asking_status = turn->asking_status;
    turn->asking_status = false;
    if (turn->cut || turn->settled || turn->ending >= ENDING_LIMITED || member->hold ||
        is_asked_to_exit(member))
        return 0;
    if (was_asking_status) {
        turn->last_sign_of_life = now;
        return ACTION_ASK_STATUS;
    }
    if (!claim_is_open || turn->ending != ENDING_OPEN || worker->mail.first)
        return 0;
    turn->ignored_reminder = turn->reminded;
    turn->reminded = true;
    turn->last_sign_of_life = now;
    return turn->ignored_reminder ? 0 : ACTION_REMIND;
}

static unsigned finish_turn(Worker *worker, int64_t now)
{
    g_assert(worker->stage == STAGE_AFTER_TURN && !worker->turn.asking_since);
    Turn *turn = &worker->turn;
    bool claim_is_open =
        turn->claim.task && !turn->settled && is_same_claim_step(&turn->claim, &member_of(worker)->claim);
    /*
     * The turn waits for a running TaskUpdate, because the agent may have stopped waiting for its slow gates.
     */
    if (claim_is_open && turn->ending == ENDING_OPEN && !turn->cut && worker->tools_running)
        return 0;
    unsigned prompt = choose_follow_up(worker, claim_is_open, now);
    worker->stage = prompt ? STAGE_TURN : STAGE_STEP;
    if (prompt)
        return prompt;
    if (claim_is_open && turn->needs_upload) {
        turn->needs_upload = false;
        return ACTION_UPLOAD;
    }
    if (claim_is_open && turn->needs_checks && !turn->cut) {
        turn->needs_checks = false;
        return ACTION_RUN_CHECKS;
    }
    worker->stage = STAGE_IDLE;
    if (purpose_is_upkeep(turn->purpose))
        return ACTION_REPORT_END;
    worker->idle_hooks_due = worker->has_idle_hooks;
    worker->continuation_due =
        !turn->claim.task && (turn->ending == ENDING_LIMITED || cut_is_pause(turn->cut));
    return ACTION_REPORT_END;
}

bool member_may_write(const Member *member)
{
    bool may_work = member->claim.task ? member->claim.phase == PHASE_WORK : !member->spec.plan;
    return may_work && !member->spec.read_only;
}

static unsigned begin_turn(Worker *worker, Purpose purpose, int64_t now)
{
    g_assert(worker->stage == STAGE_IDLE && worker->agent == AGENT_STATE_READY);
    g_assert(!worker->frozen_at && !worker->unanswered);
    const Member *member = member_of(worker);
    const Task *task = worker->assignment->task;
    Turn turn = {
        .purpose = purpose,
        .fence = member->claim.fence,
        .may_write = member_may_write(member),
        .last_sign_of_life = now,
    };
    if (purpose == PURPOSE_TASK || purpose == PURPOSE_PLAN) {
        turn.claim = worker->last_claim_turn = member->claim;
        turn.timeout = task_timeout(&task->spec);
        turn.outlasts_lease = task_outlasts_lease(task);
        turn.is_retry = worker->turn.ending == ENDING_LIMITED && worker->turn.purpose == purpose &&
                        worker->turn.claim.fence == turn.claim.fence;
        turn.deadline = turn.timeout ? now + turn.timeout : 0;
    }
    worker->turn = turn;
    worker->stage = STAGE_TURN;
    /*
     * After an upkeep turn, all other work is still due. A pending compaction is dropped, because any upkeep
     * turn frees the context.
     */
    if (purpose_is_upkeep(purpose)) {
        worker->compacts_seen = member->compacts_asked;
        return ACTION_BEGIN_TURN;
    }
    if (purpose != PURPOSE_KEEP_WORKING)
        worker->idle_vetoes = 0;
    worker->idle_hooks_due = worker->told_to_keep_working = worker->continuation_due = false;
    return ACTION_BEGIN_TURN;
}

static bool choose_upkeep(const Worker *worker, Purpose *purpose)
{
    const Member *member = member_of(worker);
    *purpose = member->conversation.relay_due                     ? PURPOSE_RELAY
               : !member->cannot_compact && worker->is_persistent ? PURPOSE_COMPACT
                                                                  : PURPOSE_SUMMARISE;
    return member->conversation.relay_due || member->compacts_asked > worker->compacts_seen;
}

/*
 * Messages go first, but delay a task by one turn at most. A persistent agent gets them together with its
 * task. An agent that is waiting for a message takes up its task again when a message comes.
 */
static bool choose_turn(const Worker *worker, Purpose *purpose)
{
    const Member *member = member_of(worker);
    const Claim *claim = &member->claim;
    bool asked_to_exit = member->stopping.shutdown == SHUTDOWN_ASKED;
    bool mail_due =
        worker->mail.first && (!asked_to_exit || worker->mail.first < member->stopping.shutdown_request);
    bool claim_due = claim->task && claim->phase != PHASE_WAIT && !(worker->is_persistent && asked_to_exit) &&
                     (claim->rest_end ? mail_due : !is_same_claim_step(claim, &worker->last_claim_turn));
    if (!asked_to_exit && choose_upkeep(worker, purpose))
        return !member->hold;
    if (mail_due && !(claim_due && (worker->is_persistent || worker->turn.purpose == PURPOSE_MESSAGE)))
        *purpose = PURPOSE_MESSAGE;
    else if (claim_due)
        *purpose = claim->phase == PHASE_PLAN ? PURPOSE_PLAN : PURPOSE_TASK;
    else
        *purpose = worker->continuation_due ? PURPOSE_CONTINUE : PURPOSE_KEEP_WORKING;
    bool should_continue = (worker->told_to_keep_working || worker->continuation_due) && !asked_to_exit;
    return !member->hold && (mail_due || claim_due || should_continue);
}

static unsigned prepare_worktree(Worker *worker, Claim claim)
{
    g_assert(worker->stage == STAGE_IDLE && worker->has_worktree);
    worker->stage = STAGE_PREPARING;
    worker->prepared = claim;
    return ACTION_PREPARE;
}

static bool needs_renewal(const Worker *worker)
{
    return worker->is_persistent && member_of(worker)->renewals > worker->renewals_seen;
}

static unsigned start_agent(Worker *worker)
{
    g_assert(worker->stage == STAGE_IDLE && worker->agent == AGENT_STATE_OFF);
    if (worker->has_worktree && !worker->has_checkout)
        return prepare_worktree(worker, (Claim){0});
    unsigned forget_action = needs_renewal(worker) ? ACTION_FORGET : 0;
    worker->renewals_seen = member_of(worker)->renewals;
    GQuark name = g_quark_from_string(member_of(worker)->spec.agent);
    worker->agent_is_new |= worker->agent_name && worker->agent_name != name;
    worker->agent_name = name;
    if (member_of(worker)->switching.handover_due)
        worker->compacts_seen = member_of(worker)->compacts_asked;
    worker->agent = AGENT_STATE_STARTING;
    worker->agent_writes = member_may_write(member_of(worker));
    worker->agent_model = g_quark_from_string(assignment_model(worker->assignment));
    return forget_action | ACTION_START_AGENT;
}

static unsigned stop_agent(Worker *worker)
{
    g_assert(worker->stage == STAGE_IDLE && worker->agent == AGENT_STATE_READY);
    worker->agent = AGENT_STATE_STOPPING;
    return ACTION_STOP_AGENT;
}

/* An upkeep turn keeps the running model, unless that model has met a limit. */
static bool needs_other_profile(const Worker *worker, Purpose purpose)
{
    GQuark model = g_quark_from_string(assignment_model(worker->assignment));
    bool any_model_will_do = purpose_is_upkeep(purpose) && worker->turn.ending != ENDING_LIMITED;
    return worker->is_persistent && (worker->agent_writes != member_may_write(member_of(worker)) ||
                                     (worker->agent_model != model && !any_model_will_do));
}

static bool needs_checkout(const Worker *worker)
{
    const Claim *claim = &member_of(worker)->claim;
    return worker->has_worktree && claim->task && claim->fence != worker->prepared.fence;
}

static unsigned prepare_turn(Worker *worker, Purpose purpose, int64_t now)
{
    if (worker->agent != AGENT_STATE_READY)
        return 0;
    const Member *member = member_of(worker);
    if (needs_renewal(worker) || needs_other_profile(worker, purpose))
        return stop_agent(worker);
    if (needs_checkout(worker))
        return prepare_worktree(worker, member->claim);
    return worker->scratchpad_revision >= worker->assignment->team->scratchpad
               ? begin_turn(worker, purpose, now)
               : 0;
}

static unsigned follow_lifecycle(Worker *worker)
{
    const Member *member = member_of(worker);
    if (member->lifecycle == LIFE_PARKED && worker->agent == AGENT_STATE_READY)
        return stop_agent(worker);
    if (member->lifecycle != LIFE_STARTING)
        return 0;
    if (worker->agent == AGENT_STATE_OFF)
        return start_agent(worker);
    if (worker->agent != AGENT_STATE_READY || worker->starts_answered == member->starts)
        return 0;
    worker->starts_answered = member->starts;
    return ACTION_REPORT_READY;
}

/*
 * The broker hears first, so that it gives the member no task and does not park it. It hears again if taking
 * a task away has changed the member's activity.
 */
static unsigned serve_takeover(Worker *worker)
{
    const Member *member = member_of(worker);
    worker->interrupts_seen = member->interrupts;
    if (member->activity != ACTIVITY_TAKEN_OVER)
        return ACTION_REPORT_TAKEN_OVER;
    if (worker->stage == STAGE_TAKEN_OVER)
        return 0;
    if (worker->agent != AGENT_STATE_OFF)
        return worker->agent == AGENT_STATE_READY ? stop_agent(worker) : 0;
    /* The person's changes would be lost to the task if the worktree were prepared after them. */
    if (needs_checkout(worker))
        return prepare_worktree(worker, member->claim);
    worker->stage = STAGE_TAKEN_OVER;
    return ACTION_BEGIN_TAKEOVER;
}

static unsigned find_work(Worker *worker, int64_t now)
{
    const Member *member = member_of(worker);
    bool running = member->lifecycle == LIFE_RUNNING;
    Purpose purpose;
    if (member->stopping.shutdown == SHUTDOWN_AGREED)
        return begin_leaving(worker, ACTION_EXIT);
    if (worker->takeover_wanted)
        return serve_takeover(worker);
    /* A running member stays reserved until its agent is back, as it may have a turn to go on with. */
    if (!running && member->activity == ACTIVITY_TAKEN_OVER)
        return ACTION_REPORT_IDLE;
    if (running && worker->agent == AGENT_STATE_OFF)
        return start_agent(worker);
    if (running && worker->agent == AGENT_STATE_READY && worker->agent_is_new) {
        worker->agent_is_new = false;
        return ACTION_REPORT_READY;
    }
    if (running && choose_turn(worker, &purpose))
        return prepare_turn(worker, purpose, now);
    /* The agent is renewed while it is idle, so that the next task need not wait for its start. */
    if (running && !member->stopping.shutdown && worker->agent == AGENT_STATE_READY && needs_renewal(worker))
        return stop_agent(worker);
    worker->interrupts_seen = member->interrupts;
    /*
     * The worker agrees to exit only once the request has arrived, so that all earlier messages have been
     * read.
     */
    if (member->stopping.shutdown == SHUTDOWN_ASKED)
        return !running || worker->mail.newest >= member->stopping.shutdown_request ? ACTION_AGREE_TO_EXIT
                                                                                    : 0;
    if (!running)
        return follow_lifecycle(worker);

    /*
     * No mail is dismissed while a message waits for a hold to end. That message would stay in the inbox, so
     * the dismissal would repeat for ever.
     */
    unsigned actions = worker->mail.any && !worker->mail.first ? ACTION_DISMISS_MAIL : 0;
    worker->mail.any = false;
    bool idle_hooks_due = worker->idle_hooks_due;
    worker->idle_hooks_due = false;
    if (member->activity == ACTIVITY_IDLE)
        return actions;
    if (!idle_hooks_due || member->claim.task)
        return actions | ACTION_REPORT_IDLE;
    worker->stage = STAGE_IDLE_HOOKS;
    return actions | ACTION_RUN_IDLE_HOOKS;
}

static unsigned choose_actions(Worker *worker, const Input *input)
{
    Lifecycle lifecycle = member_of(worker)->lifecycle;
    if (lifecycle == LIFE_ENDING || lifecycle == LIFE_KILLING)
        return begin_leaving(worker, ACTION_EXIT);
    if (worker->frozen_at)
        return 0;
    switch (worker->stage) {
    case STAGE_TURN:
    case STAGE_STEP:
        return supervise_turn(worker, input);
    case STAGE_AFTER_TURN:
        return finish_turn(worker, input->now);
    case STAGE_IDLE:
    case STAGE_TAKEN_OVER:
        /* The assignment is out of date until the broker has shown the effect of the worker's last report. */
        if (worker->unanswered || member_of(worker)->revision < worker->awaited_revision)
            return 0;
        return find_work(worker, input->now);
    default:
        return 0;
    }
}

static unsigned count_pending_report(Worker *worker, unsigned actions)
{
    if (actions & REPORT_ACTIONS) {
        /* Each report gets one answer, so two in one set of actions would upset the count. */
        g_assert(__builtin_popcount(actions & REPORT_ACTIONS) == 1);
        worker->unanswered++;
        worker->awaited_revision = member_of(worker)->revision + 1;
    }
    return actions;
}

unsigned worker_step(Worker *worker, const Input *input)
{
    if (worker->stage == STAGE_LEAVING)
        return 0;
    unsigned actions = count_pending_report(worker, apply_input(worker, input));
    if (input->kind == INPUT_LEAVE)
        return begin_leaving(worker, ACTION_EXIT);
    if (!worker->assignment)
        return actions;
    return actions | count_pending_report(worker, choose_actions(worker, input));
}

int64_t worker_deadline(const Worker *worker)
{
    if (worker->stage != STAGE_TURN || worker->frozen_at)
        return 0;
    if (worker->turn.cut)
        return interrupt_deadline(worker);
    /* An interrupt that arrived in the same assignment as the turn is acted on at once. */
    if (member_of(worker)->interrupts > worker->interrupts_seen)
        return worker->turn.last_sign_of_life;
    int64_t stall_at = stall_deadline(worker),
            turn_deadline = worker->turn.asking_since ? 0 : worker->turn.deadline;
    return stall_at && turn_deadline ? MIN(stall_at, turn_deadline) : stall_at + turn_deadline;
}
