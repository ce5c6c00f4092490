/* The rules take a Command, and return an Applied: the reply, and the effects for the server to act on. */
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
    /* Any change to a team, but for its messages and their receipts. */
    TOPIC_TEAM,
    /* The same, with the messages and their receipts. */
    TOPIC_ACTIVITY,
    TOPIC_MEMBER,
    TOPIC_INBOX,
    TOPIC_TRANSCRIPT,
    TOPIC_SCRATCHPAD,
    TOPIC_HOST,
    TOPIC_BACKLOG,
    /* No request waits for this topic. Notifying it wakes the requests for all topics of the team. */
    TOPIC_WHOLE_TEAM,
} TopicKind;

typedef struct {
    TopicKind kind;
    int64_t team, id;
} Topic;

typedef struct {
    const char *key;
    /* 0 if the lease has ended or the key is revoked, which also wakes the key's waiting requests. */
    int64_t length;
} LeaseChange;

typedef LIST_OF(LeaseChange) LeaseChangeList;

typedef struct {
    LIST_OF(Topic) topics;
    LeaseChangeList leases;
    int64_t purged; /* a purged team, whose blobs can be deleted */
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
