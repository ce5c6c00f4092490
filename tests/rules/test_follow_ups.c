/* The follow-up that a task's failure sets off, and those that its worker asks for. */
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

static void put_ann_to_work(Stage *stage, TextList hosts)
{
    NewTask task = {
        .spec = {.subject = "work", .hosts = hosts, .follow_up = &(FollowUp){.when = TRIGGER_PROBLEM}}};
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
    stage_start(stage, "ann");
}

static void fail_the_task(Stage *stage)
{
    stage_ask(stage, "ann", OP_TASK_UPDATE, &(TaskUpdate){.task = 1, .status = TASK_FAILED});
}

TEST(it_is_added_though_one_of_its_parents_hosts_was_revoked)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    stage_join_host(stage, "north");
    put_ann_to_work(stage, (TextList){(const char *[]){"local", "north"}, 2, 2});
    stage_ask(stage, "lead", OP_REVOKE, &(Revoke){.name = "north"});
    fail_the_task(stage);
    assert_int_equal(stage_team(stage)->counts.tasks, 2);
    assert_int_equal(stage_task(stage, 2)->parent, 1);
}

TEST(the_worker_that_set_it_off_can_neither_edit_nor_cancel_it)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    put_ann_to_work(stage, (TextList){0});
    fail_the_task(stage);
    GError *error = NULL;
    stage_try(stage, "ann", OP_TASK_UPDATE, &(TaskUpdate){.task = 2, .description = "Do nothing."}, &error);
    assert_error(&error, ERROR_FORBIDDEN, "tasks that it created");
    stage_try(stage, "ann", OP_TASK_UPDATE, &(TaskUpdate){.task = 2, .status = TASK_CANCELLED}, &error);
    assert_error(&error, ERROR_FORBIDDEN, "you do not hold task 2");
}

static void add_waiter(Stage *stage, const char *who)
{
    NewTask task = {.spec.subject = "later", .blockers = {&(Edge){.task = 1}, 1, 1}};
    stage_ask(stage, who, OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
}

static void assert_blockers(Stage *stage, int64_t task, const int64_t *expected, size_t count)
{
    IntList blockers = stage_task(stage, task)->blocked_by;
    assert_int_equal(blockers.len, count);
    assert_memory_equal(blockers.items, expected, count * sizeof *expected);
}

TEST(a_task_waits_for_the_follow_ups_that_come_after_its_edge)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    NewTask task = {.spec = {.subject = "work", .follow_up = &(FollowUp){.when = TRIGGER_REQUEST}}};
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
    stage_start(stage, "ann");
    for (const char *const *who = NAMES("lead", "ann", "ann", "lead", "ann"); *who; who++)
        add_waiter(stage, *who);
    assert_blockers(stage, 2, (int64_t[]){1, 3, 4, 6}, 4);
    assert_blockers(stage, 5, (int64_t[]){1, 6}, 2);
    assert_blockers(stage, 3, (int64_t[]){1}, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_added_though_one_of_its_parents_hosts_was_revoked),
        cmocka_unit_test(the_worker_that_set_it_off_can_neither_edit_nor_cancel_it),
        cmocka_unit_test(a_task_waits_for_the_follow_ups_that_come_after_its_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
