#include "worker-shim/host/shims.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/process_tree.h"
#include "base/timeout.h"
#include "client/kept_conversation.h"
#include "client/step.h"
#include "schemas/levels.h"
#include "worker-shim/code/worktree_record.h"
#include "worker-shim/exec/cleanup.h"
#include "worker-shim/exec/exec.h"
#include "worker-shim/host/orphans.h"
#include "worker-shim/host/pane.h"
#include "worker-shim/sandbox/new_settings.h"

#define KILL_TIMEOUT (2 * SECOND)
/* A shim gives its command a shorter time than this between SIGTERM and SIGKILL. */
#define COMMAND_KILL_DELAY (3 * SECOND)
#define RESTARTED_REASON "its host was restarted"

enum {
    MAX_FAILURE_BYTES = 16384,
};

typedef enum {
    SHIM_REGISTERING,
    SHIM_QUEUED, /* it waits for its member's previous shim to release the worktree */
    SHIM_RUNNING,
    SHIM_CLEANING_UP, /* it has exited, and its container, pane or worktree is being removed */
    SHIM_GONE,
} ShimStage;

typedef struct {
    ShimTable *table;
    char *name;
    char *placement_name; /* a copy of the placement's name, which is freed with the orders */
    Placement placement;
    ShimStage stage;
    KeyPair keys;
    pid_t pid;
    int last_signal; /* the last signal that it was sent */
    int status;      /* as from waitpid */
    bool is_placed;
    guint kill_timer;
    GString *failure_output;
} HostedShim;

struct ShimTable {
    Client *client;
    const HostPolicy *policy;
    char *folder;
    char **environment;
    Children *children;
    GHashTable *shims; /* by name */
    size_t running, tearing_down;
    bool has_reconciled, stopping;
};

static void shim_free(void *data)
{
    HostedShim *shim = data;
    g_clear_handle_id(&shim->kill_timer, g_source_remove);
    g_string_free(shim->failure_output, TRUE);
    g_free(shim->placement_name);
    g_free(shim->name);
    g_free(shim);
}

static char *worker_folder_path(const HostedShim *shim)
{
    g_autofree char *member = member_folder_name(&shim->placement);
    return g_build_filename(shim->table->folder, "workers", member, NULL);
}

static bool is_ending(const Placement *placement)
{
    return placement->lifecycle == LIFE_ENDING || placement->lifecycle == LIFE_KILLING;
}

static void on_exit_reported(void *data, G_GNUC_UNUSED const void *reply, G_GNUC_UNUSED const GError *error)
{
    HostedShim *shim = data;
    g_hash_table_remove(shim->table->shims, shim->name);
}

static void report_exit(HostedShim *shim, const char *reason)
{
    shim->stage = SHIM_GONE;
    client_send_retrying(shim->table->client, OP_SHIM_EXIT, &(ShimExit){shim->placement, .reason = reason},
                         on_exit_reported, shim);
}

/* A shim prints why it failed on standard output. Its standard error goes to the host's log. */
static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    HostedShim *shim = data;
    if (stream == STREAM_ERRORS)
        write_all(STDERR_FILENO, bytes, size);
    else if (shim->failure_output->len < MAX_FAILURE_BYTES)
        g_string_append_len(shim->failure_output, bytes, (gssize)size);
}

bool shims_start_step(ShimTable *table, const char *name, CodeJob job, void (*exited)(void *data, int status),
                      void *data)
{
    g_autoptr(Arena) arena = arena_new();
    Program step = code_step_program(name, table->client, job, arena);
    step.environment = table->environment;
    return children_start(table->children, &step, &(ChildWatcher){.exited = exited, .data = data}, NULL) > 0;
}

static bool needs_cleanup(const HostedShim *shim)
{
    g_autoptr(Arena) arena = arena_new();
    return cleanup_list(arena_take(arena, worker_folder_path(shim)), arena).len > 0;
}

