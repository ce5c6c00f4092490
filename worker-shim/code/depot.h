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
} Depot;

const char *depot_mirror_path(const Codebase *code, Arena *arena);
/* The client is bound to the team. */
bool depot_open(Depot *depot, Client *client, const Codebase *code, bool is_local, Arena *arena,
                GError **error);

/* With its extras. */
bool depot_fetch_base(const Depot *depot, GError **error);
/* The extras of a team's base. False, with none, if the mirror lacks them. `snapshot` may be NULL. */
bool depot_load_snapshot(const Depot *depot, const char *snapshot, Extras *extras);
/* From the user's repository, and unless `extras` is NULL with those. */
bool depot_import(const Depot *depot, const char *commit, Extras *extras, GError **error);
/* Fetches what the mirror lacks of these parcels, and lists them, oldest first. */
bool depot_fetch(const Depot *depot, IntList parcels, ParcelList *fetched, GError **error);

/* Uploads what the commit has beyond those in `known`. With nothing, there are no blobs. */
bool depot_upload(const Depot *depot, const char *commit, TextList known, TextList *blobs, GError **error);
/* Uploads those of the extras that `earlier` does not list. */
bool depot_upload_extras(const Depot *depot, const Extras *extras, const Extras *earlier, TextList *blobs,
                         GError **error);
