#include "worker-shim/code/depot.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "client/blob.h"
#include "client/call.h"
#include "git/mirror.h"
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
    *depot = (Depot){client, code, is_local, .signature = {code->author, code->email, code->trailer},
                     .arena = arena};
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

static bool download(const Depot *depot, TextList blobs, const char *commit, bool checked, GError **error)
{
    g_auto(Descriptor) turn = take_turn(depot, error);
    if (turn < 0 || mirror_has(&depot->mirror, commit))
        return turn >= 0;
    if (!blobs.len)
        return mirror_keep(&depot->mirror, commit, error);
    const char *path = mirror_entry(depot, blobs.items[0], ".incoming");
    if (!pieces_download(depot->client, blobs, path, error))
        return false;
    bool taken = bundle_take(&depot->mirror, path, commit, checked, error);
    unlink(path);
    return taken;
}

bool depot_import(const Depot *depot, const char *commit, GError **error)
{
    const Codebase *code = depot->code;
    g_auto(Descriptor) turn = take_turn(depot, error);
    if (turn < 0 || mirror_has(&depot->mirror, commit))
        return turn >= 0;
    Git user = git_in(code->root, depot->arena);
    if (!git_has_commit(&user, commit))
        return fail(error, ERROR_FAILED, "the repository %s is gone, or no longer has the commit %s",
                    code->root, commit);
    TextList known = {0};
    const char *candidates[] = {code->base, code->earlier_base};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (mirror_has(&depot->mirror, candidates[i]) && git_has_commit(&user, candidates[i]))
            *LIST_PUSH(depot->arena, &known) = candidates[i];
    return mirror_copy(&depot->mirror, &user, &depot->mirror, commit, known, error);
}

bool depot_fetch_base(const Depot *depot, GError **error)
{
    const Codebase *code = depot->code;
    if (mirror_has(&depot->mirror, code->base))
        return true;
    if (depot->is_local)
        return depot_import(depot, code->base, error);
    Parcel base;
    if (!call_parcel_get(depot->client, &(ParcelGet){0}, &base, depot->arena, error))
        return false;
    if (!base.commit)
        return fail(error, ERROR_FAILED, "the lead's machine could not send the repository: %s", base.error);
    bool is_near = base.shortcut.len && mirror_has(&depot->mirror, code->earlier_base);
    return download(depot, is_near ? base.shortcut : base.blobs, code->base, false, error);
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

bool depot_fetch(const Depot *depot, IntList parcels, TextList *commits, GError **error)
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
        if (!download(depot, parcel->blobs, parcel->commit ? parcel->commit : "",
                      parcel->kind != PARCEL_TARGET, error))
            return false;
    sort_parcels(asked);
    LIST_EACH (parcel, asked)
        *LIST_PUSH(depot->arena, commits) = parcel->commit;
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
