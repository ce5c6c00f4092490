#include "broker/rules/tasks/lock.h"

#include <string.h>

#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/queue.h"
#include "schemas/globs.h"

#define WILDCARDS "*?[{\\"

static bool normalise_glob(Context *ctx, const char **glob, GError **error)
{
    g_auto(GStrv) segments = g_strsplit(*glob, "/", -1);
    g_autoptr(GString) clean = g_string_new(NULL);
    if (!glob_check(*glob, error))
        return false;
    for (char **segment = segments; *segment; segment++)
        if (**segment && !g_str_equal(*segment, "."))
            g_string_append_printf(clean, "%s%s", clean->len ? "/" : "", *segment);
    *glob = clean->len ? arena_text(ctx->arena, clean->str) : "**";
    return true;
}

bool globs_normalise(Context *ctx, TextList *globs, GError **error)
{
    if (globs->len > LIMIT_REQUEST_PATHS)
        return fail(error, ERROR_LIMIT, "paths are limited to %d at a time; use a glob",
                    (int)LIMIT_REQUEST_PATHS);
    TextList clean = {0};
    LIST_EACH (glob, *globs) {
        const char **copy = LIST_PUSH(ctx->arena, &clean);
        *copy = *glob;
        if (!normalise_glob(ctx, copy, error))
            return false;
    }
    *globs = clean;
    return true;
}

const char *glob_stem(Context *ctx, const char *glob)
{
    char *stem = arena_printf(ctx->arena, "%s/", glob);
    size_t size = strcspn(stem, WILDCARDS);
    while (size && stem[size - 1] != '/')
        size--;
    stem[size] = '\0';
    return stem;
}

/*
 * A long stem is truncated to fit the key, so the caller must still compare the stems of the locks that it
 * finds.
 */
static Key stem_key(Context *ctx, const char *stem, size_t size, bool exact)
{
    Key key = key_with_text(TEAM_KEY(ctx, TABLE_LOCKS), stem, MIN(size, KEY_TEXT_BYTES));
    return exact ? key_with_text(key, "", 1) : key;
}

typedef struct {
    int64_t ignored_member; /* the member whose locks do not count */
    LockFilter filter;
    const void *data;
    Lock *found;
} ConflictSearch;

static bool find_conflict_under(Context *ctx, Key prefix, const char *stem, const ConflictSearch *search)
{
    SCAN_EACH (scan, ctx->store, scan_all(prefix)) {
        if (key_last_number(&scan.key) == search->ignored_member)
            continue;
        record_read(ctx, scan.key, &LOCK_TYPE, search->found);
        const char *other_stem = glob_stem(ctx, search->found->path);
        if ((g_str_has_prefix(stem, other_stem) || g_str_has_prefix(other_stem, stem)) &&
            (!search->filter || search->filter(ctx, search->found, search->data)))
            return true;
    }
    return false;
}

/* Looks for a lock on each folder above the glob's stem, and then for one on or below the stem. */
static bool find_conflict(Context *ctx, const char *glob, const ConflictSearch *search)
{
    const char *stem = glob_stem(ctx, glob);
    size_t size = strlen(stem);
    for (size_t end = 0; end < MIN(size, KEY_TEXT_BYTES); end++)
        if ((!end || stem[end - 1] == '/') &&
            find_conflict_under(ctx, stem_key(ctx, stem, end, true), stem, search))
            return true;
    return find_conflict_under(ctx, stem_key(ctx, stem, size, false), stem, search);
}

bool locks_find(Context *ctx, TextList globs, LockFilter filter, const void *data, Lock *lock)
{
    LIST_EACH (glob, globs)
        if (find_conflict(ctx, *glob, &(ConflictSearch){.filter = filter, .data = data, .found = lock}))
            return true;
    return false;
}

bool locks_check(Context *ctx, TextList globs, int64_t member, GError **error)
{
    Lock lock;
    LIST_EACH (glob, globs)
        if (find_conflict(ctx, *glob, &(ConflictSearch){.ignored_member = member, .found = &lock}))
            return fail(error, ERROR_CONFLICT, "%s conflicts with %s, which %s has locked", *glob, lock.path,
                        lock.owner);
    return true;
}

