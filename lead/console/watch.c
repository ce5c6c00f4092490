#include "lead/console/watch.h"

#include "base/clock.h"

enum {
    REST_MS = 100,
    /* Each look reads every member, so a large team is looked at less often. */
    MEMBERS_A_MS = 2,
};

struct Watch {
    Client *client;
    TeamWatch next;
    Changed changed;
    void *data;
    int64_t call;
    guint rest;
};

static void on_answered(void *data, const void *reply, const GError *error);

static gboolean ask(void *data)
{
    Watch *watch = data;
    watch->rest = 0;
    watch->call = client_send(watch->client, OP_TEAM_WATCH, &watch->next, on_answered, watch);
    return G_SOURCE_REMOVE;
}

static void on_answered(void *data, const void *reply, const GError *error)
{
    Watch *watch = data;
    const Outlook *outlook = reply;
    if (outlook) {
        int64_t members = watch->next.member ? 1 : outlook->view.team.members;
        watch->next.seen = some(outlook->stamp);
        watch->rest = g_timeout_add((guint)MAX(REST_MS, members / MEMBERS_A_MS), ask, watch);
    }
    watch->changed(watch->data, outlook, error);
}

Watch *watch_new(Client *client, const char *member, Changed changed, void *data)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){.client = client, .next.member = g_strdup(member), .changed = changed, .data = data};
    ask(watch);
    return watch;
}

void watch_free(Watch *watch)
{
    client_forget(watch->client, watch->call);
    g_clear_handle_id(&watch->rest, g_source_remove);
    g_free((char *)watch->next.member);
    g_free(watch);
}

Client *watch_connect(const Client *like, int64_t team)
{
    Client *client = client_new(&(ClientOptions){*client_credentials(like), .revive_after = SECOND});
    client_choose_team(client, &(TeamChoice){.team_id = team});
    /* A lead has no lease. This makes the keep-alive as rare as it can be. */
    client_keep_lease(client, MINUTE, NULL, NULL);
    return client;
}

typedef struct {
    GSource source;
    Client *client;
    const char *trouble;
} Connection;

/* The connection changes only within the main loop, so it is enough to look before the loop sleeps. */
static gboolean has_changed(GSource *source, int *timeout)
{
    const Connection *connection = (Connection *)source;
    *timeout = -1;
    return client_trouble(connection->client) != connection->trouble;
}

static gboolean tell(GSource *source, GSourceFunc changed, void *data)
{
    Connection *connection = (Connection *)source;
    connection->trouble = client_trouble(connection->client);
    return changed(data);
}

guint watch_connection(Client *client, GSourceFunc changed, void *data)
{
    static const GSourceFuncs FUNCTIONS = {.prepare = has_changed, .dispatch = tell};
    g_autoptr(GSource) source = g_source_new((GSourceFuncs *)&FUNCTIONS, sizeof(Connection));
    ((Connection *)source)->client = client;
    g_source_set_callback(source, changed, data, NULL);
    return g_source_attach(source, NULL);
}
