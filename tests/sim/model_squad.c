/* Runs in the shape that blueprints compile to: parts, reviews and gates on the way to a merge. */
#include "schemas/duties.h"
#include "tests/sim/chance.h"
#include "tests/sim/models.h"

enum {
    MOST_ENTRIES = 3,
};

static int64_t add(World *world, TeamCreate *create, TaskSpec spec)
{
    spec.subject = new_text(world);
    spec.escalates = !spec.command && !spec.duty && percent(world, 50);
    LIST_PUSH(world->arena, &create->tasks)->spec = spec;
    return (int64_t)create->tasks.len - 1;
}

static int64_t add_after(World *world, TeamCreate *create, int64_t blocker, TaskSpec spec)
{
    int64_t index = add(world, create, spec);
    *LIST_PUSH(world->arena, &create->tasks.items[index].blockers) = (Edge){.index = blocker};
    return index;
}

static void add_members(World *world, TeamCreate *create)
{
    static const char *const NAMES[] = {"ann", "bob", "cat", "dan"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        MemberSpec *member = LIST_PUSH(world->arena, &create->members);
        do
            *member = any_member_spec(world, NAMES[i]);
        while (agent_is_shell(member->agent));
        member->role = i < 2 ? "coder" : "tester";
        member->read_only = i == 2;
        member->worktree = true;
        member->isolated = percent(world, 15);
        member->on_call = member->leads = false;
    }
    MemberSpec merger = merge_member_for(create->members, world->arena);
    *LIST_PUSH(world->arena, &create->members) = merger;
}

static TaskSpec any_stage(World *world)
{
    if (percent(world, 30))
        return (TaskSpec){
            .role = "tester", .review = any_review_terms(world), .optional = percent(world, 20)};
    if (percent(world, 25))
        return (TaskSpec){.duty = DUTY_GATE, .optional = percent(world, 20)};
    if (percent(world, 30))
        return (TaskSpec){.assignee = "dan",
                          .retest = ONE_OF(world, Retest, RETEST_ALWAYS, RETEST_WITHOUT_GATES)};
    TaskSpec work = {.role = "coder", .optional = percent(world, 50), .plan = percent(world, 20)};
    if (percent(world, 30)) {
        FollowUp *parts = ARENA_NEW(world->arena, FollowUp);
        *parts = (FollowUp){TRIGGER_REQUEST, .role = "coder", .review = any_review_order(world)};
        work.follow_up = parts;
    }
    return work;
}

/* Returns the index of the judge. */
static int64_t add_contest(World *world, TeamCreate *create, int64_t blocker)
{
    EdgeList entries = {0};
    for (int64_t count = between(world, 2, MOST_ENTRIES); count; count--) {
        int64_t entry = add_after(world, create, blocker, (TaskSpec){.role = "coder", .competes = true});
        create->tasks.items[entry].spec.escalates = false;
        *LIST_PUSH(world->arena, &entries) = (Edge){EDGE_AFTER_END, .index = entry};
    }
    int64_t judge = add(world, create, (TaskSpec){.role = "tester", .picks_one = true, .discards = true});
    create->tasks.items[judge].blockers = entries;
    return judge;
}

int64_t any_winner(World *world, const Task *judge)
{
    return judge->identity.id - between(world, 1, MOST_ENTRIES);
}

void squad_compile(World *world, TeamCreate *create)
{
    create->spec.one_run = true;
    create->charter.code = any_codebase(world);
    add_members(world, create);
    const char *merger = create->members.items[create->members.len - 1].name;
    int64_t last = add(world, create, duty_task(DUTY_BASELINE, merger));
    last = percent(world, 30) ? add_contest(world, create, last)
                              : add_after(world, create, last, (TaskSpec){.role = "coder"});
    for (int64_t stages = between(world, 1, 5); stages; stages--) {
        int64_t beside = percent(world, 40) ? add_after(world, create, last, any_stage(world)) : 0;
        last = add_after(world, create, last, any_stage(world));
        if (!beside)
            continue;
        last = add_after(world, create, last, any_stage(world));
        *LIST_PUSH(world->arena, &create->tasks.items[last].blockers) = (Edge){.index = beside};
    }
    add_after(world, create, last, duty_task(DUTY_MERGE, merger));
}
