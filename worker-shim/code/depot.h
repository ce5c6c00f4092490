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

bool depot_fetch_base(const Depot *depot, GError **error);
/* From the user's repository. */
bool depot_import(const Depot *depot, const char *commit, GError **error);
/* Fetches what the mirror lacks of these parcels, and adds their commits to the list, oldest first. */
bool depot_fetch(const Depot *depot, IntList parcels, TextList *commits, GError **error);

/* Uploads what the commit has beyond those in `known`. With nothing, there are no blobs. */
bool depot_upload(const Depot *depot, const char *commit, TextList known, TextList *blobs, GError **error);
