#include "worker-shim/code/mirror_sync.h"

#include <stdio.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "client/blob.h"
#include "client/call.h"
#include "git/mirror.h"
#include "git/object_links.h"
#include "schemas/codec/json_file.h"
#include "worker-shim/code/extras.h"
#include "worker-shim/code/mirror_cleanup.h"

#define LINKED_EXTRAS "extras.json"

const char *codebase_mirror_path(const Codebase *code, Arena *arena)
{
    const char *home = arena_take(arena, home_path()), *real = path_resolve(arena, home);
    return arena_printf(arena, "%s/" HOME_MIRRORS "/%s.git", real ? real : home,
                        code->own_mirror ? code->own_mirror : code->repository);
}

bool sync_open(MirrorSync *sync, Client *client, const Codebase *code, bool is_local, Arena *arena,
               GError **error)
{
    *sync = (MirrorSync){client, code, is_local,
                         .signature = {code->author, code->email, .trailer = code->trailer}, .arena = arena};
    if (!git_is_object_name(code->base) || !code->author || !code->email)
        return fail(error, ERROR_INVALID, "the team's record of its repository is invalid");
    const char *path = codebase_mirror_path(code, arena);
    return mirror_hold(path, is_local && !code->own_mirror, arena, error) &&
           mirror_open(path, code->base, code->shallow, &sync->mirror, arena, error);
}

static const char *mirror_entry(const MirrorSync *sync, const char *name, const char *suffix)
{
    return arena_printf(sync->arena, "%s/%s%s", sync->mirror.directory, name, suffix);
}

/* The workers of a host fetch one at a time, so that nothing is fetched twice. */
static int lock_mirror(const MirrorSync *sync, GError **error)
{
    return file_lock_waiting(mirror_entry(sync, "lock", ""), error);
}

static bool download_extras(const MirrorSync *sync, TextList blobs, bool is_untrusted, Extras *extras,
                            GError **error)
{
    *extras = (Extras){0};
    if (!blobs.len)
        return true;
    const char *path = mirror_entry(sync, blobs.items[0], ".incoming");
    if (!blob_download_parts(sync->client, blobs, path, error))
        return false;
    bool is_imported = extras_read(&sync->mirror, path, is_untrusted, extras, error);
    unlink(path);
    return is_imported;
}

static bool download_bundle(const MirrorSync *sync, TextList blobs, const char *commit, bool is_untrusted,
                            GError **error)
{
    if (mirror_has(&sync->mirror, commit))
        return true;
    if (!blobs.len)
        return mirror_add_ref(&sync->mirror, commit, error);
    const char *path = mirror_entry(sync, blobs.items[0], ".incoming");
    if (!blob_download_parts(sync->client, blobs, path, error))
        return false;
    bool is_imported = bundle_import(&sync->mirror, path, commit, is_untrusted, error);
    unlink(path);
    return is_imported;
}

/* The extras are downloaded first, because a mirror that has the commit is assumed to have them too. */
static bool download_parcel(const MirrorSync *sync, const Parcel *parcel, GError **error)
{
    const char *commit = parcel->commit ? parcel->commit : "";
    bool is_untrusted = parcel->kind != PARCEL_TARGET;
    g_auto(Descriptor) lock = lock_mirror(sync, error);
    return lock >= 0 && (mirror_has(&sync->mirror, commit) ||
                         (download_extras(sync, parcel->extras, is_untrusted, &(Extras){0}, error) &&
                          download_bundle(sync, parcel->blobs, commit, is_untrusted, error)));
}

static bool check_user_has(const MirrorSync *sync, const Git *user, const char *commit, GError **error)
{
    return mirror_has(&sync->mirror, commit) || git_has_commit(user, commit) ||
           fail(error, ERROR_FAILED, "the repository %s is gone, or no longer has the commit %s",
                sync->code->root, commit);
}

static TextList bases_in_mirror(const MirrorSync *sync)
{
    const Codebase *code = sync->code;
    TextList known = {0};
    const char *candidates[] = {code->base, code->earlier_base};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (mirror_has(&sync->mirror, candidates[i]))
            *LIST_PUSH(sync->arena, &known) = candidates[i];
    return known;
}

bool sync_import(const MirrorSync *sync, const char *commit, Extras *extras, GError **error)
{
    Git user = git_in(sync->code->root, sync->arena);
    g_auto(Descriptor) lock = lock_mirror(sync, error);
    return lock >= 0 && check_user_has(sync, &user, commit, error) &&
           (mirror_has(&sync->mirror, commit) ||
            mirror_copy(&sync->mirror, &user, &sync->mirror, commit, bases_in_mirror(sync), error)) &&
           (!extras || extras_import(&sync->mirror, &user, commit, extras, error));
}

static const char *snapshot_path(const MirrorSync *sync, const char *snapshot)
{
    return mirror_entry(sync, snapshot, ".snapshot");
}

