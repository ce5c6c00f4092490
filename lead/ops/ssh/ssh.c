#include "lead/ops/ssh/ssh.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "schemas/codec/json_file.h"
#include "schemas/names.h"

enum {
    /* By default, a jump host's sshd begins to refuse connections when ten are logging in. */
    MAX_PARALLEL_CALLS = 10,
    KEPT_OUTPUT_BYTES = 4096,
};

SshTarget ssh_target_parse(const char *destination, Arena *arena)
{
    bool is_url = g_str_has_prefix(destination, "ssh://");
    const char *user_end = strrchr(destination, '@');
    const char *host = user_end ? user_end + 1 : destination + (is_url ? strlen("ssh://") : 0);
    return (SshTarget){arena_copy(arena, host, strcspn(host, is_url ? ":/" : "")),
                       .destination = destination};
}

static const char *target_path(const Lead *lead, const char *folder, const char *name)
{
    g_autofree char *folded = name_fold(name), *file = g_uri_escape_string(folded, NULL, TRUE);
    return arena_printf(lead->arena, "%s/%s/%s.json", lead->home, folder, file);
}

SshTarget ssh_target_load(const Lead *lead, const char *name)
{
    SshTarget target;
    for (const char *const *folder = (const char *[]){HOME_TUNNELS, HOME_SSH, NULL}; *folder; folder++)
        if (json_file_load(&SSH_TARGET_TYPE, target_path(lead, *folder, name), &target, lead->arena, NULL))
            return target;
    return (SshTarget){0};
}

bool ssh_target_save(const Lead *lead, const SshTarget *target, GError **error)
{
    const char *path = target_path(lead, target->tunnel_port ? HOME_TUNNELS : HOME_SSH, target->name);
    unlink(target_path(lead, target->tunnel_port ? HOME_SSH : HOME_TUNNELS, target->name));
    return folder_make(path_parent(lead->arena, path), error) &&
           json_file_save(&SSH_TARGET_TYPE, path, target, error);
}

void ssh_target_forget(const Lead *lead, const char *name)
{
    unlink(target_path(lead, HOME_SSH, name));
    unlink(target_path(lead, HOME_TUNNELS, name));
    /* While the folder exists, every command checks that the tunnels are up. */
    rmdir(path_join(lead->arena, lead->home, HOME_TUNNELS));
}

Program ssh_program(const SshTarget *target, const char *const *options, const char *command, Arena *arena)
{
    TextList argv = {0};
    /* Many of these run at once, so none may ask for a password or take the terminal. */
    text_list_add_all(arena, &argv,
                      (const char *[]){"ssh", "-T", "-oBatchMode=yes", "-oRemoteCommand=none", NULL});
    if (options)
        text_list_add_all(arena, &argv, options);
    text_list_append(arena, &argv, target->options);
    text_list_add_all(arena, &argv,
                      (const char *[]){"-oConnectTimeout=20", "-oServerAliveInterval=5", "--",
                                       target->destination, command, NULL});
    *LIST_PUSH(arena, &argv) = NULL;
    return (Program){.argv = argv.items};
}

const char *ssh_script(const char *const *call, Arena *arena)
{
    g_autofree char *path = data_path("ssh/host.sh"), *source = NULL;
    g_file_get_contents(path, &source, NULL, NULL);
    g_autoptr(GString) script = g_string_new(source);
    for (const char *const *word = call; *word; word++)
        g_string_append_printf(script, "%s ", arena_take(arena, g_shell_quote(*word)));
    return arena_printf(arena, "%s2>&1\n", script->str);
}

typedef struct {
    SshCall *call;
    GString *output;
    size_t *running;
    Arena *arena;
} RunningCall;

static void on_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    text_keep_tail(((RunningCall *)data)->output, bytes, size, KEPT_OUTPUT_BYTES);
}

static void on_exited(void *data, int status)
{
    RunningCall *run = data;
    g_autofree char *output = g_string_free(run->output, FALSE);
    run->call->output = g_strstrip(arena_take(run->arena, g_utf8_make_valid(output, -1)));
    run->call->succeeded = status == 0;
    --*run->running;
}

void ssh_run_all(SshCalls calls, Arena *arena)
{
    g_autoptr(Children) children = children_new(NULL, NULL);
    size_t running = 0;
    LIST_EACH (call, calls) {
        while (running >= MAX_PARALLEL_CALLS)
            g_main_context_iteration(NULL, TRUE);
        RunningCall *run = ARENA_NEW(arena, RunningCall);
        *run = (RunningCall){*call, g_string_new(NULL), &running, arena};
        running++;
        g_autoptr(GError) error = NULL;
        ChildWatcher watcher = {on_output, on_exited, run, .merge_streams = true};
        g_auto(Descriptor) input = (*call)->input_path ? open((*call)->input_path, O_RDONLY | O_CLOEXEC) : -1;
        (*call)->program.input_fd = MAX(input, 0);
        if (children_start(children, &(*call)->program, &watcher, &error) < 0) {
            g_string_assign(run->output, error->message);
            on_exited(run, -1);
        }
    }
    while (running)
        g_main_context_iteration(NULL, TRUE);
}
