#include "client/client.h"

#include <sys/random.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/endpoint.h"
#include "base/error.h"
#include "base/text_list.h"
#include "client/broker_start.h"
#include "client/known_brokers.h"
#include "client/repository.h"
#include "client/search.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

#define IDLE_HEARTBEAT (2 * SECOND)
#define LONGEST_HEARTBEAT (20 * SECOND)
/* With several brokers, a ping that is unanswered at the next heartbeat starts a search for the active one.
 */
#define FAILOVER_HEARTBEAT SECOND
#define SHORTEST_ALIGNED_HEARTBEAT (5 * SECOND)
#define SILENCE_MARGIN (10 * SECOND)
#define UPGRADE_ADVICE ". After upgrading squadbus, run `lead broker stop` on the broker's machine"

enum {
    MIN_RECONNECT_MS = 10,
    MAX_RECONNECT_MS = 250,
    RETRY_MS = 250,
    HEAD_START_MS = 50,
    /* A large request may take longer: one more millisecond for this many bytes. */
    BYTES_PER_MS = 1000,
    FRAME_SLACK_BYTES = 1 << 20,
    /* At most this many writes are sent before the oldest of them is answered. */
    WRITE_WINDOW = LIMIT_UNACKNOWLEDGED / 2,
    HANDSHAKE_TRIES = 8,
};

typedef enum {
    CALL_UNSENT,
    CALL_SENT,
    CALL_DEFERRED,
} CallState;

typedef struct {
    GList queue_link;
    Arena *arena;
    Op op;
    Request request;
    CallState state;
    int64_t created, sent; /* clock_boot */
    int unanswered_sends;  /* how often it may have reached the broker without an answer */
    bool retries_forever;
    GError *validation_error; /* set if the request was found invalid before it was sent */
    Answered answered;
    void *data;
} Call;

struct Client {
    bool prefers_ipv6;
    Arena *arena;
    ClientOptions options;
    const char *no_answer_message, *wrong_broker_message; /* for failed calls */
    TeamChoice team;
    void *context;
    Link *link;
    Search *search;
    const char *address;     /* of the latest link; NULL for the home */
    const char *active;      /* the address that the link's broker gives as its own, if there are several */
    char *no_active_message; /* set from a standby's answer until an active broker answers */
    bool stays_home, link_is_answered;
    bool connected, ever_connected, ever_answered;
    int handshake_failures;
    guint reconnect_delay;
    int64_t identity, last_id, last_seq;
    GQueue calls;
    GHashTable *by_id;
    int64_t ping_id;
    int64_t heard_at;  /* on clock_monotonic, so that a suspend does not count as silence */
    int64_t linked_at; /* when the link was opened, on the same clock */
    int64_t restarted_at;
    int64_t lease, lease_renewed_at;
    void (*renewed)(void *data);
    void *renewed_data;
    void (*connection_changed)(void *data);
    void *connection_data;
    guint flush_source, retry_source, reconnect_source, heartbeat_source;
};

static void schedule_flush(Client *client);
static void schedule_heartbeat(Client *client);

static bool can_fail_over(const Client *client)
{
    return client->options.credentials.brokers.len && !client->stays_home;
}

static void call_free(Call *call)
{
    g_clear_error(&call->validation_error);
    arena_free(call->arena);
}

static void call_remove(Client *client, Call *call)
{
    g_queue_unlink(&client->calls, &call->queue_link);
    g_hash_table_remove(client->by_id, &call->request.id);
    if (client->ping_id == call->request.id)
        client->ping_id = 0;
}

static void call_finish(Client *client, Call *call, const void *reply, const GError *error)
{
    call_remove(client, call);
    if (call->answered)
        call->answered(call->data, reply, error);
    call_free(call);
}

static void call_fail(Client *client, Call *call, ErrorCode code, const char *cause)
{
    const char *effect =
        call->unanswered_sends ? "; the request may have taken effect" : "; nothing was changed";
    bool is_in_doubt = OPS[call->op].writes && (code == ERROR_UNREACHABLE || code == ERROR_STORAGE);
    g_autoptr(GError) error = NULL;
    /* The advice is added here, because an old broker's own message gives none. */
    const char *advice = code == ERROR_VERSION ? UPGRADE_ADVICE : "";
    error_set(&error, code, "%s%s", cause, is_in_doubt ? effect : advice);
    call_finish(client, call, NULL, error);
}

/*
 * The ids are collected first, because callbacks may add and remove calls. A NULL `should_fail` selects all.
 */