bool sync_load_snapshot(const MirrorSync *sync, const char *snapshot, Extras *extras)
{
    if (snapshot && json_file_load(&EXTRAS_TYPE, snapshot_path(sync, snapshot), extras, sync->arena, NULL))
        return true;
    *extras = (Extras){0};
    return false;
}

static bool has_base(const MirrorSync *sync)
{
    const Codebase *code = sync->code;
    return code->snapshot ? access(snapshot_path(sync, code->snapshot), F_OK) == 0
                          : mirror_has(&sync->mirror, code->base);
}

/* Until a base's history is copied, this folder has links to the user's objects, and LINKED_EXTRAS. */
static const char *links_path(const MirrorSync *sync)
{
    return arena_printf(sync->arena, "%s" MIRROR_LINKS_SUFFIX "/%s", sync->mirror.directory,
                        sync->code->snapshot ? sync->code->snapshot : "");
}

static bool load_linked_extras(const MirrorSync *sync, Extras *extras)
{
    const char *path = path_join(sync->arena, links_path(sync), LINKED_EXTRAS);
    return json_file_load(&EXTRAS_TYPE, path, extras, sync->arena, NULL);
}

static bool save_snapshot(const MirrorSync *sync, const Extras *extras, GError **error)
{
    const char *snapshot = sync->code->snapshot;
    return !snapshot || json_file_save(&EXTRAS_TYPE, snapshot_path(sync, snapshot), extras, error);
}

static bool copy_history(const MirrorSync *sync, const char *objects, const Extras *extras, GError **error)
{
    Arena *arena = sync->arena;
    Extras earlier;
    sync_load_snapshot(sync, sync->code->earlier_snapshot, &earlier);
    TextList known =
        text_list_concat(arena, bases_in_mirror(sync), extras_objects(NULL, earlier.refs, arena));
    if (!mirror_copy_history(&sync->mirror, objects, extras_objects(sync->code->base, extras->refs, arena),
                             known, error) ||
        !save_snapshot(sync, extras, error))
        return false;
    if (sync->code->snapshot)
        tree_remove(links_path(sync), NULL);
    rmdir(arena_printf(arena, "%s" MIRROR_LINKS_SUFFIX, sync->mirror.directory));
    return true;
}

/* With `may_link`, a long history that is new to the mirror is only linked, and a later call copies it. */
static bool import_base(const MirrorSync *sync, bool may_link, GError **error)
{
    const Codebase *code = sync->code;
    const char *links = links_path(sync), *objects;
    Git user = git_in(code->root, sync->arena);
    Extras extras;
    if (load_linked_extras(sync, &extras))
        return may_link || copy_history(sync, links, &extras, error);
    extras = (Extras){0};
    if (!check_user_has(sync, &user, code->base, error) ||
        !extras_import(&sync->mirror, &user, code->base, &extras, error) ||
        !extras_list_refs(&user, !code->own_mirror, &extras, error) ||
        !(objects = git_common_path(&user, "objects", error)))
        return false;
    return may_link && code->snapshot && !bases_in_mirror(sync).len &&
                   object_links_make(objects, links, sync->arena)
               ? json_file_save(&EXTRAS_TYPE, path_join(sync->arena, links, LINKED_EXTRAS), &extras, error)
               : copy_history(sync, objects, &extras, error);
}

static bool download_base(const MirrorSync *sync, const Parcel *base, Extras *extras, GError **error)
{
    const Codebase *code = sync->code;
    if (!base->commit)
        return fail(error, ERROR_FAILED, "the lead's machine could not send the repository: %s", base->error);
    bool has_earlier_base = base->shortcut.len && mirror_has(&sync->mirror, code->earlier_base);
    bool has_earlier_extras =
        base->extras_shortcut.len && sync_load_snapshot(sync, code->earlier_snapshot, extras);
    return download_bundle(sync, has_earlier_base ? base->shortcut : base->blobs, code->base, false, error) &&
           download_extras(sync, has_earlier_extras ? base->extras_shortcut : base->extras, false, extras,
                           error);
}

static bool fetch_base(const MirrorSync *sync, bool may_link, GError **error)
{
    Parcel base = {0};
    Extras extras = {0};
    if (has_base(sync))
        return true;
    if (!sync->is_local && !call_parcel_get(sync->client, &(ParcelGet){0}, &base, sync->arena, error))
        return false;
    g_auto(Descriptor) lock = lock_mirror(sync, error);
    if (lock < 0 || has_base(sync))
        return lock >= 0;
    return sync->is_local ? import_base(sync, may_link, error)
                          : download_base(sync, &base, &extras, error) && save_snapshot(sync, &extras, error);
}

bool sync_fetch_base(const MirrorSync *sync, GError **error)
{
    return fetch_base(sync, false, error);
}

bool sync_borrow_base(const MirrorSync *sync, Extras *extras, GError **error)
{
    /* This takes no lock, which another member's step holds for as long as it copies the history. */
    if (load_linked_extras(sync, extras))
        return true;
    if (!fetch_base(sync, true, error))
        return false;
    if (!load_linked_extras(sync, extras))
        sync_load_snapshot(sync, sync->code->snapshot, extras);
    return true;
}

