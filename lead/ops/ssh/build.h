/* A self-contained build for servers: worker-shim, the built-in data, the libraries and the loader. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    char *scratch;  /* a temporary folder */
    int cleanup;    /* from cleanup_arrange; removes that folder if this process is killed */
    const char *id; /* the name of the build's folder on a server, made from its content */
    const char *loader;
    GHashTable *archives; /* the path of the archive for each folder on a server */
    Arena *arena;
} HostBuild;

bool host_build_gather(HostBuild *build, Arena *arena, GError **error);
/* Returns the path of a gzipped tar file that works once it is unpacked in `folder`, or NULL on failure. */
const char *host_build_archive(HostBuild *build, const char *folder, GError **error);
void host_build_clear(HostBuild *build);
