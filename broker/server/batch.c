#include "broker/server/batch.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/paths.h"
#include "broker/rules/core/dedup.h"
#include "broker/server/slices.h"
#include "broker/server/standby.h"
#include "broker/server/task_reader.h"
#include "broker/store/reserve.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"
#include <unistd.h>

enum {
    MAX_BATCH_COMMANDS = 1024,
    MAX_BATCH_BYTES = 8 << 20,
    /*
     * The most reply bytes that one peer gets in a batch. The peer is asked to send its other requests again.
     */
    MAX_PEER_REPLY_BYTES = 8 << 20,
};

typedef struct {
    Peer *peer; /* NULL for a command from the broker itself */
    Command command;
    Applied applied;
    bool is_large; /* the request is new, and task_reader_is_needed for it */
} Job;

typedef LIST_OF(Job) JobList;

struct Batch {
    Server *server;
    Arena *arena;
    GPtrArray *frames; /* the received frames, which the commands point into */
    JobList jobs;
    bool is_gathering; /* the batch takes in new frames until its first commit */
    size_t frame_bytes;
    bool must_repeat;            /* see batch_try_long_request */
    const GError *slice_failure; /* see batch_refuse_waiters */
};

Batch *batch_new(Server *server)
{
    Arena *arena = arena_new();
    Batch *batch = ARENA_NEW(arena, Batch);
    *batch = (Batch){server, arena, .frames = g_ptr_array_new_with_free_func(frame_free)};
    return batch;
}

void batch_free(Batch *batch)
{
    g_ptr_array_unref(batch->frames);
    arena_free(batch->arena);
}

static Job *add_job(Batch *batch, Peer *peer, Command command)
{
    Job *job = LIST_PUSH(batch->arena, &batch->jobs);
    command.key = peer ? peer->key : NULL;
    command.now = clock_wall();
    command.clock = batch->server->clock;
    command.budget = batch->server->slices.budget;
    *job = (Job){.peer = peer, .command = command};
    return job;
}

void batch_add_broker_command(Batch *batch, Op op, const void *request)
{
    g_assert(caller_may(OPS[op].callers, CALLER_BROKER));
    Bytes body = msgpack_encode_in(OPS[op].request, request, batch->arena);
    add_job(batch, NULL, (Command){.request = {.op = OPS[op].name, .body = body}});
}

static Reply make_refusal(Batch *batch, int64_t id, ErrorCode code, const char *message)
{
    return (Reply){.id = id, .code = error_code_name(code), .message = arena_text(batch->arena, message)};
}

static bool read_frame(Batch *batch, const Incoming *incoming, RequestFrame *frame, GError **error)
{
    if (incoming->is_multipart)
        return fail(error, ERROR_INVALID, "a message must be one frame");
    Bytes bytes = {zframe_data(incoming->body), zframe_size(incoming->body)};
    if (!msgpack_decode(&REQUEST_FRAME_TYPE, bytes, frame, batch->arena, error))
        return false;
    if (frame->version != PROTOCOL_VERSION && !frame->piece.size)
        return fail(error, ERROR_VERSION,
                    "the broker speaks version %d of the protocol; upgrade the older side", PROTOCOL_VERSION);
    return record_check(&REQUEST_FRAME_TYPE, frame, error);
}

/* If this piece is the last, `frame` becomes the large frame that the pieces make up. Otherwise it is
 * emptied. */
static bool join_piece(Batch *batch, Peer *peer, RequestFrame *frame, GError **error)
{
    Incoming whole = {0};
    if (!peer_add_piece(peer, frame, &whole.body, error))
        return false;
    *frame = (RequestFrame){0};
    if (whole.body)
        g_ptr_array_add(batch->frames, whole.body);
    return !whole.body || (read_frame(batch, &whole, frame, error) &&
                           (!frame->piece.size || fail(error, ERROR_INVALID, "a piece may not have pieces")));
}

