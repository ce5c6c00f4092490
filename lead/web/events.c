#include "lead/web/events.h"

#include <microhttpd.h>

#include "client/model/team_directory.h"
#include "client/model/team_model.h"
#include "lead/ops/backlog/items.h"

enum {
    MAX_STREAMS = 32,
    TRANSCRIPT_TAIL = 300,
    /* Proxies close a stream that stays silent for long. */
    HEARTBEAT_SECONDS = 15,
};

struct Events {
    const Lead *lead;
    bool is_read_only;
    Client *client;
    const char *outage;
    TeamDirectory *directory;
    json_t *teams; /* each team as it was last sent to the streams, by id */
    BacklogGet backlog_watch;
    json_t *backlog; /* NULL outside a repository */
    GQueue streams;
    guint heartbeat; /* set while the teams are watched */
};

typedef struct {
    Events *events;
    Exchange *exchange;
    bool has_teams;
    int64_t team_id;
    const char *member;
    TeamModel *team;
    Pager *transcript;
} Stream;

/* Takes the reference to `data`. */
static void send_event(const Stream *stream, const char *name, json_t *data)
{
    g_autofree char *json = json_print(data, false);
    g_autofree char *event = g_strdup_printf("event: %s\ndata: %s\n\n", name, json);
    json_decref(data);
    exchange_stream(stream->exchange, event);
}

static void on_entries(void *stream, const void *feed, G_GNUC_UNUSED const GError *error)
{
    if (feed)
        send_event(stream, "entries", json_encode_list(&ENTRY_TYPE, &((const Feed *)feed)->entries));
}

static void on_member_found(void *data, const void *outlook, G_GNUC_UNUSED const GError *error)
{
    Stream *stream = data;
    if (!outlook)
        return;
    FeedRead tail = {FEED_TRANSCRIPT, stream->member,
                     MAX(((const Outlook *)outlook)->entries - TRANSCRIPT_TAIL, 0), .wait = true};
    stream->transcript = pager_start(stream->team->client, OP_FEED_READ, &tail, on_entries, stream);
}

static void on_team_changed(void *data, G_GNUC_UNUSED TeamPart part)
{
    Stream *stream = data;
    events_refresh(stream->events);
    send_event(stream, "changed",
               json_pack("{s:o}", "team_id", json_sprintf("%" G_GINT64_FORMAT, stream->team_id)));
}

static void watch_team(Stream *stream, const TeamView *view)
{
    stream->team =
        team_model_new(stream->events->client, view, &(TeamModelOptions){.changed = on_team_changed, stream});
    if (stream->member)
        client_send(stream->team->client, OP_TEAM_WATCH, &(TeamWatch){.member = stream->member},
                    on_member_found, stream);
}

/* A page also needs two facts that the commands' JSON leaves out. */
static json_t *encode_team(const TeamView *view)
{
    json_t *json = json_encode(&TEAM_VIEW_TYPE, view);
    json_object_set_new(json, "messages", json_integer(view->team.messages));
    json_object_set_new(json, "has_code", json_boolean(view->team.has_code));
    return json;
}

static void on_teams_listed(void *data)
{
    Events *events = data;
    g_autoptr(json_t) previous_teams = events->teams;
    g_autoptr(json_t) all = json_array();
    g_autoptr(json_t) changed = json_array();
    events->teams = json_object();
    size_t surviving_teams = 0;
    LIST_EACH (view, events->directory->teams) {
        json_t *team = encode_team(view);
        const char *id = json_string_value(json_object_get(team, "id"));
        surviving_teams += json_object_get(previous_teams, id) != NULL;
        if (!json_equal(team, json_object_get(previous_teams, id)))
            json_array_append(changed, team);
        json_array_append(all, team);
        json_object_set_new(events->teams, id, team);
    }
    for (GList *at = events->streams.head; at; at = at->next) {
        Stream *stream = at->data;
        bool needs_all = !stream->has_teams || surviving_teams < json_object_size(previous_teams);
        stream->has_teams = true;
        if (needs_all || json_array_size(changed))
            send_event(stream, "teams",
                       json_pack("{s:b,s:O}", "all", needs_all, "teams", needs_all ? all : changed));
        LIST_EACH (view, events->directory->teams)
            if (!stream->team && view->team.id == stream->team_id)
                watch_team(stream, view);
    }
}

