/* In place of broker/server/router.c: the same frames, to and from the simulated network. */
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"
#include "tests/sim/broker.h"
#include "tests/sim/check_leases.h"
#include "tests/sim/machines.h"
#include "tests/sim/network.h"

enum {
    CRASH_ODDS = 20000,
};

Router *router_open(G_GNUC_UNUSED const char *home, G_GNUC_UNUSED const KeyPair *keys,
                    const RouterCallbacks *callbacks, G_GNUC_UNUSED GError **error)
{
    broker_world()->broker->callbacks = *callbacks;
    return (Router *)broker_world();
}

void router_close(G_GNUC_UNUSED Router *router)
{
}

char *router_listen(G_GNUC_UNUSED Router *router, const char *endpoint, G_GNUC_UNUSED GError **error)
{
    return g_strdup(endpoint);
}

void router_stop_listening(G_GNUC_UNUSED Router *router, G_GNUC_UNUSED const char *endpoint)
{
}

static zframe_t *frame_of(const Packet *packet, bool continued)
{
    const Call *call = packet->call;
    RequestFrame frame = {.version = PROTOCOL_VERSION,
                          .client = packet->sender->client,
                          .ack = packet->ack,
                          .continued = continued};
    Request request = call ? request_of(call, packet->age) : (Request){0};
    frame.requests = (RequestList){&request, call != NULL, 1};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    msgpack_encode(&REQUEST_FRAME_TYPE, &frame, bytes);
    return zframe_new(bytes->data, bytes->len);
}

bool router_receive(Router *router, Incoming *incoming)
{
    World *world = (World *)router;
    Broker *broker = world->broker;
    if (broker->down || broker->arrived == broker->arrivals.len)
        return false;
    const Packet *packet = &broker->arrivals.items[broker->arrived++];
    Actor *sender = packet->sender;
    *incoming = (Incoming){.address = zframe_new(&sender->client, sizeof sender->client),
                           .body = frame_of(packet, sender->connected && !broker->is_bystander),
                           .key = sender->key};
    if (broker->is_bystander) {
        broker->machine->has_late_request |=
            world->machines->checked != broker->machine && !broker->server->is_standby;
        return true;
    }
    sender->connected = true;
    sender->heard = world->step;
    lease_hear(world, sender->key);
    return true;
}

bool router_is_remote(G_GNUC_UNUSED const Incoming *incoming)
{
    return true;
}

static Actor *actor_at(const World *world, zframe_t *address)
{
    LIST_EACH (actor, world->actors)
        if (memcmp(&(*actor)->client, zframe_data(address), zframe_size(address)) == 0 && !(*actor)->dead)
            return *actor;
    return NULL;
}

bool router_send(Router *router, zframe_t *address, GBytes *body)
{
    World *world = (World *)router;
    Actor *actor = actor_at(world, address);
    if (broker_may_crash(world, CRASH_ODDS) || !actor)
        return actor != NULL;
    Bytes bytes = {g_bytes_get_data(body, NULL), g_bytes_get_size(body)};
    ReplyFrame frame = {0};
    REQUIRE(world, msgpack_decode(&REPLY_FRAME_TYPE, bytes, &frame, world->arena, NULL),
            "a frame of the broker's cannot be read");
    record_detach(&REPLY_FRAME_TYPE, &frame, world->arena);
    if (world->broker->is_bystander) {
        check_bystander_frame(world, &frame);
        return true;
    }
    if (frame.reset)
        actor_reconnect(actor);
    LIST_EACH (reply, frame.replies) {
        REQUIRE(world, reply->id, "the broker refused a frame: %s", reply->message);
        Call *call = call_with_id(world, reply->id);
        REQUIRE(world, call->actor == actor, "P8: the reply to a %s went to another", OPS[call->op].name);
        call->confirmed |= call->verdict && !reply->code;
        call->parked = false;
        network_send(world, (Packet){.call = call, .reply = reply});
    }
    return true;
}

void router_deliver(World *world, PacketList requests, Arena *arena)
{
    Broker *broker = world->broker;
    broker->arrivals = (PacketList){0};
    broker->arrived = 0;
    if (broker->machine && !broker->machine->is_reached)
        return;
    LIST_EACH (actor, world->actors)
        if (actor_is_awake(*actor))
            *LIST_PUSH(arena, &broker->arrivals) = (Packet){.sender = *actor};
    LIST_EACH (packet, requests)
        if (!packet->call->parked)
            *LIST_PUSH(arena, &broker->arrivals) = *packet;
    while (!broker->down && broker->arrived < broker->arrivals.len) {
        broker->callbacks.readable(broker->callbacks.data);
        if (broker->machine)
            broker->machine->has_late_request = false;
    }
}
