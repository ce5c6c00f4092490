/* Commits on their way through a team: what leads, hosts and shims record, by right or not. */
#include "schemas/duties.h"
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

enum {
    MOST_PARCELS = 60,
    MOST_TASKS = 40,
};

static int64_t any_parcel(World *world, const TeamRecords *team)
{
    return between(world, 1, team->team.code.parcels + percent(world, 5));
}

static const char *new_commit(World *world)
{
    return arena_printf(world->arena, "c%" PRId64, ++world->serial);
}

const Codebase *any_codebase(World *world)
{
    Codebase *code = ARENA_NEW(world->arena, Codebase);
    *code = (Codebase){.repository = "project",
                       .root = percent(world, 80) ? "/project" : "/renamed",
                       .base = new_commit(world)};
    return code;
}

ParcelPut any_parcel_put(World *world, const TeamRecords *team, ParcelKind kind)
{
    ParcelPut put = {.parcel = {.kind = kind, .commit = percent(world, 97) ? new_commit(world) : NULL}};
    put.parcel.accepted = percent(world, 5);
    if (percent(world, 5))
        put.parcel.kind = (ParcelKind)between(world, PARCEL_BASE, PARCEL_TARGET);
    if (team->team.code.parcels && percent(world, 20))
        *LIST_PUSH(world->arena, &put.parcel.needs) = any_parcel(world, team);
    return put;
}

static void merge(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    MemberSpecList members = {0};
    LIST_EACH (member, team->members)
        *LIST_PUSH(world->arena, &members) = member->spec;
    MemberSpec merger = merge_member_for(members, world->arena);
    merger.hosts = percent(world, 50) ? merger.hosts : (TextList){0};
    merger.merges = percent(world, 95);
    TeamMerge request = {.merger = &merger, .host_key = new_key(world), .host_name = "here"};
    request.target = team->team.code.parcels && percent(world, 30) ? team->team.code.parcels : 0;
    if (team->tasks.len < MOST_TASKS)
        ask(actor, team->team.id, OP_TEAM_MERGE, &request, NULL);
}

void code_record(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    ParcelKind usual = actor->kind == CALLER_HOST ? PARCEL_BASE : PARCEL_TARGET;
    ParcelPut put = any_parcel_put(world, team, percent(world, 40) ? usual : PARCEL_SAVED);
    put.parcel.member = any_member(world, team);
    put.parcel.task = any_task(world, team);
    put.parcel.own_branch = percent(world, 30) ? "squad/red" : NULL;
    /* Mostly a signed copy of the last merge. */
    if (team->team.code.starts.len && percent(world, 40)) {
        put.parcel.kind = PARCEL_MERGED;
        put.parcel.copy_of = percent(world, 80) ? team->team.code.starts.items[0] : any_parcel(world, team);
    }
    const Task *task = task_in(team, put.parcel.task);
    put.fence = task ? between(world, MAX(task->fence - 1, 0), task->fence) : 0;
    if (team->team.code.parcels < MOST_PARCELS)
        ask(actor, team->team.id, OP_PARCEL_PUT, &put, NULL);
}

static void set_pull_request(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    PullState pull = {"origin", "me/shop", between(world, 1, 3), .pushed = new_commit(world)};
    PullSet request = {&pull, percent(world, 50) ? new_text(world) : NULL, percent(world, 20)};
    ask(actor, team->team.id, OP_PULL_SET, &request, NULL);
}

void code_manage(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    int64_t id = team->team.id, parcel = any_parcel(world, team);
    if (percent(world, team->team.has_code ? 3 : 60))
        ask(actor, id, OP_CODEBASE_SET, &(CodebaseSet){any_codebase(world)}, NULL);
    else if (percent(world, 10))
        set_pull_request(actor, team);
    else if (percent(world, 15))
        ask(actor, id, OP_DIFF_ASK, &(DiffAsk){.name = any_member(world, team)}, NULL);
    else if (percent(world, 10) && !actor_open_calls(actor, true))
        ask(actor, id, OP_DIFF_GET, &(DiffGet){any_member(world, team), 1}, NULL);
    else if (percent(world, 40))
        merge(actor, team);
    else if (percent(world, 50))
        code_record(actor, team);
    else if (percent(world, 40))
        ask(actor, id, OP_PARCEL_MARK, &(ParcelMark){{&parcel, 1, 1}, .branch = "squad/red"}, NULL);
    else if (percent(world, 50))
        ask(actor, id, OP_LIST_PARCELS, NULL, NULL);
    else if (!actor_open_calls(actor, true))
        ask(actor, id, OP_PARCEL_GET, &(ParcelGet){percent(world, 50) ? parcel : 0}, NULL);
}
