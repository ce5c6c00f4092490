/*
 * A restore unpacks the backup into a staging folder, begins a new epoch there, and only then moves it into
 * place.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crash_mark.h"
#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "broker/backup/backup.h"
#include "broker/backup/backup_file.h"
#include "broker/rules/apply.h"
#include "broker/rules/migrate.h"
#include "broker/server/revocations.h"
#include "broker/store/isolate.h"
#include "broker/store/snapshot.h"
#include "schemas/codec/msgpack.h"

#define STAGING_FOLDER "restore.new"
#define ASIDE_PREFIX "before-restore-"

/*
 * The entries of a home that a restore replaces. The lead's key is kept, because a broker admits its home's
 * own lead. A backup names no database, so the home has a single broker afterwards.
 */
static const char *const REPLACED_ENTRIES[] = {HOME_STORE, HOME_BLOBS, HOME_BROKER_KEY, HOME_DATABASE,
                                               HOME_KNOWN_BROKERS};

typedef struct {
    Arena *arena;
    const char *home, *stage;
    Loader *loader;
} Restore;

static const char *path_in(const Restore *restore, const char *folder, const char *entry)
{
    return arena_take(restore->arena, g_build_filename(folder, entry, NULL));
}

static bool stage_chunk(const Restore *restore, const BackupItem *item, GError **error)
{
    g_autofree char *blobs = g_build_filename(restore->stage, HOME_BLOBS, NULL);
    g_autofree char *folder = g_strdup_printf("%s/%" PRId64, blobs, item->team);
    g_autofree char *path = g_build_filename(folder, item->text, NULL);
    if (!folder_make(folder, error))
        return false;
    bool is_last_chunk = item->data.size == 0;
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || !write_all(fd, item->data.data, item->data.size) || (is_last_chunk && fsync(fd) != 0))
        return fail_errno(error, ERROR_STORAGE, "cannot write %s", path);
    return !is_last_chunk || (folder_sync(folder, error) && folder_sync(blobs, error));
}

static bool stage_item(void *data, const BackupItem *item, GError **error)
{
    Restore *restore = data;
    KeyPair keys;
    switch (item->kind) {
    case BACKUP_HEAD:
        restore->loader = loader_new(path_in(restore, restore->stage, HOME_STORE), error);
        return restore->loader != NULL;
    case BACKUP_BROKER_KEY:
        keypair_from_secret(item->text, &keys);
        return keypair_save(path_in(restore, restore->stage, HOME_BROKER_KEY), &keys, error);
    case BACKUP_ROW:
        return loader_add(restore->loader, (Row){item->key, item->data}, error);
    case BACKUP_BLOB:
        return stage_chunk(restore, item, error);
    default:
        return loader_finish(restore->loader, error);
    }
}

static bool unpack(Restore *restore, const char *file, StoreReport *report, GError **error)
{
    BackupSink sink = {.take = stage_item, .data = restore};
    bool done = tree_remove(restore->stage, error) && backup_file_read(file, &sink, error);
    g_clear_pointer(&restore->loader, loader_free);
    *report = sink.totals;
    return done;
}

static bool save_revocations(void *state, GError **error)
{
    const Restore *restore = state;
    g_autoptr(Store) store = store_open(path_in(restore, restore->home, HOME_STORE), error);
    return store && revocations_save(restore->home, store, NULL, error);
}

/*
 * After a crash, the home's file of revoked keys may lack the latest ones, so they are read from the old
 * store if it opens.
 */
static void recover_revocations(Restore *restore)
{
    const char *store = path_in(restore, restore->home, HOME_STORE);
    if (home_check_has_store(restore->home, NULL) && snapshot_probe(store, NULL))
        run_isolated(store, save_revocations, restore, sizeof *restore, NULL);
}

static bool apply_own_command(Store *store, Op op, const void *request, Applied *applied, Arena *arena,
                              GError **error)
{
    Bytes body = msgpack_encode_in(OPS[op].request, request, arena);
    CommitResult result = COMMIT_AGAIN;
    while (result == COMMIT_AGAIN) {
        store_begin(store);
        store_forget_position(store);
        Command command = {.request = {.op = OPS[op].name, .body = body},
                           .now = clock_wall(),
                           .clock = rules_load_clock(store)};
        rules_apply(store, &command, applied, arena);
        result = store_commit(store, error);
    }
    return result == COMMIT_DONE &&
           (!applied->reply.code ||
            fail(error, error_code_named(applied->reply.code), "%s", applied->reply.message));
}

