#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "worker-shim/proxy/handshake.h"
#include "worker-shim/sandbox/backend.h"
#include "worker-shim/sandbox/caches.h"
#include "worker-shim/sandbox/file_access.h"
#include "worker-shim/sandbox/network.h"
#include "worker-shim/sandbox/terminal.h"
#include "worker-shim/sandbox/worktree_mount.h"

#define BWRAP "bwrap"
#define OR_UNCONFINED "or pass --sandbox none to run it unconfined"

static bool is_folder(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

static void add_mount(Command *command, const Mount *mount, TextList *hidden_folders)
{
    const char *path = mount->path, *source = mount->source ? mount->source : path;
    switch (mount->access) {
    case ACCESS_READ:
        ADD(command, "--ro-bind", source, path);
        break;
    case ACCESS_WRITE:
        ADD(command, "--bind", source, path);
        break;
    case ACCESS_PRIVATE:
        ADD(command, "--tmpfs", path);
        break;
    case ACCESS_EMPTY:
    case ACCESS_HIDDEN:
        if (is_folder(source)) {
            ADD(command, "--tmpfs", path);
            *LIST_PUSH(command->arena, hidden_folders) = path;
        } else {
            ADD(command, "--dev-bind", "/dev/null", path);
        }
        break;
    case ACCESS_DEVICES:
        ADD(command, "--dev", path);
        break;
    case ACCESS_PROCESSES:
        ADD(command, "--proc", path);
        break;
    case ACCESS_LINK: {
        const char *target = arena_take(command->arena, g_file_read_link(path, NULL));
        if (target)
            ADD(command, "--symlink", target, path);
        break;
    }
    }
}

static void add_mounts(Command *command, MountList mounts)
{
    TextList hidden_folders = {0};
    LIST_EACH (mount, mounts)
        add_mount(command, mount, &hidden_folders);
    /* Hidden folders become read-only last, since mount points may have to be made in them. */
    LIST_EACH (path, hidden_folders)
        ADD(command, "--remount-ro", *path);
}

static bool add_worker_folder(Command *command, const char *folder, Program *program, GError **error)
{
    const char *state = arena_printf(command->arena, "%s/" WORKER_STATE, folder);
    const char *socket = arena_printf(command->arena, "%s/" WORKER_SOCKET, folder);
    const char *scratchpad = arena_printf(command->arena, "%s/" WORKER_SCRATCHPAD, folder);
    ADD(command, "--bind", state, INSIDE_FOLDER "/" WORKER_STATE);
    ADD(command, "--ro-bind-try", socket, INSIDE_FOLDER "/" WORKER_SOCKET);
    ADD(command, "--ro-bind-try", scratchpad, INSIDE_FOLDER "/" WORKER_SCRATCHPAD);
    program_set_folder(program, INSIDE_FOLDER);
    program_set_variable(program, "XDG_STATE_HOME", INSIDE_FOLDER "/" WORKER_STATE);
    return folder_make(state, error);
}

static void reveal_ca_certificates(const Confinement *confinement, MountTable *table, const Program *program,
                                   Arena *arena)
{
    PairList authorities = network_ca_variables(program->environment, arena);
    LIST_EACH (authority, authorities)
        if (!file_access_agent_controls(confinement, table, authority->value, arena))
            mount_table_reveal(table, authority->value);
}

static bool bubblewrap_wrap(const Confinement *confinement, Program *program, Arena *arena, GError **error)
{
    g_autoptr(MountTable) table = file_access_table(confinement, program, arena, error);
    if (!table)
        return false;
    const char *bwrap = file_access_find_program(confinement, table, BWRAP, arena);
    if (!bwrap)
        return fail(error, ERROR_FAILED,
                    "the sandbox needs bubblewrap, and there is no bwrap on the PATH outside the workspace; "
                    "install it (apt install bubblewrap), " OR_UNCONFINED);

    Command command = {.arena = arena};
    ADD(&command, bwrap, "--cap-drop", "ALL", "--unshare-pid", "--unshare-ipc", "--new-session",
        "--die-with-parent");
    if (network_is_closed(confinement))
        ADD(&command, "--unshare-net");
    reveal_ca_certificates(confinement, table, program, arena);
    MountList mounts = worktree_mount_list(confinement, table, arena);
    worktree_mount_keep_program(confinement, table, program, &mounts, arena);
    const char *shim = sandbox_shim(confinement, arena);
    if (g_str_has_prefix(shim, INSIDE_BIN))
        *LIST_PUSH(arena, &mounts) =
            (Mount){shim, ACCESS_READ, arena_take(arena, program_path("worker-shim"))};
    add_mounts(&command, mounts);
    if (confinement->folder && !add_worker_folder(&command, confinement->folder, program, error))
        return false;
    caches_add(&command, confinement, program);
    ADD(&command, "--chdir", sandbox_directory(confinement, arena));
    if (confinement->proxy)
        ADD(&command, "--ro-bind", confinement->proxy, INSIDE_PROXY, "--", shim, LAUNCH_COMMAND);
    else
        ADD(&command, "--");
    text_list_add_all(arena, &command.words, sandbox_terminal_argv(confinement, program->argv, arena));
    *LIST_PUSH(arena, &command.words) = NULL;
    program->argv = command.words.items;
    return network_issue_ticket(confinement, program, error);
}

static const char *bubblewrap_advice(const char *output)
{
    const char *line = g_str_has_prefix(output, BWRAP ": ") ? output : strstr(output, "\n" BWRAP ": ");
    if (!line)
        return NULL;
    /* The sandbox itself was set up, but the program is missing from it. */
    if (strstr(line, BWRAP ": execvp "))
        return NULL;
    if (g_regex_match_simple("namespace|[ug]id map|Operation not permitted|make / slave", line, 0, 0))
        return "this machine does not let bubblewrap make namespaces; allow user namespaces (sysctl "
               "user.max_user_namespaces and kernel.unprivileged_userns_clone; on Ubuntu, load the AppArmor "
               "profile squadbus-bwrap, as deploy.md says; in a container, its seccomp and AppArmor "
               "options), " OR_UNCONFINED;
    return "bubblewrap could not set up the sandbox; correct what it names, " OR_UNCONFINED;
}

static bool is_bubblewrap_process(const Process *process)
{
    g_autofree char *name = process_file(process->pid, "comm", NULL);
    return g_strcmp0(name, BWRAP "\n") == 0;
}

const SandboxBackend BUBBLEWRAP_BACKEND = {bubblewrap_wrap, bubblewrap_advice, is_bubblewrap_process,
                                           INSIDE_FOLDER};
