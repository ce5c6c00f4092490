/* The worker's machine, by its traces: the names of the actions that a run of inputs leads to. */
#include "base/clock.h"
#include "tests/unit/unit.h"
#include "worker-shim/worker/machine.h"

#define STALL MINUTE

static const struct {
    Action action;
    const char *name;
} NAMES[] = {
    {ACTION_FREEZE, "freeze"},
    {ACTION_THAW, "thaw"},
    {ACTION_STOP_AGENT, "stop"},
    {ACTION_START_AGENT, "start"},
    {ACTION_REPORT_READY, "ready"},
    {ACTION_DISMISS_MAIL, "dismiss"},
    {ACTION_PREPARE, "prepare"},
    {ACTION_REPORT_UNPREPARED, "unprepared"},
    {ACTION_BEGIN_TURN, "begin"},
    {ACTION_REMIND, "remind"},
    {ACTION_ASK_STATUS, "ask-status"},
    {ACTION_STEER, "steer"},
    {ACTION_INTERRUPT, "interrupt"},
    {ACTION_ABORT_STEP, "abort"},
    {ACTION_REPORT_STALLED, "stalled"},
    {ACTION_REPORT_WAITING, "waiting"},
    {ACTION_REPORT_BUSY, "busy"},
    {ACTION_UPLOAD, "upload"},
    {ACTION_RUN_CHECKS, "checks"},
    {ACTION_REPORT_END, "end"},
    {ACTION_RUN_IDLE_HOOKS, "idle-hooks"},
    {ACTION_REPORT_IDLE, "idle"},
    {ACTION_AGREE_TO_EXIT, "agree"},
    {ACTION_GIVE_UP_HUNG, "give-up"},
    {ACTION_EXIT, "exit"},
};

/* A machine, with the broker's records as the test has made them. */
typedef struct {
    Arena *arena;
    Worker worker;
    Member member;
    Team team;
    Task task;
    int64_t now;
    const char *trace;
} Rig;

static const char *turn_name(const Turn *turn, Arena *arena)
{
    static const char *const PURPOSES[] = {"task", "plan", "message", "keep-working", "go-on"};
    return arena_printf(arena, "%s%s", PURPOSES[turn->purpose], turn->may_write ? "" : "(read-only)");
}

static unsigned feed(Rig *rig, Input input)
{
    input.now = rig->now;
    unsigned actions = worker_step(&rig->worker, &input);
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        const char *name =
            NAMES[i].action == ACTION_BEGIN_TURN ? turn_name(&rig->worker.turn, rig->arena) : NAMES[i].name;
        if (actions & NAMES[i].action)
            rig->trace = arena_printf(rig->arena, "%s%s%s", rig->trace, *rig->trace ? " " : "", name);
    }
    return actions;
}

#define FEED(rig, ...) feed(rig, (Input){__VA_ARGS__})
#define assert_trace(rig, expected) (assert_string_equal((rig)->trace, expected), (rig)->trace = "")

static unsigned publish(Rig *rig)
{
    Assignment *assignment = ARENA_NEW(rig->arena, Assignment);
    rig->member.revision++;
    *assignment = (Assignment){.member = (void *)arena_copy(rig->arena, &rig->member, sizeof rig->member),
                               .team = &rig->team,
                               .task = rig->member.claim.task ? &rig->task : NULL};
    return FEED(rig, .kind = INPUT_ASSIGNMENT, .assignment = assignment);
}

/* The broker answers a report, and shows its effect. */
static void answer(Rig *rig)
{
    FEED(rig, .kind = INPUT_ANSWERED, .number = rig->member.revision + 1);
    publish(rig);
}

static Rig *rig_new(Arena *arena, MemberSpec spec)
{
    Rig *rig = ARENA_NEW(arena, Rig);
    *rig = (Rig){
        .arena = arena,
        .worker = {.is_persistent = agent_converses(spec.agent), .steers = agent_is(spec.agent, "claude")},
        .member = {.spec = spec, .lifecycle = LIFE_STARTING, .starts = 1, .activity = ACTIVITY_IDLE},
        .team.spec.stall = STALL,
        .now = 1,
        .trace = "",
    };
    publish(rig);
    FEED(rig, .kind = INPUT_AGENT_READY);
    rig->member.lifecycle = LIFE_RUNNING;
    answer(rig);
    assert_trace(rig, "start ready");
    return rig;
}

