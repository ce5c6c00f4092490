/*
 * The broker's rules: one deterministic function of the store and a command. All of this is called within
 * a batch of the store, and nothing may be sent or acted on until that is committed.
 */
#pragma once

#include "broker/store/store.h"
#include "schemas/protocol.h"

typedef struct {
    const char *key; /* the caller's public key; NULL for the broker itself */
    int64_t client, ack;
    Request request;
    int64_t now;   /* the time of day */
    int64_t clock; /* how long the broker has run, over all its starts */
} Command;

typedef enum {
    TOPIC_TEAM,
    TOPIC_MEMBER,
    TOPIC_INBOX,
    TOPIC_TRANSCRIPT,
    TOPIC_SCRATCHPAD,
    TOPIC_HOST,
    /* Never waited for: it stands for all the topics of its team. */
    TOPIC_WHOLE_TEAM,
} TopicKind;

typedef struct {
    TopicKind kind;
    int64_t team, id;
} Topic;

typedef struct {
    const char *key;
    int64_t length; /* 0: it has ended, or the key is revoked, so what it waits for is looked at again */
} LeaseChange;

typedef LIST_OF(LeaseChange) LeaseChangeList;

typedef struct {
    LIST_OF(Topic) topics;
    LeaseChangeList leases;
    int64_t purged; /* a team whose blobs can go */
} Effects;

typedef struct {
    Reply reply;
    Effects effects;
    /* There is no reply yet: apply the command again when an effect names the topic. */
    bool waits;
    Topic topic;
    /* A `service` request of this team was admitted, and the server answers it. */
    bool admitted;
    int64_t team;
    bool wrote;
} Applied;

/* The result lives in the arena. */
void rules_apply(Store *store, const Command *command, Applied *applied, Arena *arena);

/* OP_COUNT if there is none. */
Op op_named(const char *name);
/* Revoked keys are known too, so that they can be told why. */
bool rules_know_key(Store *store, const char *key);
LeaseChangeList rules_leases(Store *store, Arena *arena);
/* Of hosts and leads that had joined, and that a lead has revoked in the last week. */
TextList rules_revoked_keys(Store *store, Arena *arena);
/* When timer_fire is next due; INT64_MAX for never. */
int64_t rules_next_deadline(Store *store);
/* Whether anyone would notice if a crash set the clock back: a timer runs that does more than tidy up. */
bool rules_keep_time(Store *store);
int64_t rules_live_teams(Store *store);
bool rules_know_team(Store *store, int64_t team);
/* Whether it is draining or stopping. */
bool rules_team_is_ending(Store *store, int64_t team);

/* The server keeps `Command.clock` here between starts. */
int64_t rules_load_clock(Store *store);
void rules_save_clock(Store *store, int64_t clock);
