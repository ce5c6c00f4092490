/* A host that makes its shims match its orders, and reports those that exit. */
#include "schemas/levels.h"
#include "tests/sim/chance.h"
#include "tests/sim/model_grants.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

typedef struct {
    Placement placement;
    const Call *launch;
    Actor *shim;
    bool wanted, gone;
} Hosted;

typedef struct {
    Actor actor;
    LIST_OF(Hosted) hosted;
    int64_t level; /* 0 for an older release */
    const char *version;
} ModelHost;

static void on_checked(Actor *actor, const Call *call, const void *reply)
{
    const Placement *placement = &((const WorktreeCheck *)call->request)->placement;
    const TeamRecords *team = team_in(actor->world->known, placement->team);
    const WorktreeStanding *standing = reply;
    REQUIRE(actor->world,
            !team || !standing || !standing->has_team || team->team.created_at == placement->created_at,
            "a worktree passed for that of another team with the same id");
}

static void report_exit(Actor *actor, Hosted *hosted)
{
    ParcelPut saved;
    hosted->gone = true;
    if (hosted->shim && shim_leftovers(hosted->shim, &saved)) {
        WorktreeCheck check = {hosted->placement, .member_name = saved.parcel.member};
        check.placement.created_at -= percent(actor->world, 30);
        ask(actor, 0, OP_WORKTREE_CHECK, &check, on_checked);
        ask(actor, hosted->placement.team, OP_PARCEL_PUT, &saved, NULL);
    }
    ask(actor, 0, OP_SHIM_EXIT, &(ShimExit){.placement = hosted->placement, .reason = "it exited"}, NULL);
}

static void on_registered(Actor *actor, const Call *call, const void *reply)
{
    LIST_EACH (hosted, ((ModelHost *)actor)->hosted) {
        if (hosted->launch != call)
            continue;
        if (reply && hosted->wanted)
            hosted->shim =
                shim_start(actor, ((const ShimLaunch *)call->request)->key, hosted->placement.team);
        else
            report_exit(actor, hosted);
    }
}

static void follow(ModelHost *host, const Placement *placement)
{
    Actor *actor = &host->actor;
    LIST_EACH (known, host->hosted) {
        if (known->placement.team == placement->team && known->placement.member == placement->member &&
            known->placement.incarnation == placement->incarnation) {
            known->placement = *placement;
            known->wanted = placement->lifecycle != LIFE_KILLING;
            return;
        }
    }
    Hosted *hosted = LIST_PUSH(actor->world->arena, &host->hosted);
    *hosted = (Hosted){.placement = *placement, .wanted = true};
    if (placement->launched)
        report_exit(actor, hosted);
    else
        hosted->launch =
            ask(actor, 0, OP_SHIM_LAUNCH,
                &(ShimLaunch){.placement = *placement, .key = new_key(actor->world), .level = host->level},
                on_registered);
}

static void say_hello(Actor *actor)
{
    HostHello hello = {.terms.unsandboxed = true, .capacity = 1 + g_str_hash(actor->key) % 3};
    hello.level = ((ModelHost *)actor)->level;
    hello.version = ((ModelHost *)actor)->version;
    hello.terms.agents = (TextList){(const char *[]){"shell", "command", "acp", "claude", "codex"}, 5, 5};
    if (hello.level && g_str_hash(actor->key) % 2 == 0)
        confine(&hello.terms);
    hello.terms.runtimes = (TextList){(const char *[]){"process"}, 1, 1};
    ask(actor, 0, OP_HOST_HELLO, &hello, NULL);
}

static void on_left(Actor *actor, G_GNUC_UNUSED const Call *call, G_GNUC_UNUSED const void *reply)
{
    actor->dead = true;
}

static void on_orders(Actor *actor, G_GNUC_UNUSED const Call *call, const void *reply)
{
    ModelHost *host = (ModelHost *)actor;
    const HostOrders *orders = reply;
    REQUIRE(actor->world, orders, "a host was refused its orders");
    if (orders->host->state == HOST_OFFLINE)
        say_hello(actor);
    LIST_EACH (hosted, host->hosted)
        hosted->wanted = false;
    LIST_EACH (placement, orders->placements)
        follow(host, placement);
    ask(actor, 0, OP_HOST_WATCH, &(HostWatch){.seen = orders->host->revision}, on_orders);
}

static void act(Actor *actor)
{
    LIST_EACH (hosted, ((ModelHost *)actor)->hosted) {
        if (!hosted->shim || hosted->gone)
            continue;
        hosted->shim->dead |= !hosted->wanted;
        if (hosted->shim->dead)
            report_exit(actor, hosted);
    }
    if (!actor->world->calm && between(actor->world, 1, 300) == 1)
        ask_as_a_lead_would(actor);
    const TeamRecords *team = any_team(actor->world);
    if (team && team->team.has_code && !actor->world->calm && percent(actor->world, 1))
        code_record(actor, team);
    if (!actor->world->calm && between(actor->world, 1, 1000) == 1)
        ask(actor, 0, OP_HOST_LEAVE, NULL, on_left);
}

static void start(World *world, const char *key, bool is_local)
{
    LIST_EACH (leftover, world->actors)
        (*leftover)->dead |= (*leftover)->parent && g_str_equal((*leftover)->parent->key, key);
    Actor *actor = actor_new(world, sizeof(ModelHost), CALLER_HOST, arena_text(world->arena, key), act);
    ModelHost *host = (ModelHost *)actor;
    bool is_old = !world->calm && percent(world, 15);
    host->level = is_old ? ONE_OF(world, int64_t, 0, 0, LEVEL_WORKTREES) : HOST_LEVEL;
    host->version = is_old ? ONE_OF(world, const char *, "0.1.0", "0.2.0") : "1.0.0";
    /* An older local host says nothing until it launches a shim. */
    if (host->level || !is_local)
        say_hello(actor);
    ask(actor, 0, OP_HOST_WATCH, NULL, on_orders);
}

void hosts_revive(World *world)
{
    LIST_EACH (host, world->known->hosts) {
        const TeamRecords *team = team_in(world->known, host->team);
        bool is_wanted = host->state != HOST_REVOKED && (!team || team->team.state != TEAM_ARCHIVED);
        bool is_new = team ? !team->team.fence : !host->capacity;
        if (is_wanted && percent(world, is_new || world->calm ? 30 : 2) && !key_is_in_use(world, host->key))
            start(world, host->key, team && !host->member);
    }
}