static void give_claim(Rig *rig, Phase phase)
{
    rig->member.claim = (Claim){.task = 1, .fence = 1, .step = rig->member.claim.step + 1, .phase = phase};
    publish(rig);
}

static Rig *rig_at_work(Arena *arena, const char *agent)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = agent});
    give_claim(rig, PHASE_WORK);
    assert_trace(rig, "task");
    return rig;
}

static void end_turn(Rig *rig, TurnEnding ending)
{
    FEED(rig, .kind = INPUT_TURN_ENDED, .ending = ending);
}

static void restart(Rig *rig)
{
    FEED(rig, .kind = INPUT_AGENT_GONE);
    FEED(rig, .kind = INPUT_AGENT_READY);
}

static void reach_deadline(Rig *rig, int64_t after)
{
    assert_int_equal(worker_deadline(&rig->worker), rig->now + after);
    rig->now += after;
    FEED(rig, .kind = INPUT_DEADLINE);
}

static const MailSummary ONE_MESSAGE = {.first = 1, .newest = 1, .any = true, .for_steering = true};

TEST(an_approved_plan_restarts_the_agent_and_so_does_the_next_plan)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = "claude", .plan = true});
    give_claim(rig, PHASE_PLAN);
    end_turn(rig, ENDING_DONE);
    rig->member.claim.phase = PHASE_WAIT;
    answer(rig);
    assert_trace(rig, "plan(read-only) end");
    give_claim(rig, PHASE_WORK);
    assert_trace(rig, "stop");
    restart(rig);
    assert_trace(rig, "start task");
    assert_true(rig->worker.agent_writes);

    FEED(rig, .kind = INPUT_CLAIM_SETTLED);
    end_turn(rig, ENDING_OPEN);
    rig->member.claim = (Claim){.task = 2, .fence = 2, .step = 1, .phase = PHASE_PLAN};
    answer(rig);
    restart(rig);
    assert_trace(rig, "end stop start plan(read-only)");
    assert_false(rig->worker.agent_writes);
}

TEST(access_that_is_lost_during_a_restart_takes_another)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = "claude", .plan = true});
    give_claim(rig, PHASE_WORK);
    FEED(rig, .kind = INPUT_AGENT_GONE);
    give_claim(rig, PHASE_PLAN);
    FEED(rig, .kind = INPUT_AGENT_READY);
    restart(rig);
    assert_trace(rig, "stop start stop start plan(read-only)");
}

TEST(a_command_agent_needs_no_restart_and_no_reminder)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = AGENT_COMMAND, .plan = true});
    give_claim(rig, PHASE_WORK);
    FEED(rig, .kind = INPUT_TURN_ENDED, .needs_upload = true, .needs_checks = true);
    FEED(rig, .kind = INPUT_STEP_ENDED);
    FEED(rig, .kind = INPUT_STEP_ENDED);
    assert_trace(rig, "task upload checks end");
}

TEST(a_parked_agent_starts_again_only_once_it_is_gone)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = "claude"});
    rig->member.lifecycle = LIFE_PARKED;
    publish(rig);
    rig->member.lifecycle = LIFE_STARTING;
    rig->member.starts++;
    publish(rig);
    assert_trace(rig, "stop");
    restart(rig);
    assert_trace(rig, "start ready");
}

TEST(an_open_task_is_reminded_of_once)
{
    Rig *rig = rig_at_work(arena, "claude");
    end_turn(rig, ENDING_OPEN);
    assert_false(rig->worker.turn.ignored_reminder);
    end_turn(rig, ENDING_OPEN);
    assert_trace(rig, "remind end");
    assert_true(rig->worker.turn.ignored_reminder);
}

TEST(a_completion_that_is_still_being_checked_is_waited_for)
{
    Rig *rig = rig_at_work(arena, "claude");
    FEED(rig, .kind = INPUT_TOOLS_RUNNING, .number = 1);
    end_turn(rig, ENDING_OPEN);
    assert_trace(rig, "");
    FEED(rig, .kind = INPUT_CLAIM_SETTLED);
    assert_trace(rig, "end");
}

