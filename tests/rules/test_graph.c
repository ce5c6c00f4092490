/* Edges that are added to tasks which exist. */
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

#define IDS(...) ((IntList){(int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), 0})

/* Each waits for the one before it, and the first has the template. */
static void add_chain(Stage *stage, int64_t length, const FollowUp *template, Arena *arena)
{
    TaskAdd add = {0};
    for (int64_t i = 0; i < length; i++) {
        NewTask *task = LIST_PUSH(arena, &add.tasks);
        task->spec = (TaskSpec){.subject = "link", .follow_up = i ? NULL : template};
        if (i)
            *LIST_PUSH(arena, &task->blockers) = (Edge){.index = i - 1};
    }
    stage_ask(stage, "lead", OP_TASK_ADD, &add);
}

static void assert_cycle(Stage *stage, TaskUpdate update, const char *words)
{
    GError *error = NULL;
    assert_null(stage_try(stage, "lead", OP_TASK_UPDATE, &update, &error));
    assert_error(&error, ERROR_CONFLICT, words);
}

TEST(a_cycle_is_refused_naming_the_edge_that_closes_it)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    add_chain(stage, 50, NULL, arena);
    add_chain(stage, 3, NULL, arena);
    assert_cycle(stage, (TaskUpdate){.task = 2, .add_blocked_by = IDS(53, 49, 51)},
                 "task 2 cannot wait for task 49");
    assert_cycle(stage, (TaskUpdate){.task = 49, .add_blocks = IDS(53, 2, 50)},
                 "task 2 cannot wait for task 49");
    assert_cycle(stage, (TaskUpdate){.task = 7, .add_blocks = IDS(7)}, "task 7 cannot wait for task 7");
    assert_cycle(stage, (TaskUpdate){.task = 7, .add_blocked_by = IDS(53), .add_blocks = IDS(51)},
                 "task 51 cannot wait for task 7");
    assert_int_equal(stage_task(stage, 2)->blocked_by.len, 1);
    assert_int_equal(stage_task(stage, 7)->blocked_by.len, 1);
}

TEST(edges_that_close_no_cycle_are_all_added)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    add_chain(stage, 5, NULL, arena);
    add_chain(stage, 5, NULL, arena);
    stage_ask(stage, "lead", OP_TASK_UPDATE,
              &(TaskUpdate){.task = 3, .add_blocked_by = IDS(1, 6, 7, 7), .add_blocks = IDS(5, 8)});
    assert_int_equal(stage_task(stage, 3)->blocked_by.len, 4);
    assert_int_equal(stage_task(stage, 5)->blocked_by.len, 2);
    assert_int_equal(stage_task(stage, 8)->blocked_by.len, 2);
}

TEST(a_follow_up_cannot_wait_for_what_waits_for_its_parent)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    add_chain(stage, 4, &(FollowUp){.when = TRIGGER_REQUEST}, arena);
    stage_start(stage, "ann");
    GError *error = NULL;
    NewTask task = {.spec.subject = "more", .blockers = {&(Edge){.task = 4}, 1, 1}};
    assert_null(stage_try(stage, "ann", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}}, &error));
    assert_error(&error, ERROR_CONFLICT, "task 2 cannot wait for task 5");

    task.blockers.len = 0;
    stage_ask(stage, "ann", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
    assert_int_equal(stage_task(stage, 2)->blocked_by.len, 2);
}

TEST(a_task_that_a_manual_member_turns_out_not_to_suit_is_stuck)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, (const char *const[]){NULL});
    stage_join_host(stage, "north");
    MemberSpec spec = {.name = "ann", .agent = AGENT_SHELL, .manual = true};
    stage_ask(stage, "lead", OP_MEMBER_SPAWN, &(MemberSpawn){spec, .key = stage_add_party(stage, "token")});
    NewTask task = {
        .spec = {.subject = "work", .command = "true", .hosts = {(const char *[]){"north"}, 1, 1}}};
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
    stage_ask(stage, "token", OP_JOIN, &(Join){.key = stage_add_party(stage, "laptop")});
    HostHello hello = {.capacity = 1, .terms.unsandboxed = true};
    hello.terms.agents = (TextList){(const char *[]){"shell"}, 1, 1};
    hello.terms.runtimes = (TextList){(const char *[]){"process"}, 1, 1};
    stage_ask(stage, "laptop", OP_HOST_HELLO, &hello);
    assert_int_equal(stage_member(stage, "ann")->state, MEMBER_STARTING);
    assert_non_null(stage_task(stage, 1)->stuck);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_is_refused_naming_the_edge_that_closes_it),
        cmocka_unit_test(edges_that_close_no_cycle_are_all_added),
        cmocka_unit_test(a_follow_up_cannot_wait_for_what_waits_for_its_parent),
        cmocka_unit_test(a_task_that_a_manual_member_turns_out_not_to_suit_is_stuck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
