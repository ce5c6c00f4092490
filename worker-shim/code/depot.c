#include "worker-shim/code/depot.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "client/blob.h"
#include "client/call.h"
#include "git/mirror.h"
#include "schemas/codec/json_file.h"
#include "worker-shim/code/extras_archive.h"
#include "worker-shim/code/loans.h"
#include "worker-shim/sandbox/view.h"

const char *depot_mirror_path(const Codebase *code, Arena *arena)
{
    const char *home = arena_take(arena, home_path()), *real = path_resolve(arena, home);
    return arena_printf(arena, "%s/" HOME_MIRRORS "/%s.git", real ? real : home, code->repository);
}

bool depot_open(Depot *depot, Client *client, const Codebase *code, bool is_local, Arena *arena,
                GError **error)
{
    *depot = (Depot){client, code, is_local,
                     .signature = {code->author, code->email, .trailer = code->trailer}, .arena = arena};
    if (!git_is_object_name(code->base) || !code->author || !code->email)
        return fail(error, ERROR_INVALID, "the team's record of its repository is not sound");
    const char *path = depot_mirror_path(code, arena);
    return mirror_hold(path, is_local, arena, error) &&
           mirror_open(path, code->base, code->shallow, &depot->mirror, arena, error);
}

static const char *mirror_entry(const Depot *depot, const char *name, const char *suffix)
{
    return arena_printf(depot->arena, "%s/%s%s", depot->mirror.directory, name, suffix);
}

/* The workers of a host take turns, so that nothing is fetched twice. */
static int take_turn(const Depot *depot, GError **error)
{
    return file_lock_waiting(mirror_entry(depot, "lock", ""), error);
}

static bool take_extras(const Depot *depot, TextList blobs, bool checked, Extras *extras, GError **error)
{
    *extras = (Extras){0};
    if (!blobs.len)
        return true;
    const char *path = mirror_entry(depot, blobs.items[0], ".incoming");
    if (!pieces_download(depot->client, blobs, path, error))
        return false;
    bool taken = extras_take(&depot->mirror, path, checked, extras, error);
    unlink(path);
    return taken;
}

static bool take_bundle(const Depot *depot, TextList blobs, const char *commit, bool checked, GError **error)
{
    if (mirror_has(&depot->mirror, commit))
        return true;
    if (!blobs.len)
        return mirror_keep(&depot->mirror, commit, error);
    const char *path = mirror_entry(depot, blobs.items[0], ".incoming");
    if (!pieces_download(depot->client, blobs, path, error))
        return false;
    bool taken = bundle_take(&depot->mirror, path, commit, checked, error);
    unlink(path);
    return taken;
}

/* The extras come first, as the mirror is taken to have them once it has the commit. */
static bool download(const Depot *depot, const Parcel *parcel, GError **error)
{
    const char *commit = parcel->commit ? parcel->commit : "";
    bool checked = parcel->kind != PARCEL_TARGET;
    g_auto(Descriptor) turn = take_turn(depot, error);
    return turn >= 0 && (mirror_has(&depot->mirror, commit) ||
                         (take_extras(depot, parcel->extras, checked, &(Extras){0}, error) &&
                          take_bundle(depot, parcel->blobs, commit, checked, error)));
}

static bool import_commit(const Depot *depot, const char *commit, GError **error)
{
    const Codebase *code = depot->code;
    if (mirror_has(&depot->mirror, commit))
        return true;
    Git user = git_in(code->root, depot->arena);
    if (!git_has_commit(&user, commit))
        return fail(error, ERROR_FAILED, "the repository %s is gone, or no longer has the commit %s",
                    code->root, commit);
    TextList known = {0};
    const char *candidates[] = {code->base, code->earlier_base};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (mirror_has(&depot->mirror, candidates[i]))
            *LIST_PUSH(depot->arena, &known) = candidates[i];
    return mirror_copy(&depot->mirror, &user, &depot->mirror, commit, known, error);
}

bool depot_import(const Depot *depot, const char *commit, Extras *extras, GError **error)
{
    Git user = git_in(depot->code->root, depot->arena);
    g_auto(Descriptor) turn = take_turn(depot, error);
    return turn >= 0 && import_commit(depot, commit, error) &&
           (!extras || extras_import(&depot->mirror, &user, commit, extras, error));
}

static const char *snapshot_path(const Depot *depot, const char *snapshot)
{
    return mirror_entry(depot, snapshot, ".snapshot");
}

bool depot_load_snapshot(const Depot *depot, const char *snapshot, Extras *extras)
{
    if (snapshot && json_file_load(&EXTRAS_TYPE, snapshot_path(depot, snapshot), extras, depot->arena, NULL))
        return true;
    *extras = (Extras){0};
    return false;
}

static bool has_base(const Depot *depot)
{
    const Codebase *code = depot->code;
    return code->snapshot ? access(snapshot_path(depot, code->snapshot), F_OK) == 0
                          : mirror_has(&depot->mirror, code->base);
}