/* The backup may have been taken between two slices of a large request. */
static bool finish_slices(Store *store, GError **error)
{
    for (;;) {
        g_autoptr(Arena) arena = arena_new();
        store_begin(store);
        SliceRun request = {rules_next_unfinished_team(store, 0)};
        store_abort(store);
        if (!request.team)
            return true;
        if (!apply_own_command(store, OP_SLICE_RUN, &request, &(Applied){0}, arena, error))
            return false;
    }
}

static bool begin_epoch(Restore *restore, StoreReport *report, GError **error)
{
    EpochBegin request;
    recover_revocations(restore);
    if (!revocations_load(restore->home, &request.revoked, restore->arena, error))
        return false;
    g_autoptr(Store) store = store_open(path_in(restore, restore->stage, HOME_STORE), error);
    if (!store || !rules_migrate(store, error))
        return false;
    Applied applied;
    Admitted *admitted = ARENA_NEW(restore->arena, Admitted);
    report->admitted = admitted;
    return finish_slices(store, error) &&
           apply_own_command(store, OP_EPOCH_BEGIN, &request, &applied, restore->arena, error) &&
           store_checkpoint(store, error) == COMMIT_DONE &&
           msgpack_decode(&ADMITTED_TYPE, applied.reply.body, admitted, restore->arena, error) &&
           revocations_save(restore->home, store, NULL, error);
}

static bool path_exists(const char *path)
{
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool move_entry(const Restore *restore, const char *entry, const char *from, const char *to,
                       GError **error)
{
    const char *source = path_in(restore, from, entry), *target = path_in(restore, to, entry);
    g_autofree char *source_folder = g_path_get_dirname(source), *target_folder = g_path_get_dirname(target);
    return !path_exists(source) ||
           (folder_make(target_folder, error) &&
            (rename(source, target) == 0 ||
             fail_errno(error, ERROR_STORAGE, "cannot move %s to %s", source, target)) &&
            folder_sync(target_folder, error) && folder_sync(source_folder, error));
}

static const char *unused_aside_path(const Restore *restore)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *name = g_date_time_format(now, ASIDE_PREFIX "%Y%m%dT%H%M%SZ");
    const char *first = path_in(restore, restore->home, name), *path = first;
    for (int number = 2; path_exists(path); number++)
        path = arena_printf(restore->arena, "%s-%d", first, number);
    return path;
}

/*
 * The renames are not atomic together, so a marker file keeps brokers from starting until the last one is
 * done.
 */
static bool swap_into_place(const Restore *restore, StoreReport *report, GError **error)
{
    const char *marker = path_in(restore, restore->home, HOME_STORE STORE_RESTORING_SUFFIX);
    const char *aside = unused_aside_path(restore);
    if (!file_save(marker, "", error) || !folder_sync(restore->home, error))
        return false;
    crash_mark_clear(restore->home);
    for (size_t i = 0; i < G_N_ELEMENTS(REPLACED_ENTRIES); i++)
        if (!move_entry(restore, REPLACED_ENTRIES[i], restore->home, aside, error) ||
            !move_entry(restore, REPLACED_ENTRIES[i], restore->stage, restore->home, error))
            return false;
    report->set_aside = path_exists(aside) ? aside : NULL;
    return tree_remove(marker, error) && folder_sync(restore->home, error);
}

static int take_lock(const Restore *restore, GError **error)
{
    g_autoptr(GError) cause = NULL;
    int fd = file_lock(path_in(restore, restore->home, HOME_BROKER_LOCK), &cause);
    if (fd >= 0)
        crash_mark_from_socket(restore->home);
    else if (error_code(cause) == ERROR_CONFLICT)
        error_set(error, ERROR_CONFLICT, "a broker or a restore is running for %s; `lead broker stop` first",
                  restore->home);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return fd;
}

bool backup_restore(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error)
{
    Restore restore = {.arena = arena, .home = home};
    restore.stage = path_in(&restore, home, STAGING_FOLDER);
    g_auto(Descriptor) lock = home_prepare(home, error) ? take_lock(&restore, error) : -1;
    if (lock < 0)
        return false;
    bool done = unpack(&restore, file, report, error) && begin_epoch(&restore, report, error) &&
                swap_into_place(&restore, report, error);
    tree_remove(restore.stage, NULL);
    if (done)
        home_register(file);
    report->file = arena_text(arena, file);
    return done;
}
