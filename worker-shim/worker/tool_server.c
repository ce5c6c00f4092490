#include "worker-shim/worker/tool_server.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "client/call.h"
#include "client/tools/mcp.h"
#include "schemas/codec/fields.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/worker/authors.h"
#include "worker-shim/worker/delivery.h"
#include "worker-shim/worker/question.h"
#include "worker-shim/worker/step.h"

/* AskLead returns to a model after this time, because the agents' CLIs give up on a slow tool. */
#define ANSWER_WAIT (25 * SECOND)
#define QUESTION_MARKS "\\?\\B|[\\x{ff1f}\\x{61f}]"

enum {
    MAX_OPEN_CALLS = 128,
};

struct ToolServer {
    Shim *shim;
    Mcp *mcp;
    GQueue calls;
};

typedef struct {
    ToolServer *server;
    Arena *arena;
    GList queue_link;
    McpCall *mcp_call;
    ToolCall tool;
    guint timer;       /* while ReadInbox waits */
    json_t *result;    /* held back until the scratchpad's folder has caught up */
    int64_t revision;  /* the revision that the folder must show by then */
    Task checked_task; /* the task that the hooks and gates check */
    const char *veto;
} Call;

static void report_open_calls(ToolServer *server)
{
    shim_feed(server->shim, (Input){.kind = INPUT_TOOLS_RUNNING, .number = server->calls.length});
}

static void call_free(Call *call, json_t *result, const GError *error)
{
    g_clear_handle_id(&call->timer, g_source_remove);
    g_queue_unlink(&call->server->calls, &call->queue_link);
    mcp_answer(call->mcp_call, result, error);
    json_decref(call->result);
    arena_free(call->arena);
}

static void finish_call(Call *call, json_t *result, const GError *error)
{
    ToolServer *server = call->server;
    call_free(call, result, error);
    report_open_calls(server);
}

static void refuse_call(Call *call, ErrorCode code, const char *message)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, code, "%s", message);
    finish_call(call, NULL, error);
}

static void answer_with_mail(Call *call)
{
    Shim *shim = call->server->shim;
    MessageList messages = {0};
    if (mcp_call_is_awaited(call->mcp_call) && mcp_call_is_verbatim(call->mcp_call)) {
        messages = inbox_take(shim->inbox, TAKE_ALL, call->arena);
        inbox_receipt(shim->inbox, messages, RECEIPT_READ);
        shim->turn.has_asked &= !messages.len;
        shim_feed_mail(shim);
    } else if (mcp_call_is_awaited(call->mcp_call) && shim->turn.is_running) {
        Delivery delivery = delivery_fetch(shim);
        messages = delivery.messages;
        mcp_call_track(call->mcp_call, (McpReceipt){delivery_on_sent, shim, delivery.ticket});
    }
    MessageList shown = {0};
    LIST_EACH (message, messages) {
        Message *copy = LIST_PUSH(call->arena, &shown);
        *copy = *message;
        copy->state = RECEIPT_READ;
    }
    finish_call(call, json_encode_list(&MESSAGE_TYPE, &shown), NULL);
}

static gboolean on_inbox_timeout(void *call)
{
    answer_with_mail(call);
    return G_SOURCE_REMOVE;
}

static void read_inbox(Call *call)
{
    int64_t seconds = ((const ReadInboxTool *)call->tool.arguments)->wait_seconds;
    const Shim *shim = call->server->shim;
    /*
     * The call does not wait if messages are under way, as they reach the model only after it has returned.
     */
    if (seconds && !inbox_summary(shim->inbox).any && !delivery_has_unread(shim))
        call->timer = g_timeout_add((guint)(seconds * SECOND), on_inbox_timeout, call);
    else
        answer_with_mail(call);
}

static bool on_question_settled(void *data, G_GNUC_UNUSED int64_t id, AgentQuestionList questions)
{
    Call *call = data;
    const AgentQuestion *question = questions.items;
    bool is_awaited = mcp_call_is_awaited(call->mcp_call);
    if (question->id)
        finish_call(call,
                    json_pack("{s:o,s:s?,s:s*}", "id", json_sprintf("%" PRId64, question->id), "answer",
                              question->answer, "next", question->advice),
                    NULL);
    else
        refuse_call(call, ERROR_FAILED, question->advice);
    return is_awaited;
}