static void fail_calls(Client *client, bool (*should_fail)(const Client *, const Call *), ErrorCode code,
                       const char *cause)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (GList *at = client->calls.head; at; at = at->next)
        if (!should_fail || should_fail(client, at->data))
            g_array_append_val(ids, ((Call *)at->data)->request.id);
    for (guint i = 0; i < ids->len; i++) {
        Call *call = g_hash_table_lookup(client->by_id, &g_array_index(ids, int64_t, i));
        if (call)
            call_fail(client, call, code, cause);
    }
}

static gboolean on_retry(void *data)
{
    Client *client = data;
    client->retry_source = 0;
    for (GList *at = client->calls.head; at; at = at->next)
        if (((Call *)at->data)->state == CALL_DEFERRED)
            ((Call *)at->data)->state = CALL_UNSENT;
    schedule_flush(client);
    return G_SOURCE_REMOVE;
}

static void handle_reply(Client *client, Call *call, const Reply *reply)
{
    ErrorCode code = error_code_named(reply->code);
    call->unanswered_sends--;
    if (reply->code && (code == ERROR_OUT_OF_ORDER || (code == ERROR_STORAGE && call->retries_forever))) {
        call->state = CALL_DEFERRED;
        if (!client->retry_source)
            client->retry_source = g_timeout_add(RETRY_MS, on_retry, client);
    } else if (reply->code) {
        call_fail(client, call, code, reply->message ? reply->message : reply->code);
    } else {
        g_autoptr(GError) error = NULL;
        void *record = arena_alloc(call->arena, OPS[call->op].reply->size);
        bool is_valid = msgpack_decode(OPS[call->op].reply, reply->body, record, call->arena, &error);
        g_prefix_error(&error, "the broker's reply makes no sense: ");
        call_finish(client, call, is_valid ? record : NULL, error);
    }
}

static void receive_reply(Client *client, const Reply *reply)
{
    /* An error without an id applies to every request. */
    if (!reply->id && reply->code) {
        fail_calls(client, NULL, error_code_named(reply->code),
                   reply->message ? reply->message : reply->code);
        return;
    }
    Call *call = g_hash_table_lookup(client->by_id, &reply->id);
    if (!call)
        return;
    bool renews_lease = error_code_named(reply->code) != ERROR_REVOKED;
    if (renews_lease)
        client->lease_renewed_at = MAX(client->lease_renewed_at, call->sent);
    handle_reply(client, call, reply);
    if (renews_lease && client->renewed)
        client->renewed(client->renewed_data);
    if (client->calls.length >= WRITE_WINDOW)
        schedule_flush(client);
}

static bool is_same_list(TextList first, TextList second)
{
    bool is_same = first.len == second.len;
    for (size_t i = 0; is_same && i < first.len; i++)
        is_same = g_str_equal(first.items[i], second.items[i]);
    return is_same;
}

static void set_brokers(Client *client, TextList brokers)
{
    Credentials *credentials = &client->options.credentials;
    if (is_same_list(brokers, credentials->brokers))
        return;
    credentials->brokers = (TextList){0};
    LIST_EACH (address, brokers)
        *LIST_PUSH(client->arena, &credentials->brokers) = g_intern_string(*address);
    schedule_heartbeat(client);
}

/*
 * While the link is up, its own broker is left out, because one that is only busy has no time for handshakes.
 * The address of the credentials always counts, as it may be a tunnel or a load balancer.
 */
static void add_candidates(Client *client)
{
    const Credentials *credentials = &client->options.credentials;
    const char *linked = client->connected ? client->active : NULL;
    if (credentials->address ? g_strcmp0(credentials->address, linked) != 0
                             : !client->connected || client->address)
        search_add(client->search, credentials->address);
    LIST_EACH (address, credentials->brokers)
        if (g_strcmp0(*address, linked) != 0)
            search_add(client->search, *address);
}

/* A standby's list may be out of date, so it only adds addresses. */
static void on_turned_away(void *data, const ReplyFrame *frame)
{
    Client *client = data;
    g_autoptr(Arena) arena = arena_new();
    set_brokers(client, text_list_union(client->options.credentials.brokers, frame->brokers, arena));
    g_free(client->no_active_message);
    client->no_active_message = g_strconcat("no broker is active: ", frame->standby, NULL);
    client->ever_connected = true;
    if (client->search)
        add_candidates(client);
}