TEST(a_waiting_message_takes_the_place_of_the_reminder)
{
    Rig *rig = rig_at_work(arena, "gemini");
    FEED(rig, .kind = INPUT_MAIL, .mail = ONE_MESSAGE);
    FEED(rig, .kind = INPUT_TURN_ENDED, .ending = ENDING_OPEN, .mail = ONE_MESSAGE);
    assert_false(rig->worker.turn.ignored_reminder);
    rig->member.claim.step++;
    answer(rig);
    assert_trace(rig, "end task");
}

TEST(a_claim_that_awaits_an_answer_goes_on_when_one_comes)
{
    Rig *rig = rig_at_work(arena, "claude");
    end_turn(rig, ENDING_DONE);
    rig->member.claim.rest_end = STALL;
    answer(rig);
    assert_trace(rig, "end");
    assert_int_equal(worker_deadline(&rig->worker), 0);
    FEED(rig, .kind = INPUT_MAIL, .mail = ONE_MESSAGE);
    assert_trace(rig, "task");
}

TEST(a_stalled_agent_is_asked_for_its_status_and_then_replaced)
{
    Rig *rig = rig_at_work(arena, "claude");
    reach_deadline(rig, STALL);
    FEED(rig, .kind = INPUT_SIGN_OF_LIFE);
    FEED(rig, .kind = INPUT_MAIL, .mail = ONE_MESSAGE);
    end_turn(rig, ENDING_OPEN);
    assert_trace(rig, "interrupt stalled ask-status");
    reach_deadline(rig, STALL);
    assert_trace(rig, "give-up");
}

TEST(a_stalled_agent_that_ignores_the_interrupt_is_replaced_sooner)
{
    Rig *rig = rig_at_work(arena, "claude");
    reach_deadline(rig, STALL);
    reach_deadline(rig, 30 * SECOND);
    assert_trace(rig, "interrupt stalled give-up");
}

TEST(a_stalled_agent_that_answers_is_busy_again)
{
    Rig *rig = rig_at_work(arena, "claude");
    reach_deadline(rig, STALL);
    end_turn(rig, ENDING_OPEN);
    rig->now += SECOND;
    FEED(rig, .kind = INPUT_AGENT_WORKING);
    reach_deadline(rig, STALL);
    assert_trace(rig, "interrupt stalled ask-status busy interrupt stalled");
}

TEST(an_agents_tool_has_only_its_time_out)
{
    Rig *rig = rig_at_work(arena, "claude");
    FEED(rig, .kind = INPUT_AGENT_WORKING, .number = 1);
    reach_deadline(rig, 30 * MINUTE);
    assert_trace(rig, "interrupt stalled");
}

TEST(no_clock_runs_while_the_lead_is_asked_or_the_agent_is_frozen)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = "claude"});
    rig->task.spec.timeout = 10 * SECOND;
    give_claim(rig, PHASE_WORK);
    rig->now += 4 * SECOND;
    FEED(rig, .kind = INPUT_ASKING_LEAD, .number = 1);
    assert_int_equal(worker_deadline(&rig->worker), 0);
    FEED(rig, .kind = INPUT_LEASE_LAPSED);
    rig->now += HOUR;
    FEED(rig, .kind = INPUT_LEASE_RENEWED);
    FEED(rig, .kind = INPUT_ASKING_LEAD, .number = 0);
    reach_deadline(rig, 6 * SECOND);
    assert_trace(rig, "task waiting freeze thaw busy interrupt");
    assert_int_equal(rig->worker.turn.cut, CUT_TIMED_OUT);
}

TEST(an_agent_that_ignores_an_interrupt_is_given_up)
{
    Rig *rig = rig_at_work(arena, "claude");
    rig->member.interrupts++;
    publish(rig);
    FEED(rig, .kind = INPUT_MAIL, .mail = ONE_MESSAGE);
    reach_deadline(rig, 30 * SECOND);
    assert_trace(rig, "interrupt give-up");
}