static Key member_lock_key(Context *ctx, int64_t member, const char *glob)
{
    return key_with_hash(TEAM_KEY(ctx, TABLE_MEMBER_LOCKS, member), glob);
}

static Key path_key(Context *ctx, const Lock *lock)
{
    const char *stem = glob_stem(ctx, lock->path);
    return key_with_number(key_with_hash(stem_key(ctx, stem, strlen(stem), true), lock->path), lock->member);
}

static void lock_event(Context *ctx, EventKind kind, const Lock *lock)
{
    event_add(ctx, (Event){.type = kind, .member = lock->owner, .task = lock->task, .text = lock->path});
}

/* A `declared` lock is one of a task's paths. It replaces a lock that the member took on the same glob. */
static Lock take_lock(Context *ctx, const Member *member, const char *glob, bool declared)
{
    Lock lock;
    bool was_held =
        store_get(ctx->store, member_lock_key(ctx, member->id, glob), &LOCK_TYPE, &lock, ctx->arena);
    if (was_held && (lock.declared || !declared))
        return lock;
    /* The team counts only the locks that are not declared. */
    ctx->team->locks += !declared - was_held;
    lock = (Lock){glob, member->spec.name, member->claim.task, ctx->command->now, member->id, declared};
    store_put(ctx->store, member_lock_key(ctx, member->id, glob), &LOCK_TYPE, &lock);
    store_put(ctx->store, path_key(ctx, &lock), &LOCK_TYPE, &lock);
    lock_event(ctx, EVENT_LOCK_TAKEN, &lock);
    idle_locks_note_change(ctx, member);
    return lock;
}

static void release_lock(Context *ctx, const Lock *lock)
{
    ctx->team->locks -= !lock->declared;
    assert_consistent(ctx, ctx->team->locks >= 0);
    index_remove(ctx, member_lock_key(ctx, lock->member, lock->path));
    index_remove(ctx, path_key(ctx, lock));
    lock_event(ctx, EVENT_LOCK_RELEASED, lock);
    if (lock->task)
        queues_unshelve(ctx, lock->path);
    idle_locks_note_change(ctx, member_get(ctx, lock->member));
    ctx->pending.reconsider = true;
}

static LockList locks_under(Context *ctx, Key prefix)
{
    LockList locks = {0};
    SCAN_EACH (scan, ctx->store, scan_all(prefix))
        record_read(ctx, scan.key, &LOCK_TYPE, LIST_PUSH(ctx->arena, &locks));
    return locks;
}

PairList locks_of_others(Context *ctx, int64_t member)
{
    LockList all = locks_under(ctx, TEAM_KEY(ctx, TABLE_LOCKS));
    PairList others = {0};
    LIST_EACH (lock, all)
        if (lock->member != member)
            *LIST_PUSH(ctx->arena, &others) = (Pair){lock->path, lock->owner};
    return others;
}

void locks_declare(Context *ctx, const Member *member, TextList globs)
{
    LIST_EACH (glob, globs)
        take_lock(ctx, member, *glob, true);
}

void locks_release_all(Context *ctx, int64_t member)
{
    LockList held = locks_under(ctx, TEAM_KEY(ctx, TABLE_MEMBER_LOCKS, member));
    LIST_EACH (lock, held)
        release_lock(ctx, lock);
}

HANDLER(lock_take, LockTake, LockPage)
{
    TextList globs = request->paths;
    if (!fence_check(ctx, request->fence, error) || !globs_normalise(ctx, &globs, error) ||
        !locks_check(ctx, globs, ctx->self->id, error))
        return false;
    LIST_EACH (glob, globs)
        *LIST_PUSH(ctx->arena, &reply->locks) = take_lock(ctx, ctx->self, *glob, false);
    return ctx->team->locks <= LIMIT_TEAM_LOCKS ||
           fail(error, ERROR_LIMIT, "a team's workers are limited to %d locks; use globs",
                (int)LIMIT_TEAM_LOCKS);
}

