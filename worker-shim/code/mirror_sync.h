/*
 * Moves commits between a host's mirror of a team's repository and the broker, which stores them as parcels.
 */
#pragma once

#include "client/client.h"
#include "git/merge.h"

typedef struct {
    Client *client;
    const Codebase *code;
    bool is_local; /* the base comes from the user's repository on this machine */
    Git mirror;
    CommitAuthor signature;
    Arena *arena;
} MirrorSync;

const char *codebase_mirror_path(const Codebase *code, Arena *arena);
/* Whether sync_borrow_base has left the history for sync_fetch_base to copy. */
bool codebase_awaits_history(const Codebase *code, Arena *arena);
/* The client must have chosen the team. */
bool sync_open(MirrorSync *sync, Client *client, const Codebase *code, bool is_local, Arena *arena,
               GError **error);

/* Brings the team's base commit and its extras into the mirror. */
bool sync_fetch_base(const MirrorSync *sync, GError **error);
/*
 * Does as much of that as a checkout needs, and gives the extras. Until sync_fetch_base has been called, only
 * a git from sync_with_base may be able to read the base. That git sees all of the user's objects, so it must
 * neither write objects nor run in a sandbox.
 */
bool sync_borrow_base(const MirrorSync *sync, Extras *extras, GError **error);
/* Whether the links that sync_borrow_base has made are still there. */
bool sync_is_borrowing(const MirrorSync *sync);
Git sync_with_base(const MirrorSync *sync, const Git *git);
/* Loads the extras of a base. If `snapshot` is NULL or unknown, it clears `extras` and returns false. */
bool sync_load_snapshot(const MirrorSync *sync, const char *snapshot, Extras *extras);
/* Copies a commit from the user's repository into the mirror, with its extras unless `extras` is NULL. */
bool sync_import(const MirrorSync *sync, const char *commit, Extras *extras, GError **error);
/* Fetches what the mirror lacks of these parcels, and lists them, oldest first. */
bool sync_fetch(const MirrorSync *sync, IntList parcels, ParcelList *fetched, GError **error);
/*
 * Fetches the parcels, and merges them with the base. `pinned` is the parcel of a branch to merge into, or 0.
 * `new_base` is set only if one of the user's commits has taken the place of the base.
 */
bool sync_merge(const MirrorSync *sync, IntList ids, int64_t pinned, Merged *merged, const char **new_base,
                GError **error);

/* Uploads the commit's history since `known`. If that is empty, no blobs are added. */
bool sync_upload(const MirrorSync *sync, const char *commit, TextList known, TextList *blobs, GError **error);
/* Uploads those of the extras that `earlier` does not list. */
bool sync_upload_extras(const MirrorSync *sync, const Extras *extras, const Extras *earlier, TextList *blobs,
                        GError **error);