static void add_frame_jobs(Batch *batch, const Incoming *incoming)
{
    Server *server = batch->server;
    g_autoptr(GError) error = NULL;
    RequestFrame frame = {0};
    bool valid = read_frame(batch, incoming, &frame, &error);
    leases_renew(server->leases, incoming->key, server->clock);
    server->last_request = server->clock;
    Peer *peer = peers_find_or_add(server->peers, incoming, valid && frame.continued, server->clock);
    if (peer && valid && frame.piece.size)
        valid = join_piece(batch, peer, &frame, &error);
    if (peer && !valid) {
        Reply reply = make_refusal(batch, 0, error_code(error), error->message);
        peers_queue(server->peers, peer, &reply, batch->arena);
    } else if (peer && !standby_turn_away(server, peer, incoming, &frame)) {
        server->counters.requests += (int64_t)frame.requests.len;
        LIST_EACH (request, frame.requests) {
            Job *job = add_job(batch, peer,
                               (Command){.client = frame.client, .ack = frame.ack, .request = *request});
            job->is_large = task_reader_is_needed(&job->command);
        }
    }
}

void batch_gather(Batch *batch)
{
    batch->is_gathering = true;
    while (MAX(batch->frames->len, batch->jobs.len) < MAX_BATCH_COMMANDS &&
           batch->frame_bytes < MAX_BATCH_BYTES) {
        Incoming incoming;
        if (!router_receive(batch->server->router, &incoming))
            return;
        g_ptr_array_add(batch->frames, incoming.body);
        batch->frame_bytes += incoming.body ? zframe_size(incoming.body) : 0;
        if (incoming.key)
            add_frame_jobs(batch, &incoming);
        zframe_destroy(&incoming.address);
    }
}

static void refuse_job(Batch *batch, Job *job, ErrorCode code, const char *message)
{
    job->applied = (Applied){.reply = make_refusal(batch, job->command.request.id, code, message)};
}

static void apply_job(Batch *batch, Job *job)
{
    if (job->peer && job->peer->answered_bytes > MAX_PEER_REPLY_BYTES) {
        refuse_job(batch, job, ERROR_OUT_OF_ORDER, "too much was asked at once; send it again");
        return;
    }
    /* A standby takes only its own lead's requests about itself, and its copy may not have that lead yet. */
    if (batch->server->is_standby) {
        job->applied = (Applied){.reply.id = job->command.request.id, .admitted = true};
        if (!job->peer || !OPS[op_named(job->command.request.op)].service)
            refuse_job(batch, job, ERROR_STORAGE, "the broker is no longer the active one");
        return;
    }
    /* As after any failed commit, this refusal is not recorded, so that the write can be tried again. */
    const GError *refusal = job->command.staged ? job->command.staged->refusal : NULL;
    if (refusal && error_code(refusal) == ERROR_STORAGE) {
        refuse_job(batch, job, ERROR_STORAGE, refusal->message);
        return;
    }
    /* A repeated write gets its stored reply, so its tasks are not stored again. */
    job->is_large = job->is_large && rules_key_is_writing_lead(batch->server->store, job->command.key) &&
                    dedup_admit(batch->server->store, &job->command, &(Reply){0}, batch->arena, NULL);
    if (job->is_large)
        return;
    rules_apply(batch->server->store, &job->command, &job->applied, batch->arena);
    if (job->peer)
        /* A request that the server will answer has no reply yet, so it counts as the largest chunk. */
        job->peer->answered_bytes += job->applied.admitted ? LIMIT_CHUNK_BYTES : job->applied.reply.body.size;
}

/* Returns whether any of the jobs wrote to the store. */
static bool apply_jobs(Batch *batch, JobList *jobs)
{
    bool wrote = false;
    LIST_EACH (job, *jobs)
        if (job->peer)
            job->peer->answered_bytes = 0;
    for (size_t i = 0; i < jobs->len && !store_has_failed(batch->server->store); i++) {
        apply_job(batch, &jobs->items[i]);
        wrote |= jobs->items[i].applied.wrote;
        /* Frames that have arrived meanwhile join this batch, so that they wait for one sync and not two. */
        if (wrote && batch->is_gathering && i + 1 == jobs->len)
            batch_gather(batch);
    }
    batch->is_gathering = false;
    return wrote;
}

static bool has_broker_job(JobList jobs)
{
    LIST_EACH (job, jobs)
        if (!job->peer)
            return true;
    return false;
}

