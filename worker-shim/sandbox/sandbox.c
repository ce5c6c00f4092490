#include "worker-shim/sandbox/sandbox.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "client/secrets.h"
#include "worker-shim/sandbox/backend.h"
#include "worker-shim/sandbox/network.h"
#include "worker-shim/sandbox/terminal.h"

#define SCRATCHPAD_VARIABLE "SQUADBUS_SCRATCHPAD"
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

void program_set_variable(Program *program, const char *name, const char *value)
{
    program->environment = g_environ_setenv(program->environment, name, value, TRUE);
}

void program_set_folder(Program *program, const char *folder)
{
    g_autofree char *socket = g_build_filename(folder, WORKER_SOCKET, NULL);
    g_autofree char *scratchpad = g_build_filename(folder, WORKER_SCRATCHPAD, NULL);
    program_set_variable(program, TOOLS_VARIABLE, socket);
    program_set_variable(program, SCRATCHPAD_VARIABLE, scratchpad);
}

static bool wrap_plain(const Confinement *confinement, Program *program, Arena *arena,
                       G_GNUC_UNUSED GError **error)
{
    program->argv = sandbox_terminal_argv(confinement, program->argv, arena);
    if (confinement->folder)
        program_set_folder(program, confinement->folder);
    return true;
}

static const SandboxBackend PLAIN_BACKEND = {.wrap = wrap_plain};

static const SandboxBackend *const BACKENDS[] = {
    [SANDBOX_BUBBLEWRAP] = &BUBBLEWRAP_BACKEND,
    [SANDBOX_NONE] = &PLAIN_BACKEND,
    [SANDBOX_CONTAINER] = &CONTAINER_BACKEND,
};

static bool path_finds_shim(const char *search_path, const char *shim)
{
    g_auto(GStrv) folders = g_strsplit(search_path, ":", -1);
    for (char **folder = folders; *folder && g_path_is_absolute(*folder); folder++) {
        g_autofree char *candidate = g_build_filename(*folder, "worker-shim", NULL);
        /* This runs for each command, and realpath makes a system call for each part of a path. */
        g_autofree char *real = access(candidate, F_OK) == 0 ? realpath(candidate, NULL) : NULL;
        if (real)
            return g_str_equal(real, shim);
    }
    return false;
}

static void put_shim_on_path(Program *program, const char *shim)
{
    const char *given = g_environ_getenv(program->environment, "PATH");
    const char *search_path = text_is_empty(given) ? DEFAULT_PATH : given;
    g_autofree char *folder = g_path_get_dirname(shim);
    g_autofree char *result = path_finds_shim(search_path, shim)
                                  ? g_strdup(search_path)
                                  : g_strconcat(folder, ":", search_path, NULL);
    program_set_variable(program, "PATH", result);
}

/* Patterns for NAME=VALUE entries that a sandbox never gets, whatever the flags say. */
static const char *const FORBIDDEN_VARIABLES[] = {
    /* These would offer a way out of the sandbox. */
    "TMUX=*",
    "TMUX_*",
    "SSH_AUTH_SOCK=*",
    "SSH_AGENT_PID=*",
    "DOCKER_HOST=*",
    "CONTAINER_HOST=*",
    "DBUS_*",
    "SQUADBUS_HOME=*",
    "SQUADBUS_DATABASE=*",
    "SQUADBUS_JOIN_TOKEN*",
    /* This would name a folder that is read-only or hidden there. */
    "TMPDIR=*",
};

static bool is_forbidden_variable(const char *entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FORBIDDEN_VARIABLES); i++)
        if (g_pattern_match_simple(FORBIDDEN_VARIABLES[i], entry))
            return true;
    /*
     * An agent that runs `lead` marks its children with the `unset` variables, and a member's agent must not
     * pass for such a child.
     */
    g_autofree char *name = g_strndup(entry, strcspn(entry, "="));
    LIST_EACH (glob, agents_combined()->unset)
        if (g_pattern_match_simple(*glob, name))
            return true;
    return false;
}

