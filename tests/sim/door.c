/* In place of broker/server/door.c: the same frames, to and from the simulated network. */
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"
#include "tests/sim/broker.h"
#include "tests/sim/check_leases.h"
#include "tests/sim/network.h"

enum {
    CRASH_ODDS = 20000,
};

Door *door_open(G_GNUC_UNUSED const char *home, G_GNUC_UNUSED const KeyPair *keys, const DoorKeeper *keeper,
                G_GNUC_UNUSED GError **error)
{
    broker_world()->broker->keeper = *keeper;
    return (Door *)broker_world();
}

void door_close(G_GNUC_UNUSED Door *door)
{
}

char *door_listen(G_GNUC_UNUSED Door *door, const char *endpoint, G_GNUC_UNUSED GError **error)
{
    return g_strdup(endpoint);
}

void door_stop_listening(G_GNUC_UNUSED Door *door, G_GNUC_UNUSED const char *endpoint)
{
}

void arrival_clear(Arrival *arrival)
{
    g_clear_pointer(&arrival->address, g_bytes_unref);
    g_clear_pointer(&arrival->body, g_bytes_unref);
    g_clear_pointer(&arrival->key, g_free);
}

static GBytes *frame_of(const Packet *packet)
{
    const Call *call = packet->call;
    RequestFrame frame = {.version = PROTOCOL_VERSION,
                          .client = packet->sender->client,
                          .ack = packet->ack,
                          .continued = packet->sender->connected};
    Request request = call ? request_of(call, packet->age) : (Request){0};
    frame.requests = (RequestList){&request, call != NULL, 1};
    GByteArray *bytes = g_byte_array_new();
    msgpack_encode(&REQUEST_FRAME_TYPE, &frame, bytes);
    return g_byte_array_free_to_bytes(bytes);
}

bool door_receive(Door *door, Arrival *arrival)
{
    World *world = (World *)door;
    Broker *broker = world->broker;
    if (broker->down || broker->arrived == broker->arrivals.len)
        return false;
    const Packet *packet = &broker->arrivals.items[broker->arrived++];
    Actor *sender = packet->sender;
    *arrival = (Arrival){.address = g_bytes_new(&sender->client, sizeof sender->client),
                         .body = frame_of(packet),
                         .key = g_strdup(sender->key)};
    sender->connected = true;
    sender->heard = world->step;
    lease_hear(world, sender->key);
    return true;
}

static Actor *actor_at(const World *world, GBytes *address)
{
    LIST_EACH (actor, world->actors)
        if ((*actor)->client == *(const int64_t *)g_bytes_get_data(address, NULL) && !(*actor)->dead)
            return *actor;
    return NULL;
}

bool door_send(Door *door, GBytes *address, GBytes *body)
{
    World *world = (World *)door;
    Actor *actor = actor_at(world, address);
    if (broker_may_crash(world, CRASH_ODDS) || !actor)
        return actor != NULL;
    Bytes bytes = {g_bytes_get_data(body, NULL), g_bytes_get_size(body)};
    ReplyFrame frame = {0};
    REQUIRE(world, msgpack_decode(&REPLY_FRAME_TYPE, bytes, &frame, world->arena, NULL),
            "a frame of the broker's cannot be read");
    record_detach(&REPLY_FRAME_TYPE, &frame, world->arena);
    if (frame.reset)
        actor_reconnect(actor);
    LIST_EACH (reply, frame.replies) {
        REQUIRE(world, reply->id, "the broker refused a frame: %s", reply->message);
        Call *call = call_with_id(world, reply->id);
        REQUIRE(world, call->actor == actor, "P8: the reply to a %s went to another", OPS[call->op].name);
        call->confirmed |= call->verdict && !reply->code;
        network_send(world, (Packet){.call = call, .reply = reply});
    }
    return true;
}

void door_knock(World *world, PacketList requests, Arena *arena)
{
    Broker *broker = world->broker;
    broker->arrivals = (PacketList){0};
    broker->arrived = 0;
    LIST_EACH (actor, world->actors)
        if (actor_is_awake(*actor))
            *LIST_PUSH(arena, &broker->arrivals) = (Packet){.sender = *actor};
    LIST_EACH (packet, requests)
        if (!packet->call->parked)
            *LIST_PUSH(arena, &broker->arrivals) = *packet;
    while (!broker->down && broker->arrived < broker->arrivals.len)
        broker->keeper.readable(broker->keeper.data);
}