bool sync_is_borrowing(const MirrorSync *sync)
{
    return folder_has(links_path(sync), LINKED_EXTRAS);
}

Git sync_with_base(const MirrorSync *sync, const Git *git)
{
    return has_base(sync) ? *git : git_with_objects(git, links_path(sync));
}

bool codebase_awaits_history(const Codebase *code, Arena *arena)
{
    MirrorSync sync = {.code = code, .mirror.directory = codebase_mirror_path(code, arena), .arena = arena};
    return code->snapshot && access(snapshot_path(&sync, code->snapshot), F_OK) != 0;
}

static int compare_ids(const void *first, const void *second)
{
    int64_t a = ((const Parcel *)first)->id, b = ((const Parcel *)second)->id;
    return (a > b) - (a < b);
}

/* A parcel needs only older parcels, so they can be imported in the order of their ids. */
static void sort_parcels(ParcelList parcels)
{
    if (parcels.len)
        qsort(parcels.items, parcels.len, sizeof *parcels.items, compare_ids);
}

bool sync_fetch(const MirrorSync *sync, IntList parcels, ParcelList *fetched, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    ParcelList requested = {0}, missing = {0};
    IntList queue = {0};
    LIST_EACH (id, parcels)
        *LIST_PUSH(sync->arena, &queue) = *id;
    for (size_t i = 0; i < queue.len; i++) {
        Parcel parcel;
        if (!g_hash_table_add(seen, GINT_TO_POINTER(queue.items[i])))
            continue;
        if (!call_parcel_get(sync->client, &(ParcelGet){queue.items[i]}, &parcel, sync->arena, error))
            return false;
        if (i < parcels.len)
            *LIST_PUSH(sync->arena, &requested) = parcel;
        if (mirror_has(&sync->mirror, parcel.commit))
            continue;
        *LIST_PUSH(sync->arena, &missing) = parcel;
        LIST_EACH (id, parcel.needs)
            *LIST_PUSH(sync->arena, &queue) = *id;
    }
    sort_parcels(missing);
    LIST_EACH (parcel, missing)
        if (!download_parcel(sync, parcel, error))
            return false;
    sort_parcels(requested);
    *fetched = requested;
    return true;
}

bool sync_merge(const MirrorSync *sync, IntList ids, int64_t pinned, Merged *merged, const char **new_base,
                GError **error)
{
    ParcelList parcels;
    MergeSourceList sources = {0};
    LIST_PUSH(sync->arena, &sources)->commit = sync->code->base;
    if (!sync_fetch(sync, ids, &parcels, error))
        return false;
    LIST_EACH (parcel, parcels) {
        *LIST_PUSH(sync->arena, &sources) = (MergeSource){
            parcel->commit, parcel->replaces, parcel->kind == PARCEL_MERGED, parcel->id == pinned};
        *new_base = parcel->new_base ? parcel->new_base : *new_base;
    }
    return merge_sources(&sync->mirror, &sync->signature, sources, merged, error);
}

/*
 * The bundle's file stays after an interrupted upload. Git might not write the same bytes again, and the
 * upload could then not resume.
 */
bool sync_upload(const MirrorSync *sync, const char *commit, TextList known, TextList *blobs, GError **error)
{
    if (!bundle_is_needed(&sync->mirror, commit, known))
        return true;
    g_autoptr(GString) range = g_string_new(commit);
    LIST_EACH (other, known)
        g_string_append(range, *other);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, range->str, -1);
    const char *path = mirror_entry(sync, name, ".outgoing"), *draft = mirror_entry(sync, name, ".draft");
    /* The lock is needed because two teams may send the same base. */
    g_auto(Descriptor) lock =
        file_lock_waiting(mirror_entry(sync, known.len ? "sending" : "sharing", ""), error);
    if (lock < 0)
        return false;
    if (access(path, F_OK) != 0 &&
        (!bundle_write(&sync->mirror, draft, commit, known, error) ||
         (rename(draft, path) != 0 && !fail_errno(error, ERROR_FAILED, "cannot write %s", path))))
        return false;
    return blob_upload_parts(sync->client, path, blobs, sync->arena, error) && tree_remove(path, error);
}

bool sync_upload_extras(const MirrorSync *sync, const Extras *extras, const Extras *earlier, TextList *blobs,
                        GError **error)
{
    if (!extras->refs.len && !extras->submodules.len && !extras->lfs.len)
        return true;
    g_auto(Descriptor) archive = mirror_scratch_file(&sync->mirror, error);
    const char *path = arena_printf(sync->arena, "/proc/self/fd/%d", archive);
    return archive >= 0 && extras_write(&sync->mirror, path, extras, sync->code->base, earlier, error) &&
           blob_upload_parts(sync->client, path, blobs, sync->arena, error);
}