static void remove_folders(const HostedShim *shim)
{
    const HostPolicy *policy = shim->table->policy;
    g_autofree char *folder = worker_folder_path(shim);
    g_autofree char *workspace = policy ? member_workspace_path(policy, &shim->placement) : NULL;
    /* An agent that was killed may have left a copy of the user's login in its folder. */
    if (shim->placement.worktree && shim->status == 0)
        kept_conversation_put(&shim->placement, folder);
    tree_remove(folder, NULL);
    /*
     * rmdir removes only an empty workspace, such as an audit leaves. Files that a member wrote are work, and
     * stay.
     */
    if (workspace)
        rmdir(workspace);
}

static void start_shim(HostedShim *shim);

/* Finds another shim of the same member, at a stage from `first` to `last`. */
static HostedShim *find_same_member(const HostedShim *shim, ShimStage first, ShimStage last)
{
    g_autoptr(GList) all = g_hash_table_get_values(shim->table->shims);
    for (GList *at = all; at; at = at->next) {
        HostedShim *other = at->data;
        if (other != shim && other->placement.team == shim->placement.team &&
            other->placement.created_at == shim->placement.created_at &&
            other->placement.member == shim->placement.member && other->stage >= first &&
            other->stage <= last)
            return other;
    }
    return NULL;
}

static const char *shim_worktree_name(const HostedShim *shim, Arena *arena)
{
    const Placement *placement = &shim->placement;
    return worktree_name(placement->team, placement->member, placement->created_at, !shim->table->policy,
                         arena);
}

static void start_if_placed(HostedShim *shim)
{
    if (!shim->is_placed || is_ending(&shim->placement) || shim->table->stopping)
        report_exit(shim, "its host was stopped");
    else if (shim->placement.worktree && find_same_member(shim, SHIM_RUNNING, SHIM_CLEANING_UP))
        shim->stage = SHIM_QUEUED;
    else
        start_shim(shim);
}

static void finish_shim(HostedShim *shim)
{
    int status = shim->status;
    shim->table->running--;
    /* After a crash the folders stay, so that the member's next shim can continue from them. */
    if (shim->is_placed && !needs_cleanup(shim) &&
        (is_ending(&shim->placement) || (status == 0 && !shim->failure_output->len)))
        remove_folders(shim);
    g_autofree char *exit_text = exit_describe(status);
    g_autofree char *default_reason = g_strconcat("its shim ", exit_text, NULL);
    report_exit(shim, shim->failure_output->len ? g_strchomp(shim->failure_output->str) : default_reason);
    for (HostedShim *next; shim->placement.worktree &&
                           !find_same_member(shim, SHIM_RUNNING, SHIM_CLEANING_UP) &&
                           (next = find_same_member(shim, SHIM_QUEUED, SHIM_QUEUED));)
        start_if_placed(next);
}

static void on_torn_down(void *data, G_GNUC_UNUSED int status)
{
    HostedShim *shim = data;
    shim->table->tearing_down--;
    finish_shim(shim);
}

/* The worktree is saved before the exit is reported, so that the task's next attempt finds the work. */
static void on_cleaned_up(void *data, G_GNUC_UNUSED int cleanup_status)
{
    HostedShim *shim = data;
    g_autoptr(Arena) arena = arena_new();
    /* A shim that was killed during a turn has not done this itself. */
    TextList notices = new_settings_set_aside(arena_take(arena, worker_folder_path(shim)), arena);
    LIST_EACH (notice, notices)
        log_line("%s: %s", shim->placement_name, *notice);
    const char *name = shim_worktree_name(shim, arena);
    if (worktree_is_recorded(name) &&
        shims_start_step(shim->table, "salvage", (CodeJob){.names = {&name, 1, 1}}, on_torn_down, shim))
        shim->table->tearing_down++;
    else
        finish_shim(shim);
}