TEST(a_spent_budget_ends_the_turn_and_a_rate_limit_only_delays_the_next)
{
    Rig *rig = rig_at_work(arena, "claude");
    rig->member.hold = HOLD_RATE_LIMIT;
    publish(rig);
    assert_trace(rig, "");
    rig->member.hold = HOLD_BUDGET;
    publish(rig);
    end_turn(rig, ENDING_OPEN);
    rig->member.claim.step++;
    answer(rig);
    assert_trace(rig, "interrupt end");
    rig->member.hold = HOLD_UNSET;
    publish(rig);
    assert_trace(rig, "task");
}

TEST(a_message_turn_that_met_a_rate_limit_goes_on_afterwards)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = "claude"});
    FEED(rig, .kind = INPUT_MAIL, .mail = ONE_MESSAGE);
    end_turn(rig, ENDING_LIMITED);
    rig->member.hold = HOLD_RATE_LIMIT;
    answer(rig);
    assert_trace(rig, "message end");
    rig->member.hold = HOLD_UNSET;
    publish(rig);
    end_turn(rig, ENDING_DONE);
    answer(rig);
    assert_trace(rig, "go-on end");
}

TEST(the_broker_hears_of_a_fallback_agent_before_its_first_turn)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = "claude"});
    FEED(rig, .kind = INPUT_MAIL, .mail = ONE_MESSAGE);
    end_turn(rig, ENDING_LIMITED);
    rig->member.spec.agent = "codex";
    rig->member.renewals++;
    answer(rig);
    FEED(rig, .kind = INPUT_AGENT_GONE);
    FEED(rig, .kind = INPUT_AGENT_READY);
    assert_trace(rig, "message end stop start ready");
    answer(rig);
    assert_trace(rig, "go-on");
}

TEST(a_worker_goes_on_after_the_checkout_for_a_revoked_claim_has_failed)
{
    Rig *rig = rig_new(arena, (MemberSpec){.agent = AGENT_SHELL});
    rig->worker.has_worktree = rig->worker.has_checkout = true;
    give_claim(rig, PHASE_WORK);
    rig->member.claim = (Claim){0};
    rig->member.revoked = 1;
    rig->member.activity = ACTIVITY_BUSY;
    publish(rig);
    FEED(rig, .kind = INPUT_PREPARED, .vetoed = true);
    assert_trace(rig, "prepare unprepared");

    answer(rig);
    assert_trace(rig, "idle");
    rig->member.activity = ACTIVITY_IDLE;
    answer(rig);
    rig->member.claim = (Claim){.task = 2, .fence = 2, .step = 1, .phase = PHASE_WORK};
    publish(rig);
    FEED(rig, .kind = INPUT_PREPARED);
    assert_trace(rig, "prepare task");
}

TEST(an_agent_that_is_asked_to_exit_is_not_reminded)
{
    Rig *rig = rig_at_work(arena, "claude");
    rig->member.stopping.shutdown = SHUTDOWN_ASKED;
    rig->member.stopping.shutdown_request = 1;
    publish(rig);
    FEED(rig, .kind = INPUT_MAIL, .mail = {.newest = 1, .any = true, .for_steering = true});
    FEED(rig, .kind = INPUT_TURN_ENDED, .ending = ENDING_OPEN, .mail.newest = 1);
    rig->member.claim.step++;
    answer(rig);
    rig->member.stopping.shutdown = SHUTDOWN_AGREED;
    answer(rig);
    assert_trace(rig, "steer end agree exit");
}

/* The world around the machine, in which whatever is due may happen next. */
typedef struct {
    Rig rig;
    int unsent, in_inbox, with_agent, read;
    bool in_turn;
    int unanswered, unshown;
    int turns;
} World;

typedef enum {
    MESSAGE_ARRIVES,
    MODEL_READS,
    TURN_ENDS,
    BROKER_ANSWERS,
    BROKER_SHOWS,
    HAPPENINGS,
} Happening;

static MailSummary mail_of(const World *world)
{
    return world->in_inbox ? ONE_MESSAGE : (MailSummary){0};
}

static void perform(World *world, unsigned actions)
{
    if (actions & ACTION_REPORT_END) {
        world->unanswered++;
        world->unshown++;
    }
    if (!(actions & (ACTION_BEGIN_TURN | ACTION_STEER)))
        return;
    assert_true(world->in_inbox);
    assert_int_equal(world->in_turn, (actions & ACTION_STEER) != 0);
    *(world->in_turn ? &world->with_agent : &world->read) += world->in_inbox;
    world->turns += !world->in_turn;
    world->in_inbox = 0;
    world->in_turn = true;
    perform(world, FEED(&world->rig, .kind = INPUT_MAIL));
}

