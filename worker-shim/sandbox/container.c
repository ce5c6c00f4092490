/*
 * A Podman or Docker container as the sandbox. Of its host it sees only the workspace, the writable paths,
 * its worker's folder and worker-shim. exec/exec.h says how the program is started there.
 */
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "client/step.h"
#include "worker-shim/exec/exec.h"
#include "worker-shim/proxy/handshake.h"
#include "worker-shim/sandbox/backend.h"
#include "worker-shim/sandbox/caches.h"
#include "worker-shim/sandbox/file_access.h"
#include "worker-shim/sandbox/network.h"
#include "worker-shim/sandbox/terminal.h"
#include "worker-shim/sandbox/worktree_mount.h"

#define ENGINE_VARIABLE "SQUADBUS_ENGINE"
#define START_FAILURE "the container did not start"
/* data/container/worker-shim has the same path. */
#define INSIDE_LIB INSIDE_FOLDER "/lib"
#define INSIDE_SOCKET INSIDE_FOLDER "/keeper.sock"

/* These variables describe the host, and would mislead the image's programs. */
static const char *const HOST_VARIABLES[] = {
    "LD_*",    "XDG_*",  "SHELL",      "USER",       "LOGNAME",    "HOSTNAME",  "OLDPWD",      "MAIL",
    "LOCPATH", "*_CA_*", "SSL_CERT_*", "PYTHONHOME", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "CONTAINERS_*",
};

static const char *find_engine(const Confinement *confinement, const MountTable *table, Arena *arena,
                               GError **error)
{
    const char *chosen = g_getenv(ENGINE_VARIABLE);
    const char *const *names =
        text_is_empty(chosen) ? (const char *[]){"podman", "docker", NULL} : (const char *[]){chosen, NULL};
    for (const char *const *name = names; *name; name++) {
        const char *path = file_access_find_program(confinement, table, *name, arena);
        if (path)
            return path;
    }
    error_set(
        error, ERROR_FAILED,
        "--runtime container needs %s, and there is none on the PATH outside the workspace; install one "
        "(apt install podman), or leave the flag out",
        text_is_empty(chosen) ? "podman or docker" : arena_printf(arena, "%s (" ENGINE_VARIABLE ")", chosen));
    return NULL;
}

/* The engines read a mount as a line of CSV. */
static const char *csv_field(const char *key, const char *value, Arena *arena)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\"", "\"\"", 0);
    return arena_printf(arena, "\"%s=%s\"", key, escaped->str);
}

static void add_bind(Command *command, const char *source, const char *target, bool writable)
{
    Arena *arena = command->arena;
    ADD(command, "--mount",
        arena_printf(arena, "type=bind,%s,%s%s", csv_field("source", source, arena),
                     csv_field("target", target, arena), writable ? "" : ",readonly=true"));
}

static bool is_within_any(const char *path, TextList folders)
{
    LIST_EACH (folder, folders)
        if (path_is_within(path, *folder))
            return true;
    return false;
}

/* Mounts the parts of the table that the container gets. add_shim mounts worker-shim separately. */
static void add_mounts(Command *command, const Confinement *confinement, MountTable *table,
                       const char *empty_folder)
{
    Arena *arena = command->arena;
    g_autofree char *shim = program_path("worker-shim");
    const char *workspace = path_resolve(arena, sandbox_workspace_top(confinement));
    TextList shown = parent_instructions(confinement->shown_at, arena);
    LIST_EACH (file, shown)
        if (mount_table_access(table, *file) == ACCESS_READ && access(*file, R_OK) == 0)
            add_bind(command, *file, *file, false);
    shown = (TextList){0};
    *LIST_PUSH(arena, &shown) = workspace;
    add_bind(command, workspace, workspace, mount_table_access(table, workspace) == ACCESS_WRITE);
    MountList mounts = worktree_mount_list(confinement, table, arena);
    LIST_EACH (mount, mounts) {
        const char *path = mount->path;
        if (mount->access == ACCESS_WRITE)
            *LIST_PUSH(arena, &shown) = path;
        if (g_str_equal(path, workspace) || mount->access == ACCESS_LINK || g_str_equal(path, shim) ||
            !(mount->source || is_within_any(path, shown)))
            continue;
        if (mount->access == ACCESS_READ || mount->access == ACCESS_WRITE)
            add_bind(command, mount->source ? mount->source : path, path, mount->access == ACCESS_WRITE);
        else
            add_bind(command, g_file_test(path, G_FILE_TEST_IS_DIR) ? empty_folder : "/dev/null", path,
                     false);
    }
    for (const char *const *folder = (const char *[]){confinement->mirror, confinement->trusted, NULL};
         *folder; folder++)
        if (access(*folder, F_OK) == 0)
            add_bind(command, *folder, *folder, false);
}

