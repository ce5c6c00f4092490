#include "broker/server/slices.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "broker/server/batch.h"
#include "broker/server/task_reader.h"
#include "schemas/codec/fields.h"

enum {
    /* A generous estimate of the disk space that a task or an edge needs, besides its texts. */
    DISK_BYTES_PER_ITEM = 1024,
};

/* A request that the server keeps and tries again, until its tasks are stored or its searches are over. */
typedef struct {
    Arena *arena;
    GPtrArray *frames;
    zframe_t *address; /* its peer is looked up at the end, as it may be forgotten meanwhile */
    Command command;
    TaskReader *reader; /* NULL unless the request has tasks to store */
    int64_t upload, position;
    GError *refusal;
} LongRequest;

static void memo_free(void *memo)
{
    ((Memo *)memo)->free(memo);
}

static void long_request_free(void *data)
{
    LongRequest *request = data;
    g_clear_pointer(&request->reader, task_reader_free);
    g_clear_pointer(&request->frames, g_ptr_array_unref);
    g_ptr_array_unref(request->command.memos);
    zframe_destroy(&request->address);
    g_clear_error(&request->refusal);
    arena_free(request->arena);
}

void slices_drop_requests(Server *server)
{
    g_queue_clear_full(&server->slices.requests, long_request_free);
}

bool slices_add_request(Server *server, const Peer *peer, const Command *command, GPtrArray *frames)
{
    for (GList *at = server->slices.requests.head; at; at = at->next) {
        LongRequest *earlier = at->data;
        if (earlier->command.client != command->client || !g_str_equal(earlier->command.key, peer->key))
            continue;
        if (earlier->command.request.seq != command->request.seq)
            return false;
        /* The client has sent the request again, perhaps on another connection. */
        zframe_destroy(&earlier->address);
        earlier->address = zframe_dup(peer->address);
        earlier->command.request.id = command->request.id;
        return true;
    }
    Arena *arena = arena_new();
    LongRequest *request = ARENA_NEW(arena, LongRequest);
    *request = (LongRequest){.arena = arena, .address = zframe_dup(peer->address), .command = *command};
    request->command.key = arena_text(arena, peer->key);
    request->command.memos = g_ptr_array_new_with_free_func(memo_free);
    /* A large body stays in its frame, as even a copy would hold up the others. */
    request->command.request.body = frames ? (Bytes){0} : command->request.body;
    record_detach(&REQUEST_TYPE, &request->command.request, arena);
    if (frames) {
        request->frames = g_ptr_array_ref(frames);
        request->reader = task_reader_new(command);
        request->command.request.body = command->request.body;
    }
    g_queue_push_tail(&server->slices.requests, request);
    return true;
}

static bool run_command(Server *server, Op op, const void *request, GError **error)
{
    g_autoptr(Batch) batch = batch_new(server);
    batch_add_broker_command(batch, op, request);
    return batch_run(batch, error);
}

/* The store may still have the uploads of an earlier broker. */
static int64_t new_upload_id(Server *server)
{
    store_begin(server->store);
    while (rules_know_upload(server->store, ++server->slices.last_upload))
        continue;
    store_abort(server->store);
    return server->slices.last_upload;
}

/*
 * Once a team has taken the tasks, they can no longer be refused, so the disk must have room for them before.
 * It is also checked at the start, so that an upload that cannot fit does not fill the disk first.
 */
static bool check_room(Server *server, uint64_t needed, GError **error)
{
    struct statvfs disk;
    if (statvfs(server->store_folder, &disk) != 0 || !disk.f_blocks)
        return true;
    store_begin(server->store);
    uint64_t room = disk.f_bavail * disk.f_frsize + store_unused_bytes(server->store);
    store_abort(server->store);
    return needed <= room || fail(error, ERROR_STORAGE,
                                  "cannot write to the store in %s: %s, as these tasks need %d MiB (make "
                                  "room there, or `lead team purge`)",
                                  server->store_folder, g_strerror(ENOSPC), (int)(needed >> 20) + 1);
}

static bool store_next_part(Server *server, LongRequest *request, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    if (!request->upload && !check_room(server, request->command.request.body.size, error))
        return false;
    request->upload = request->upload ? request->upload : new_upload_id(server);
    UploadPut put = {.upload = request->upload, .position = request->position};
    if (!task_reader_next(request->reader, &put.part, arena, error))
        return false;
    request->position += (int64_t)(put.part.tasks.len + put.part.edges.len);
    return (request->position == put.position || run_command(server, OP_UPLOAD_PUT, &put, error)) &&
           (!task_reader_is_done(request->reader) ||
            check_room(server, (uint64_t)request->position * DISK_BYTES_PER_ITEM, error));
}

/* Even a refusal goes through the rules, which check the caller first, and record the reply. */
static bool apply_request(Server *server, const LongRequest *request)
{
    Peer *peer = peers_find(server->peers, request->address, request->command.key);
    Command command = request->command;
    StagedTasks staged = {.upload = request->upload, .refusal = request->refusal};
    if (request->reader) {
        staged.count = task_reader_count(request->reader);
        command.staged = &staged;
        command.request.body = request->refusal ? (Bytes){0} : task_reader_sampled_body(request->reader);
    }
    return !peer || batch_try_long_request(server, peer, &command);
}

static void advance_request(Server *server)
{
    LongRequest *request = g_queue_pop_head(&server->slices.requests);
    if (!request)
        return;
    if (request->reader && !request->refusal && !task_reader_is_done(request->reader)) {
        store_next_part(server, request, &request->refusal);
    } else if (apply_request(server, request)) {
        long_request_free(request);
        server->slices.has_stored_work = true;
        return;
    }
    g_queue_push_tail(&server->slices.requests, request);
}

static bool is_under_way(const Server *server, int64_t id)
{
    for (GList *at = server->slices.requests.head; at; at = at->next)
        if (((const LongRequest *)at->data)->upload == id)
            return true;
    return false;
}

/* Returns whether it made progress. */
static bool drop_abandoned_upload(Server *server)
{
    int64_t id = 0;
    store_begin(server->store);
    while ((id = rules_next_loose_upload(server->store, id)) && is_under_way(server, id))
        continue;
    store_abort(server->store);
    return id && run_command(server, OP_UPLOAD_DROP, &(UploadDrop){id}, NULL);
}

static bool may_write(const Server *server)
{
    return !server->failure && !server->is_standby;
}

/* Runs a slice for the next team whose slice can be stored. Returns false if there is no such team. */
static bool advance_team(Server *server)
{
    int64_t *team = &server->slices.last_team;
    for (int wraps = *team ? 0 : 1; wraps < 2 && may_write(server); wraps += !*team) {
        g_autoptr(GError) error = NULL;
        store_begin(server->store);
        *team = rules_next_unfinished_team(server->store, *team);
        store_abort(server->store);
        if (*team && run_command(server, OP_SLICE_RUN, &(SliceRun){*team}, &error))
            return true;
        if (error && may_write(server))
            batch_refuse_waiters(server, *team, error);
    }
    return false;
}

bool slices_are_due(const Server *server)
{
    return may_write(server) && (server->slices.requests.length || server->slices.has_stored_work);
}

void slices_run(Server *server)
{
    advance_request(server);
    if (!server->slices.has_stored_work)
        return;
    /* After a failure, the housekeeping tries again. */
    bool has_advanced = advance_team(server);
    server->slices.has_stored_work = (may_write(server) && drop_abandoned_upload(server)) || has_advanced;
}