/* Measuring the reserve takes five system calls, so that is done only when the store's files may have grown.
 */
static void keep_reserve_full(Server *server)
{
    int64_t mark = store_growth_mark(server->store);
    if (!server->reserve_is_full || mark != server->growth_mark)
        server->reserve_is_full = reserve_fill(server->store_folder);
    server->growth_mark = mark;
}

static CommitResult try_commit(Batch *batch, JobList *jobs, GError **error)
{
    Server *server = batch->server;
    store_begin(server->store);
    bool wrote = apply_jobs(batch, jobs);
    if (!wrote)
        return store_commit(server->store, error);

    /*
     * The clock changes only once a tick, so it is rarely saved. The broker's own jobs rely on a real write,
     * and always save it.
     */
    if (has_broker_job(*jobs) || server->clock != server->clock_saved)
        rules_save_clock(server->store, server->clock);
    int64_t deadline = rules_next_deadline(server->store), live_teams = rules_live_teams(server->store);
    int64_t started_at = g_get_monotonic_time();
    CommitResult result = store_commit(server->store, error);
    server->counters.failed_commits += result == COMMIT_REFUSED;
    if (result == COMMIT_DONE) {
        server->counters.commits++;
        server->counters.commit_micros += g_get_monotonic_time() - started_at;
        server->clock_saved = server->clock;
        server->next_deadline = deadline;
        server->live_teams = live_teams;
        keep_reserve_full(server);
    }
    return result;
}