/* The first answer on a link has the addresses, so if it has none, the broker is a single one. */
static void learn_brokers(Client *client, const ReplyFrame *frame)
{
    if (!frame->brokers.len && (client->link_is_answered || !client->options.credentials.brokers.len))
        return;
    set_brokers(client, frame->brokers);
    client->active = frame->brokers.len ? g_intern_string(frame->brokers.items[0]) : NULL;
    if (client->options.memory)
        known_brokers_save(client->options.memory, &client->options.credentials);
}

static void on_received(void *data, const ReplyFrame *frame)
{
    Client *client = data;
    if (frame->standby)
        on_turned_away(client, frame);
    if (frame->reset)
        return;
    learn_brokers(client, frame);
    g_clear_pointer(&client->search, search_free);
    g_clear_pointer(&client->no_active_message, g_free);
    client->heard_at = clock_monotonic();
    client->reconnect_delay = 0;
    client->ever_answered = client->link_is_answered = true;
    LIST_EACH (reply, frame->replies)
        receive_reply(client, reply);
}

static void on_connected(void *data)
{
    Client *client = data;
    client->connected = client->ever_connected = true;
    client->handshake_failures = 0;
    if (client->connection_changed)
        client->connection_changed(client->connection_data);
}

static gboolean on_reconnect(void *data)
{
    Client *client = data;
    client->reconnect_source = 0;
    schedule_flush(client);
    return G_SOURCE_REMOVE;
}

static void restart_crashed_broker(Client *client)
{
    const char *home = client->options.credentials.home;
    int64_t delay = client->options.restart_after;
    if (!delay || !home || clock_monotonic() < MAX(client->heard_at, client->restarted_at) + delay)
        return;
    /* If a command found the broker just as that was exiting, the command must start the next broker. */
    bool just_missed = client->options.timeout && !client->ever_answered && !broker_is_running(home);
    if (!just_missed && !broker_has_crashed(home))
        return;
    client->restarted_at = clock_monotonic() + SECOND;
    broker_start_detached(home);
}

static bool can_fail(G_GNUC_UNUSED const Client *client, const Call *call)
{
    return !call->retries_forever;
}

/*
 * A handshake also fails through a tunnel whose far end is down. So a wrong broker is suspected only by a
 * client that can time out and has never connected.
 */
static bool may_be_wrong_broker(const Client *client)
{
    return client->options.timeout && !client->ever_connected;
}

/* Closes the link, so that every request is sent again on the next one. */
static void drop_link(Client *client, bool may_have_applied)
{
    g_clear_handle_id(&client->reconnect_source, g_source_remove);
    g_clear_pointer(&client->link, link_free);
    for (GList *at = client->calls.head; at; at = at->next) {
        Call *call = at->data;
        call->unanswered_sends -= call->state == CALL_SENT && !may_have_applied;
        call->state = CALL_UNSENT;
    }
    client->connected = client->link_is_answered = false;
    client->active = NULL;
}

static void on_lost(void *data, LinkLoss loss)
{
    Client *client = data;
    /* A name may have addresses of both kinds, and the broker may listen on either. */
    const char *address = client->options.credentials.address;
    if (address && !client->connected && endpoint_has_name(address))
        client->prefers_ipv6 = !client->prefers_ipv6;
    /* A broker that turns every request away must not keep the client from timing out. */
    if (client->connected && loss != LOSS_STANDBY)
        client->heard_at = MAX(client->heard_at, client->linked_at);
    /* Nothing took effect on a link that never connected, or whose broker was a standby from the start. */
    drop_link(client, loss == LOSS_STANDBY ? client->link_is_answered : client->connected);
    client->reconnect_delay = CLAMP(2 * client->reconnect_delay, MIN_RECONNECT_MS, MAX_RECONNECT_MS);
    /* A search sets its own pace. */
    client->reconnect_source = g_timeout_add(
        loss == LOSS_STANDBY && can_fail_over(client) ? 0 : client->reconnect_delay, on_reconnect, client);

    if (loss == LOSS_DENIED)
        fail_calls(client, NULL, ERROR_REVOKED, UNKNOWN_KEY_MESSAGE);
    else if (loss == LOSS_HANDSHAKE && ++client->handshake_failures >= HANDSHAKE_TRIES &&
             may_be_wrong_broker(client))
        fail_calls(client, can_fail, ERROR_UNREACHABLE, client->wrong_broker_message);
    else if (loss == LOSS_ABSENT)
        restart_crashed_broker(client);
    if (client->connection_changed)
        client->connection_changed(client->connection_data);
}