static bool start_cleanup(HostedShim *shim)
{
    g_autofree char *program = program_path("worker-shim"), *folder = worker_folder_path(shim);
    Program cleanup = {.argv = (const char *[]){program, EXEC_COMMAND, "sweep", folder, NULL}};
    return children_start(shim->table->children, &cleanup,
                          &(ChildWatcher){.exited = on_cleaned_up, .data = shim}, NULL) > 0;
}

static void on_exited(void *data, int status)
{
    HostedShim *shim = data;
    shim->status = status;
    shim->stage = SHIM_CLEANING_UP;
    /* A shim that exits with 0 has ended all its descendants itself. */
    if (status != 0)
        orphans_kill_adopted(shim->table->children);
    if (!needs_cleanup(shim) || !start_cleanup(shim))
        on_cleaned_up(shim, 0);
}

static void start_shim(HostedShim *shim)
{
    ShimTable *table = shim->table;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    bool in_pane = shim->placement.runtime == RUNTIME_TMUX;
    ShimJob job = {
        .credentials = *client_credentials(table->client),
        .path = arena_take(arena, worker_folder_path(shim)),
        .premises = table->policy,
        .parent = in_pane ? 0 : getpid(),
    };
    job.credentials.secret = shim->keys.secret;
    kept_conversation_take(&shim->placement, job.path);
    Program program = step_program("run", "--job", &SHIM_JOB_TYPE, &job, arena);
    program.environment = table->environment;
    if (!in_pane || pane_wrap(shim->placement_name, job.path, &program, arena, &error))
        shim->pid = children_start(table->children, &program,
                                   &(ChildWatcher){on_output, on_exited, .data = shim}, &error);
    if (error) {
        report_exit(shim, error->message);
        return;
    }
    shim->stage = SHIM_RUNNING;
    table->running++;
}

static void on_registered(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    HostedShim *shim = data;
    if (error)
        report_exit(shim, error->message);
    else
        start_if_placed(shim);
}

static bool is_process(const Process *process, void *pid)
{
    return process->pid == *(pid_t *)pid;
}

static void send_signal(HostedShim *shim, int signal_number)
{
    if (shim->stage != SHIM_RUNNING || shim->last_signal == signal_number || shim->last_signal == SIGKILL)
        return;
    shim->last_signal = signal_number;
    if (signal_number == SIGKILL)
        process_trees_signal(SIGKILL, is_process, &shim->pid);
    else
        kill(shim->pid, signal_number);
}

static gboolean on_kill_due(void *data)
{
    HostedShim *shim = data;
    shim->kill_timer = 0;
    send_signal(shim, SIGKILL);
    return G_SOURCE_REMOVE;
}

/* An agent is killed at once. A command first gets SIGTERM from its shim, unless it has had that already. */
static void kill_shim(HostedShim *shim)
{
    if (shim->kill_timer)
        return;
    bool warns_first = shim->placement.shell && shim->stage == SHIM_RUNNING && !shim->last_signal;
    send_signal(shim, warns_first ? SIGTERM : SIGKILL);
    if (warns_first)
        shim->kill_timer = g_timeout_add(COMMAND_KILL_DELAY, on_kill_due, shim);
}

static void add_shim(ShimTable *table, const char *name, const Placement *placement)
{
    HostedShim *shim = g_new(HostedShim, 1);
    *shim = (HostedShim){table,      g_strdup(name),    g_strdup(placement->name),
                         *placement, .is_placed = true, .failure_output = g_string_new(NULL)};
    shim->placement.name = shim->placement_name;
    g_hash_table_insert(table->shims, shim->name, shim);
    if (placement->launched) {
        report_exit(shim, RESTARTED_REASON);
        return;
    }
    shim->keys = keypair_generate();
    client_send_retrying(table->client, OP_SHIM_LAUNCH,
                         &(ShimLaunch){*placement, shim->keys.public, HOST_LEVEL}, on_registered, shim);
}

