/* The rights of a model as the lead. */
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

TEST(one_that_waits_is_woken_when_its_team_goes_to_another)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    stage_entrust(stage, "first");
    stage_entrust(stage, "second");
    assert_true(stage_woke(stage, TOPIC_WHOLE_TEAM));
    GError *error = NULL;
    stage_try(stage, "first", OP_FEED_READ, &(FeedRead){.stream = FEED_INBOX, .wait = true}, &error);
    assert_error(&error, ERROR_FORBIDDEN, "is not yours");
}

TEST(one_that_waits_is_woken_when_the_lead_that_admitted_it_is_revoked)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    stage_ask(stage, "lead", OP_INVITE,
              &(Invite){.name = "laptop", .kind = GUEST_LEAD, .key = stage_add_party(stage, "guest")});
    stage_ask(stage, "guest", OP_JOIN, &(Join){.key = stage_add_party(stage, "laptop")});
    const char *key = stage_add_party(stage, "model");
    stage_ask(stage, "laptop", OP_MODEL_ADMIT, &(ModelAdmit){.key = key});
    stage_ask(stage, "laptop", OP_TEAM_ENTRUST, &(TeamEntrust){key});
    stage_ask(stage, "lead", OP_REVOKE, &(Revoke){"laptop"});
    assert_true(stage_woke(stage, TOPIC_WHOLE_TEAM));
}

TEST(it_cannot_set_off_the_command_of_a_follow_up_twice)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    NewTask task = {
        .spec = {.subject = "work", .follow_up = &(FollowUp){.when = TRIGGER_PROBLEM, .command = "undo"}}};
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&task, 1, 1}});
    stage_entrust(stage, "model");
    stage_ask(stage, "model", OP_TASK_UPDATE, &(TaskUpdate){.task = 1, .status = TASK_FAILED});
    const TaskStatus others[] = {TASK_PENDING, TASK_CANCELLED, TASK_COMPLETED};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        GError *error = NULL;
        stage_try(stage, "model", OP_TASK_UPDATE, &(TaskUpdate){.task = 1, .status = others[i]}, &error);
        assert_error(&error, ERROR_FORBIDDEN, "sets off a command");
    }
    stage_ask(stage, "model", OP_TASK_UPDATE, &(TaskUpdate){.task = 1, .status = TASK_FAILED});
    assert_int_equal(stage_team(stage)->counts.tasks, 2);
    stage_ask(stage, "lead", OP_TASK_UPDATE, &(TaskUpdate){.task = 1, .status = TASK_PENDING});
}

TEST(a_plan_does_not_overtake_the_mail_that_is_held_for_a_lead_agent)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, NAMES("ann"));
    const char *program = "agent";
    MemberSpec deputy = {.name = "boss", .agent = AGENT_COMMAND, .argv = {&program, 1, 1}, .leads = true};
    stage_ask(stage, "lead", OP_MEMBER_SPAWN, &(MemberSpawn){.spec = deputy});
    stage_start(stage, "boss");
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&(NewTask){.spec.subject = "work"}, 1, 1}});
    stage_start(stage, "ann");
    for (int turn = 0; turn < LIMIT_PEER_TURNS; turn++)
        stage_ask(stage, "boss", OP_WORKER_REPORT, &(WorkerReport){.peer_turn = true});
    stage_ask(stage, "ann", OP_MESSAGE_SEND, &(MessageSend){.to = "boss", .text = "first"});
    const Approval *plan = stage_ask(stage, "ann", OP_PLAN_SUBMIT, &(PlanSubmit){.plan = "second"});
    stage_ask(stage, "lead", OP_APPROVAL_DECIDE, &(ApprovalDecide){.id = plan->id - 1, .approve = true});
    const Feed *feed = stage_ask(stage, "boss", OP_FEED_READ, &(FeedRead){.stream = FEED_INBOX});
    assert_int_equal(feed->messages.len, 2);
    assert_string_equal(feed->messages.items[0].text, "first");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_that_waits_is_woken_when_its_team_goes_to_another),
        cmocka_unit_test(one_that_waits_is_woken_when_the_lead_that_admitted_it_is_revoked),
        cmocka_unit_test(it_cannot_set_off_the_command_of_a_follow_up_twice),
        cmocka_unit_test(a_plan_does_not_overtake_the_mail_that_is_held_for_a_lead_agent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
