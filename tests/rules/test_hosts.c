/* Which hosts are new enough for a member. */
#include "schemas/levels.h"
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

#define ONLY(text) ((TextList){(const char *[]){text}, 1, 1})

static void say_hello(Stage *stage, const char *host, const char *version, int64_t level)
{
    HostHello hello = {.terms = {.agents = ONLY("command"), .runtimes = ONLY("process"), .unsandboxed = true},
                       .version = version,
                       .level = level};
    stage_ask(stage, host, OP_HOST_HELLO, &hello);
}

static Stage *stage_with_host(TeamSpec team, const char *version)
{
    Stage *stage = stage_new(team, NAMES(NULL));
    stage_give_code(stage);
    stage_join_host(stage, "north");
    say_hello(stage, "north", version, 0);
    return stage;
}

/* A manual member gets the token named "token". */
static const Member *spawn_ann(Stage *stage, MemberSpec spec)
{
    spec.name = "ann";
    spec.agent = AGENT_COMMAND;
    spec.argv = ONLY("agent");
    stage_ask(stage, "lead", OP_MEMBER_SPAWN,
              &(MemberSpawn){spec, spec.manual ? stage_add_party(stage, "token") : NULL});
    return stage_member(stage, "ann");
}

static const Task *add_task(Stage *stage, TaskSpec spec)
{
    spec.subject = "work";
    const TasksAdded *added =
        stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&(NewTask){.spec = spec}, 1, 1}});
    return stage_task(stage, added->first);
}

static void assert_says(const char *text, const char *words)
{
    assert_non_null(text);
    assert_non_null(strstr(text, words));
}

TEST(a_member_with_a_worktree_waits_until_its_host_is_upgraded)
{
    g_autoptr(Stage) stage = stage_with_host((TeamSpec){0}, "0.2.0");
    assert_says(spawn_ann(stage, (MemberSpec){.worktree = true, .hosts = ONLY("north")})->reason,
                "upgrade north");
    assert_says(add_task(stage, (TaskSpec){0})->stuck, "too old for a member with a worktree");
    say_hello(stage, "north", "0.2.0", HOST_LEVEL);
    assert_int_equal(stage_member(stage, "ann")->state, MEMBER_STARTING);
    assert_null(stage_task(stage, 1)->stuck);
}

TEST(a_sandboxed_member_waits_for_a_host_that_closes_the_sandbox)
{
    g_autoptr(Stage) stage = stage_with_host((TeamSpec){0}, "0.2.0");
    assert_says(spawn_ann(stage, (MemberSpec){.hosts = ONLY("north")})->reason,
                "too old for a sandboxed member");
    say_hello(stage, "north", "0.3.0", LEVEL_WORKTREES);
    assert_int_equal(stage_member(stage, "ann")->state, MEMBER_COLD);
    say_hello(stage, "north", "0.3.0", HOST_LEVEL);
    assert_int_equal(stage_member(stage, "ann")->state, MEMBER_STARTING);
}

TEST(so_does_a_member_whose_gates_or_hooks_are_sandboxed)
{
    MemberSpec shell = {.agent = AGENT_SHELL};
    Charter gated = {.gates = ONLY("make")}, hooked = {.hooks = {&(Hook){HOOK_TEAMMATE_IDLE, "true"}, 1, 1}};
    Team confined = {.agents_write = true};
    assert_int_equal(sandbox_need(&confined, &gated, &shell).level, LEVEL_CLOSED_SANDBOX);
    assert_int_equal(sandbox_need(&confined, &hooked, &shell).level, LEVEL_CLOSED_SANDBOX);
    assert_int_equal(sandbox_need(&confined, &(Charter){0}, &shell).level, 0);
    assert_int_equal(sandbox_need(&(Team){0}, &gated, &shell).level, 0);
}

TEST(a_member_passes_over_a_host_that_is_too_old)
{
    g_autoptr(Stage) stage = stage_with_host((TeamSpec){0}, "0.1.0");
    stage_join_host(stage, "south");
    say_hello(stage, "south", "0.3.0", HOST_LEVEL);
    assert_string_equal(spawn_ann(stage, (MemberSpec){.worktree = true, .hosts = ONLY("all")})->host,
                        "south");
}

TEST(a_host_of_the_first_release_gets_no_member)
{
    g_autoptr(Stage) stage = stage_with_host((TeamSpec){0}, "0.1.0");
    assert_says(spawn_ann(stage, (MemberSpec){.sandbox = SANDBOX_NONE, .hosts = ONLY("north")})->reason,
                "too old for this broker");
    assert_says(add_task(stage, (TaskSpec){0})->stuck, "upgrade north");
    say_hello(stage, "north", "0.2.0", 0);
    assert_int_equal(stage_member(stage, "ann")->state, MEMBER_STARTING);
}

TEST(an_old_local_host_is_found_out_before_its_shim_runs)
{
    g_autoptr(Stage) stage = stage_with_host((TeamSpec){0}, "0.2.0");
    const Member *ann = spawn_ann(stage, (MemberSpec){.worktree = true});
    ShimLaunch launch = {{.team = 1, .member = ann->id, .incarnation = ann->incarnation},
                         .key = stage_add_party(stage, "ann")};
    stage_ask(stage, "host", OP_SHIM_LAUNCH, &launch);
    GError *error = NULL;
    assert_null(stage_try(stage, "ann", OP_WORKER_WATCH, &(WorkerWatch){0}, &error));
    assert_error(&error, ERROR_REVOKED, "too old");
    assert_says(add_task(stage, (TaskSpec){0})->stuck, "`lead resume`");
    say_hello(stage, "host", "0.3.0", HOST_LEVEL);
    stage_start(stage, "ann");
    assert_int_equal(stage_task(stage, 1)->status, TASK_IN_PROGRESS);
}

TEST(a_manual_member_stops_if_it_is_started_with_too_old_a_release)
{
    g_autoptr(Stage) stage = stage_with_host((TeamSpec){0}, "0.2.0");
    spawn_ann(stage, (MemberSpec){.worktree = true, .manual = true});
    stage_ask(stage, "token", OP_JOIN, &(Join){.key = stage_add_party(stage, "laptop"), .name = "laptop"});
    say_hello(stage, "laptop", "0.2.0", 0);
    assert_int_equal(stage_member(stage, "ann")->state, MEMBER_STOPPED);
    assert_says(stage_member(stage, "ann")->reason, "upgrade laptop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_member_with_a_worktree_waits_until_its_host_is_upgraded),
        cmocka_unit_test(a_sandboxed_member_waits_for_a_host_that_closes_the_sandbox),
        cmocka_unit_test(so_does_a_member_whose_gates_or_hooks_are_sandboxed),
        cmocka_unit_test(a_member_passes_over_a_host_that_is_too_old),
        cmocka_unit_test(a_host_of_the_first_release_gets_no_member),
        cmocka_unit_test(an_old_local_host_is_found_out_before_its_shim_runs),
        cmocka_unit_test(a_manual_member_stops_if_it_is_started_with_too_old_a_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