static bool import_base(const Depot *depot, Extras *extras, GError **error)
{
    const Codebase *code = depot->code;
    Git user = git_in(code->root, depot->arena);
    Extras earlier;
    depot_load_snapshot(depot, code->earlier_snapshot, &earlier);
    return import_commit(depot, code->base, error) &&
           extras_import(&depot->mirror, &user, code->base, extras, error) &&
           extras_import_refs(&depot->mirror, &user, code->base, &earlier, extras, error);
}

static bool download_base(const Depot *depot, const Parcel *base, Extras *extras, GError **error)
{
    const Codebase *code = depot->code;
    if (!base->commit)
        return fail(error, ERROR_FAILED, "the lead's machine could not send the repository: %s", base->error);
    bool is_near = base->shortcut.len && mirror_has(&depot->mirror, code->earlier_base);
    bool has_earlier =
        base->extras_shortcut.len && depot_load_snapshot(depot, code->earlier_snapshot, extras);
    return take_bundle(depot, is_near ? base->shortcut : base->blobs, code->base, false, error) &&
           take_extras(depot, has_earlier ? base->extras_shortcut : base->extras, false, extras, error);
}

bool depot_fetch_base(const Depot *depot, GError **error)
{
    const char *snapshot = depot->code->snapshot;
    Parcel base = {0};
    Extras extras = {0};
    if (has_base(depot))
        return true;
    if (!depot->is_local && !call_parcel_get(depot->client, &(ParcelGet){0}, &base, depot->arena, error))
        return false;
    g_auto(Descriptor) turn = take_turn(depot, error);
    if (turn < 0 || has_base(depot))
        return turn >= 0;
    return (depot->is_local ? import_base(depot, &extras, error)
                            : download_base(depot, &base, &extras, error)) &&
           (!snapshot || json_file_save(&EXTRAS_TYPE, snapshot_path(depot, snapshot), &extras, error));
}

static int compare_ids(const void *first, const void *second)
{
    int64_t a = ((const Parcel *)first)->id, b = ((const Parcel *)second)->id;
    return (a > b) - (a < b);
}

/* A parcel needs only older ones, so by id they are in an order in which each can be taken. */
static void sort_parcels(ParcelList parcels)
{
    if (parcels.len)
        qsort(parcels.items, parcels.len, sizeof *parcels.items, compare_ids);
}

bool depot_fetch(const Depot *depot, IntList parcels, ParcelList *fetched, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    ParcelList asked = {0}, missing = {0};
    IntList wanted = {0};
    LIST_EACH (id, parcels)
        *LIST_PUSH(depot->arena, &wanted) = *id;
    for (size_t i = 0; i < wanted.len; i++) {
        Parcel parcel;
        if (!g_hash_table_add(seen, GINT_TO_POINTER(wanted.items[i])))
            continue;
        if (!call_parcel_get(depot->client, &(ParcelGet){wanted.items[i]}, &parcel, depot->arena, error))
            return false;
        if (i < parcels.len)
            *LIST_PUSH(depot->arena, &asked) = parcel;
        if (mirror_has(&depot->mirror, parcel.commit))
            continue;
        *LIST_PUSH(depot->arena, &missing) = parcel;
        LIST_EACH (id, parcel.needs)
            *LIST_PUSH(depot->arena, &wanted) = *id;
    }
    sort_parcels(missing);
    LIST_EACH (parcel, missing)
        if (!download(depot, parcel, error))
            return false;
    sort_parcels(asked);
    *fetched = asked;
    return true;
}

/* The file outlasts a cut upload: git might not write the same bytes again, and the upload could not resume.
 */
bool depot_upload(const Depot *depot, const char *commit, TextList known, TextList *blobs, GError **error)
{
    if (!bundle_is_needed(&depot->mirror, commit, known))
        return true;
    g_autoptr(GString) range = g_string_new(commit);
    LIST_EACH (other, known)
        g_string_append(range, *other);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, range->str, -1);
    const char *path = mirror_entry(depot, name, ".outgoing"), *draft = mirror_entry(depot, name, ".draft");
    /* Two teams may send the same base. */
    g_auto(Descriptor) turn =
        file_lock_waiting(mirror_entry(depot, known.len ? "sending" : "sharing", ""), error);
    if (turn < 0)
        return false;
    if (access(path, F_OK) != 0 &&
        (!bundle_write(&depot->mirror, draft, commit, known, error) ||
         (rename(draft, path) != 0 && !fail_errno(error, ERROR_FAILED, "cannot write %s", path))))
        return false;
    return pieces_upload(depot->client, path, blobs, depot->arena, error) && tree_remove(path, error);
}

bool depot_upload_extras(const Depot *depot, const Extras *extras, const Extras *earlier, TextList *blobs,
                         GError **error)
{
    if (!extras->refs.len && !extras->submodules.len && !extras->lfs.len)
        return true;
    g_auto(Descriptor) archive = mirror_scratch_file(&depot->mirror, error);
    const char *path = arena_printf(depot->arena, "/proc/self/fd/%d", archive);
    return archive >= 0 && extras_write(&depot->mirror, path, extras, depot->code->base, earlier, error) &&
           pieces_upload(depot->client, path, blobs, depot->arena, error);
}