static int add_library(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, void *data)
{
    Command *command = data;
    const char *path = library->dlpi_name;
    const char *real = g_path_is_absolute(path) ? path_resolve(command->arena, path) : NULL;
    if (!real)
        return 0;
    add_bind(command, real, arena_printf(command->arena, INSIDE_LIB "%s", strrchr(path, '/')), false);
    if (library->dlpi_addr == getauxval(AT_BASE))
        add_bind(command, real, INSIDE_LIB "/loader", false);
    return 0;
}

/* Adapters name worker-shim by its path on the host, so it is mounted at that path too. */
static void add_shim(Command *command, const Confinement *confinement)
{
    const char *shim = arena_take(command->arena, program_path("worker-shim"));
    const char *script = arena_take(command->arena, data_path("container/worker-shim"));
    dl_iterate_phdr(add_library, command);
    add_bind(command, shim, INSIDE_LIB "/worker-shim", false);
    add_bind(command, script, INSIDE_BIN "/worker-shim", false);
    if (g_str_equal(shim, sandbox_shim(confinement, command->arena)))
        add_bind(command, script, shim, false);
}

static void add_worker_folder(Command *command, const char *folder)
{
    static const char *const ENTRIES[] = {WORKER_STATE, WORKER_SOCKET, WORKER_SCRATCHPAD};
    for (size_t i = 0; i < G_N_ELEMENTS(ENTRIES); i++) {
        const char *path = arena_printf(command->arena, "%s/%s", folder, ENTRIES[i]);
        if (access(path, F_OK) == 0)
            add_bind(command, path, arena_printf(command->arena, INSIDE_FOLDER "/%s", ENTRIES[i]),
                     g_str_equal(ENTRIES[i], WORKER_STATE));
    }
}

static void add_run_options(Command *command, const char *engine, const ContainerSpec *spec)
{
    Arena *arena = command->arena;
    ADD(command, "--rm", "--pull=never", "--label=squadbus", "--log-driver=none", "--no-healthcheck",
        "--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable", "--workdir=/",
        arena_printf(arena, "--user=%u:%u", getuid(), getgid()));
    /* Without this, rootless Podman would map us to a user that owns none of our files. */
    if (getuid() != 0 && g_str_has_suffix(engine, "podman"))
        ADD(command, "--userns=keep-id");
    if (spec->memory)
        ADD(command, arena_printf(arena, "--memory=%s", spec->memory),
            arena_printf(arena, "--memory-swap=%s", spec->memory));
    if (spec->cpus)
        ADD(command, arena_printf(arena, "--cpus=%s", spec->cpus));
}

/* Returns the variables that name the user's certificate authorities inside the container. */
static PairList add_network(Command *command, const Confinement *confinement, const MountTable *table,
                            const char *engine, char **environment)
{
    Arena *arena = command->arena;
    if (network_is_closed(confinement))
        ADD(command, "--network=none");
    /* Podman would otherwise copy the user's proxy variables in, with their credentials. */
    if (network_is_closed(confinement) && g_str_has_suffix(engine, "podman"))
        ADD(command, "--http-proxy=false");
    if (confinement->proxy)
        add_bind(command, confinement->proxy, INSIDE_PROXY, false);
    PairList authorities = network_ca_variables(environment, arena), inside = {0};
    LIST_EACH (authority, authorities) {
        /*
         * A folder of certificates is skipped: it is mostly links, which would lead nowhere in the container.
         */
        if (!g_file_test(authority->value, G_FILE_TEST_IS_REGULAR) ||
            mount_table_access(table, authority->value) == ACCESS_HIDDEN ||
            file_access_agent_controls(confinement, table, authority->value, arena))
            continue;
        const char *path = arena_printf(arena, INSIDE_FOLDER "/authorities/%s", authority->name);
        add_bind(command, authority->value, path, false);
        *LIST_PUSH(arena, &inside) = (Pair){authority->name, path};
    }
    return inside;
}

