#include "broker/rules/apply.h"

#include "broker/rules/access.h"
#include "broker/rules/handlers.h"
#include "broker/rules/model_lead.h"
#include "broker/rules/session.h"
#include "broker/rules/team.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

Op op_named(const char *name)
{
    Op op = name ? 0 : OP_COUNT;
    while (op < OP_COUNT && (*OPS[op].name != *name || !g_str_equal(OPS[op].name, name)))
        op++;
    return op;
}

static bool dispatch(Context *ctx, Op op, const void *request, void *reply, GError **error)
{
    switch (op) {
#define CALL_HANDLER(id, name, RequestType, ReplyType)                                                       \
    case id:                                                                                                 \
        return handle_##name(ctx, request, reply, error);
        EACH_OP(CALL_HANDLER)
#undef CALL_HANDLER
    default:
        g_assert_not_reached();
    }
}

static bool check_and_handle(Context *ctx, Op op, void *reply, GError **error)
{
    const OpType *type = &OPS[op];
    void *request = arena_alloc(ctx->arena, type->request->size);
    return access_check(ctx, type, error) &&
           msgpack_decode(type->request, ctx->command->request.body, request, ctx->arena, error) &&
           record_check(type->request, request, error) && model_lead_check(ctx, op, request, error) &&
           dispatch(ctx, op, request, reply, error);
}

/* The write is really made, so that no refusal is foreseen by a rule of its own; `execute` then undoes it. */
HANDLER(rehearse, Rehearse, Nothing)
{
    Op op = op_named(request->op);
    if (op == OP_COUNT || op == OP_REHEARSE || !OPS[op].writes)
        return fail(error, ERROR_INVALID, "'%.80s' is no write that can be rehearsed", request->op);
    Command *staged = (void *)arena_copy(ctx->arena, ctx->command, sizeof *staged);
    staged->request.choice = (TeamChoice){.team_id = request->team_id};
    staged->request.body = request->body;
    ctx->command = staged;
    return check_and_handle(ctx, op, arena_alloc(ctx->arena, OPS[op].reply->size), error);
}

static bool perform(Context *ctx, Op op, GError **error)
{
    const OpType *type = &OPS[op];
    void *reply = arena_alloc(ctx->arena, type->reply->size);
    if (!check_and_handle(ctx, op, reply, error))
        return false;
    if (type->writes)
        teams_settle(ctx);
    context_save(ctx);
    ctx->applied->admitted = type->service;
    ctx->applied->team = ctx->team ? ctx->team->id : NO_TEAM;
    if (!ctx->applied->waits)
        ctx->applied->reply.body = msgpack_encode_in(type->reply, reply, ctx->lasting);
    return true;
}

static bool perform_or_escape(Context *ctx, Op op, GError **error)
{
    if (setjmp(ctx->escape))
        return fail(error, ERROR_STORAGE, "the store has failed");
    return perform(ctx, op, error);
}

static void refuse(Applied *applied, const GError *error, Arena *arena)
{
    *applied = (Applied){.reply = {.id = applied->reply.id,
                                   .code = error_code_name(error_code(error)),
                                   .message = arena_text(arena, error->message)}};
}

static void execute(Store *store, const Command *command, Op op, Applied *applied, Arena *arena)
{
    g_autoptr(GError) error = NULL;
    Context *ctx = context_new(store, command, applied, arena);
    if (OPS[op].writes)
        store_step_begin(store);
    bool done = perform_or_escape(ctx, op, &error);
    store_step_end(store, done && op != OP_REHEARSE);
    context_free(ctx);
    if (!done)
        refuse(applied, error, arena);
    else if (op == OP_REHEARSE)
        *applied = (Applied){.reply = applied->reply};
    applied->wrote = OPS[op].writes;
}

void rules_apply(Store *store, const Command *command, Applied *applied, Arena *arena)
{
    g_autoptr(GError) error = NULL;
    *applied = (Applied){.reply.id = command->request.id};
    Op op = op_named(command->request.op);
    if (op == OP_COUNT) {
        error_set(&error, ERROR_VERSION, "this broker knows no request '%.80s'; it may be too old",
                  command->request.op);
    } else if (!OPS[op].writes || !command->key) {
        execute(store, command, op, applied, arena);
    } else if (session_admit(store, command, &applied->reply, arena, &error)) {
        execute(store, command, op, applied, arena);
        if (applied->reply.code && error_code_named(applied->reply.code) == ERROR_REVOKED)
            applied->wrote = false;
        else
            session_record(store, command, &applied->reply, arena);
    }
    if (error)
        refuse(applied, error, arena);
}

int64_t rules_load_clock(Store *store)
{
    return store_get_number(store, KEY(NO_TEAM, TABLE_CLOCK));
}

void rules_save_clock(Store *store, int64_t clock)
{
    store_put_number(store, KEY(NO_TEAM, TABLE_CLOCK), clock);
}
