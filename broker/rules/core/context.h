/*
 * The state of the rules while they apply one command. A record is loaded once and then shared, so every rule
 * sees the others' changes. The records that were marked as changed are saved at the end.
 */
#pragma once

#include <inttypes.h>
#include <setjmp.h>

#include "base/error.h"
#include "broker/rules/core/queries.h"
#include "broker/rules/core/tables.h"

/* The work that a command's changes have left for team_settle. */
typedef struct {
    IntList tasks;            /* tasks whose blockers or lane have changed */
    size_t tasks_evaluated;   /* how many of those have been evaluated */
    IntList newly_idle;       /* members that have become idle */
    IntList started;          /* members that were starting, and now run */
    IntList holders_to_check; /* members that may now hold locks while idle, or no longer do */
    LaneList offered;         /* lanes that have a new task */
    bool review_lanes;        /* which members could ever take a task may have changed */
    bool reconsider;          /* which members can take a task now, or be started for one, may have changed */
    int64_t lingering;        /* a member that stays busy unless it gets a task */
    bool team_changed;
    bool mail_changed; /* mail has changed what a member may do, although the team's record is the same */

    WalkList walks;        /* the walks that have been put off; see walk.h */
    bool interrupted;      /* some other part of settling has stopped at the end of the slice */
    bool has_stored_tasks; /* TABLE_TO_EVALUATE may have more of `tasks` */

    GHashTable *by_role; /* see candidates.h; built on demand, and reset when a member is added */
    /* The number of members that candidates_next has skipped, which decides when `by_role` is built. */
    int64_t members_skipped;
} PendingWork;

typedef struct RuleHooks RuleHooks; /* see hooks.h */

typedef struct {
    const RuleHooks *hooks;
    Store *store;
    Arena *arena;
    const Command *command;
    Applied *applied;
    Arena *result_arena; /* for what goes into `applied` */

    Identity caller;
    const char *actor; /* for a write, the name under which the caller is recorded */
    Team *team;
    Member *self; /* the caller, if it is a worker */
    PendingWork pending;
    bool joined_hosts_changed; /* every team that uses joined hosts must be settled again */

    int64_t work_limit;          /* the slice is full when store_work reaches this */
    IntList sliced_teams;        /* the teams whose unfinished work is this command's own */
    int64_t awaited_team;        /* the busy team that the command has tried to enter */
    const HeldReply *held_reply; /* in `slice_run`, that of the command which began the work */
    bool tries_again;            /* see command_try_again */

    KeyTable records;
    LIST_OF(void *) changed;
    LIST_OF(GHashTable *) sets;
    /*
     * The rules jump here if the store has failed or a team is busy. The jump skips clean-up, so the rules
     * allocate only in the arena.
     */
    jmp_buf on_damage;
    ArenaSpace space;
} Context;

void context_init(Context *ctx, Store *store, const Command *command, Applied *applied, Arena *result_arena);
void context_clear(Context *ctx);
void context_save(Context *ctx);

/* Ends the command and fails its batch, because the store is damaged. See store_report_damage. */
G_NORETURN void abandon_command(Context *ctx, const char *damage);

/*
 * Asserts an invariant of stored records. A damaged store could break it just as a bug could, so the batch
 * fails with an error that quotes the condition, and the broker keeps running. Use g_assert for a condition
 * that no record can affect.
 */
#define assert_consistent(ctx, condition)                                                                    \
    (G_LIKELY(condition) ? (void)0 : abandon_command(ctx, "its records break the rule `" #condition "`"))

/* Deletes a row of an index. The indexed record says that the row exists, so a missing row is damage. */
static inline void index_remove(Context *ctx, Key key)
{
    bool was_indexed = store_delete(ctx->store, key);
    assert_consistent(ctx, was_indexed);
}

#define TEAM_KEY(ctx, ...) KEY((ctx)->team->id, __VA_ARGS__)

typedef enum {
    ABSENT_IS_NULL,
    ABSENT_IS_DAMAGE,
    ABSENT_IS_ZEROED,
    /* The key has never been used, so the store is not asked, and the record is zeroed. */
    ABSENT_FOR_SURE,
} IfAbsent;

void *record_load(Context *ctx, Bytes key, const RecordType *type, IfAbsent if_absent);

/* If the record does not exist, record_find returns NULL, and record_need abandons the command. */
static inline void *record_find(Context *ctx, Key key, const RecordType *type)
{
    return record_load(ctx, key_bytes(&key), type, ABSENT_IS_NULL);
}

static inline void *record_need(Context *ctx, Key key, const RecordType *type)
{
    return record_load(ctx, key_bytes(&key), type, ABSENT_IS_DAMAGE);
}

/* Returns a zeroed record if none exists. It is stored only if it is marked as changed. */
static inline void *record_ensure(Context *ctx, Key key, const RecordType *type)
{
    return record_load(ctx, key_bytes(&key), type, ABSENT_IS_ZEROED);
}

/* These two take only a pointer that one of the functions above returned. */
void record_changed(Context *ctx, void *record);
void record_remove(Context *ctx, void *record);
/*
 * Reads a private copy of a record. The copy lacks any change that a rule has made to the shared record in
 * this command.
 */
void record_read(Context *ctx, Key key, const RecordType *type, void *record);

Root *root_get(Context *ctx);
/* Returns an empty set of pointers or small numbers, which is freed when the command ends. */
GHashTable *context_new_set(Context *ctx);
/* These two call name_fold and duration_format, and keep the result in the command's arena. */
const char *context_fold_name(Context *ctx, const char *name);
const char *context_format_duration(Context *ctx, int64_t duration);

/* Wakes the requests that wait for this topic of the current team, once the batch is committed. */
void notify(Context *ctx, TopicKind kind, int64_t id);
/* Parks the request until the topic is notified. A handler uses it as `return wait_for(...)`. */
bool wait_for(Context *ctx, TopicKind kind, int64_t id);
/* Marks the current team's record as changed, and wakes the requests that wait for the team. */
void team_touch(Context *ctx);
/* Stamps the event and appends it to the current team's log. */
void event_add(Context *ctx, Event event);

/* Tracks how full one page of a listing is. */
typedef struct {
    int64_t items, bytes;
    int64_t credit; /* if not 0, the caller's own limit on the number of items */
} Page;

bool page_is_full(const Page *page);
/* Adds one item, and the length of its texts, to the page's counts. */
void page_add(Page *page, const RecordType *type, const void *record);