static void ask_lead(Call *call)
{
    const AskLeadTool *given = call->tool.arguments;
    AgentQuestion question = {.text = given->question, .options = given->options};
    questions_ask(call->server->shim,
                  (QuestionRequest){.questions = {.items = &question, .len = 1},
                                    .timeout = mcp_call_is_verbatim(call->mcp_call) ? 0 : ANSWER_WAIT,
                                    .settled = on_question_settled,
                                    .data = call});
}

/* The state machine is told at once, because the turn may end before the broker's next assignment arrives. */
static void note_claim_change(const Call *call, const void *reply)
{
    Shim *shim = call->server->shim;
    const Task *task = call->tool.op == OP_TASK_UPDATE ? reply : NULL;
    bool is_holder = task && task->holder == shim_member(shim)->id;
    if (is_holder)
        shim_feed(shim, (Input){.kind = INPUT_CLAIM_TAKEN, .number = task->fence});
    else if (call->tool.op == OP_PLAN_SUBMIT || (task && task->identity.id == shim->worker.turn.claim.task))
        shim_feed(shim, (Input){.kind = INPUT_CLAIM_SETTLED});
}

/*
 * Only a question counts as waiting for an answer. Agents also send messages to say that they are done, and
 * then forget to settle the task.
 */
static void note_message(const Call *call)
{
    TurnRecord *record = &call->server->shim->turn;
    if (call->tool.op != OP_MESSAGE_SEND)
        return;
    record->has_sent = true;
    record->has_asked |=
        g_regex_match_simple(QUESTION_MARKS, ((const MessageSend *)call->tool.request)->text, 0, 0);
}

static void on_broker_reply(void *data, const void *reply, const GError *error)
{
    Call *call = data;
    if (error) {
        finish_call(call, NULL, error);
        return;
    }
    note_claim_change(call, reply);
    note_message(call);
    call->result = tool_format_result(&call->tool, reply);
    /* The answer waits for this revision, so that the scratchpad's folder shows what the agent has just
     * written. */
    call->revision = call->tool.op == OP_STATE_PUT ? ((const StateFile *)reply)->revision : 0;
    if (call->revision <= call->server->shim->worker.scratchpad_revision)
        finish_call(call, g_steal_pointer(&call->result), NULL);
}

static void send_request(Call *call)
{
    client_send(call->server->shim->client, call->tool.op, call->tool.request, on_broker_reply, call);
}

static void on_veto_sent(void *data, G_GNUC_UNUSED int64_t ticket)
{
    Shim *shim = data;
    if (shim->turn.is_running)
        g_clear_pointer(&shim->conversation.veto, g_free);
}

static void on_veto_counted(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    Call *call = data;
    Shim *shim = call->server->shim;
    if (error) {
        finish_call(call, NULL, error);
        return;
    }
    /* If the agent stops waiting for this answer, its next prompt carries the veto. */
    g_free(shim->conversation.veto);
    shim->conversation.veto = g_strdup(call->veto);
    mcp_call_track(call->mcp_call, (McpReceipt){on_veto_sent, shim, 0});
    shim_feed(shim, (Input){.kind = INPUT_CLAIM_VETOED});
    refuse_call(call, ERROR_VETOED, call->veto);
}

static void send_veto(Call *call, const char *feedback)
{
    call->veto = arena_text(call->arena, feedback);
    client_send(call->server->shim->client, OP_TASK_VETO, &(TaskVeto){call->tool.fence, call->veto},
                on_veto_counted, call);
}

/*
 * A message from the lead during the gates blocks completion. That veto is not counted, and withdraws the
 * upload.
 */
static void on_completion_answered(void *data, const void *reply, const GError *error)
{
    if (error && error_code(error) == ERROR_CONFLICT)
        send_veto(data, error->message);
    else
        on_broker_reply(data, reply, error);
}