static bool commit_jobs(Batch *batch, JobList *jobs, GError **error)
{
    g_autoptr(GError) cause = NULL;
    CommitResult result = COMMIT_AGAIN;
    while (result == COMMIT_AGAIN)
        result = try_commit(batch, jobs, &cause);
    if (result == COMMIT_DONE)
        return true;
    if (result == COMMIT_BROKEN)
        batch->server->failure = g_error_copy(cause);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/*
 * Decides how much of the disk's reserve a job may use. Workers must not use up what a stop and a purge will
 * need. But a client's writes are applied in order, so a team can stop only if its workers' refused writes
 * are let through.
 */
static ReserveShare share_of_reserve(Store *store, const Job *job)
{
    Op op = op_named(job->command.request.op);
    bool essential = op != OP_COUNT && OPS[op].essential;
    if (essential && op != OP_SLICE_RUN && !caller_may(OPS[op].callers, CALLER_WORKER))
        return RESERVE_ALL;
    store_begin(store);
    /* The slices of a purge count too, but those of an import must leave room for a stop. */
    bool team_is_ending = op == OP_SLICE_RUN ? !rules_team_is_running(store, job->applied.team)
                                             : rules_team_is_ending(store, job->applied.team);
    store_abort(store);
    return essential && team_is_ending   ? RESERVE_ALL
           : essential || team_is_ending ? RESERVE_HALF
                                         : RESERVE_NONE;
}

static void commit_alone(Batch *batch, Job *job)
{
    Server *server = batch->server;
    JobList alone = {job, 1, 1};
    g_autoptr(GError) error = NULL;
    if (commit_jobs(batch, &alone, &error))
        return;
    if (!server->failure && reserve_release(server->store_folder, share_of_reserve(server->store, job))) {
        server->reserve_is_full = false;
        if (commit_jobs(batch, &alone, NULL))
            return;
        server->reserve_is_full = reserve_fill(server->store_folder);
    }
    refuse_job(batch, job, ERROR_STORAGE, error->message);
}

static BrokerReport broker_report(const Server *server, Arena *arena)
{
    BrokerReport report = {
        .counters = server->counters,
        .running = true,
        .role = BROKER_ACTIVE,
        .pid = some(getpid()),
        .format_version = some(STORE_FORMAT),
        .version = SQUADBUS_VERSION,
        .home = server->home,
        .started_at = server->started_at,
        .live_teams = server->live_teams,
        .store_bytes = store_size(server->store),
    };
    *LIST_PUSH(arena, &report.endpoints) = arena_printf(arena, "ipc://%s/" HOME_BROKER_SOCKET, server->home);
    if (server->listener.bound) {
        *LIST_PUSH(arena, &report.endpoints) = arena_text(arena, server->listener.bound);
        report.address = arena_take(arena, listener_address(&server->listener));
    }
    if (server->standby)
        standby_describe(server, &report, arena);
    return report;
}

static bool run_service(Server *server, Op op, int64_t team, const void *request, void *reply, Arena *arena,
                        GError **error)
{
    switch (op) {
    case OP_BROKER_STATUS:
        *(BrokerReport *)reply = broker_report(server, arena);
        return true;
    case OP_BROKER_LISTEN:
        if (!listener_configure(&server->listener, request, error))
            return false;
        *(BrokerReport *)reply = broker_report(server, arena);
        return true;
    case OP_BROKER_STOP:
        server->stopping = true;
        return true;
    case OP_BLOB_PUT:
        return blobs_put(server->blobs, team, request, reply, error);
    case OP_BLOB_GET:
        return blobs_get(server->blobs, team, request, reply, arena, error);
    default:
        g_assert_not_reached();
    }
}

/* Fills in the reply to a request that the rules have only admitted, as its answer is not in the store. */
static bool answer_service_request(Server *server, const Request *request, Applied *applied, Arena *arena,
                                   GError **error)
{
    Op op = op_named(request->op);
    void *fields = arena_alloc(arena, OPS[op].request->size),
         *reply = arena_alloc(arena, OPS[op].reply->size);
    if (!msgpack_decode(OPS[op].request, request->body, fields, arena, error) ||
        !run_service(server, op, applied->team, fields, reply, arena, error))
        return false;
    applied->reply.body = msgpack_encode_in(OPS[op].reply, reply, arena);
    return true;
}

/* The time that a write has spent in the broker adds to its age, so that a stale copy is never applied again.
 */
static Job *add_kept_job(Batch *batch, Peer *peer, const Command *command)
{
    Job *job = add_job(batch, peer, *command);
    job->command.request.age += batch->server->clock - command->clock;
    return job;
}

static void on_woken(void *data, Peer *peer, const Command *command)
{
    Batch *batch = data;
    record_detach(&REQUEST_TYPE, &add_kept_job(batch, peer, command)->command.request, batch->arena);
}

/* Only a lead is told that its accepted request is stalled. A shim would have to wait for its team anyway. */
static bool refuse_for_failed_slice(Batch *batch, Job *job)
{
    Store *store = batch->server->store;
    const char *cause = batch->slice_failure->message;
    store_begin(store);
    bool is_lead = rules_key_is_writing_lead(store, job->command.key);
    store_abort(store);
    if (!job->applied.is_held)
        refuse_job(batch, job, ERROR_STORAGE,
                   arena_printf(batch->arena, "the team has yet to finish a large change: %s", cause));
    else if (is_lead)
        refuse_job(batch, job, ERROR_OUTCOME_UNKNOWN,
                   arena_printf(
                       batch->arena,
                       "the request was accepted, and is finished as soon as the broker can write again: %s",
                       cause));
    return !job->applied.waits;
}

static bool hand_to_slices(Batch *batch, Job *job, GPtrArray *frames)
{
    if (slices_add_request(batch->server, job->peer, &job->command, frames))
        return true;
    refuse_job(batch, job, ERROR_OUT_OF_ORDER, "an earlier write is still under way; send it again");
    return false;
}

/* Keeps a request that has no reply yet. Returns false, and sets its reply, if it is refused instead. */
static bool keep_waiting(Batch *batch, Job *job)
{
    const Applied *applied = &job->applied;
    bool waits_for_slices = applied->topic.kind == TOPIC_UNFINISHED;
    if (waits_for_slices && applied->topic.team && batch->slice_failure &&
        refuse_for_failed_slice(batch, job))
        return false;
    if (job->command.memos && !applied->is_held) {
        if (applied->tries_again || batch->server->slices.has_stored_work)
            return batch->must_repeat = true;
        refuse_job(batch, job, ERROR_STORAGE, "the team has a large change that cannot be stored now");
        return false;
    }
    if (applied->tries_again)
        return hand_to_slices(batch, job, NULL);
    /* A held request only fetches its stored reply when it wakes. */
    if (applied->is_held) {
        job->command.staged = NULL;
        job->command.memos = NULL;
        job->command.request.body = (Bytes){0};
    }
    if (peers_park(batch->server->peers, job->peer, &job->command, applied->topic))
        return true;
    refuse_job(batch, job, waits_for_slices ? ERROR_OUT_OF_ORDER : ERROR_LIMIT,
               "too many requests wait on this connection");
    return false;
}

static void finish_job(Batch *batch, Job *job)
{
    Server *server = batch->server;
    Applied *applied = &job->applied;
    g_assert(!server->failure);
    LIST_EACH (change, applied->effects.leases)
        leases_change(server->leases, *change, server->clock);
    if (applied->effects.purged) {
        blobs_purge(server->blobs, applied->effects.purged);
        /*
         * LMDB reuses freed pages only after one more commit. On a full disk only the broker's own job could
         * make that commit.
         */
        batch_add_broker_command(batch, OP_TIMER_FIRE, &(TimerFire){0});
    }
    if (!applied->reply.code && g_strcmp0(job->command.request.op, OPS[OP_REVOKE].name) == 0)
        server_save_revocations(server);
    peers_wake(server->peers, &applied->effects, on_woken, batch);
    server->slices.has_stored_work |= applied->effects.needs_slices;
    if (!job->peer || (applied->waits && keep_waiting(batch, job)))
        return;
    if (job->is_large && !applied->reply.code && hand_to_slices(batch, job, batch->frames))
        return;
    g_autoptr(GError) error = NULL;
    if (applied->admitted &&
        !answer_service_request(server, &job->command.request, applied, batch->arena, &error))
        refuse_job(batch, job, error_code(error), error->message);
    server->counters.refusals += applied->reply.code != NULL;
    peers_queue(server->peers, job->peer, &applied->reply, batch->arena);
}

bool batch_run(Batch *batch, GError **error)
{
    Server *server = batch->server;
    const Reply *broker_job_refusal = NULL;
    bool was_active = !server->is_standby;
    if (!server->reserve_is_full)
        server->reserve_is_full = reserve_fill(server->store_folder);
    /* The effects of each round wake the waiting requests that form the next round. */
    while (batch->jobs.len && !server->failure) {
        bool stored = commit_jobs(batch, &batch->jobs, NULL);
        if (!stored && !server_confirm_active(server))
            break;
        JobList jobs = batch->jobs;
        batch->jobs = (JobList){0};
        /*
         * If the batch could not be stored, each command is tried alone, so that one command cannot fail the
         * others.
         */
        if (!stored)
            for (size_t i = 0; i < jobs.len && !server->failure; i++)
                commit_alone(batch, &jobs.items[i]);
        for (size_t i = 0; i < jobs.len && !server->failure; i++) {
            finish_job(batch, &jobs.items[i]);
            if (!jobs.items[i].peer && jobs.items[i].applied.reply.code)
                broker_job_refusal = &jobs.items[i].applied.reply;
        }
    }
    /* The lease is checked after the last read, and before the first reply leaves. */
    bool was_replaced = !server_confirm_active(server) && was_active;
    peers_flush(server->peers);
    if (was_replaced)
        return fail(error, ERROR_STORAGE, "the broker is no longer the active one");
    if (server->failure)
        return fail(error, ERROR_STORAGE, "%s", server->failure->message);
    return !broker_job_refusal ||
           fail(error, error_code_named(broker_job_refusal->code), "%s", broker_job_refusal->message);
}

bool batch_try_long_request(Server *server, Peer *peer, const Command *command)
{
    g_autoptr(Batch) batch = batch_new(server);
    add_kept_job(batch, peer, command);
    batch_run(batch, NULL);
    return !batch->must_repeat;
}

void batch_refuse_waiters(Server *server, int64_t team, const GError *cause)
{
    g_autoptr(Batch) batch = batch_new(server);
    batch->slice_failure = cause;
    Effects effects = {.topics = {&(Topic){TOPIC_UNFINISHED, team, 0}, 1, 1}};
    peers_wake(server->peers, &effects, on_woken, batch);
    batch_run(batch, NULL);
}
