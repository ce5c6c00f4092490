/* Whom a rate limit holds and for how long, and when a member falls back. */
#include "base/clock.h"
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

static void spawn(Stage *stage, const char *name, const char *model, const char *fallback)
{
    MemberSpec spec = {.name = name, .agent = "claude", .model = model};
    spec.fallback = (FallbackList){&(Fallback){.agent = fallback}, fallback != NULL, 1};
    stage_ask(stage, "lead", OP_MEMBER_SPAWN, &(MemberSpawn){.spec = spec});
    stage_start(stage, name);
}

static void give_task(Stage *stage, const char *name, const char *model)
{
    NewTask task = {.spec = {.subject = "work", .assignee = name, .model = model}};
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
}

static void meet(Stage *stage, const char *name, TurnEnd end)
{
    const Member *member = stage_member(stage, name);
    end.rate_limit = "too many";
    end.outcome = TURN_POSTPONED;
    end.fence = member->claim.fence;
    end.step = member->claim.step;
    stage_ask(stage, name, OP_TURN_END, &end);
}

static bool is_held(Stage *stage, const char *name)
{
    return stage_member(stage, name)->hold == HOLD_RATE_LIMIT;
}

static Stage *stage_without_members(void)
{
    return stage_new((TeamSpec){.max_workers = 10}, (const char *[]){NULL});
}

TEST(a_limit_on_a_family_covers_its_names_and_each_other_name_that_meets_it)
{
    g_autoptr(Stage) stage = stage_without_members();
    spawn(stage, "ann", "opus", NULL);
    spawn(stage, "bob", "claude-opus-4-6", NULL);
    spawn(stage, "cat", NULL, NULL);
    spawn(stage, "dan", "opusplan", NULL);
    TurnEnd end = {.retry_after = DAY, .limits_model = true, .model_family = "opus", .model = "opus"};
    meet(stage, "ann", end);
    assert_true(is_held(stage, "bob") && !is_held(stage, "cat"));
    end.model = NULL;
    meet(stage, "cat", end);
    assert_true(is_held(stage, "cat") && !is_held(stage, "dan"));
    assert_int_equal(stage_team(stage)->messages, 1);
    give_task(stage, "dan", "opus[1m]");
    assert_true(is_held(stage, "dan"));
}

TEST(one_member_tries_a_long_limit_again_and_the_lead_is_told_once)
{
    g_autoptr(Stage) stage = stage_without_members();
    spawn(stage, "idle", NULL, NULL);
    spawn(stage, "ann", NULL, NULL);
    spawn(stage, "bob", NULL, NULL);
    give_task(stage, "ann", NULL);
    give_task(stage, "bob", NULL);
    for (int tries = 0; tries < 3; tries++) {
        meet(stage, "ann", (TurnEnd){.retry_after = DAY});
        stage_pass_time(stage, 5 * MINUTE - 1);
        assert_true(is_held(stage, "ann"));
        stage_pass_time(stage, 1);
        assert_true(!is_held(stage, "ann") && is_held(stage, "bob") && is_held(stage, "idle"));
    }
    assert_int_equal(stage_team(stage)->messages, 1);
    stage_ask(stage, "bob", OP_USAGE_REPORT, &(UsageReport){.tokens = 1});
    assert_true(is_held(stage, "bob"));
    stage_ask(stage, "ann", OP_USAGE_REPORT, &(UsageReport){.tokens = 1});
    assert_true(!is_held(stage, "bob") && !is_held(stage, "idle"));
}

TEST(a_try_that_is_not_refused_in_time_ends_the_wait)
{
    g_autoptr(Stage) stage = stage_without_members();
    spawn(stage, "ann", NULL, NULL);
    spawn(stage, "bob", NULL, NULL);
    give_task(stage, "ann", NULL);
    meet(stage, "ann", (TurnEnd){.retry_after = DAY});
    stage_pass_time(stage, 5 * MINUTE);
    assert_true(is_held(stage, "bob"));
    stage_pass_time(stage, 5 * MINUTE);
    assert_false(is_held(stage, "bob"));
}