static bool on_found(void *data, Link *link, const ReplyFrame *frame)
{
    Client *client = data;
    /* The link's own broker is still the active one, so the link is only slow, as during a large upload. */
    if (client->connected && client->active && frame->brokers.len &&
        g_str_equal(client->active, frame->brokers.items[0]))
        return false;
    drop_link(client, client->connected);
    client->link = link;
    client->address = g_intern_string(link_address(link));
    client->linked_at = clock_monotonic();
    link_set_listener(link, &(LinkListener){on_connected, on_received, on_lost, client});
    on_connected(client);
    on_received(client, frame);
    schedule_flush(client);
    return true;
}

/* Only the active broker denies a key. */
static void on_search_failed(void *data, const char *address, LinkLoss loss)
{
    Client *client = data;
    if (loss == LOSS_DENIED)
        fail_calls(client, NULL, ERROR_REVOKED, UNKNOWN_KEY_MESSAGE);
    else if (loss == LOSS_ABSENT && !address)
        restart_crashed_broker(client);
}

static void start_search(Client *client)
{
    if (!client->search)
        client->search = search_new(client->context, &client->options.credentials, client->identity,
                                    &(SearchListener){on_found, on_turned_away, on_search_failed, client});
    add_candidates(client);
}

/*
 * The home's own broker gets a head start, which spares a search if it is active. The search begins soon all
 * the same, because a standby leaves the handshake unanswered if its copy does not have a new key yet.
 */
static void connect_to_broker(Client *client)
{
    const Credentials *credentials = &client->options.credentials;
    if (can_fail_over(client) && (credentials->address || client->linked_at)) {
        start_search(client);
        return;
    }
    client->link = link_open(client->context, credentials, credentials->address, client->prefers_ipv6,
                             &(LinkListener){on_connected, on_received, on_lost, client});
    client->address = credentials->address;
    client->linked_at = clock_monotonic();
    if (!client->link)
        on_lost(client, LOSS_ABSENT);
    else if (can_fail_over(client))
        client->reconnect_source = g_timeout_add(HEAD_START_MS, on_reconnect, client);
}

/* Returns the sequence number up to which every write has been answered. */
static int64_t acknowledged_seq(const Client *client)
{
    for (GList *at = client->calls.head; at; at = at->next)
        if (((Call *)at->data)->request.seq)
            return ((Call *)at->data)->request.seq - 1;
    return client->last_seq;
}

/* Sends the unsent requests that fit in one frame. Returns false if there were none. */
static bool send_frame(Client *client)
{
    g_autoptr(Arena) arena = arena_new();
    RequestFrame frame = {.client = client->identity, .ack = acknowledged_seq(client)};
    size_t size = 0;
    int64_t now = clock_boot();
    for (GList *at = client->calls.head; at && frame.requests.len < LIMIT_FRAME_REQUESTS; at = at->next) {
        Call *call = at->data;
        if (call->state != CALL_UNSENT || call->validation_error ||
            call->request.seq > frame.ack + WRITE_WINDOW)
            continue;
        size += call->request.body.size;
        if (frame.requests.len && size > FRAME_SLACK_BYTES)
            break;
        call->request.age = call->retries_forever || !call->unanswered_sends ? 0 : now - call->created;
        call->state = CALL_SENT;
        call->sent = now;
        call->unanswered_sends++;
        *LIST_PUSH(arena, &frame.requests) = call->request;
    }
    if (frame.requests.len)
        link_send(client->link, &frame);
    return frame.requests.len > 0;
}

static void fail_invalid_calls(Client *client)
{
    for (GList *at = client->calls.head; at;) {
        Call *call = at->data;
        at = at->next;
        if (call->validation_error) {
            call_finish(client, call, NULL, call->validation_error);
            at = client->calls.head;
        }
    }
}

static gboolean on_flush(void *data)
{
    Client *client = data;
    fail_invalid_calls(client);
    client->flush_source = 0;
    bool needs_link = !client->link || (!client->connected && can_fail_over(client));
    if (needs_link && !client->reconnect_source && client->calls.length)
        connect_to_broker(client);
    while (client->link && send_frame(client))
        continue;
    return G_SOURCE_REMOVE;
}

/* Requests made in one turn of the loop travel in one frame. */
static void schedule_flush(Client *client)
{
    if (!client->flush_source)
        client->flush_source = g_idle_add_full(G_PRIORITY_DEFAULT, on_flush, client, NULL);
}

