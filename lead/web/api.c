#include "lead/web/api.h"

#include <microhttpd.h>
#include <signal.h>

#include "lead/core/child_call.h"
#include "lead/web/routes.h"

enum {
    MAX_CHILDREN = 16,
    READ_TIMEOUT_SECONDS = 60,
    CHANGE_TIMEOUT_SECONDS = 30 * 60,
    MAX_NOTES_BYTES = 3000,
};

struct Api {
    Lead *lead;
    Events *events;
    bool is_read_only;
    Children *children;
    GQueue child_calls;
};

typedef struct {
    Api *api;
    const Route *route;
    Exchange *exchange; /* NULL once nobody waits for the answer */
    guint timer;
    pid_t child;
    int64_t request_id;
    Pager *pager;
    json_t *items;
} Call;

static void call_free(void *data)
{
    Call *call = data;
    g_queue_remove(&call->api->child_calls, call);
    g_clear_handle_id(&call->timer, g_source_remove);
    g_clear_pointer(&call->pager, pager_free);
    json_decref(call->items);
    g_free(call);
}

/* The body is the command's JSON and nothing else, so the notes travel in a header. */
static void call_finish(Call *call, const json_t *result, const json_t *notes, const GError *error)
{
    if (call->route->changes)
        events_refresh(call->api->events);
    if (call->exchange && error) {
        exchange_fail(call->exchange, 0, error);
    } else if (call->exchange) {
        g_autofree char *text = json_print(result, false);
        g_autoptr(json_t) notes_that_fit = json_copy((json_t *)notes);
        while (notes_that_fit && json_dumpb(notes_that_fit, NULL, 0, JSON_ENSURE_ASCII) > MAX_NOTES_BYTES)
            json_array_remove(notes_that_fit, json_array_size(notes_that_fit) - 1);
        g_autofree char *header =
            json_array_size(notes_that_fit) ? json_dumps(notes_that_fit, JSON_ENSURE_ASCII) : NULL;
        exchange_answer(call->exchange, MHD_HTTP_OK, "application/json", text,
                        (const char *[]){header ? "Squadbus-Notes" : NULL, header, NULL});
    }
    call_free(call);
}

/* A change is never cut short, because a merge that is half done is worse than one that nobody waits for. */
static void on_abandoned(void *data)
{
    Call *call = data;
    call->exchange = NULL;
    g_clear_handle_id(&call->timer, g_source_remove);
    if (!call->child) {
        client_forget(call->api->lead->client, call->request_id);
        call_free(call);
    } else if (!call->route->changes) {
        kill(-call->child, SIGTERM);
    }
}

static gboolean on_timeout(void *data)
{
    Call *call = data;
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_TIMEOUT, "this is taking too long%s",
              call->route->changes ? " to wait for, and goes on" : "");
    exchange_fail(call->exchange, 0, error);
    on_abandoned(call);
    return G_SOURCE_REMOVE;
}

static void on_reply(void *data, const void *reply, const GError *error)
{
    Call *call = data;
    g_autoptr(json_t) result = reply ? json_encode(OPS[call->route->op].reply, reply) : NULL;
    call_finish(call, result, NULL, error);
}

/* A team's lists can be huge, so a call gets one page of them, and asks for the next with `after`. */
static void on_page(void *data, const void *page, const GError *error)
{
    Call *call = data;
    Op op = call->route->op;
    for (size_t i = 0; page_item(op, page, i); i++)
        json_array_append_new(call->items,
                              json_encode(OPS[op].reply->fields[0].record, page_item(op, page, i)));
    if (pager_is_done(call->pager) || OPS[op].scope != SCOPE_NO_TEAM)
        call_finish(call, call->items, NULL, error);
}

static void ask_broker(Call *call, const TeamChoice *team, const void *request)
{
    Client *client = call->api->lead->client;
    Op op = call->route->op;
    client_choose_team(client, team);
    if (g_str_has_prefix(OPS[op].name, "list_")) {
        call->items = json_array();
        call->pager = pager_start(client, op, request, on_page, call);
    } else {
        call->request_id = client_send(client, op, request, on_reply, call);
    }
}

static void on_child_ended(void *call, const json_t *answer, G_GNUC_UNUSED const char *output,
                           const GError *error)
{
    call_finish(call, json_object_get(answer, "result"), json_object_get(answer, "notes"), error);
}

