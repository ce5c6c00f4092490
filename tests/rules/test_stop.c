/* What a team's end says about its work. */
#include "base/clock.h"
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

static void add_task(Stage *stage, const char *who, int64_t blocker)
{
    NewTask task = {.spec.subject = "work", .blockers = {&(Edge){.task = blocker}, blocker != 0, 1}};
    stage_ask(stage, who, OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
}

static Stage *with_ann_at_work(TeamSpec spec)
{
    Stage *stage = stage_new(spec, NAMES("ann"));
    add_task(stage, "lead", 0);
    stage_start(stage, "ann");
    return stage;
}

static void stop(Stage *stage, StopMode mode)
{
    stage_ask(stage, "lead", OP_TEAM_STOP, &(TeamStop){.mode = mode});
}

static void complete(Stage *stage)
{
    Claim claim = stage_member(stage, "ann")->claim;
    stage_ask(stage, "ann", OP_TURN_END,
              &(TurnEnd){.fence = claim.fence, .step = claim.step, .outcome = TURN_COMPLETED});
}

TEST(a_task_added_during_a_stop_is_deferred_and_does_not_fail_the_run)
{
    g_autoptr(Stage) stage = with_ann_at_work((TeamSpec){0});
    stop(stage, STOP_NOW);
    add_task(stage, "ann", 1);
    stage_exit(stage, "ann");
    assert_int_equal(stage_task(stage, 2)->status, TASK_DEFERRED);
    assert_int_equal(stage_team(stage)->outcome, OUTCOME_CANCELLED);
}

TEST(a_time_out_after_the_work_is_done_only_hastens_the_stop)
{
    g_autoptr(Stage) stage = with_ann_at_work((TeamSpec){.timeout = SECOND});
    complete(stage);
    stop(stage, STOP_NOW);
    stage_pass_time(stage, SECOND);
    assert_int_equal(stage_member(stage, "ann")->lifecycle, LIFE_KILLING);
    stage_exit(stage, "ann");
    assert_int_equal(stage_team(stage)->outcome, OUTCOME_COMPLETED);
    assert_false(stage_team(stage)->timed_out);
}

TEST(a_team_that_the_lead_cancelled_does_not_time_out)
{
    g_autoptr(Stage) stage = with_ann_at_work((TeamSpec){.timeout = SECOND});
    stop(stage, STOP_CANCEL);
    stage_pass_time(stage, SECOND);
    assert_false(stage_team(stage)->timed_out);
}

TEST(a_time_out_cancels_work_that_holds_up_a_stop)
{
    g_autoptr(Stage) stage = with_ann_at_work((TeamSpec){.timeout = SECOND});
    stop(stage, STOP_NOW);
    stage_pass_time(stage, SECOND);
    assert_int_equal(stage_task(stage, 1)->status, TASK_CANCELLED);
    assert_true(stage_team(stage)->timed_out);
}

TEST(the_end_of_a_rate_limit_that_holds_nobody_still_wakes_those_who_wait)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    MemberSpec spec = {.name = "bob", .agent = AGENT_ACP, .argv = {(const char *[]){"agent"}, 1, 1}};
    stage_ask(stage, "lead", OP_MEMBER_SPAWN, &(MemberSpawn){.spec = spec});
    stage_start(stage, "bob");
    stage_ask(stage, "bob", OP_TURN_END, &(TurnEnd){.rate_limit = "too many", .retry_after = MINUTE});
    stage_ask(stage, "lead", OP_MEMBER_SHUTDOWN, &(MemberShutdown){.name = "bob", .force = true});
    stage_exit(stage, "bob");
    assert_int_equal(stage_member(stage, "bob")->state, MEMBER_STOPPED);
    stage_pass_time(stage, MINUTE);
    assert_true(stage_woke(stage, TOPIC_TEAM));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_added_during_a_stop_is_deferred_and_does_not_fail_the_run),
        cmocka_unit_test(a_time_out_after_the_work_is_done_only_hastens_the_stop),
        cmocka_unit_test(a_team_that_the_lead_cancelled_does_not_time_out),
        cmocka_unit_test(a_time_out_cancels_work_that_holds_up_a_stop),
        cmocka_unit_test(the_end_of_a_rate_limit_that_holds_nobody_still_wakes_those_who_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