static bool release_exact_glob(Context *ctx, const Member *owner, const char *glob, LockList *released,
                               GError **error)
{
    LIST_EACH (earlier, *released)
        if (g_str_equal(earlier->path, glob))
            return true;
    const char *stem = glob_stem(ctx, glob);
    LockList found = locks_under(ctx, key_with_hash(stem_key(ctx, stem, strlen(stem), true), glob));
    const Lock *lock = found.items;
    if (!found.len || (owner && lock->member != owner->id))
        return fail(error, ERROR_NOT_FOUND, "%s no lock on exactly %s",
                    owner ? arena_printf(ctx->arena, "%s holds", owner->spec.name) : "there is", glob);
    if (lock->declared && ctx->self)
        return fail(error, ERROR_FORBIDDEN, "%s is one of your task's paths, and stays locked until it ends",
                    glob);
    release_lock(ctx, lock);
    *LIST_PUSH(ctx->arena, released) = *lock;
    return true;
}

HANDLER(lock_release, LockRelease, LockPage)
{
    TextList globs = request->paths;
    const Member *owner = ctx->self;
    if (!fence_check(ctx, request->fence, error) || !globs_normalise(ctx, &globs, error) ||
        (!owner && request->owner && !(owner = member_find(ctx, request->owner, error))))
        return false;
    if (!owner && !globs.len)
        return fail(error, ERROR_INVALID, "name the paths to release, or their owner");
    LIST_EACH (glob, globs)
        if (!release_exact_glob(ctx, owner, *glob, &reply->locks, error))
            return false;
    if (globs.len)
        return true;
    LockList held = locks_under(ctx, TEAM_KEY(ctx, TABLE_MEMBER_LOCKS, owner->id));
    LIST_EACH (lock, held) {
        if (lock->declared && ctx->self)
            continue;
        release_lock(ctx, lock);
        *LIST_PUSH(ctx->arena, &reply->locks) = *lock;
    }
    return true;
}

HANDLER(list_locks, ListLocks, LockPage)
{
    reply->locks = locks_under(ctx, TEAM_KEY(ctx, TABLE_LOCKS));
    return true;
}

void idle_locks_note_change(Context *ctx, const Member *member)
{
    if (!ctx->team->spec.one_run && (ctx->team->locks || member->scheduling.hoards))
        *LIST_PUSH(ctx->arena, &ctx->pending.holders_to_check) = member->id;
}

bool idle_locks_review(Context *ctx)
{
    bool changed = false;
    if (ctx->team->state != TEAM_RUNNING)
        return false;
    LIST_EACH (id, ctx->pending.holders_to_check) {
        Member *member = member_get(ctx, *id);
        bool hoards =
            (member->scheduling.roster == ROSTER_IDLE || member->scheduling.roster == ROSTER_DORMANT) &&
            store_has_any(ctx->store, TEAM_KEY(ctx, TABLE_MEMBER_LOCKS, member->id));
        changed |= hoards || member->scheduling.hoards;
        member->scheduling.hoards = hoards;
        record_changed(ctx, member);
    }
    ctx->pending.holders_to_check.len = 0;
    if (changed)
        lanes_reconsider_locking_tasks(ctx);
    return changed;
}

/* The lock is no obstacle if the task fits its holder, because the holder will then take the task. */
static bool is_idle_lock(Context *ctx, const Lock *lock, const void *lane)
{
    const Member *holder = member_get(ctx, lock->member);
    return holder->scheduling.hoards && !lane_fits(ctx, lane, holder);
}

const char *idle_locks_why_stuck(Context *ctx, const Task *task)
{
    if (!ctx->team->locks || !task->spec.paths.len)
        return NULL;
    Lane lane = lane_of(ctx, task);
    Lock lock;
    if (!locks_find(ctx, task->spec.paths, is_idle_lock, &lane, &lock))
        return NULL;
    return arena_printf(ctx->arena,
                        "%s is idle, and keeps %s locked; `lead lock release --owner %s` frees it",
                        lock.owner, lock.path, lock.owner);
}