static void start_child(Call *call, const TeamChoice *team, const json_t *arguments)
{
    g_autofree char *arguments_text = json_print(arguments, false);
    g_autofree char *job = json_print_record(
        &WEB_JOB_TYPE, &(WebJob){.choice = *team, .route = call->route->name, .arguments = arguments_text});
    g_autoptr(GError) error = NULL;
    g_queue_push_tail(&call->api->child_calls, call);
    call->child = child_call_start(call->api->children, "web", job, on_child_ended, call, &error);
    if (error)
        call_finish(call, NULL, NULL, error);
}

/* Returns the status with which the call is refused, or 0. */
static unsigned check_call(const Api *api, const Exchange *exchange, const Route *route, GError **error)
{
    const char *type = exchange_header(exchange, "Content-Type"), *outage = events_outage(api->events);
    bool is_post = g_str_equal(exchange->method, "POST");
    if (route->changes && api->is_read_only) {
        error_set(error, ERROR_FORBIDDEN, "this console is read-only");
        return MHD_HTTP_FORBIDDEN;
    }
    if (!is_post && (route->changes || !g_str_equal(exchange->method, "GET"))) {
        error_set(error, ERROR_INVALID, "%s takes %s", route->name, route->changes ? "POST" : "GET or POST");
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    /* A form on another site cannot send this type. */
    if (is_post &&
        (!type || g_ascii_strncasecmp(type, "application/json", strlen("application/json")) != 0)) {
        error_set(error, ERROR_INVALID, "send the arguments as application/json");
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    }
    /* A child would start the broker, and an open page must not undo `lead broker stop`. */
    if (outage && !(route->changes && route->serve)) {
        error_set(error, ERROR_UNREACHABLE, "%s", outage);
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    if (route->serve && api->child_calls.length >= MAX_CHILDREN) {
        error_set(error, ERROR_LIMIT, "the console is busy with its limit of %d calls; try again",
                  MAX_CHILDREN);
        return MHD_HTTP_TOO_MANY_REQUESTS;
    }
    return 0;
}

/* The arguments are the URL's parameters, overridden by the fields of the body. */
static json_t *read_arguments(const Exchange *exchange, GError **error)
{
    g_autoptr(json_t) body =
        exchange->body->len ? json_parse(exchange->body->str, exchange->body->len, error) : json_object();
    if (!body || (!json_is_object(body) && !fail(error, ERROR_INVALID, "the body must be a JSON object")))
        return NULL;
    json_t *arguments = exchange_parameters(exchange);
    json_object_update(arguments, body);
    return arguments;
}

/* Without a team among the arguments, the team is chosen by the directory, as for a command. */
static bool extract_team_choice(const Lead *lead, json_t *arguments, TeamChoice *team, Arena *arena,
                                GError **error)
{
    g_autoptr(json_t) choice = json_pack("{s:O*,s:O*}", "team", json_object_get(arguments, "team"), "team_id",
                                         json_object_get(arguments, "team_id"));
    json_object_del(arguments, "team");
    json_object_del(arguments, "team_id");
    if (!json_decode(&TEAM_CHOICE_TYPE, choice, team, arena, error))
        return false;
    team->directory = lead->directory;
    return true;
}

void api_serve(Api *api, Exchange *exchange, const char *name)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    const Route *route = route_find(name, &error);
    unsigned refusal_status = route ? check_call(api, exchange, route, &error) : 0;
    g_autoptr(json_t) arguments = route && !refusal_status ? read_arguments(exchange, &error) : NULL;
    TeamChoice team;
    const void *request = arguments && extract_team_choice(api->lead, arguments, &team, arena, &error)
                              ? route_decode(route, arguments, arena, &error)
                              : NULL;
    if (!request) {
        exchange_fail(exchange, refusal_status, error);
        return;
    }
    Call *call = g_new(Call, 1);
    *call = (Call){api, route, exchange,
                   .timer = g_timeout_add_seconds(
                       route->changes ? CHANGE_TIMEOUT_SECONDS : READ_TIMEOUT_SECONDS, on_timeout, call)};
    exchange->abandoned = on_abandoned;
    exchange->data = call;
    if (route->serve)
        start_child(call, &team, arguments);
    else
        ask_broker(call, &team, request);
}

Api *api_new(Lead *lead, Events *events, bool is_read_only)
{
    Api *api = g_new(Api, 1);
    *api = (Api){lead, events, is_read_only, children_new(NULL, NULL), G_QUEUE_INIT};
    return api;
}

void api_free(Api *api)
{
    children_free(api->children);
    while (api->child_calls.length)
        call_free(g_queue_peek_head(&api->child_calls));
    g_free(api);
}