static int64_t transfer_allowance(const Client *client)
{
    size_t size = 0;
    for (GList *at = client->calls.head; at; at = at->next)
        size += ((Call *)at->data)->request.body.size;
    return (int64_t)(size / BYTES_PER_MS);
}

static bool has_timed_out(const Client *client, const Call *call)
{
    const char *home = client->options.credentials.home;
    bool may_be_answered =
        client->ever_connected && (!home || can_fail_over(client) || broker_is_running(home));
    return !call->retries_forever && call->request.id != client->ping_id &&
           !(OPS[call->op].waits && may_be_answered) &&
           clock_boot() - call->created >= client->options.timeout;
}

static const char *explain_silence(const Client *client)
{
    return client->no_active_message ? client->no_active_message : client->no_answer_message;
}

static gboolean on_heartbeat(void *data)
{
    Client *client = data;
    int64_t now = clock_monotonic() - transfer_allowance(client);
    if (client->options.timeout && now - client->heard_at >= client->options.timeout)
        fail_calls(client, has_timed_out, ERROR_UNREACHABLE, explain_silence(client));
    if (client->ping_id && client->link &&
        now - MAX(client->heard_at, client->linked_at) >= SILENCE_MARGIN + LONGEST_HEARTBEAT)
        on_lost(client, LOSS_DROPPED);
    if (client->ping_id && can_fail_over(client))
        start_search(client);
    else if (!client->calls.length)
        g_clear_pointer(&client->search, search_free);
    /* A standby would turn away a frame with a ping, and so the request that it could have answered. */
    if (!client->ping_id && !client->stays_home && (client->lease || client->calls.length))
        client->ping_id = client_send_retrying(client, OP_PING, &(Ping){0}, NULL, NULL);
    schedule_heartbeat(client);
    return G_SOURCE_REMOVE;
}

static void schedule_heartbeat(Client *client)
{
    int64_t interval = client->lease ? MIN(client->lease / 3, LONGEST_HEARTBEAT) : IDLE_HEARTBEAT;
    if (client->options.credentials.brokers.len)
        interval = MIN(interval, FAILOVER_HEARTBEAT);
    /* Rare heartbeats fall on whole seconds, so that the broker wakes once for those of many clients. */
    if (interval >= SHORTEST_ALIGNED_HEARTBEAT)
        interval = interval / SECOND * SECOND - clock_wall() % SECOND;
    g_clear_handle_id(&client->heartbeat_source, g_source_remove);
    client->heartbeat_source = g_timeout_add((guint)interval, on_heartbeat, client);
}

Client *client_new(const ClientOptions *options)
{
    Client *client = g_new0(Client, 1);
    client->arena = arena_new();
    client->options = *options;
    record_detach(&CREDENTIALS_TYPE, &client->options.credentials, client->arena);
    client->options.memory = arena_text(client->arena, options->memory);
    if (options->memory)
        known_brokers_recall(options->memory, &client->options.credentials, client->arena);
    const char *address = options->credentials.address;
    TextList brokers = client->options.credentials.brokers;
    client->no_answer_message =
        brokers.len > 1 ? arena_printf(client->arena, "none of the brokers at %s answers",
                                       text_list_join(client->arena, brokers))
        : address       ? arena_printf(client->arena, "the broker at %s does not answer", address)
                        : "the broker does not answer; see `lead broker status`";
    client->wrong_broker_message =
        arena_printf(client->arena, "what answers at %s does not have the key of the broker that is expected",
                     address ? address : options->credentials.home);
    client->context = zmq_ctx_new();
    client->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    client->heard_at = clock_monotonic();
    if (getrandom(&client->identity, sizeof client->identity, 0) != sizeof client->identity)
        g_error("the kernel gives no random bytes");
    client->identity &= INT64_MAX;
    schedule_heartbeat(client);
    return client;
}

Client *client_open_persistent(const Client *original, int64_t team)
{
    Client *client = client_new(&(ClientOptions){original->options.credentials, .restart_after = SECOND,
                                                 .memory = original->options.memory});
    client_choose_team(client, &(TeamChoice){.team_id = team});
    /* A lead has no lease. Pretending to have a long one makes the keep-alive pings as rare as they can be.
     */
    client_keep_lease(client, MINUTE, NULL, NULL);
    return client;
}

