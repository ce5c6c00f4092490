/* How hosts come to join, and what a lead does to them. */
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

static void on_joined(Actor *guest, G_GNUC_UNUSED const Call *call, G_GNUC_UNUSED const void *reply)
{
    guest->dead = true;
}

static void overreach(Actor *guest)
{
    if (!guest->world->calm && percent(guest->world, 10))
        ask_as_a_lead_would(guest);
}

static void on_invited(Actor *actor, const Call *call, const void *reply)
{
    World *world = actor->world;
    if (!reply)
        return;
    Actor *guest =
        actor_new(world, sizeof(Actor), CALLER_GUEST, ((const Invite *)call->request)->key, overreach);
    ask(guest, 0, OP_JOIN, &(Join){.key = new_key(world), .ephemeral = percent(world, 30)}, on_joined);
}

void fleet_manage(Actor *actor)
{
    World *world = actor->world;
    const char *name = any_host_name(world);
    Pair zone = {"zone", ONE_OF(world, const char *, "a", "b")};
    if (percent(world, 55))
        ask(actor, 0, OP_INVITE,
            &(Invite){.name = name, .kind = GUEST_HOST, .key = new_key(world), .labels = {&zone, 1, 1}},
            on_invited);
    else if (percent(world, 75))
        ask(actor, 0, OP_HOST_DRAIN, &(HostDrain){.name = name, .undo = percent(world, 50)}, NULL);
    else
        ask(actor, 0, OP_REVOKE, &(Revoke){.name = name}, NULL);
}