static void set_environment(Program *program, const char *workspace)
{
    g_auto(GStrv) all = g_strdupv(program->environment);
    for (char **name = all; *name; name++) {
        /* An adapter has set this variable for the container, so it stays. */
        if (strstr(*name, "=" INSIDE_FOLDER "/"))
            continue;
        (*name)[strcspn(*name, "=")] = '\0';
        for (size_t i = 0; i < G_N_ELEMENTS(HOST_VARIABLES); i++)
            if (g_pattern_match_simple(HOST_VARIABLES[i], *name))
                program->environment = g_environ_unsetenv(program->environment, *name);
    }
    program_set_folder(program, INSIDE_FOLDER);
    program_set_variable(program, "HOME", INSIDE_FOLDER "/" WORKER_STATE);
    program_set_variable(program, "PWD", workspace);
    /* exec/init.c appends the image's own PATH. */
    program_set_variable(program, "PATH", INSIDE_BIN);
}

static void wrap_in_exec(const ExecJob *job, Program *program, Arena *arena)
{
    g_auto(GStrv) host_environment = g_get_environ();
    char **inner_environment = program->environment;
    exec_wrap(job, host_environment, program, arena);
    g_strfreev(inner_environment);
    program->environment = g_strdupv(program->environment);
}

static bool container_wrap(const Confinement *confinement, Program *program, Arena *arena, GError **error)
{
    const char *folder = confinement->folder, *image = confinement->container.image;
    g_autoptr(MountTable) table = file_access_table(confinement, program, arena, error);
    const char *engine = table ? find_engine(confinement, table, arena, error) : NULL;
    if (!engine)
        return false;
    const char *workspace = sandbox_directory(confinement, arena);
    if (!folder || !image || !workspace || !workspace[1])
        return fail(error, ERROR_INVALID,
                    "a container needs a worker, an image, and a workspace other than /");
    const char *empty_folder = arena_printf(arena, "%s/empty", folder);
    if (!folder_make(empty_folder, error) ||
        !folder_make(arena_printf(arena, "%s/" WORKER_STATE, folder), error))
        return false;

    const char *record = exec_new_record(folder, arena), *name = strrchr(record, '/') + 1;
    Command start = {.arena = arena}, undo = {.arena = arena};
    ADD(&start, engine, "run", "--name", name);
    add_run_options(&start, engine, &confinement->container);
    add_mounts(&start, confinement, table, empty_folder);
    add_worker_folder(&start, folder);
    add_shim(&start, confinement);
    PairList authorities = add_network(&start, confinement, table, engine, program->environment);
    add_bind(&start, arena_printf(arena, "%s/" RECORD_SOCKET, record), INSIDE_SOCKET, false);
    ADD(&start, "--entrypoint", INSIDE_LIB "/loader", "--", image, "--library-path", INSIDE_LIB,
        INSIDE_LIB "/worker-shim", EXEC_COMMAND, "container", INSIDE_SOCKET);
    ADD(&undo, engine, "rm", "--force", "--volumes", name);
    if (g_str_has_suffix(engine, "podman"))
        ADD(&undo, "--ignore");

    program->argv = sandbox_terminal_argv(confinement, program->argv, arena);
    caches_unset_variables(program, arena);
    set_environment(program, workspace);
    program->environment = environment_with(program->environment, authorities);
    if (!network_issue_ticket(confinement, program, error))
        return false;
    wrap_in_exec(&(ExecJob){.folder = folder,
                            .record = record,
                            .directory = workspace,
                            .start = start.words,
                            .undo = undo.words,
                            .failure = START_FAILURE},
                 program, arena);
    return true;
}

static const char *container_advice(const char *output)
{
    if (!strstr(output, START_FAILURE ": "))
        return NULL;
    if (g_regex_match_simple("image not known|no such image", output, G_REGEX_CASELESS, 0))
        return "squadbus does not pull images; pull or build this one on that host, as the user that runs "
               "squadbus";
    return "check that this user can run that image with podman or docker on that host";
}

static bool is_container_process(const Process *process)
{
    return exec_is_wrapped(process->pid);
}

const SandboxBackend CONTAINER_BACKEND = {container_wrap, container_advice, is_container_process,
                                          INSIDE_FOLDER};
