/* The rules take a Command, and return an Applied: the reply, and the effects for the server to act on. */
#pragma once

#include "broker/store/store.h"
#include "schemas/protocol.h"

enum {
    /* How much store_work a command may do in one team. It takes a few milliseconds. */
    SLICE_BUDGET = 4096,
    /* A join's id is this number plus the id of its first task. See tasks/graph.h. */
    FIRST_JOIN = 1 << 30,
};

/*
 * The tasks of a large request, which the server has stored in parts with `upload_put`. The request itself
 * then has one sample of each kind of task, for the checks that depend on the team or the caller.
 */
typedef struct {
    int64_t upload, count;
    const GError *refusal; /* what was wrong with the tasks, or NULL */
} StagedTasks;

/* The start of any struct in which a rule keeps what it has found, for the command's next try. */
typedef struct Memo {
    void (*free)(struct Memo *memo);
} Memo;

typedef struct {
    const char *key; /* the caller's public key; NULL for the broker itself */
    int64_t client, ack;
    Request request;
    int64_t now;    /* the time of day */
    int64_t clock;  /* how long the broker has run, over all its starts */
    int64_t budget; /* 0 for SLICE_BUDGET */
    const StagedTasks *staged;
    GPtrArray *memos; /* each a Memo that the server keeps between tries; NULL in the first try */
} Command;

static inline int64_t command_budget(const Command *command)
{
    return command->budget ? command->budget : SLICE_BUDGET;
}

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
    TOPIC_UNFINISHED, /* notified when the team's last slice has run */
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
    int64_t purged;    /* a purged team, whose blobs can be deleted */
    bool needs_slices; /* work is left for `slice_run` */
} Effects;

typedef struct {
    Reply reply;
    Effects effects;
    /* There is no reply yet: apply the command again when an effect names the topic. */
    bool waits;
    Topic topic;
    /* The write has taken effect, and only its reply waits. */
    bool is_held;
    /* The command waits for no topic. It has used its budget for a search, and needs another try. */
    bool tries_again;
    /* A `service` request of this team was admitted, and the server answers it. */
    bool admitted;
    int64_t team;
    bool wrote;
} Applied;
