#include "tests/sim/network.h"

#include <string.h>

#include "schemas/codec/msgpack.h"
#include "tests/sim/chance.h"

enum {
    RESEND_MS = 150,
    LONG_DELAY_MS = 3000,
};

void *actor_new(World *world, size_t size, Caller kind, const char *key, void (*act)(Actor *actor))
{
    Actor *actor = arena_alloc(world->arena, size);
    *actor = (Actor){.world = world, .kind = kind, .key = key, .client = ++world->serial, .act = act};
    *(Actor **)arena_push(world->arena, &world->actors, sizeof(Actor *)) = actor;
    return actor;
}

bool actor_is_awake(const Actor *actor)
{
    return !actor->dead && (actor->world->calm || actor->paused_until <= actor->world->now);
}

void actor_reconnect(Actor *actor)
{
    actor->connected = false;
    LIST_EACH (call, actor->open)
        (*call)->parked = false;
}

bool key_is_in_use(const World *world, const char *key)
{
    LIST_EACH (actor, world->actors)
        if (!(*actor)->dead && g_str_equal((*actor)->key, key))
            return true;
    return false;
}

size_t actor_open_calls(const Actor *actor, bool waiting)
{
    size_t count = 0;
    LIST_EACH (call, actor->open)
        count += OPS[(*call)->op].waits == waiting;
    return count;
}

static bool goes_wrong(World *world)
{
    return !world->calm && percent(world, world->fault_rate);
}

void network_send(World *world, Packet packet)
{
    for (int copies = goes_wrong(world) ? ONE_OF(world, int, 0, 2, 2) : 1; copies; copies--) {
        packet.due = world->now + (goes_wrong(world) ? between(world, 1, LONG_DELAY_MS) : 0);
        *LIST_PUSH(world->arena, &world->packets) = packet;
    }
}

static void transmit(Call *call)
{
    World *world = call->actor->world;
    int64_t ack = call->actor->seq;
    LIST_EACH (other, call->actor->open)
        if ((*other)->seq)
            ack = MIN(ack, (*other)->seq - 1);
    call->last_sent = world->now;
    network_send(
        world,
        (Packet){.sender = call->actor, .call = call, .ack = ack, .age = world->now - call->first_sent});
}

Call *call_new(World *world, Op op, const void *request)
{
    const RecordType *type = OPS[op].request;
    Call *call = ARENA_NEW(world->arena, Call);
    void *copy = arena_alloc(world->arena, type->size);
    *call = (Call){.op = op, .request = copy, .first_sent = world->now};
    call->body = msgpack_encode_in(type, request ? request : copy, world->arena);
    msgpack_decode(type, call->body, copy, world->arena, NULL);
    return call;
}

Call *call_with_id(const World *world, int64_t id)
{
    return world->calls.items[id - 1];
}

Request request_of(const Call *call, int64_t age)
{
    return (Request){.id = call->id,
                     .choice = call->team ? (TeamChoice){.team_id = call->team} : call->choice,
                     .op = OPS[call->op].name,
                     .seq = call->seq,
                     .age = age,
                     .body = call->body};
}

Call *ask(Actor *actor, int64_t team, Op op, const void *request, Answered answered)
{
    Call *call = call_new(actor->world, op, request);
    *(Call **)arena_push(actor->world->arena, &actor->world->calls, sizeof(Call *)) = call;
    call->id = (int64_t)actor->world->calls.len;
    call->actor = actor;
    call->team = team;
    call->seq = OPS[op].writes ? ++actor->seq : 0;
    call->answered = answered;
    *(Call **)arena_push(actor->world->arena, &actor->open, sizeof(Call *)) = call;
    transmit(call);
    return call;
}

static void finish(Call *call)
{
    CallList *open = &call->actor->open;
    size_t kept = 0;
    LIST_EACH (other, *open)
        if (*other != call)
            open->items[kept++] = *other;
    open->len = kept;
    call->finished = true;
}

static void receive(World *world, Call *call, const Reply *reply)
{
    Actor *actor = call->actor;
    ErrorCode code = reply->code ? error_code_named(reply->code) : ERROR_FAILED;
    if (call->finished || !actor_is_awake(actor) || code == ERROR_OUT_OF_ORDER || code == ERROR_STORAGE)
        return;
    finish(call);
    if (code == ERROR_REVOKED || (actor->kind != CALLER_LEAD && code == ERROR_OUTCOME_UNKNOWN))
        actor->dead = true;
    if (actor->dead || !call->answered)
        return;
    void *body = reply->code ? NULL : arena_alloc(world->arena, OPS[call->op].reply->size);
    REQUIRE(world, !body || msgpack_decode(OPS[call->op].reply, reply->body, body, world->arena, NULL),
            "the reply to %s cannot be read", OPS[call->op].name);
    call->answered(actor, call, body);
}

static void send_again(World *world)
{
    LIST_EACH (actor, world->actors)
        LIST_EACH (call, (*actor)->open)
            if (actor_is_awake(*actor) && !(*call)->parked && world->now - (*call)->last_sent > RESEND_MS)
                transmit(*call);
}

PacketList network_advance(World *world, Arena *arena)
{
    send_again(world);
    PacketList requests = {0}, replies = {0};
    size_t kept = 0;
    LIST_EACH (packet, world->packets) {
        if (packet->due > world->now || goes_wrong(world))
            world->packets.items[kept++] = *packet;
        else if (packet->reply)
            *LIST_PUSH(arena, &replies) = *packet;
        else
            *LIST_PUSH(arena, &requests) = *packet;
    }
    world->packets.len = kept;
    LIST_EACH (packet, replies)
        receive(world, packet->call, packet->reply);
    return requests;
}
