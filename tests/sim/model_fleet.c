/* How hosts come to join, and what a lead does to them. */
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

static void on_joined(Actor *guest, G_GNUC_UNUSED const Call *call, G_GNUC_UNUSED const void *reply)
{
    guest->dead = true;
}

static void on_joined_as_lead(Actor *guest, const Call *call, const void *reply)
{
    guest->dead = true;
    if (reply)
        lead_start(guest->world, ((const Join *)call->request)->key);
}

static void overreach(Actor *guest)
{
    if (!guest->world->calm && percent(guest->world, 10))
        ask_as_a_lead_would(guest);
}

void fleet_join(Actor *actor, const Call *call, const void *reply)
{
    World *world = actor->world;
    const Invite *invite = call->op == OP_INVITE ? call->request : NULL;
    g_assert(call->request);
    const char *token = invite ? invite->key : ((const MemberSpawn *)call->request)->key;
    for (int guests = reply ? ONE_OF(world, int, 0, 1, 1, 1, 1, 2) : 0; guests; guests--) {
        Actor *guest = actor_new(world, sizeof(Actor), CALLER_GUEST, token, overreach);
        Join join = {.key = new_key(world),
                     .name = invite ? any_host_name(world) : "laptop",
                     .ephemeral = percent(world, 30)};
        if (percent(world, 10))
            ask(guest, 0, OP_JOIN, &join, NULL);
        ask(guest, 0, OP_JOIN, &join, invite && invite->kind == GUEST_LEAD ? on_joined_as_lead : on_joined);
    }
}

static void invite(Actor *actor, const char *name)
{
    World *world = actor->world;
    Invite request = {
        .name = name, .kind = percent(world, 15) ? GUEST_LEAD : GUEST_HOST, .key = new_key(world)};
    Pair zone = {"zone", ONE_OF(world, const char *, "a", "a", "a", "b", "b", "b", "a,b")};
    request.labels = (PairList){&zone, request.kind == GUEST_HOST || percent(world, 10), 1};
    request.uses = request.kind == GUEST_HOST && percent(world, 20) ? 2 : 0;
    request.expires = percent(world, 20) ? between(world, 1, 500) : 0;
    request.read_only = request.kind == GUEST_LEAD && percent(world, 25);
    request.hosts = any_hosts(world, request.kind == GUEST_LEAD ? 70 : 0);
    ask(actor, 0, OP_INVITE, &request, fleet_join);
}

void fleet_manage(Actor *actor)
{
    World *world = actor->world;
    const char *name = any_host_name(world);
    if (percent(world, 55))
        invite(actor, name);
    else if (percent(world, 15))
        ask(actor, 0, OP_LIST_FLEET, &(ListFleet){any_hosts(world, 50)}, NULL);
    else if (percent(world, 30))
        ask(actor, 0, OP_HOST_LABEL,
            &(HostLabel){name, .labels = {&(Pair){"zone", ONE_OF(world, const char *, "a", "b")}, 1, 1}},
            NULL);
    else if (percent(world, 75))
        ask(actor, 0, OP_HOST_DRAIN, &(HostDrain){.name = name, .undo = percent(world, 50)}, NULL);
    else
        ask(actor, 0, OP_REVOKE, &(Revoke){.name = name}, NULL);
}
