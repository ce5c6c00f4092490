/* Keeps the list of teams true while it is on the screen. The team that is shown has its own watch. */
#include "lead/console/state.h"

enum {
    MOST_LOOKOUTS = 32,
};

typedef struct {
    int64_t team;
    Client *client;
    Watch *watch;
} Lookout;

static void lookout_free(void *data)
{
    Lookout *lookout = data;
    watch_free(lookout->watch);
    client_free(lookout->client);
    g_free(lookout);
}

static void on_changed(void *data, G_GNUC_UNUSED const Outlook *outlook, G_GNUC_UNUSED const GError *error)
{
    catalog_refresh(((Console *)data)->teams);
}

void lookouts_dismiss(Console *console)
{
    g_clear_pointer(&console->lookouts, g_hash_table_destroy);
}

void lookouts_post(Console *console)
{
    GHashTable *posted = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, lookout_free);
    for (size_t i = catalog_count(console->teams); i-- > 0 && g_hash_table_size(posted) < MOST_LOOKOUTS;) {
        const Team *team = &((const TeamView *)catalog_item(console->teams, i))->team;
        if (team->state == TEAM_ARCHIVED || (console->board && console->board->view.team.id == team->id))
            continue;
        Lookout *lookout;
        if (!console->lookouts ||
            !g_hash_table_steal_extended(console->lookouts, &team->id, NULL, (void **)&lookout)) {
            lookout = g_new(Lookout, 1);
            *lookout = (Lookout){team->id, .client = watch_connect(console->client, team->id)};
            lookout->watch = watch_new(lookout->client, NULL, on_changed, console);
        }
        g_hash_table_insert(posted, &lookout->team, lookout);
    }
    lookouts_dismiss(console);
    console->lookouts = posted;
}