void client_free(Client *client)
{
    g_clear_handle_id(&client->flush_source, g_source_remove);
    g_clear_handle_id(&client->retry_source, g_source_remove);
    g_clear_handle_id(&client->reconnect_source, g_source_remove);
    g_clear_handle_id(&client->heartbeat_source, g_source_remove);
    for (GList *queue_link; (queue_link = g_queue_pop_head_link(&client->calls));)
        call_free(queue_link->data);
    g_clear_pointer(&client->link, link_free);
    g_clear_pointer(&client->search, search_free);
    zmq_ctx_term(client->context);
    g_free(client->no_active_message);
    g_hash_table_destroy(client->by_id);
    arena_free(client->arena);
    g_free(client);
}

const Credentials *client_credentials(const Client *client)
{
    return &client->options.credentials;
}

const char *client_address(const Client *client)
{
    return client->address;
}

void client_stay_home(Client *client, bool stays)
{
    client->stays_home = stays && !client->options.credentials.address;
    if (!client->stays_home)
        return;
    client_forget(client, client->ping_id);
    g_clear_pointer(&client->search, search_free);
    if (client->address)
        drop_link(client, true);
}

const char *client_connection_error(const Client *client)
{
    if (client->connected)
        return NULL;
    return client->handshake_failures ? client->wrong_broker_message : explain_silence(client);
}

void client_watch_connection(Client *client, void (*changed)(void *data), void *data)
{
    client->connection_changed = changed;
    client->connection_data = data;
}

void client_choose_team(Client *client, const TeamChoice *choice)
{
    g_autoptr(Arena) arena = arena_new();
    bool is_by_directory = choice->directory && !choice->team && !choice->team_id;
    const char *top = is_by_directory ? repository_top(choice->directory, arena) : NULL;
    /* The texts are interned, because a server chooses among the same few teams again and again. */
    client->team = (TeamChoice){.team_id = choice->team_id,
                                .team = g_intern_string(choice->team),
                                .directory = g_intern_string(choice->directory),
                                .top = g_intern_string(top)};
}

void client_keep_lease(Client *client, int64_t lease, void (*renewed)(void *data), void *data)
{
    client->lease = lease;
    client->renewed = renewed;
    client->renewed_data = data;
    on_heartbeat(client);
}

int64_t client_lease_end(const Client *client)
{
    return client->lease_renewed_at + client->lease;
}

static Call *call_add(Client *client, Op op, const void *request, Answered answered, void *data)
{
    Arena *arena = arena_new();
    Call *call = ARENA_NEW(arena, Call);
    *call = (Call){.queue_link.data = call,
                   .arena = arena,
                   .op = op,
                   .created = clock_boot(),
                   .retries_forever = client->options.retries_forever,
                   .answered = answered,
                   .data = data};
    call->request = (Request){.id = ++client->last_id, .op = OPS[op].name};
    if (OPS[op].scope != SCOPE_NO_TEAM)
        call->request.choice = client->team;
    if (record_check(&TEAM_CHOICE_TYPE, &call->request.choice, &call->validation_error) &&
        record_check(OPS[op].request, request, &call->validation_error))
        call->request.body = msgpack_encode_in(OPS[op].request, request, arena);
    if (call->request.body.size > LIMIT_FRAME_BYTES - FRAME_SLACK_BYTES)
        error_set(&call->validation_error, ERROR_LIMIT, "a request is limited to %d MiB; send it in parts",
                  (int)(LIMIT_FRAME_BYTES >> 20) - 1);
    if (OPS[op].writes && !call->validation_error)
        call->request.seq = ++client->last_seq;

    g_queue_push_tail_link(&client->calls, &call->queue_link);
    g_hash_table_insert(client->by_id, &call->request.id, call);
    schedule_flush(client);
    return call;
}

int64_t client_send(Client *client, Op op, const void *request, Answered answered, void *data)
{
    return call_add(client, op, request, answered, data)->request.id;
}

int64_t client_send_retrying(Client *client, Op op, const void *request, Answered answered, void *data)
{
    Call *call = call_add(client, op, request, answered, data);
    call->retries_forever = true;
    return call->request.id;
}

void client_forget(Client *client, int64_t id)
{
    Call *call = g_hash_table_lookup(client->by_id, &id);
    if (!call)
        return;
    call->answered = NULL;
    /*
     * A write stays in the queue, because the broker applies writes in order and later ones would wait for
     * it.
     */
    if (!call->request.seq) {
        call_remove(client, call);
        call_free(call);
    }
}

bool client_is_writing(const Client *client)
{
    return acknowledged_seq(client) < client->last_seq;
}
