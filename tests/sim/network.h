/* The clients' side of the protocol, over a network that drops, repeats, delays and reorders. */
#pragma once

#include "tests/sim/world.h"

/* Returns a zeroed model, with the Actor at its start filled in. */
void *actor_new(World *world, size_t size, Caller kind, const char *key, void (*act)(Actor *actor));
bool actor_is_awake(const Actor *actor);
/* Call this when the broker has forgotten the actor and its waiting requests. */
void actor_reconnect(Actor *actor);
bool key_is_in_use(const World *world, const char *key);
size_t actor_open_calls(const Actor *actor, bool waiting);

/* Copies the request. */
Call *call_new(World *world, Op op, const void *request);
Call *call_with_id(const World *world, int64_t id);
Request request_of(const Call *call, int64_t age);
/* Sends the request, and repeats it until it is answered. `answered` may be NULL. */
Call *ask(Actor *actor, int64_t team, Op op, const void *request, Answered answered);

void network_send(World *world, Packet packet);
/* Sends again what is overdue, hands out replies, and returns the requests that reach the broker now. */
PacketList network_advance(World *world, Arena *arena);