static bool happen(World *world, Happening what)
{
    Rig *rig = &world->rig;
    if (what == MESSAGE_ARRIVES && world->unsent) {
        world->unsent--;
        world->in_inbox++;
        perform(world, FEED(rig, .kind = INPUT_MAIL, .mail = mail_of(world)));
    } else if (what == MODEL_READS && world->with_agent) {
        world->with_agent--;
        world->read++;
    } else if (what == TURN_ENDS && world->in_turn) {
        world->in_inbox += world->with_agent;
        world->with_agent = 0;
        world->in_turn = false;
        perform(world, FEED(rig, .kind = INPUT_TURN_ENDED, .mail = mail_of(world)));
    } else if (what == BROKER_ANSWERS && world->unanswered) {
        world->unanswered--;
        perform(world, FEED(rig, .kind = INPUT_ANSWERED, .number = rig->member.revision + world->unshown));
    } else if (what == BROKER_SHOWS && world->unshown) {
        world->unshown--;
        perform(world, publish(rig));
    } else {
        return false;
    }
    return true;
}

/* Returns the number of orders in which things can go on from here. */
static int explore(const World *world, int messages)
{
    int orders = 0;
    for (Happening what = 0; what < HAPPENINGS; what++) {
        World next = *world;
        if (happen(&next, what))
            orders += explore(&next, messages);
    }
    if (orders)
        return orders;
    assert_int_equal(world->read, messages);
    assert_in_range(world->turns, 1, messages);
    assert_int_equal(world->rig.worker.stage, STAGE_IDLE);
    return 1;
}

TEST(each_message_is_read_once_however_it_meets_the_end_of_a_turn)
{
    static const char *const AGENTS[] = {"claude", "gemini", AGENT_COMMAND};
    for (size_t i = 0; i < G_N_ELEMENTS(AGENTS); i++) {
        World world = {*rig_new(arena, (MemberSpec){.agent = AGENTS[i]}), .unsent = 3};
        assert_in_range(explore(&world, world.unsent), 100, 100000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_approved_plan_restarts_the_agent_and_so_does_the_next_plan),
        cmocka_unit_test(access_that_is_lost_during_a_restart_takes_another),
        cmocka_unit_test(a_command_agent_needs_no_restart_and_no_reminder),
        cmocka_unit_test(a_parked_agent_starts_again_only_once_it_is_gone),
        cmocka_unit_test(an_open_task_is_reminded_of_once),
        cmocka_unit_test(a_completion_that_is_still_being_checked_is_waited_for),
        cmocka_unit_test(a_waiting_message_takes_the_place_of_the_reminder),
        cmocka_unit_test(a_claim_that_awaits_an_answer_goes_on_when_one_comes),
        cmocka_unit_test(a_stalled_agent_is_asked_for_its_status_and_then_replaced),
        cmocka_unit_test(a_stalled_agent_that_ignores_the_interrupt_is_replaced_sooner),
        cmocka_unit_test(a_stalled_agent_that_answers_is_busy_again),
        cmocka_unit_test(an_agents_tool_has_only_its_time_out),
        cmocka_unit_test(no_clock_runs_while_the_lead_is_asked_or_the_agent_is_frozen),
        cmocka_unit_test(an_agent_that_ignores_an_interrupt_is_given_up),
        cmocka_unit_test(a_spent_budget_ends_the_turn_and_a_rate_limit_only_delays_the_next),
        cmocka_unit_test(a_message_turn_that_met_a_rate_limit_goes_on_afterwards),
        cmocka_unit_test(the_broker_hears_of_a_fallback_agent_before_its_first_turn),
        cmocka_unit_test(a_worker_goes_on_after_the_checkout_for_a_revoked_claim_has_failed),
        cmocka_unit_test(an_agent_that_is_asked_to_exit_is_not_reminded),
        cmocka_unit_test(each_message_is_read_once_however_it_meets_the_end_of_a_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
