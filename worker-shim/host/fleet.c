#include "worker-shim/host/fleet.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "base/patience.h"
#include "base/process_tree.h"
#include "base/text.h"
#include "client/step.h"
#include "schemas/levels.h"
#include "worker-shim/code/records.h"
#include "worker-shim/enclosure/enclosure.h"
#include "worker-shim/enclosure/leftovers.h"
#include "worker-shim/host/house_rules.h"
#include "worker-shim/host/pane.h"
#include "worker-shim/host/strays.h"

#define KILL_PATIENCE (2 * SECOND)
#define RESTARTED "its host was restarted"

enum {
    LAST_WORDS_BYTES = 16384,
};

typedef enum {
    SHIM_REGISTERING,
    SHIM_QUEUED, /* behind its member's last shim, whose worktree it would share */
    SHIM_RUNNING,
    SHIM_SWEEPING, /* it has exited, and its container, pane or worktree is being removed */
    SHIM_GONE,
} ShimStage;

typedef struct {
    Fleet *fleet;
    char *name;
    char *title; /* the placement's name, which does not outlast its orders */
    Placement placement;
    ShimStage stage;
    KeyPair keys;
    pid_t pid;
    int signal; /* the last that it was sent */
    int status; /* as from waitpid */
    bool wanted;
    GString *last_words;
} HostedShim;

struct Fleet {
    Client *client;
    const Premises *premises;
    char *folder;
    char **environment;
    Children *children;
    GHashTable *shims; /* by name */
    size_t running, salvaging;
    bool has_had_orders, dismissed;
};

static void shim_free(void *data)
{
    HostedShim *shim = data;
    g_string_free(shim->last_words, TRUE);
    g_free(shim->title);
    g_free(shim->name);
    g_free(shim);
}

static char *folder_of(const HostedShim *shim)
{
    g_autofree char *member = member_folder_name(&shim->placement);
    return g_build_filename(shim->fleet->folder, "workers", member, NULL);
}

static bool is_ending(const Placement *placement)
{
    return placement->lifecycle == LIFE_ENDING || placement->lifecycle == LIFE_KILLING;
}

static void on_exit_reported(void *data, G_GNUC_UNUSED const void *reply, G_GNUC_UNUSED const GError *error)
{
    HostedShim *shim = data;
    g_hash_table_remove(shim->fleet->shims, shim->name);
}

static void report_exit(HostedShim *shim, const char *reason)
{
    shim->stage = SHIM_GONE;
    client_insist(shim->fleet->client, OP_SHIM_EXIT, &(ShimExit){shim->placement, .reason = reason},
                  on_exit_reported, shim);
}

/* A shim's standard output is its last words, and its standard error is for the log. */
static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    HostedShim *shim = data;
    if (stream == STREAM_ERRORS)
        write_all(STDERR_FILENO, bytes, size);
    else if (shim->last_words->len < LAST_WORDS_BYTES)
        g_string_append_len(shim->last_words, bytes, (gssize)size);
}

bool fleet_start_step(Fleet *fleet, const char *name, CodeJob job, void (*exited)(void *data, int status),
                      void *data)
{
    g_autoptr(Arena) arena = arena_new();
    Program step = code_step_program(name, fleet->client, job, arena);
    step.environment = fleet->environment;
    return children_start(fleet->children, &step, &(ChildWatcher){.exited = exited, .data = data}, NULL) > 0;
}

static bool has_leftovers(const HostedShim *shim)
{
    g_autoptr(Arena) arena = arena_new();
    return leftovers_list(arena_take(arena, folder_of(shim)), arena).len > 0;
}

static void remove_folders(const HostedShim *shim)
{
    const Premises *premises = shim->fleet->premises;
    g_autofree char *folder = folder_of(shim);
    g_autofree char *workspace = premises ? house_own_workspace(premises, &shim->placement) : NULL;
    tree_remove(folder, NULL);
    /* Only an empty one goes, as each audit leaves: what a member wrote is work. */
    if (workspace)
        rmdir(workspace);
}

static void start(HostedShim *shim);

