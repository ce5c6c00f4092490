/*
 * Where package managers keep their files in a sandbox, as data/caches/tools.yaml says.
 *
 * The user's own caches are read-only there. The members that write share one cache instead, and each member
 * has a folder for what must not be shared. A worker's first program fills both from the user's caches.
 */
#pragma once

#include "worker-shim/sandbox/backend.h"

#define INSIDE_CACHE INSIDE_FOLDER "/cache"
#define INSIDE_TOOLS INSIDE_FOLDER "/tools"
#define WARM_COMMAND "warm"

/* Adds the mounts to bubblewrap's command, and the variables to the program. It may change the argv. */
void caches_add(Command *command, const Confinement *confinement, Program *program);
/* The user's own downloads, which the sandbox must show because its caches link to them. */
TextList caches_of_user(char **environment, Arena *arena);
/* Removes the variables that name the user's caches. It is for a container, whose tools use its own home. */
void caches_unset_variables(Program *program, Arena *arena);

/* The package cache of all agents that write. It is never the user's own, whose contents run unconfined. */
const char *caches_shared_folder(Arena *arena);
/* Where the sandbox has that tool's files. */
const char *caches_folder(const ToolCache *tool, Arena *arena);
/*
 * `worker-shim warm JOB PROGRAM...`: fills the folders, then becomes the program. Agents can put links in
 * those folders, so it runs inside the sandbox. It returns only on failure.
 */
int caches_warm(char **words, GError **error);