static void on_checked(void *data, StepResult result, const char *output)
{
    Call *call = data;
    Shim *shim = call->server->shim;
    if (*output)
        transcript_note(shim->transcript, output);
    bool completes = call->tool.hook == HOOK_TASK_COMPLETED;
    if (result == STEP_PASSED)
        client_send(shim->client, call->tool.op, call->tool.request,
                    completes ? on_completion_answered : on_broker_reply, call);
    else if (result == STEP_REFUSED && completes)
        send_veto(call, output);
    else
        refuse_call(call, result == STEP_REFUSED ? ERROR_VETOED : ERROR_FAILED, output);
}

static void on_rehearsed(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    Call *call = data;
    Shim *shim = call->server->shim;
    const TaskUpdate *update = call->tool.op == OP_TASK_UPDATE ? call->tool.request : NULL;
    if (error)
        finish_call(call, NULL, error);
    else if (!shim->leaving)
        step_start_checks(shim, call->tool.hook, call->checked_task.identity.id, &call->checked_task.spec,
                          update ? update->end.result : NULL, on_checked, call);
}

/* No check runs for a request that the broker would refuse. */
static void rehearse_then_check(Call *call, int64_t task, const TaskSpec *spec)
{
    call->checked_task = (Task){.identity.id = task, .spec = *spec};
    record_detach(&TASK_TYPE, &call->checked_task, call->arena);
    Rehearse rehearsal = rehearse_request_for(call->tool.op, call->tool.request, 0, call->arena);
    client_send(call->server->shim->client, OP_REHEARSE, &rehearsal, on_rehearsed, call);
}

static bool is_being_checked(const ToolServer *server, int64_t task)
{
    for (GList *at = server->calls.head; at; at = at->next)
        if (((Call *)at->data)->checked_task.identity.id == task)
            return true;
    return false;
}

static void on_task_fetched(void *data, const void *reply, const GError *error)
{
    Call *call = data;
    Shim *shim = call->server->shim;
    const Task *task = reply;
    /* Checks can write, so an agent that may not write must not be able to start them. */
    bool may_complete = shim->worker.turn.may_write || shim_member(shim)->spec.read_only;
    if (error)
        finish_call(call, NULL, error);
    else if (task->holder != shim_member(shim)->id)
        refuse_call(call, ERROR_FORBIDDEN,
                    arena_printf(call->arena, "you do not hold task %" PRId64, task->identity.id));
    else if (is_being_checked(call->server, task->identity.id))
        refuse_call(call, ERROR_CONFLICT,
                    "the checks of your earlier TaskUpdate are still running; wait for them");
    else if (!may_complete)
        refuse_call(call, ERROR_FORBIDDEN,
                    "the task needs an approved plan first; give your plan, and end your turn");
    else if (shim_has_checks(shim, HOOK_TASK_COMPLETED, &task->spec) && !shim->leaving)
        rehearse_then_check(call, task->identity.id, &task->spec);
    else if (!shim->leaving)
        send_request(call);
}

static void check_and_send(Call *call)
{
    Shim *shim = call->server->shim;
    HookEvent event = call->tool.hook;
    if (event == HOOK_TASK_COMPLETED) {
        delivery_on_completing(shim);
        g_clear_pointer(&shim->conversation.veto, g_free);
    }
    /* Each further wait costs a request to the model, while ending the turn costs nothing. */
    if (event == HOOK_TASK_COMPLETED && shim->worker.is_persistent)
        mcp_call_advise(call->mcp_call,
                        " Better: change no file and end your turn. If a check fails, you will be told.");
    if (!event || !shim_has_checks(shim, event, &(TaskSpec){0}))
        send_request(call);
    else if (event == HOOK_TASK_CREATED)
        rehearse_then_check(call, 0, &((const TaskAdd *)call->tool.request)->tasks.items->spec);
    else
        client_send(shim->client, OP_TASK_GET, &(TaskGet){((const TaskUpdate *)call->tool.request)->task},
                    on_task_fetched, call);
}

