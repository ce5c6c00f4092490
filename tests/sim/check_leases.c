#include "tests/sim/check_leases.h"

#include "tests/sim/broker.h"

#define FIRST_CONTACT (10 * SECOND)

static Lease *lease_of(const World *world, const char *key)
{
    LIST_EACH (lease, world->broker->leases)
        if (g_str_equal(lease->key, key))
            return lease;
    return NULL;
}

void lease_hear(World *world, const char *key)
{
    Lease *lease = lease_of(world, key);
    if (!lease)
        return;
    lease->heard = world->broker->running;
    lease->renewed = true;
}

void leases_restart(World *world)
{
    LIST_EACH (lease, world->broker->leases) {
        lease->heard = world->broker->running;
        lease->renewed = false;
    }
}

static void change_lease(World *world, LeaseChange change)
{
    Broker *broker = world->broker;
    Lease *lease = lease_of(world, change.key);
    if (lease && !change.length) {
        *lease = broker->leases.items[--broker->leases.len];
    } else if (lease) {
        lease->shortest = MIN(lease->shortest, change.length);
        lease->longest = MAX(lease->longest, change.length);
    } else if (change.length) {
        *LIST_PUSH(world->arena, &broker->leases) =
            (Lease){change.key, change.length, change.length, .heard = broker->running};
    }
}

void check_lease_changes(World *world, const Call *call, LeaseChangeList changes)
{
    const LeaseLapse *lapse = call->op == OP_LEASE_LAPSE && !call->actor ? call->request : NULL;
    const Lease *lease = lapse ? lease_of(world, lapse->key) : NULL;
    if (lease) {
        int64_t silence = world->broker->running - lease->heard;
        REQUIRE(world, silence >= lease->shortest,
                "P7: a lease of %" PRId64 " ms ended after a silence of %" PRId64 " ms", lease->shortest,
                silence);
    }
    LIST_EACH (change, changes)
        change_lease(world, *change);
}

void check_leases_end(const World *world)
{
    LIST_EACH (lease, world->broker->leases) {
        int64_t silence = world->broker->running - lease->heard;
        REQUIRE(world, silence <= MAX(lease->longest, lease->renewed ? 0 : FIRST_CONTACT),
                "P6: the lease of %s, of %" PRId64 " ms, stands after a silence of %" PRId64 " ms",
                lease->key, lease->longest, silence);
    }
}