static void on_team_created(G_GNUC_UNUSED void *data)
{
}

static json_t *encode_backlog(const Backlog *backlog)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *json = json_encode(&BACKLOG_TYPE, backlog), *notices = json_array();
    TextList sentences = backlog_notices(backlog, arena);
    LIST_EACH (sentence, sentences)
        json_array_append_new(notices, json_string(*sentence));
    json_object_set_new(json, "notices", notices);
    return json;
}

static void on_backlog(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Events *events = data;
    if (!reply)
        return;
    json_decref(events->backlog);
    events->backlog = encode_backlog(reply);
    for (GList *at = events->streams.head; at; at = at->next)
        send_event(at->data, "backlog", json_incref(events->backlog));
    events->backlog_watch.seen = some(((const Backlog *)reply)->revision);
    client_send(events->client, OP_BACKLOG_GET, &events->backlog_watch, on_backlog, events);
}

static void send_console_state(const Stream *stream)
{
    const Events *events = stream->events;
    g_autofree char *directory = g_utf8_make_valid(events->lead->directory, -1);
    send_event(stream, "console",
               json_pack("{s:b,s:s,s:s?}", "read_only", events->is_read_only, "directory", directory,
                         "outage", events->outage));
}

static void on_connection(void *data)
{
    Events *events = data;
    const char *outage = client_connection_error(events->client);
    if (outage == events->outage)
        return;
    events->outage = outage;
    for (GList *at = events->streams.head; at; at = at->next)
        send_console_state(at->data);
}

static gboolean on_heartbeat(void *data)
{
    Events *events = data;
    if (!events->streams.length) {
        team_directory_watch_teams(events->directory, false);
        events->heartbeat = 0;
        return G_SOURCE_REMOVE;
    }
    for (GList *at = events->streams.head; at; at = at->next)
        exchange_stream(((Stream *)at->data)->exchange, ":\n\n");
    events_refresh(events);
    return G_SOURCE_CONTINUE;
}

static void stream_free(void *data)
{
    Stream *stream = data;
    g_queue_remove(&stream->events->streams, stream);
    g_clear_pointer(&stream->transcript, pager_free);
    g_clear_pointer(&stream->team, team_model_free);
    g_free(stream);
}

void events_serve(Events *events, Exchange *exchange)
{
    if (events->streams.length >= MAX_STREAMS) {
        g_autoptr(GError) error = NULL;
        error_set(&error, ERROR_LIMIT, "the console has its limit of %d open pages; close one", MAX_STREAMS);
        exchange_fail(exchange, MHD_HTTP_TOO_MANY_REQUESTS, error);
        return;
    }
    const char *team_id = exchange_parameter(exchange, "team_id");
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){events, exchange, .team_id = team_id ? g_ascii_strtoll(team_id, NULL, 10) : 0,
                       .member = exchange_parameter(exchange, "member")};
    exchange->abandoned = stream_free;
    exchange->data = stream;
    g_queue_push_tail(&events->streams, stream);
    send_console_state(stream);
    if (events->backlog)
        send_event(stream, "backlog", json_incref(events->backlog));
    if (events->heartbeat) {
        events_refresh(events);
        return;
    }
    events->heartbeat = g_timeout_add_seconds(HEARTBEAT_SECONDS, on_heartbeat, events);
    team_directory_watch_teams(events->directory, true);
}

void events_refresh(Events *events)
{
    team_directory_refresh(events->directory);
}

const char *events_outage(const Events *events)
{
    return events->outage;
}

Events *events_new(const Lead *lead, bool is_read_only)
{
    Events *events = g_new(Events, 1);
    *events = (Events){lead, is_read_only, client_open_persistent(lead->client, 0), .streams = G_QUEUE_INIT};
    client_watch_connection(events->client, on_connection, events);
    events->directory = team_directory_new(events->client, on_teams_listed, on_team_created, events);
    events->backlog_watch.repository = backlog_repository(lead, NULL);
    if (events->backlog_watch.repository)
        client_send(events->client, OP_BACKLOG_GET, &events->backlog_watch, on_backlog, events);
    return events;
}

void events_free(Events *events)
{
    g_clear_handle_id(&events->heartbeat, g_source_remove);
    team_directory_free(events->directory);
    client_free(events->client);
    json_decref(events->teams);
    json_decref(events->backlog);
    g_free(events);
}
