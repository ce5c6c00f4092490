#include "client/model/team_directory.h"

#include "client/model/live_list.h"
#include "client/model/team_model.h"

enum {
    MOST_WATCHED = 32,
};

typedef struct {
    TeamDirectory public;
    Client *client;
    void (*changed)(void *data), (*created)(void *data);
    void *data;
    LiveList *list;
    int64_t await_call;
    GHashTable *watched; /* a TeamModel for each team id; NULL unless the teams are watched */
} Directory;

static GHashTable *model_table_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)team_model_free);
}

static void on_team_changed(void *directory, G_GNUC_UNUSED TeamPart part)
{
    team_directory_refresh(directory);
}

static void watch_newest_teams(Directory *directory)
{
    g_autoptr(GHashTable) old = directory->watched;
    directory->watched = model_table_new();
    for (size_t i = directory->public.teams.len;
         i-- > 0 && g_hash_table_size(directory->watched) < MOST_WATCHED;) {
        const TeamView *view = &directory->public.teams.items[i];
        if (view->team.state == TEAM_ARCHIVED)
            continue;
        TeamModel *model;
        if (!g_hash_table_steal_extended(old, &view->team.id, NULL, (void **)&model))
            model = team_model_new(directory->client, view,
                                   &(TeamModelOptions){.changed = on_team_changed, .data = directory});
        g_hash_table_insert(directory->watched, &model->view.team.id, model);
    }
}

static void on_listed(void *data)
{
    Directory *directory = data;
    directory->public.is_loaded = true;
    if (directory->watched)
        watch_newest_teams(directory);
    directory->changed(directory->data);
}

static void on_team_created(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Directory *directory = data;
    if (!reply)
        return;
    live_list_refresh(directory->list);
    TeamAwait next = {((const TeamsMade *)reply)->last};
    directory->await_call = client_send(directory->client, OP_TEAM_AWAIT, &next, on_team_created, directory);
    directory->created(directory->data);
}

TeamDirectory *team_directory_new(Client *client, void (*changed)(void *data), void (*created)(void *data),
                                  void *data)
{
    static const ListTeams ALL_TEAMS = {0};
    Directory *directory = g_new(Directory, 1);
    *directory = (Directory){.client = client, changed, created, .data = data};
    directory->list =
        live_list_new(client, OP_LIST_TEAMS, &ALL_TEAMS, &directory->public.teams, on_listed, directory);
    directory->await_call = client_send(client, OP_TEAM_AWAIT, &(TeamAwait){0}, on_team_created, directory);
    return &directory->public;
}

void team_directory_free(TeamDirectory *public)
{
    Directory *directory = (Directory *)public;
    g_clear_pointer(&directory->watched, g_hash_table_destroy);
    client_forget(directory->client, directory->await_call);
    live_list_free(directory->list);
    g_free(directory);
}

void team_directory_refresh(TeamDirectory *directory)
{
    live_list_refresh(((Directory *)directory)->list);
}

void team_directory_watch_teams(TeamDirectory *public, bool on)
{
    Directory *directory = (Directory *)public;
    g_clear_pointer(&directory->watched, g_hash_table_destroy);
    directory->watched = on ? model_table_new() : NULL;
    if (on)
        live_list_refresh(directory->list);
}
