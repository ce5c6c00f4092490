#include "client/model/team_model.h"

#include "client/model/live_list.h"
#include "schemas/codec/fields.h"

enum {
    /*
     * This is the least time between two watch requests. Large teams wait longer, because the broker reads
     * every member for each request.
     */
    PAUSE_MS = 100,
    MEMBERS_PER_PAUSE_MS = 2,
};

typedef struct {
    TeamModel public;
    TeamModelOptions options;
    Arena *arena; /* holds the view and the member */
    TeamWatch watch;
    int64_t watch_call;
    guint pause_timer;
    LiveList *members, *approvals, *running;
} Model;

static void notify(const Model *model, TeamPart part)
{
    model->options.changed(model->options.data, part);
}

static void on_members(void *model)
{
    ((Model *)model)->public.has_members = true;
    notify(model, TEAM_PART_MEMBERS);
}

static void on_approvals(void *model)
{
    notify(model, TEAM_PART_APPROVALS);
}

static void on_running(void *model)
{
    notify(model, TEAM_PART_RUNNING);
}

static void on_rows(void *model)
{
    notify(model, TEAM_PART_ROWS);
}

static void on_connection(void *model)
{
    notify(model, TEAM_PART_CONNECTION);
}

static void refresh_if_wanted(const Model *model, TeamPart part, LiveList *list)
{
    if (model->options.parts & part)
        live_list_refresh(list);
}

static void store_outlook(Model *model, Outlook outlook)
{
    arena_free(model->arena);
    model->arena = arena_new();
    record_detach(&OUTLOOK_TYPE, &outlook, model->arena);
    model->public.view = outlook.view;
    model->public.member = outlook.member;
    row_cache_invalidate(model->public.tasks, outlook.view.team.counts.tasks);
    row_cache_invalidate(model->public.messages, outlook.view.team.messages);
}

static gboolean send_watch(void *data);

static void on_watched(void *data, const void *reply, const GError *error)
{
    Model *model = data;
    const Outlook *outlook = reply;
    if (error) {
        model->public.error = g_error_copy(error);
        notify(model, TEAM_PART_VIEW);
        return;
    }
    const Team *old = &model->public.view.team, *team = &outlook->view.team;
    if (team->approvals != old->approvals || team->open_approvals != old->open_approvals)
        refresh_if_wanted(model, TEAM_PART_APPROVALS, model->approvals);
    refresh_if_wanted(model, TEAM_PART_MEMBERS, model->members);
    refresh_if_wanted(model, TEAM_PART_RUNNING, model->running);
    store_outlook(model, *outlook);

    int64_t members = model->watch.member ? 1 : team->members;
    model->watch.seen = some(outlook->stamp);
    model->pause_timer =
        g_timeout_add((guint)MAX(PAUSE_MS, members / MEMBERS_PER_PAUSE_MS), send_watch, model);
    notify(model, TEAM_PART_VIEW);
}

static gboolean send_watch(void *data)
{
    Model *model = data;
    model->pause_timer = 0;
    model->watch_call = client_send(model->public.client, OP_TEAM_WATCH, &model->watch, on_watched, model);
    return G_SOURCE_REMOVE;
}

TeamModel *team_model_new(Client *client, const TeamView *view, const TeamModelOptions *options)
{
    static const ListMembers ALL_MEMBERS = {0};
    static const ListApprovals OPEN_APPROVALS = {0};
    static const ListTasks RUNNING_TASKS = {.status = TASK_IN_PROGRESS, .brief = true};
    if (!options->shares_client)
        client = client_open_persistent(client, view->team.id);
    Model *model = g_new(Model, 1);
    TeamModel *team = &model->public;
    *model = (Model){
        .public.client = client,
        .public.tasks = row_cache_new(client, OP_LIST_TASKS, on_rows, model),
        .public.messages = row_cache_new(client, OP_LIST_MESSAGES, on_rows, model),
        .options = *options,
        .watch.member = options->member ? g_strdup(options->member->spec.name) : NULL,
        .members = live_list_new(client, OP_LIST_MEMBERS, &ALL_MEMBERS, &team->members, on_members, model),
        .approvals =
            live_list_new(client, OP_LIST_APPROVALS, &OPEN_APPROVALS, &team->approvals, on_approvals, model),
        .running = live_list_new(client, OP_LIST_TASKS, &RUNNING_TASKS, &team->running, on_running, model),
    };
    if (options->parts & TEAM_PART_CONNECTION)
        client_watch_connection(client, on_connection, model);
    store_outlook(model, (Outlook){.view = *view, .member = (Member *)options->member});
    send_watch(model);
    refresh_if_wanted(model, TEAM_PART_APPROVALS, model->approvals);
    return team;
}

void team_model_free(TeamModel *team)
{
    Model *model = (Model *)team;
    live_list_free(model->members);
    live_list_free(model->approvals);
    live_list_free(model->running);
    row_cache_free(team->tasks);
    row_cache_free(team->messages);
    client_forget(team->client, model->watch_call);
    if (model->options.parts & TEAM_PART_CONNECTION)
        client_watch_connection(team->client, NULL, NULL);
    if (!model->options.shares_client)
        client_free(team->client);
    g_clear_handle_id(&model->pause_timer, g_source_remove);
    g_clear_error(&team->error);
    g_free((char *)model->watch.member);
    arena_free(model->arena);
    g_free(model);
}
