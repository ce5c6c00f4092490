/* The rules on a store of their own, asked one request at a time. Tests play the lead, the host and the
 * shims. */
#pragma once

#include "broker/rules/apply.h"

typedef struct Stage Stage;

/* Creates a stage with one team, whose agents have these names. */
Stage *stage_new(TeamSpec spec, const char *const *agents);
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `who` is "lead", or a member that was started. The reply lasts as long as the stage; NULL after a refusal.
 */
const void *stage_try(Stage *stage, const char *who, Op op, const void *request, GError **error);
/* A refusal ends the program. */
const void *stage_ask(Stage *stage, const char *who, Op op, const void *request);

/* Admits a model as a lead, under this name, and gives it the team. */
void stage_entrust(Stage *stage, const char *model);
void stage_give_code(Stage *stage);
/* Returns a new key, which this name stands for from now on. */
const char *stage_add_party(Stage *stage, const char *name);
/* Joins a host, which stays offline. */
void stage_join_host(Stage *stage, const char *name);
/* Launches the shim of a member that is starting, and reports it ready. */
void stage_start(Stage *stage, const char *member);
void stage_exit(Stage *stage, const char *member);
/* Advances the clock, and fires the timers that fall due. */
void stage_pass_time(Stage *stage, int64_t span);

/* Whether the last request had an effect on a topic of this kind. */
bool stage_woke(const Stage *stage, TopicKind kind);
LeaseChangeList stage_lease_changes(const Stage *stage);

Store *stage_store(Stage *stage);
const char *stage_key(Stage *stage, const char *who);
const Team *stage_team(Stage *stage);
const Member *stage_member(Stage *stage, const char *name);
const Task *stage_task(Stage *stage, int64_t id);