/* Tells the broker that the shims that an earlier host launched have died with that host. */
static void report_earlier_shims(ShimTable *table, PlacementList placements)
{
    bool any_launched = false;
    LIST_EACH (placement, placements)
        any_launched |= placement->launched;
    if (any_launched)
        client_send_retrying(table->client, OP_SHIM_EXIT,
                             &(ShimExit){.reason = RESTARTED_REASON, .all = true}, NULL, NULL);
}

void shims_reconcile(ShimTable *table, PlacementList placements)
{
    if (table->stopping)
        return;
    if (!table->has_reconciled)
        report_earlier_shims(table, placements);
    table->has_reconciled = true;
    g_autoptr(GList) known = g_hash_table_get_values(table->shims);
    for (GList *at = known; at; at = at->next)
        ((HostedShim *)at->data)->is_placed = false;
    LIST_EACH (placement, placements) {
        g_autofree char *member = member_folder_name(placement);
        g_autofree char *name = g_strdup_printf("%s-%" PRId64, member, placement->incarnation);
        HostedShim *shim = g_hash_table_lookup(table->shims, name);
        if (!shim) {
            add_shim(table, name, placement);
            continue;
        }
        shim->is_placed = true;
        shim->placement = *placement;
        shim->placement.name = shim->placement_name;
    }
    for (GList *at = known; at; at = at->next) {
        HostedShim *shim = at->data;
        if (!shim->is_placed || shim->placement.lifecycle == LIFE_KILLING)
            kill_shim(shim);
        else if (shim->placement.lifecycle == LIFE_ENDING)
            send_signal(shim, SIGTERM);
    }
}

static void signal_all_and_wait(ShimTable *table, int signal_number, int64_t timeout, bool until_reported)
{
    g_autoptr(GList) all = g_hash_table_get_values(table->shims);
    for (GList *at = all; at; at = at->next)
        if (signal_number == SIGKILL)
            kill_shim(at->data);
        else
            send_signal(at->data, signal_number);
    g_auto(Timeout) wait_timeout = {.limit = timeout};
    while ((table->running || (until_reported && g_hash_table_size(table->shims))) &&
           timeout_wait(&wait_timeout))
        continue;
}

/* This blocks and reaps, so it may be called only when no child is watched. */
static void clean_up_all(const char *host_folder)
{
    g_autoptr(Arena) arena = arena_new();
    TextList folders = folder_paths(arena, path_join(arena, host_folder, "workers"));
    LIST_EACH (folder, folders)
        cleanup_run_abandoned(*folder, true);
}

void shims_await_teardown(ShimTable *table, const bool *stop_requested)
{
    while (table->tearing_down && !*stop_requested)
        g_main_context_iteration(NULL, TRUE);
}

void shims_stop_all(ShimTable *table, int64_t timeout)
{
    table->stopping = true;
    if (timeout)
        signal_all_and_wait(table, SIGTERM, timeout, true);
    signal_all_and_wait(table, SIGKILL, COMMAND_KILL_DELAY + KILL_TIMEOUT, false);
}

ShimTable *shims_new(Client *client, const char *folder, const HostPolicy *policy)
{
    g_autofree char *workers = g_build_filename(folder, "workers", NULL);
    if (access(workers, F_OK) == 0)
        orphans_kill_marked(folder);
    clean_up_all(folder);
    ShimTable *table = g_new(ShimTable, 1);
    *table = (ShimTable){
        .client = client,
        .policy = policy,
        .folder = g_strdup(folder),
        .environment = orphans_marked_environment(folder),
        .children = children_new(NULL, NULL),
        .shims = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, shim_free),
    };
    return table;
}

void shims_free(ShimTable *table)
{
    g_hash_table_destroy(table->shims);
    children_free(table->children);
    clean_up_all(table->folder);
    g_strfreev(table->environment);
    g_free(table->folder);
    g_free(table);
}