bool sandbox_strip_variables(const Confinement *confinement, Program *program, TextList *withheld,
                             Arena *arena, GError **error)
{
    char **kept = program->environment;
    for (char **entry = program->environment; *entry; entry++) {
        if (is_forbidden_variable(*entry))
            g_free(*entry);
        else
            *kept++ = *entry;
    }
    *kept = NULL;
    g_autoptr(Secrets) secrets = secrets_new(arena, error);
    if (secrets)
        program->environment = secrets_withhold(secrets, program->environment, confinement->passed, withheld);
    return secrets != NULL;
}

bool sandbox_wrap(const Confinement *confinement, Program *program, Arena *arena, GError **error)
{
    Confinement resolved = *confinement;
    resolved.workspace = arena_take(arena, g_canonicalize_filename(confinement->workspace, NULL));
    /* The user may have moved the repository since the worktree was made. */
    if (resolved.shown_at && !g_file_test(resolved.shown_at, G_FILE_TEST_IS_DIR)) {
        resolved.shown_at = NULL;
        resolved.overlays = (PairList){0};
    }
    if (access(arena_printf(arena, "%s/.", resolved.workspace), X_OK) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot enter %s", resolved.workspace);

    Program wrapped = *program;
    wrapped.directory = resolved.workspace;
    wrapped.environment = program->environment ? g_strdupv(program->environment) : g_get_environ();
    wrapped.environment = g_environ_unsetenv(wrapped.environment, TOOLS_VARIABLE);
    wrapped.environment = g_environ_unsetenv(wrapped.environment, SCRATCHPAD_VARIABLE);
    program_set_variable(&wrapped, "PWD", sandbox_workspace(&resolved, arena));
    put_shim_on_path(&wrapped, sandbox_shim(&resolved, arena));

    /*
     * Secrets are removed before bwrap or podman starts, because those programs' environments can be read
     * from inside.
     */
    if (network_is_closed(&resolved))
        wrapped.environment = network_unset_proxy(wrapped.environment);

    bool is_wrapped = (resolved.sandbox == SANDBOX_NONE ||
                       sandbox_strip_variables(&resolved, &wrapped, &(TextList){0}, arena, error)) &&
                      BACKENDS[resolved.sandbox]->wrap(&resolved, &wrapped, arena, error);
    wrapped.environment = text_vector_take(arena, wrapped.environment);
    if (is_wrapped)
        *program = wrapped;
    return is_wrapped;
}

const char *sandbox_workspace(const Confinement *confinement, Arena *arena)
{
    if (!confinement->shown_at)
        return confinement->workspace;
    return arena_printf(arena, "%s%s", confinement->shown_at,
                        confinement->workspace + strlen(confinement->checkout));
}

const char *sandbox_directory(const Confinement *confinement, Arena *arena)
{
    return confinement->shown_at ? sandbox_workspace(confinement, arena)
                                 : path_resolve(arena, confinement->workspace);
}

const char *sandbox_shim(const Confinement *confinement, Arena *arena)
{
    const char *shim = arena_take(arena, program_path("worker-shim"));
    return confinement->shown_at && path_is_within(shim, confinement->shown_at) ? INSIDE_BIN "/worker-shim"
                                                                                : shim;
}

const char *sandbox_folder(const Confinement *confinement)
{
    const char *inside = BACKENDS[confinement->sandbox]->folder;
    return inside ? inside : confinement->folder;
}

const char *sandbox_advice(const char *output)
{
    const char *advice = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(BACKENDS) && output && !advice; i++)
        if (BACKENDS[i] && BACKENDS[i]->advice)
            advice = BACKENDS[i]->advice(output);
    return advice;
}

static bool is_part_of_a_sandbox(const Process *process)
{
    for (size_t i = 0; i < G_N_ELEMENTS(BACKENDS); i++)
        if (BACKENDS[i] && BACKENDS[i]->owns && BACKENDS[i]->owns(process))
            return true;
    return false;
}

void sandbox_terminate(ProcessFilter is_root, void *data)
{
    process_trees_signal_except(SIGTERM, is_root, data, is_part_of_a_sandbox);
}
