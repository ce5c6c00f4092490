/*
 * Confines a program. Each backend turns a Confinement and a program into another program.
 *
 * Under bubblewrap:
 * - Everything inside is killed when the program's first process ends, or the thread that started it.
 * - A death by signal N shows as an exit with status 128 + N, as in a shell. The status says "killed" only
 *   when the sandbox itself was.
 * - A sandbox that cannot start exits with status 1, and says why on standard error: see sandbox_advice.
 */
#pragma once

#include "base/paths.h"
#include "base/process_tree.h"
#include "base/program.h"
#include "schemas/types.h"

/*
 * These are the entries of Confinement.folder. The caller creates the socket and the scratchpad before the
 * program starts, and replaces neither while the program runs, though it may replace the scratchpad's files.
 * sandbox_wrap creates the state folder.
 */
#define WORKER_SOCKET "tools.sock"
#define WORKER_SCRATCHPAD "scratchpad"
/* Where the program finds the socket. */
#define TOOLS_VARIABLE "SQUADBUS_TOOLS"

/*
 * Rewrites the program's argv, environment and directory, in the arena. The caller's environment is not
 * changed in place. The result depends on the files on disk, so call this again for each start. If the
 * confinement has a folder, SQUADBUS_TOOLS and SQUADBUS_SCRATCHPAD are set. Without a sandbox, SQUADBUS_TOOLS
 * may be too long for a socket's address, so connect with socket_open.
 */
bool sandbox_wrap(const Confinement *confinement, Program *program, Arena *arena, GError **error);

/* The top of all that counts as the workspace. In a worktree, that may be above Confinement.workspace. */
static inline const char *sandbox_workspace_top(const Confinement *confinement)
{
    return confinement->checkout ? confinement->checkout : confinement->workspace;
}

/* Where the program sees Confinement.workspace. */
const char *sandbox_workspace(const Confinement *confinement, Arena *arena);
/* Where the program finds worker-shim. */
const char *sandbox_shim(const Confinement *confinement, Arena *arena);
/* Where the program sees Confinement.folder. */
const char *sandbox_folder(const Confinement *confinement);

/*
 * Returns advice for the output of a sandboxed program that failed to start, or NULL if the sandbox was not
 * the cause. Errors from sandbox_wrap already include their advice.
 */
const char *sandbox_advice(const char *output);

/*
 * Use in place of process_trees_signal(SIGTERM, ...). It spares the sandbox's own processes, whose death
 * would kill the program before it could clean up. Any other signal goes to the whole tree as usual.
 */
void sandbox_terminate(ProcessFilter is_root, void *data);

/*
 * Returns a sentence for each file or variable that a failed command lacked, with the flag that allows it.
 * NULL if none is found.
 */
const char *sandbox_explain(const Confinement *confinement, const char *command, const char *output,
                            Arena *arena);
