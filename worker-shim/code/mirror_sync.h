/* A host's mirror of a team's repository, and the parcels that go between it and the broker. */
#pragma once

#include "client/client.h"
#include "git/history.h"

typedef struct {
    Client *client;
    const Codebase *code;
    bool is_local; /* so the base comes from the user's repository */
    Git mirror;
    Signature signature;
    Arena *arena;
} MirrorSync;

const char *mirror_path_of(const Codebase *code, Arena *arena);
/* The client is bound to the team. */
bool sync_open(MirrorSync *sync, Client *client, const Codebase *code, bool is_local, Arena *arena,
               GError **error);

/* With its extras. */
bool sync_fetch_base(const MirrorSync *sync, GError **error);
/* The extras of a team's base. False, with none, if the mirror lacks them. `snapshot` may be NULL. */
bool sync_load_snapshot(const MirrorSync *sync, const char *snapshot, Extras *extras);
/* From the user's repository, and unless `extras` is NULL with those. */
bool sync_import(const MirrorSync *sync, const char *commit, Extras *extras, GError **error);
/* Fetches what the mirror lacks of these parcels, and lists them, oldest first. */
bool sync_fetch(const MirrorSync *sync, IntList parcels, ParcelList *fetched, GError **error);

/* Uploads what the commit has beyond those in `known`. With nothing, there are no blobs. */
bool sync_upload(const MirrorSync *sync, const char *commit, TextList known, TextList *blobs, GError **error);
/* Uploads those of the extras that `earlier` does not list. */
bool sync_upload_extras(const MirrorSync *sync, const Extras *extras, const Extras *earlier, TextList *blobs,
                        GError **error);
