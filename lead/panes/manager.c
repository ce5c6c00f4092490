#include "lead/panes/manager.h"

#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/signals.h"
#include "client/model/team_model.h"
#include "lead/panes/layout.h"

enum {
    MAX_PANES = 24,
    /* Shell members get panes only after this delay, so that a short run opens none. */
    SHELL_DELAY_MS = 3000,
};

/* The entry stays after the user has closed its pane, so that the pane is not opened again. */
typedef struct {
    char *pane;
    int64_t incarnation;
    bool wanted, parked;
} MemberPane;

typedef struct {
    Lead *lead;
    const PaneManagerOptions *options;
    TeamView team;
    TeamModel *model;
    Layout *layout;
    const char *created_lead_pane; /* NULL unless we made the tmux session */
    GHashTable *member_panes;      /* maps a member's name to its MemberPane */
    GPtrArray *without_pane;
    bool shows_shells, members_changed, ended;
    guint shell_timer;
} PaneManager;

/*
 * Returns the arguments that make a new pane run `lead SUBCOMMAND`. They also set our variables, which the
 * tmux server lacks.
 */
static const char *const *pane_command(const PaneManager *manager, const char *subcommand, const char *member,
                                       Arena *arena)
{
    const char *command[] = {"-e",
                             arena_printf(arena, "SQUADBUS_HOME=%s", manager->lead->home),
                             "-e",
                             "SQUADBUS_DISPLAY=progress",
                             arena_take(arena, program_path("lead")),
                             subcommand,
                             "--team",
                             manager->team.team.spec.name,
                             "--",
                             member,
                             NULL};
    return (const char *const *)arena_copy(arena, command, sizeof command);
}

static void member_pane_free(void *data)
{
    MemberPane *entry = data;
    g_free(entry->pane);
    g_free(entry);
}

static void mark_pane_wanted(PaneManager *manager, const Member *member)
{
    if (member_has_ended(member) || member->spec.merges || member->lifecycle == LIFE_COLD ||
        (agent_is_shell(member->spec.agent) && !manager->shows_shells))
        return;
    MemberPane *entry = g_hash_table_lookup(manager->member_panes, member->spec.name);
    bool parked = member->lifecycle == LIFE_PARKED;
    if (entry && (entry->incarnation == member->incarnation || !entry->incarnation))
        *entry = (MemberPane){entry->pane, member->lifecycle == LIFE_STARTING ? 0 : member->incarnation, true,
                              parked};
    else if (!parked && member->lifecycle != LIFE_ENDING && member->lifecycle != LIFE_KILLING)
        g_ptr_array_add(manager->without_pane, g_strdup(member->spec.name));
}

/* A parked member keeps its pane, unless one that runs needs the place. */
static bool close_unwanted_panes(PaneManager *manager)
{
    GHashTableIter iter;
    MemberPane *entry;
    bool closed_any = false;
    g_hash_table_iter_init(&iter, manager->member_panes);
    while (g_hash_table_iter_next(&iter, NULL, (void **)&entry)) {
        bool crowded = g_hash_table_size(manager->member_panes) + manager->without_pane->len > MAX_PANES;
        if (entry->wanted && !(entry->parked && crowded)) {
            entry->wanted = false;
            continue;
        }
        layout_remove(manager->layout, entry->pane);
        g_hash_table_iter_remove(&iter);
        closed_any = true;
    }
    return closed_any;
}

static bool sync_panes(PaneManager *manager, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) without_pane = manager->without_pane = g_ptr_array_new_with_free_func(g_free);
    LIST_EACH (member, manager->model->members)
        mark_pane_wanted(manager, member);
    if (close_unwanted_panes(manager) && !layout_even_out(manager->layout, error))
        return false;
    for (guint i = 0; i < without_pane->len && g_hash_table_size(manager->member_panes) < MAX_PANES; i++) {
        const char *name = without_pane->pdata[i];
        MemberPane entry = {
            .pane = layout_add(manager->layout, name, pane_command(manager, "view", name, arena), error)};
        if (!entry.pane)
            return false;
        g_hash_table_insert(manager->member_panes, g_strdup(name), g_memdup2(&entry, sizeof entry));
    }
    return true;
}