/* Another shim of the same member, at a stage from `first` to `last`. */
static HostedShim *find_namesake(const HostedShim *shim, ShimStage first, ShimStage last)
{
    g_autoptr(GList) all = g_hash_table_get_values(shim->fleet->shims);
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

static const char *worktree_of(const HostedShim *shim, Arena *arena)
{
    const Placement *placement = &shim->placement;
    return worktree_name(placement->team, placement->member, placement->created_at, !shim->fleet->premises,
                         arena);
}

static void start_if_wanted(HostedShim *shim)
{
    if (!shim->wanted || is_ending(&shim->placement) || shim->fleet->dismissed)
        report_exit(shim, "its host was stopped");
    else if (shim->placement.worktree && find_namesake(shim, SHIM_RUNNING, SHIM_SWEEPING))
        shim->stage = SHIM_QUEUED;
    else
        start(shim);
}

static void conclude(HostedShim *shim)
{
    int status = shim->status;
    shim->fleet->running--;
    /* After a crash, its successor goes on from what is there. */
    if (shim->wanted && !has_leftovers(shim) &&
        (is_ending(&shim->placement) || (status == 0 && !shim->last_words->len)))
        remove_folders(shim);
    g_autofree char *end = exit_describe(status);
    g_autofree char *fate = g_strconcat("its shim ", end, NULL);
    report_exit(shim, shim->last_words->len ? g_strchomp(shim->last_words->str) : fate);
    for (HostedShim *next; shim->placement.worktree && !find_namesake(shim, SHIM_RUNNING, SHIM_SWEEPING) &&
                           (next = find_namesake(shim, SHIM_QUEUED, SHIM_QUEUED));)
        start_if_wanted(next);
}

static void on_salvaged(void *data, G_GNUC_UNUSED int status)
{
    HostedShim *shim = data;
    shim->fleet->salvaging--;
    conclude(shim);
}

/* Before the exit is reported, so that the task's next attempt finds the saved work. */
static void on_swept(void *data, G_GNUC_UNUSED int sweep_status)
{
    HostedShim *shim = data;
    g_autoptr(Arena) arena = arena_new();
    const char *name = worktree_of(shim, arena);
    if (worktree_is_recorded(name) &&
        fleet_start_step(shim->fleet, "salvage", (CodeJob){.names = {&name, 1, 1}}, on_salvaged, shim))
        shim->fleet->salvaging++;
    else
        conclude(shim);
}

static bool start_sweep(HostedShim *shim)
{
    g_autofree char *program = program_path("worker-shim"), *folder = folder_of(shim);
    Program sweep = {.argv = (const char *[]){program, ENCLOSE_COMMAND, "sweep", folder, NULL}};
    return children_start(shim->fleet->children, &sweep, &(ChildWatcher){.exited = on_swept, .data = shim},
                          NULL) > 0;
}

static void on_exited(void *data, int status)
{
    HostedShim *shim = data;
    shim->status = status;
    shim->stage = SHIM_SWEEPING;
    /* One that exits in order has ended all below it. */
    if (status != 0)
        strays_kill_adopted(shim->fleet->children);
    if (!has_leftovers(shim) || !start_sweep(shim))
        on_swept(shim, 0);
}

static void start(HostedShim *shim)
{
    Fleet *fleet = shim->fleet;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    bool in_pane = shim->placement.runtime == RUNTIME_TMUX;
    ShimJob job = {
        .credentials = *client_credentials(fleet->client),
        .path = arena_take(arena, folder_of(shim)),
        .premises = fleet->premises,
        .parent = in_pane ? 0 : getpid(),
    };
    job.credentials.secret = shim->keys.secret;
    Program program = step_program("run", "--job", &SHIM_JOB_TYPE, &job, arena);
    program.environment = fleet->environment;
    if (!in_pane || pane_wrap(shim->title, job.path, &program, arena, &error))
        shim->pid = children_start(fleet->children, &program,
                                   &(ChildWatcher){on_output, on_exited, shim, false}, &error);
    if (error) {
        report_exit(shim, error->message);
        return;
    }
    shim->stage = SHIM_RUNNING;
    fleet->running++;
}

static void on_registered(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    HostedShim *shim = data;
    if (error)
        report_exit(shim, error->message);
    else
        start_if_wanted(shim);
}

static bool is_process(const Process *process, void *pid)
{
    return process->pid == *(pid_t *)pid;
}

static void send_signal(HostedShim *shim, int number)
{
    if (shim->stage != SHIM_RUNNING || shim->signal == number || shim->signal == SIGKILL)
        return;
    shim->signal = number;
    if (number == SIGKILL)
        process_trees_signal(SIGKILL, is_process, &shim->pid);
    else
        kill(shim->pid, number);
}

static void take_on(Fleet *fleet, const char *name, const Placement *placement)
{
    HostedShim *shim = g_new(HostedShim, 1);
    *shim = (HostedShim){fleet,      g_strdup(name), g_strdup(placement->name),
                         *placement, .wanted = true, .last_words = g_string_new(NULL)};
    shim->placement.name = shim->title;
    g_hash_table_insert(fleet->shims, shim->name, shim);
    if (placement->launched) {
        report_exit(shim, RESTARTED);
        return;
    }
    shim->keys = keypair_generate();
    client_insist(fleet->client, OP_SHIM_LAUNCH, &(ShimLaunch){*placement, shim->keys.public, HOST_LEVEL},
                  on_registered, shim);
}

/* Those that an earlier host launched have all died with it. */
static void report_predecessors(Fleet *fleet, PlacementList placements)
{
    bool any = false;
    LIST_EACH (placement, placements)
        any |= placement->launched;
    if (any)
        client_insist(fleet->client, OP_SHIM_EXIT, &(ShimExit){.reason = RESTARTED, .all = true}, NULL, NULL);
}

void fleet_reconcile(Fleet *fleet, PlacementList placements)
{
    if (fleet->dismissed)
        return;
    if (!fleet->has_had_orders)
        report_predecessors(fleet, placements);
    fleet->has_had_orders = true;
    g_autoptr(GList) known = g_hash_table_get_values(fleet->shims);
    for (GList *at = known; at; at = at->next)
        ((HostedShim *)at->data)->wanted = false;
    LIST_EACH (placement, placements) {
        g_autofree char *member = member_folder_name(placement);
        g_autofree char *name = g_strdup_printf("%s-%" PRId64, member, placement->incarnation);
        HostedShim *shim = g_hash_table_lookup(fleet->shims, name);
        if (!shim) {
            take_on(fleet, name, placement);
            continue;
        }
        shim->wanted = true;
        shim->placement = *placement;
        shim->placement.name = shim->title;
    }
    for (GList *at = known; at; at = at->next) {
        HostedShim *shim = at->data;
        if (!shim->wanted || shim->placement.lifecycle == LIFE_KILLING)
            send_signal(shim, SIGKILL);
        else if (shim->placement.lifecycle == LIFE_ENDING)
            send_signal(shim, SIGTERM);
    }
}

static void signal_all_and_wait(Fleet *fleet, int number, int64_t patience, bool until_reported)
{
    g_autoptr(GList) all = g_hash_table_get_values(fleet->shims);
    for (GList *at = all; at; at = at->next)
        send_signal(at->data, number);
    g_auto(Patience) waiting = {.limit = patience};
    while ((fleet->running || (until_reported && g_hash_table_size(fleet->shims))) && patience_wait(&waiting))
        continue;
}

/* It waits, so it is only for when no shim runs. */
static void sweep_all(const char *host_folder)
{
    g_autofree char *workers = g_build_filename(host_folder, "workers", NULL);
    g_autoptr(GDir) entries = g_dir_open(workers, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *folder = g_build_filename(workers, name, NULL);
        leftovers_sweep(folder, true);
    }
}

void fleet_await_salvage(Fleet *fleet, const bool *told_to_stop)
{
    while (fleet->salvaging && !*told_to_stop)
        g_main_context_iteration(NULL, TRUE);
}

void fleet_dismiss(Fleet *fleet, int64_t patience)
{
    fleet->dismissed = true;
    if (patience)
        signal_all_and_wait(fleet, SIGTERM, patience, true);
    signal_all_and_wait(fleet, SIGKILL, KILL_PATIENCE, false);
    sweep_all(fleet->folder);
}

Fleet *fleet_new(Client *client, const char *folder, const Premises *premises)
{
    g_autofree char *workers = g_build_filename(folder, "workers", NULL);
    if (access(workers, F_OK) == 0)
        strays_kill_marked(folder);
    sweep_all(folder);
    Fleet *fleet = g_new(Fleet, 1);
    *fleet = (Fleet){
        .client = client,
        .premises = premises,
        .folder = g_strdup(folder),
        .environment = strays_marked_environment(folder),
        .children = children_new(NULL, NULL),
        .shims = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, shim_free),
    };
    return fleet;
}

void fleet_free(Fleet *fleet)
{
    g_hash_table_destroy(fleet->shims);
    children_free(fleet->children);
    g_strfreev(fleet->environment);
    g_free(fleet->folder);
    g_free(fleet);
}
