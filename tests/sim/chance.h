/* The run's dice, and the random things that several models need. */
#pragma once

#include "tests/sim/snapshot.h"

/* Both ends are included; `low` if the range is empty. */
int64_t between(World *world, int64_t low, int64_t high);
bool percent(World *world, int chance);
#define ONE_OF(world, Type, ...)                                                                             \
    ((Type[]){__VA_ARGS__}[between(world, 0, (int64_t)(sizeof((Type[]){__VA_ARGS__}) / sizeof(Type)) - 1)])

typedef struct {
    int weight;
    void (*make)(Actor *actor, const TeamRecords *team);
} Move;

/* Each seed leaves some moves out and favours others, so that runs differ in kind. */
void make_a_move(Actor *actor, const TeamRecords *team, const Move *moves, size_t count);

const char *new_key(World *world);
const char *new_text(World *world);
const char *any_name(World *world);
/* These sometimes return the name of something that does not exist. */
const char *any_member(World *world, const TeamRecords *team);
int64_t any_task(World *world, const TeamRecords *team);
const char *any_role(World *world);
const char *any_file(World *world);
const char *any_host_name(World *world);
/* Empty, or a selector that matches a host which has joined. */
TextList any_hosts(World *world, int chance);
TextList any_paths(World *world);
/* `team` is NULL for a new one. Edges within the batch seldom make a cycle. */
NewTaskList any_tasks(World *world, const TeamRecords *team, int64_t count);
const ReviewTerms *any_review_terms(World *world);
const ReviewOrder *any_review_order(World *world);
void give_any_verdict(World *world, TaskResult *end);
TaskUpdate any_edit(World *world, const TeamRecords *team);
StatePut any_state_put(World *world);
MemberSpec any_member_spec(World *world, const char *name);
/* NULL if there is none. */
const TeamRecords *any_team(World *world);
