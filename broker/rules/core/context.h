/*
 * What the rules have while they apply one command. Records are loaded once and then loaded, so all rules
 * see each other's changes; those marked as changed are saved at the end.
 */
#pragma once

#include <inttypes.h>
#include <setjmp.h>

#include "base/error.h"
#include "broker/rules/core/queries.h"
#include "broker/rules/core/tables.h"

/* What changes have left to be followed up: see team_settle. */
typedef struct {
    IntList tasks;            /* whose blockers or lane have changed */
    IntList newly_idle;       /* members that have become idle */
    IntList started;          /* members that were starting, and now run */
    IntList holders_to_check; /* members that may have begun or ceased to hoard locks */
    LaneList offered;         /* lanes that have a new task */
    bool review_lanes;        /* who could ever take a task may have changed */
    bool reconsider;          /* who can take or be started for one now may have changed */
    int64_t lingering;        /* a member that stays busy unless it gets a task */
    bool team_changed;

    GHashTable *by_role; /* see candidates.h; NULL until it is needed, and after a member is declared */
    int64_t passed_over;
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
    Team *team;
    Member *self; /* the caller, if it is a worker */
    PendingWork pending;
    bool joined_hosts_changed; /* so every live team must look at its members and lanes again */

    GHashTable *records;
    LIST_OF(void *) changed;
    GPtrArray *sets;
    /* Taken when a record that must be there cannot be read. So the rules allocate only in the arena. */
    jmp_buf on_damage;
} Context;

Context *context_new(Store *store, const Command *command, Applied *applied, Arena *result_arena);
void context_free(Context *ctx);
void context_save(Context *ctx);

/* Ends the command and fails its batch, because the store is damaged. See store_report_damage. */
G_NORETURN void abandon_command(Context *ctx, const char *damage);

/*
 * Asserts an invariant of stored records. A damaged store could break it as well as a bug could, so the batch
 * fails with an error that quotes the condition, and the broker goes on. What depends on no record uses
 * g_assert.
 */
#define assert_consistent(ctx, condition)                                                                    \
    (G_LIKELY(condition) ? (void)0 : abandon_command(ctx, "its records break the rule `" #condition "`"))

/* Deletes a row of an index, where the record that it indexes says that there is one. */
static inline void index_remove(Context *ctx, Key key)
{
    bool was_indexed = store_delete(ctx->store, key);
    assert_consistent(ctx, was_indexed);
}

#define TEAM_KEY(ctx, ...) KEY((ctx)->team->id, __VA_ARGS__)

/* NULL if there is none. */
void *record_find(Context *ctx, Key key, const RecordType *type);
void *record_need(Context *ctx, Key key, const RecordType *type);
/* Zeroed if there is none. */
void *record_ensure(Context *ctx, Key key, const RecordType *type);
/* Only for what those three return. */
void record_changed(Context *ctx, void *record);
void record_remove(Context *ctx, void *record);
/* A copy that is not loaded, of a record that no rule has changed in this command. */
void record_read(Context *ctx, Key key, const RecordType *type, void *record);

Root *root_get(Context *ctx);
/* An empty set of pointers or small numbers, which ends with the command. */
GHashTable *context_new_set(Context *ctx);
const char *context_fold(Context *ctx, const char *name);
const char *context_duration(Context *ctx, int64_t duration);

/* Tells those who wait for something of the current team to look again. */
void notify(Context *ctx, TopicKind kind, int64_t id);
/* For `return wait_for(...)` in a handler. */
bool wait_for(Context *ctx, TopicKind kind, int64_t id);
/* The current team's record has changed. */
void team_touch(Context *ctx);
/* Stamps the event and appends it to the current team's log. */
void event_add(Context *ctx, Event event);

/* How much of a page is used. */
typedef struct {
    int64_t items, bytes;
    int64_t credit; /* a lower limit on items, if not 0 */
} Page;

bool page_is_full(const Page *page);
/* Counts one item with its texts. */
void page_add(Page *page, const RecordType *type, const void *record);
