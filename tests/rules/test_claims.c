/* What a worker may still do once its claim has ended, and what the task keeps of it. */
#include "base/clock.h"
#include "broker/rules/core/tables.h"
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

/* Returns the token of ann's claim on task 1. */
static int64_t put_ann_to_work(Stage *stage, int64_t retries)
{
    NewTask task = {.spec = {.subject = "work", .retries = retries}};
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
    stage_start(stage, "ann");
    return stage_member(stage, "ann")->claim.fence;
}

static void settle(Stage *stage, int64_t fence, TaskStatus status)
{
    stage_ask(stage, "ann", OP_TASK_UPDATE, &(TaskUpdate){.task = 1, .fence = fence, .status = status});
}

static bool may_write(Stage *stage, int64_t fence)
{
    GError *error = NULL;
    if (stage_try(stage, "ann", OP_STATE_PUT, &(StatePut){.path = "output.md", .fence = fence}, &error))
        return true;
    assert_error(&error, ERROR_FENCED, "stop working on it");
    return false;
}

TEST(a_worker_that_gave_its_task_back_is_fenced)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann", "bob"));
    int64_t fence = put_ann_to_work(stage, 0);
    settle(stage, fence, TASK_PENDING);
    stage_start(stage, "bob");
    assert_string_equal(stage_task(stage, 1)->owner, "bob");
    assert_false(may_write(stage, fence));
}

TEST(a_worker_whose_failed_task_is_tried_again_is_fenced)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann", "bob"));
    int64_t fence = put_ann_to_work(stage, 1);
    settle(stage, fence, TASK_FAILED);
    assert_false(may_write(stage, fence));
}

TEST(a_worker_that_completed_its_task_may_still_leave_notes)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    int64_t fence = put_ann_to_work(stage, 0);
    settle(stage, fence, TASK_COMPLETED);
    assert_true(may_write(stage, fence));
}

TEST(a_failed_task_that_the_lead_completes_has_no_error)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    settle(stage, put_ann_to_work(stage, 0), TASK_FAILED);
    assert_non_null(stage_task(stage, 1)->end.error);
    stage_ask(stage, "lead", OP_TASK_UPDATE, &(TaskUpdate){.task = 1, .status = TASK_COMPLETED});
    assert_null(stage_task(stage, 1)->end.error);
}

TEST(a_lock_may_be_named_twice_in_one_release)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    int64_t fence = put_ann_to_work(stage, 0);
    TextList paths = {(const char *[]){"src/a.c", "./src/a.c"}, 2, 2};
    stage_ask(stage, "ann", OP_LOCK_TAKE, &(LockTake){.paths = paths, .fence = fence});
    const LockPage *released =
        stage_ask(stage, "ann", OP_LOCK_RELEASE, &(LockRelease){.paths = paths, .fence = fence});
    assert_int_equal(released->locks.len, 1);
}

TEST(a_member_that_hangs_on_a_message_for_long_each_time_fails_in_the_end)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    stage_ask(stage, "lead", OP_MESSAGE_SEND, &(MessageSend){.to = "ann", .text = "Hang"});
    for (int i = 0; i < LIMIT_START_FAILURES; i++) {
        stage_start(stage, "ann");
        stage_pass_time(stage, 10 * MINUTE);
        stage_exit(stage, "ann");
        stage_pass_time(stage, 10 * SECOND);
    }
    assert_int_equal(stage_member(stage, "ann")->state, MEMBER_FAILED);
}

/* As an effect, the end of the lease reaches the server in order with a renewal in the same batch. */
TEST(the_end_of_a_hosts_lease_is_an_effect_of_its_lapse)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    stage_ask(stage, NULL, OP_LEASE_LAPSE, &(LeaseLapse){stage_key(stage, "host")});
    LeaseChangeList changes = stage_lease_changes(stage);
    assert_int_not_equal(changes.len, 0);
    assert_string_equal(changes.items[0].key, stage_key(stage, "host"));
    assert_int_equal(changes.items[0].length, 0);
}

TEST(a_worker_that_never_reads_its_mail_still_ends_its_task_and_the_lead_is_told)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    int64_t fence = put_ann_to_work(stage, 0), turns = 0;
    stage_ask(stage, "lead", OP_MESSAGE_SEND, &(MessageSend){.to = "ann", .text = "Make it blue"});
    while (stage_task(stage, 1)->status == TASK_IN_PROGRESS && turns < 10)
        stage_ask(stage, "ann", OP_TURN_END,
                  &(TurnEnd){.fence = fence, .step = ++turns, .outcome = TURN_COMPLETED});
    assert_int_equal(turns, 4);
    const MessagePage *all = stage_ask(stage, "lead", OP_LIST_MESSAGES, &(ListMessages){0});
    assert_int_equal(all->messages.len, 2);
    assert_non_null(strstr(all->messages.items[1].text, "ann ended task 1 without reading it"));
}

TEST(records_that_contradict_each_other_fail_the_request_and_not_the_broker)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    int64_t fence = put_ann_to_work(stage, 0);
    Store *store = stage_store(stage);
    Task damaged = *stage_task(stage, 1);
    damaged.fence++;
    store_begin(store);
    store_put(store, KEY(1, TABLE_TASKS, 1), &TASK_TYPE, &damaged);
    assert_int_equal(store_commit(store, NULL), COMMIT_DONE);

    GError *error = NULL;
    TaskUpdate update = {.task = 1, .fence = fence, .status = TASK_COMPLETED};
    assert_null(stage_try(stage, "ann", OP_TASK_UPDATE, &update, &error));
    assert_error(&error, ERROR_STORAGE, "member->claim.fence == task->fence");
    assert_int_equal(stage_task(stage, 1)->status, TASK_IN_PROGRESS);
    assert_true(may_write(stage, fence));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_that_never_reads_its_mail_still_ends_its_task_and_the_lead_is_told),
        cmocka_unit_test(a_worker_that_gave_its_task_back_is_fenced),
        cmocka_unit_test(a_worker_whose_failed_task_is_tried_again_is_fenced),
        cmocka_unit_test(a_worker_that_completed_its_task_may_still_leave_notes),
        cmocka_unit_test(a_failed_task_that_the_lead_completes_has_no_error),
        cmocka_unit_test(a_lock_may_be_named_twice_in_one_release),
        cmocka_unit_test(a_member_that_hangs_on_a_message_for_long_each_time_fails_in_the_end),
        cmocka_unit_test(the_end_of_a_hosts_lease_is_an_effect_of_its_lapse),
        cmocka_unit_test(records_that_contradict_each_other_fail_the_request_and_not_the_broker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