static void on_authors_found(void *data, StepResult result, const char *output)
{
    Call *call = data;
    authors_read(call->server->shim, result, output, &((TaskUpdate *)call->tool.request)->end, call->arena);
    if (!call->server->shim->leaving)
        check_and_send(call);
}

/* Whether the call sends findings or a test's failure, which the broker passes on to the authors. */
static bool needs_authors(const Call *call)
{
    const Shim *shim = call->server->shim;
    const TaskUpdate *update = call->tool.op == OP_TASK_UPDATE ? call->tool.request : NULL;
    if (!update || !shim->worktree.name || shim->leaving)
        return false;
    return update->end.findings.len ? update->end.verdict != VERDICT_APPROVE
                                    : update->status == TASK_FAILED && authors_wanted_for_failure(shim);
}

static bool parse_call(Call *call, const char *name, const json_t *arguments, GError **error)
{
    const Shim *shim = call->server->shim;
    if (call->server->calls.length > MAX_OPEN_CALLS)
        return fail(error, ERROR_LIMIT, "a worker is limited to %d tool calls at a time", MAX_OPEN_CALLS);
    if (!shim->assignment)
        return fail(error, ERROR_CONFLICT, "the worker has not started");
    if (shim->worker.stage == STAGE_TAKEN_OVER)
        return fail(error, ERROR_CONFLICT, "the team's tools are back when the user ends the takeover");
    if (!tool_read(name, arguments, CALLER_WORKER, &call->tool, call->arena, error))
        return false;
    /* The lead agent gets the lead's forms of SendMessage. The broker checks its rights. */
    call->tool.caller = shim_member(shim)->spec.leads ? CALLER_LEAD : CALLER_WORKER;
    if (tool_is_excluded(shim_member(shim)->spec.exclude_tools, name))
        return fail(error, ERROR_FORBIDDEN, "your role may not use %s", name);
    call->tool.fence = shim->worker.turn.fence;
    return !tool_is_request(call->tool.tool) || tool_translate(&call->tool, call->arena, error);
}

static void on_called(void *data, McpCall *mcp_call, const char *name, const json_t *arguments)
{
    g_autoptr(GError) error = NULL;
    Arena *arena = arena_new();
    Call *call = ARENA_NEW(arena, Call);
    *call = (Call){.server = data, .arena = arena, .queue_link.data = call, .mcp_call = mcp_call};
    g_queue_push_tail_link(&call->server->calls, &call->queue_link);
    report_open_calls(call->server);
    if (!parse_call(call, name, arguments, &error))
        finish_call(call, NULL, error);
    else if (call->tool.tool == TOOL_READ_INBOX)
        read_inbox(call);
    else if (call->tool.tool == TOOL_ASK_LEAD)
        ask_lead(call);
    else if (needs_authors(call))
        authors_start(call->server->shim, &((const TaskUpdate *)call->tool.request)->end, on_authors_found,
                      call);
    else
        check_and_send(call);
}

void tool_server_wake(ToolServer *server)
{
    for (GList *at = server->calls.head, *next; at; at = next) {
        Call *call = at->data;
        next = at->next;
        if (call->timer && inbox_summary(server->shim->inbox).any)
            answer_with_mail(call);
        else if (call->result && call->revision <= server->shim->worker.scratchpad_revision)
            finish_call(call, g_steal_pointer(&call->result), NULL);
    }
}

ToolServer *tool_server_new(Shim *shim, GError **error)
{
    g_autofree char *path = g_build_filename(shim->folder, WORKER_SOCKET, NULL);
    g_autofree ToolServer *server = g_new0(ToolServer, 1);
    server->shim = shim;
    server->mcp = mcp_listen(path, CALLER_WORKER, on_called, server, error);
    return server->mcp ? g_steal_pointer(&server) : NULL;
}

void tool_server_free(ToolServer *server)
{
    mcp_free(server->mcp);
    while (server->calls.head)
        call_free(server->calls.head->data, json_null(), NULL);
    g_free(server);
}

bool tool_server_has_clients(const ToolServer *server)
{
    return mcp_has_clients(server->mcp);
}
