/* Which saved work a task's next attempt continues from. */
#include "schemas/duties.h"
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

static void spawn(Stage *stage, const char *name)
{
    MemberSpec spec = {
        .name = name, .agent = AGENT_COMMAND, .argv = {(const char *[]){"agent"}, 1, 1}, .worktree = true};
    stage_ask(stage, "lead", OP_MEMBER_SPAWN, &(MemberSpawn){.spec = spec});
    stage_start(stage, name);
}

/* Ann has had the task under token 1, and her shim has exited. */
static Stage *stage_after_a_loss(void)
{
    Stage *stage = stage_new((TeamSpec){0}, (const char *const[]){NULL});
    stage_give_code(stage);
    spawn(stage, "ann");
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {&(NewTask){.spec.subject = "work"}, 1, 1}});
    stage_exit(stage, "ann");
    return stage;
}

/* Returns whether it became the draft. */
static bool save(Stage *stage, const char *member, int64_t fence)
{
    ParcelPut put = {{.kind = PARCEL_SAVED, .member = member, .task = 1, .commit = "c1"}, fence};
    const Parcel *parcel = stage_ask(stage, "host", OP_PARCEL_PUT, &put);
    return stage_task(stage, 1)->code.draft == parcel->id;
}

TEST(a_lost_workers_save_counts_until_another_has_the_task)
{
    g_autoptr(Stage) stage = stage_after_a_loss();
    assert_true(save(stage, "ann", 1));
    spawn(stage, "bob");
    assert_string_equal(stage_task(stage, 1)->owner, "bob");
    assert_false(save(stage, "ann", 1));
    assert_false(save(stage, "bob", 1));
    assert_true(save(stage, "bob", 2));
}

TEST(an_earlier_claims_save_does_not_replace_a_later_ones)
{
    g_autoptr(Stage) stage = stage_after_a_loss();
    stage_pass_time(stage, 60000);
    stage_start(stage, "ann");
    assert_true(save(stage, "ann", 1));
    assert_true(save(stage, "ann", 2));
    assert_false(save(stage, "ann", 1));
}

static void end_turn(Stage *stage, const char *name, TurnOutcome outcome)
{
    Claim claim = stage_member(stage, name)->claim;
    stage_ask(stage, name, OP_TURN_END,
              &(TurnEnd){.fence = claim.fence, .step = claim.step, .outcome = outcome});
}

TEST(the_leads_copy_of_a_merge_has_no_author_to_resolve_a_conflict)
{
    g_autoptr(Stage) stage = stage_new((TeamSpec){0}, (const char *const[]){NULL});
    stage_give_code(stage);
    MemberSpec merger = merge_member_for((MemberSpecList){0}, NULL);
    stage_ask(stage, "lead", OP_TEAM_MERGE, &(TeamMerge){.merger = &merger});
    stage_start(stage, "merge");
    ParcelPut put = {{.kind = PARCEL_WORK, .commit = "c1"}, stage_task(stage, 1)->fence};
    const Parcel *merged = stage_ask(stage, "merge", OP_PARCEL_PUT, &put);
    end_turn(stage, "merge", TURN_COMPLETED);
    stage_ask(stage, "lead", OP_PARCEL_PUT,
              &(ParcelPut){.parcel = {.kind = PARCEL_MERGED, .commit = "c2", .copy_of = merged->id}});
    stage_ask(stage, "lead", OP_TEAM_MERGE, &(TeamMerge){.merger = &merger});
    end_turn(stage, "merge", TURN_CONFLICTED);
    assert_int_equal(stage_task(stage, 2)->status, TASK_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_leads_copy_of_a_merge_has_no_author_to_resolve_a_conflict),
        cmocka_unit_test(a_lost_workers_save_counts_until_another_has_the_task),
        cmocka_unit_test(an_earlier_claims_save_does_not_replace_a_later_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