static void on_team_changed(void *data, TeamPart part)
{
    PaneManager *manager = data;
    const TeamModel *model = manager->model;
    manager->members_changed |= part == TEAM_PART_MEMBERS;
    manager->ended |= model->error || model->view.team.state == TEAM_ARCHIVED;
    if (model->error && part == TEAM_PART_VIEW)
        log_line("the panes of team %s are closed: %s", manager->team.team.spec.name, model->error->message);
}

static gboolean on_shells_due(void *data)
{
    PaneManager *manager = data;
    manager->shell_timer = 0;
    manager->shows_shells = manager->members_changed = true;
    return G_SOURCE_REMOVE;
}

static void on_signal(void *manager)
{
    ((PaneManager *)manager)->ended = true;
}

static gboolean on_input_closed(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *manager)
{
    on_signal(manager);
    return G_SOURCE_REMOVE;
}

static bool is_audit(PaneManager *manager)
{
    Task first;
    return ask_task_get(manager->lead, &(TaskGet){1}, &first, NULL) && first.spec.check;
}

static bool manage_panes(PaneManager *manager, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GHashTable) member_panes = manager->member_panes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, member_pane_free);
    TeamModelOptions options = {TEAM_PART_MEMBERS, on_team_changed, manager, .shares_client = true};
    G_GNUC_UNUSED g_autoptr(TeamModel) model = manager->model =
        team_model_new(manager->lead->client, &manager->team, &options);
    if (manager->options->ends_with_input)
        g_unix_fd_add(STDIN_FILENO, G_IO_HUP | G_IO_ERR, on_input_closed, manager);
    if (manager->options->skips_commands && !is_audit(manager))
        manager->shell_timer = g_timeout_add(SHELL_DELAY_MS, on_shells_due, manager);
    bool succeeded = true;
    while (succeeded && !manager->ended) {
        bool needs_sync = manager->members_changed;
        manager->members_changed = false;
        if (needs_sync)
            succeeded = sync_panes(manager, error);
        else
            g_main_context_iteration(NULL, TRUE);
    }
    g_clear_handle_id(&manager->shell_timer, g_source_remove);
    return succeeded;
}

/* Returns the lead's pane. */
static const char *open_tmux_session(const PaneManager *manager, GError **error)
{
    Arena *arena = manager->lead->arena;
    const PaneManagerOptions *options = manager->options;
    return tmux_run(TMUX_WORDS("new-session", "-dP", "-F", "#{pane_id}", "-s", options->tmux_session, "-n",
                               "lead", "-x", options->columns ? options->columns : "160", "-y",
                               options->rows ? options->rows : "48"),
                    pane_command(manager, "attach", NULL, arena), arena, error);
}

static bool set_up_layout(PaneManager *manager, GError **error)
{
    if (!lead_client_if_running(manager->lead, error) || !lead_get_team(manager->lead, &manager->team, error))
        return false;
    if (!manager->options->tmux_session && !tmux_own_pane())
        return fail(error, ERROR_INVALID, "this is not a tmux pane; give --session");
    const char *lead_pane =
        manager->options->tmux_session ? open_tmux_session(manager, error) : tmux_own_pane();
    manager->layout = lead_pane ? layout_new(lead_pane, manager->team.team.spec.name) : NULL;
    manager->created_lead_pane = manager->options->tmux_session ? lead_pane : NULL;
    return lead_pane && layout_even_out(manager->layout, error);
}

bool pane_manager_run(Lead *lead, const PaneManagerOptions *options, GError **error)
{
    PaneManager manager = {.lead = lead, .options = options, .shows_shells = !options->skips_commands};
    guint watches[] = {signal_watch(SIGTERM, on_signal, &manager), signal_watch(SIGINT, on_signal, &manager),
                       signal_watch(SIGHUP, on_signal, &manager)};
    bool prepared = set_up_layout(&manager, error);
    if (prepared)
        daemon_ready();
    else
        daemon_failed(*error);
    bool succeeded = prepared && manage_panes(&manager, error);
    if (manager.layout)
        layout_free(manager.layout);
    if (manager.created_lead_pane)
        tmux_run(TMUX_WORDS("kill-pane", "-t", manager.created_lead_pane), NULL, lead->arena, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(watches); i++)
        g_source_remove(watches[i]);
    return succeeded;
}
