/* A model as the lead: how a person admits it and gives it teams, and what it asks for, by right or not. */
#include "schemas/grants.h"
#include "tests/sim/chance.h"
#include "tests/sim/model_grants.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

enum {
    MOST_OPEN_CALLS = 3,
    MOST_APPROVALS = 25,
};

static const char *any_model_key(World *world)
{
    return world->model_keys[percent(world, 25)];
}

static void petition(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    MemberSpec member = any_member_spec(world, any_name(world));
    TaskSpec task = {.subject = new_text(world), .command = new_text(world), .role = any_role(world)};
    task.assignee = percent(world, 20) ? any_member(world, team) : NULL;
    task.follow_up = percent(world, 10) ? &(FollowUp){.when = TRIGGER_PROBLEM, .command = "true"} : NULL;
    TeamTerms terms = {.budget = "5000tok"};
    GRANTS_ADD(&terms, any_grants(world), world->arena);
    Petition asked = ONE_OF(world, Petition, {.task = &task}, {.task = &task}, {.member = &member},
                            {.terms = &terms}, {.task = &task, .member = &member});
    MergeInto into = {"main", 1};
    LIST_EACH (parcel, team->parcels)
        into.result = parcel->kind == PARCEL_MERGED ? parcel->id : into.result;
    if (percent(world, into.result > 1 ? 70 : 5))
        asked = (Petition){.into = &into};
    if (team->approvals.len < MOST_APPROVALS)
        ask(actor, team->team.id, OP_PETITION_OPEN, &(PetitionOpen){asked}, NULL);
}

/* As the tools make one: members and tasks come later. */
static void create_empty_team(Actor *actor)
{
    World *world = actor->world;
    TeamCreate create = {
        .spec = {.name = "green", .lease = 1000, .drain = 500, .grace = 500, .max_workers = 2},
        .charter.directory = percent(world, 90) ? "/project" : "/elsewhere",
        .host_key = new_key(world),
        .host_name = "here"};
    GRANTS_ADD(&create.charter, any_grants(world), world->arena);
    ask(actor, 0, OP_TEAM_CREATE, &create, NULL);
}

static void act(Actor *actor)
{
    World *world = actor->world;
    if (world->calm || actor_open_calls(actor, false) >= MOST_OPEN_CALLS || !percent(world, world->lead_pace))
        return;
    const TeamRecords *team = any_team(world);
    if (world->known->teams.len <= (size_t)world->most_teams && percent(world, 2))
        create_empty_team(actor);
    else if (team && percent(world, 15))
        petition(actor, team);
    else if (percent(world, 3))
        ask(actor, 0, OP_LIST_TEAMS, NULL, NULL);
    else
        ask_as_a_lead_would(actor);
}

static void on_admitted(Actor *patron, const Call *call, const void *reply)
{
    World *world = patron->world;
    const char *key = ((const ModelAdmit *)call->request)->key;
    if (reply && !key_is_in_use(world, key))
        actor_new(world, sizeof(Actor), CALLER_LEAD, key, act);
}

void steward_admit(Actor *actor, G_GNUC_UNUSED const TeamRecords *team)
{
    World *world = actor->world;
    MemberSpec usual = {.name = "any", .agent = AGENT_COMMAND, .argv = {(const char *[]){"agent"}, 1, 1}};
    Mandate mandate = {.directory = "/project", .member = &usual};
    ModelAdmit admit = {.key = any_model_key(world)};
    admit.mandate = percent(world, 80) ? &mandate : NULL;
    ask(actor, 0, OP_MODEL_ADMIT, &admit, on_admitted);
}

void steward_entrust(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    const char *key = percent(world, 90) ? any_model_key(world) : actor->key;
    ask(actor, team->team.id, OP_TEAM_ENTRUST, &(TeamEntrust){key}, NULL);
}