/* Returns how long it takes the member to fall back, or an hour if it does not. */
static int64_t meet_short_limits(bool makes_progress)
{
    g_autoptr(Stage) stage = stage_without_members();
    spawn(stage, "ann", NULL, "codex");
    give_task(stage, "ann", NULL);
    int64_t waited = 0;
    for (; waited < HOUR && stage_member(stage, "ann")->spec.fallback.len; waited += 2 * SECOND) {
        if (!is_held(stage, "ann")) {
            stage_ask(stage, "ann", OP_USAGE_REPORT, &(UsageReport){.tokens = makes_progress});
            meet(stage, "ann", (TurnEnd){0});
        }
        stage_pass_time(stage, 2 * SECOND);
    }
    assert_int_equal(stage_task(stage, 1)->attempts, 1);
    return waited;
}

TEST(short_limits_add_up_to_a_fallback_unless_a_model_answers_between_them)
{
    assert_in_range(meet_short_limits(false), 4 * MINUTE, 5 * MINUTE);
    assert_int_equal(meet_short_limits(true), HOUR);
}

TEST(a_member_in_a_turn_falls_back_after_it_and_its_old_agent_holds_nobody)
{
    g_autoptr(Stage) stage = stage_without_members();
    spawn(stage, "ann", NULL, "codex");
    spawn(stage, "bob", NULL, "codex");
    stage_ask(stage, "bob", OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_BUSY});
    meet(stage, "ann", (TurnEnd){.retry_after = DAY, .renewals = some(0)});
    assert_string_equal(stage_member(stage, "bob")->spec.agent, "claude");
    stage_ask(stage, "bob", OP_TURN_END, &(TurnEnd){.renewals = some(0)});
    assert_string_equal(stage_member(stage, "bob")->spec.agent, "codex");

    /* The member's shim had already begun a turn when the limit was reported. */
    meet(stage, "bob", (TurnEnd){.retry_after = DAY, .renewals = some(0)});
    assert_false(is_held(stage, "ann"));
    meet(stage, "bob", (TurnEnd){.retry_after = DAY, .renewals = some(1)});
    assert_true(is_held(stage, "ann"));
}

TEST(a_tasks_own_model_is_not_passed_to_the_next_agent)
{
    g_autoptr(Stage) stage = stage_without_members();
    spawn(stage, "ann", NULL, "codex");
    give_task(stage, "ann", "claude-opus-4-6");
    meet(stage, "ann", (TurnEnd){.retry_after = DAY});
    const Assignment *assignment = stage_ask(stage, "ann", OP_WORKER_WATCH, &(WorkerWatch){0});
    assert_non_null(assignment->task);
    assert_null(assignment->model);
}

TEST(a_model_needs_a_person_for_a_fallback_that_the_settings_lack)
{
    g_autoptr(Stage) stage = stage_without_members();
    MemberSpec spec = {.name = "ann", .agent = "claude", .fallback = {&(Fallback){.agent = "gemini"}, 1, 1}};
    stage_entrust(stage, "model");
    Mandate mandate = {.directory = "/project", .member = &spec};
    stage_ask(stage, "lead", OP_MODEL_ADMIT, &(ModelAdmit){stage_key(stage, "model"), &mandate});
    g_autoptr(GError) error = NULL;
    *spec.fallback.items = (Fallback){.agent = "codex"};
    assert_null(stage_try(stage, "model", OP_MEMBER_SPAWN, &(MemberSpawn){.spec = spec}, &error));
    assert_non_null(strstr(error->message, "fallback"));
    *spec.fallback.items = (Fallback){"gemini", .model = "pro"};
    stage_ask(stage, "model", OP_MEMBER_SPAWN, &(MemberSpawn){.spec = spec});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_on_a_family_covers_its_names_and_each_other_name_that_meets_it),
        cmocka_unit_test(one_member_tries_a_long_limit_again_and_the_lead_is_told_once),
        cmocka_unit_test(a_try_that_is_not_refused_in_time_ends_the_wait),
        cmocka_unit_test(short_limits_add_up_to_a_fallback_unless_a_model_answers_between_them),
        cmocka_unit_test(a_member_in_a_turn_falls_back_after_it_and_its_old_agent_holds_nobody),
        cmocka_unit_test(a_tasks_own_model_is_not_passed_to_the_next_agent),
        cmocka_unit_test(a_model_needs_a_person_for_a_fallback_that_the_settings_lack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
