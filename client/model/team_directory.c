#include "client/model/team_directory.h"

#include "client/model/live_list.h"
#include "client/model/team_model.h"

enum {
    MAX_WATCHED_TEAMS = 32,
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

static void on_team_changed(void *self, G_GNUC_UNUSED TeamPart part)
{
    team_directory_refresh(self);
}

static void watch_newest_teams(Directory *self)
{
    g_autoptr(GHashTable) old_models = self->watched;
    self->watched = model_table_new();
    for (size_t i = self->public.teams.len;
         i-- > 0 && g_hash_table_size(self->watched) < MAX_WATCHED_TEAMS;) {
        const TeamView *view = &self->public.teams.items[i];
        if (view->team.state == TEAM_ARCHIVED)
            continue;
        TeamModel *model;
        if (!g_hash_table_steal_extended(old_models, &view->team.id, NULL, (void **)&model))
            model = team_model_new(self->client, view,
                                   &(TeamModelOptions){.changed = on_team_changed, .data = self});
        g_hash_table_insert(self->watched, &model->view.team.id, model);
    }
}

static void on_listed(void *data)
{
    Directory *self = data;
    self->public.is_loaded = true;
    if (self->watched)
        watch_newest_teams(self);
    self->changed(self->data);
}

static void on_team_created(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Directory *self = data;
    if (!reply)
        return;
    live_list_refresh(self->list);
    const TeamsMade *made = reply;
    TeamAwait next = {made->last, made->revision};
    self->await_call = client_send(self->client, OP_TEAM_AWAIT, &next, on_team_created, self);
    self->created(self->data);
}

TeamDirectory *team_directory_new(Client *client, void (*changed)(void *data), void (*created)(void *data),
                                  void *data)
{
    static const ListTeams ALL_TEAMS = {0};
    Directory *self = g_new(Directory, 1);
    *self = (Directory){.client = client, changed, created, .data = data};
    self->list = live_list_new(client, OP_LIST_TEAMS, &ALL_TEAMS, &self->public.teams, on_listed, self);
    self->await_call = client_send(client, OP_TEAM_AWAIT, &(TeamAwait){0}, on_team_created, self);
    return &self->public;
}

void team_directory_free(TeamDirectory *directory)
{
    Directory *self = (Directory *)directory;
    g_clear_pointer(&self->watched, g_hash_table_destroy);
    client_forget(self->client, self->await_call);
    live_list_free(self->list);
    g_free(self);
}

void team_directory_refresh(TeamDirectory *directory)
{
    live_list_refresh(((Directory *)directory)->list);
}

void team_directory_watch_teams(TeamDirectory *directory, bool on)
{
    Directory *self = (Directory *)directory;
    g_clear_pointer(&self->watched, g_hash_table_destroy);
    self->watched = on ? model_table_new() : NULL;
    if (on)
        live_list_refresh(self->list);
}
