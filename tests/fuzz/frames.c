/*
 * Frames, from MessagePack on into the rules, on a team at work. Each request's `id` chooses who sends it,
 * and its `age` is the time that passes before it. The batch is never committed, so each input meets the same
 * store.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "tests/fuzz/fuzz.h"
#include "tests/rules/stage.h"

enum {
    FIRINGS = 8,
};

static const char *const CALLERS[] = {"lead", "ann", "bob", "host", "model", "far", "guest"};
static Stage *stage;

static void free_stage(void)
{
    stage_free(stage);
}

static void set_stage(void)
{
    stage = stage_new((TeamSpec){0}, NAMES("ann", "bob", "cold"));
    atexit(free_stage);
    NewTask tasks[] = {{.spec = {.subject = "held", .assignee = "ann", .retries = 1}},
                       {.spec = {.subject = "next", .assignee = "ann"}}};
    stage_ask(stage, "lead", OP_TASK_ADD, &(TaskAdd){.tasks = {tasks, G_N_ELEMENTS(tasks), 0}});
    stage_start(stage, "ann");
    stage_ask(stage, "lead", OP_MESSAGE_SEND, &(MessageSend){.to = "bob", .text = "wake up"});
    stage_start(stage, "bob");
    stage_entrust(stage, "model");
    stage_join_host(stage, "far");
}

/* No request may damage the store or break an invariant, and every reply must be readable. */
static void apply(Store *store, const Command *command, Arena *arena)
{
    Applied applied;
    rules_apply(store, command, &applied, arena);
    g_assert(!store_has_failed(store));
    if (applied.reply.code) {
        g_assert(applied.reply.message && *applied.reply.message);
        return;
    }
    /* A write that reuses a `seq` gets the first one's reply, whatever that was for. */
    const OpType *op = &OPS[op_named(command->request.op)];
    if (!applied.waits && applied.wrote == op->writes) {
        const RecordType *type = op->reply;
        void *reply = arena_alloc(arena, type->size);
        GError *error = NULL;
        msgpack_decode(type, applied.reply.body, reply, arena, &error);
        g_assert_no_error(error);
        assert_travels(type, reply, arena);
    }
}

static void fire_timers(Store *store, int64_t clock, Arena *arena)
{
    Request fire = {.op = OPS[OP_TIMER_FIRE].name,
                    .body = msgpack_encode_in(&TIMER_FIRE_TYPE, &(TimerFire){0}, arena)};
    for (int i = 0; i < FIRINGS && rules_next_deadline(store) <= clock; i++)
        apply(store, &(Command){.request = fire, .now = clock, .clock = clock}, arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    GError *error = NULL;
    RequestFrame frame = {0};
    if (!stage)
        set_stage();
    if (!is_taken(msgpack_decode(&REQUEST_FRAME_TYPE, (Bytes){data, size}, &frame, arena, &error), &error) ||
        !is_taken(record_check(&REQUEST_FRAME_TYPE, &frame, &error), &error))
        return 0;

    Store *store = stage_store(stage);
    int64_t clock = 1, writes[G_N_ELEMENTS(CALLERS)] = {0};
    store_begin(store);
    LIST_EACH (request, frame.requests) {
        size_t caller = (uint64_t)request->id % G_N_ELEMENTS(CALLERS);
        Op op = op_named(request->op);
        clock += CLAMP(request->age, 0, HOUR);
        fire_timers(store, clock, arena);
        if (!request->seq && op != OP_COUNT && OPS[op].writes)
            request->seq = ++writes[caller];
        /* Client 0 is the stage's own. */
        apply(store,
              &(Command){stage_key(stage, CALLERS[caller]), frame.client | 1, frame.ack, *request, clock,
                         .clock = clock},
              arena);
    }
    store_abort(store);
    return 0;
}
