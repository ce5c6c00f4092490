#include "worker-shim/agents/acp.h"

#include "base/text_list.h"
#include "client/tools/jsonrpc.h"
#include "client/tools/mcp.h"
#include "worker-shim/agents/acp_session.h"
#include "worker-shim/agents/opencode.h"
#include "worker-shim/agents/provider_error.h"

/* How agents name a tool of our server, in a call's id or title. */
#define OUR_TOOL_PATTERN "^(mcp_+)?" MCP_SERVER_NAME "[-_./]"

typedef struct {
    int64_t call, ticket;
    bool begins_turn;
} OpenPrompt;

struct Agent {
    PersistentAgent base;
    Rpc *rpc;
    AcpSession *session;
    GArray *prompts; /* OpenPrompt */
    json_t *calls;   /* by id, the merged updates of each tool call */
    int64_t counted_input_tokens, micro_usd;
    const char *cost_session_id; /* the ACP session whose total cost is `micro_usd` */
    Usage total;                 /* the last figures of an agent that counts its whole session */
    char *refusal;               /* to be sent as a prompt, for an agent that stops when it is refused */
    bool usage_counted, compacting, model_has_output, has_failed;
};

static void acp_steer(Agent *agent, const char *text, int64_t ticket)
{
    json_t *params = json_pack("{s:s,s:[{s:s,s:s}]}", "sessionId", acp_session_id(agent->session), "prompt",
                               "type", "text", "text", text);
    OpenPrompt prompt = {rpc_call(agent->rpc, "session/prompt", params), ticket, !agent->prompts->len};
    g_array_append_val(agent->prompts, prompt);
}

static bool acp_prompt(Agent *agent, G_GNUC_UNUSED const AgentProfile *profile, const char *text,
                       int64_t ticket, G_GNUC_UNUSED GError **error)
{
    persistent_begin_turn(&agent->base);
    json_object_clear(agent->calls);
    agent->counted_input_tokens = 0;
    agent->usage_counted = agent->compacting = agent->model_has_output = agent->has_failed = false;
    acp_steer(agent, text, ticket);
    return true;
}

static void acp_compact(Agent *agent, G_GNUC_UNUSED const char *advice)
{
    acp_prompt(agent, NULL, "/compact", 0, NULL);
    agent->compacting = true;
}

static json_t *reply_choosing(const json_t *question, const char *kind)
{
    const json_t *option_id = NULL;
    JSON_EACH (option, json_at(question, "options"))
        if (kind && text_at_equals(option, "kind", kind))
            option_id = json_at(option, "optionId");
    return json_pack("{s:{s:s,s:O*}}", "outcome", "outcome", option_id ? "selected" : "cancelled", "optionId",
                     option_id);
}

static void reply_with_option(Agent *agent, const json_t *question, const char *kind)
{
    rpc_reply(agent->rpc, json_at(question, "id"), reply_choosing(question, kind));
}

/* Open questions are cancelled too, because the agent ignores a cancel while it waits for an answer. */
static void acp_interrupt(Agent *agent)
{
    const char *key;
    json_t *question;
    if (!agent->base.interrupted)
        agent->base.forgotten =
            agent->base.descriptor->forgets_cancelled && !g_hash_table_size(agent->base.running_tools);
    agent->base.interrupted = true;
    rpc_notify(agent->rpc, "session/cancel", json_pack("{s:s}", "sessionId", acp_session_id(agent->session)));
    json_object_foreach(agent->base.questions, key, question) reply_with_option(agent, question, NULL);
    json_object_clear(agent->base.questions);
}

/*
 * ACP's refusal has no field for a reason, so the reason is sent first as a message, if the agent can take a
 * message now.
 */
static bool acp_answer(Agent *agent, int64_t id, const char *refusal)
{
    g_autoptr(json_t) question = persistent_take_question(&agent->base, id);
    bool sends_reason = question && refusal && agent->base.descriptor->steers && agent->base.in_turn &&
                        !agent->base.interrupted;
    if (sends_reason)
        acp_steer(agent, refusal, 0);
    if (question)
        reply_with_option(agent, question, refusal ? "reject_once" : "allow_once");
    if (question && refusal && !sends_reason && !agent->refusal && agent->base.descriptor->stops_when_refused)
        return (agent->refusal = g_strdup(refusal));
    return sends_reason || !refusal;
}

/* ACP has no questions. Qwen Code adds them to a request for permission, and takes the answers by index. */
static bool acp_answer_questions(Agent *agent, int64_t id, AgentQuestionList questions)
{
    g_autoptr(json_t) handle = persistent_take_question(&agent->base, id);
    if (!handle)
        return false;
    json_t *reply = reply_choosing(handle, "allow_once"), *answers = json_object();
    for (size_t i = 0; i < questions.len; i++) {
        g_autofree char *index = g_strdup_printf("%zu", i);
        json_object_set_new(answers, index, json_string(question_outcome(&questions.items[i])));
    }
    json_object_set_new(reply, "answers", answers);
    rpc_reply(agent->rpc, json_at(handle, "id"), reply);
    return true;
}

/* Returns the whole tool call, because an update holds only the fields that have changed. */
static const json_t *merge_call_update(Agent *agent, json_t *update)
{
    const char *id = text_at(update, "toolCallId");
    if (!json_object_get(agent->calls, id))
        json_object_set_new(agent->calls, id, json_object());
    json_object_update(json_object_get(agent->calls, id), update);
    return json_object_get(agent->calls, id);
}

static void add_edit(ToolUse *use, const char *path, Arena *arena)
{
    if (!*path || text_list_has(use->edits, path))
        return;
    use->detail = use->edits.len ? arena_printf(arena, "%s, %s", use->detail, path) : path;
    *LIST_PUSH(arena, &use->edits) = path;
}

static ToolUse describe_call(const json_t *call, Arena *arena)
{
    const char *title = text_at(call, "title"), *command = text_at(call, "rawInput.command");
    const json_t *input = json_at(call, "rawInput");
    if (text_at_equals(call, "kind", "execute"))
        return (ToolUse){SHELL_TOOL, *command ? command : title, .asks = true};
    if (text_at_equals(call, "kind", "fetch"))
        return (ToolUse){"WebFetch", title, .asks = true};
    if (!g_strv_contains((const char *[]){"edit", "delete", "move", NULL}, text_at(call, "kind")))
        return (ToolUse){*title ? title : "a tool",
                         json_object_size(input) ? arena_take(arena, json_print(input, false)) : "",
                         .asks = true};
    ToolUse use = {EDIT_TOOL, title, .asks = true};
    JSON_EACH (location, json_at(call, "locations"))
        add_edit(&use, text_at(location, "path"), arena);
    JSON_EACH (content, json_at(call, "content"))
        add_edit(&use, text_at(content, "path"), arena);
    return use;
}

static bool is_our_tool(const json_t *call, const ToolUse *use)
{
    return !g_str_equal(use->tool, SHELL_TOOL) && !g_str_equal(use->tool, EDIT_TOOL) &&
           (g_regex_match_simple(OUR_TOOL_PATTERN, text_at(call, "toolCallId"), 0, 0) ||
            g_regex_match_simple(OUR_TOOL_PATTERN, use->tool, 0, 0));
}

/* The protocol has no receipts, but output from the model shows that it has read the prompt. */
static void note_model_output(Agent *agent, bool proves_prompt_kept)
{
    agent->model_has_output = true;
    /* What looked like an error was the model's own text. */
    if (agent->has_failed)
        agent->base.provider_error = PROVIDER_ERROR_NONE;
    agent->has_failed = false;
    OpenPrompt *first = (OpenPrompt *)(void *)agent->prompts->data;
    if (proves_prompt_kept && agent->prompts->len && first->begins_turn && first->ticket) {
        int64_t ticket = first->ticket;
        first->ticket = 0;
        persistent_report_kept(&agent->base, ticket);
        persistent_report_answered(&agent->base);
    }
    persistent_report_alive(&agent->base);
}

static void on_permission(Agent *agent, json_t *id, const json_t *params)
{
    g_autoptr(Arena) arena = arena_new();
    const json_t *call = merge_call_update(agent, json_at(params, "toolCall"));
    ToolUse use = describe_call(call, arena);
    g_autoptr(json_t) question = json_pack("{s:O,s:O?}", "id", id, "options", json_at(params, "options"));
    note_model_output(agent, true);
    persistent_tool_began(&agent->base, text_at(call, "toolCallId"), use.tool, use.detail);
    if (agent->base.interrupted || is_our_tool(call, &use))
        reply_with_option(agent, question, agent->base.interrupted ? NULL : "allow_once");
    else if (json_at(call, "_meta.qwenQuestions"))
        persistent_ask_user(&agent->base, g_steal_pointer(&question), json_at(call, "_meta.qwenQuestions"));
    else
        persistent_ask(&agent->base, g_steal_pointer(&question), &use);
}

static void on_tool_call(Agent *agent, json_t *update)
{
    g_autoptr(Arena) arena = arena_new();
    const json_t *call = merge_call_update(agent, update);
    const char *id = text_at(update, "toolCallId");
    ToolUse use = describe_call(call, arena);
    /* A pending call may not have its arguments yet. */
    if (!text_at_equals(call, "status", "pending"))
        persistent_tool_began(&agent->base, id, use.tool, use.detail);
    if (!text_at_equals(call, "status", "completed") && !text_at_equals(call, "status", "failed"))
        return;
    persistent_tool_ended(&agent->base, id,
                          text_at(json_array_get(json_at(call, "content"), 0), "content.text"));
    json_object_del(agent->calls, id);
}

static void on_usage(Agent *agent, const json_t *update)
{
    Usage usage = {.context = number_at(update, "used"), .window = number_at(update, "size")};
    Maybe total = micro_usd_at(update, "cost.amount");
    if (total.set && text_at_equals(update, "cost.currency", "USD")) {
        if (g_strcmp0(agent->cost_session_id, acp_session_id(agent->session)) != 0)
            agent->micro_usd = 0;
        agent->cost_session_id = acp_session_id(agent->session);
        usage.micro_usd = some(total.value - (total.value >= agent->micro_usd ? agent->micro_usd : 0));
        agent->micro_usd = total.value;
    }
    if (agent->base.descriptor->counts_each_request && agent->base.in_turn)
        agent->counted_input_tokens += usage.input = usage.context;
    agent->base.listener.usage(agent->base.listener.data, &usage);
}

/*
 * We interrupt at a rate limit, or the agent would retry for minutes while its teammates met the same limit.
 */
static void on_retry(Agent *agent, const char *text)
{
    persistent_notice(&agent->base, text);
    if (agent->base.interrupted || provider_error_classify(0, text) != PROVIDER_ERROR_RATE_LIMIT)
        return;
    persistent_note_error(&agent->base, PROVIDER_ERROR_RATE_LIMIT, text, 0);
    acp_interrupt(agent);
}

static bool matches(const char *pattern, const char *text)
{
    return pattern && g_regex_match_simple(pattern, text, 0, 0);
}

/* Some agents mix their own notices and errors into the model's text. */
static void on_text(Agent *agent, const char *text, bool is_thought)
{
    PersistentAgent *base = &agent->base;
    const AgentDescriptor *descriptor = base->descriptor;
    if (matches(descriptor->retries, text)) {
        on_retry(agent, text);
    } else if (!base->answer->len && matches(descriptor->notices, text)) {
        persistent_notice(base, text);
    } else if (matches(descriptor->errors, text)) {
        agent->has_failed = true;
        persistent_model_text(base, text, false);
        persistent_note_error(base, provider_error_classify(0, text), text, 0);
    } else {
        /*
         * Text alone does not prove that the prompt is kept, as the turn may yet end in a refusal that drops
         * the prompt.
         */
        note_model_output(agent, descriptor->steers);
        persistent_model_text(base, is_thought ? "" : text, false);
    }
}

static void on_update(Agent *agent, json_t *update)
{
    const char *kind = text_at(update, "sessionUpdate");
    bool is_thought = g_str_equal(kind, "agent_thought_chunk");
    if (g_str_equal(kind, "usage_update")) {
        on_usage(agent, update);
    } else if (!agent->base.in_turn) {
        return;
    } else if (is_thought || g_str_equal(kind, "agent_message_chunk")) {
        on_text(agent, text_at(update, "content.text"), is_thought);
    } else if (g_str_has_prefix(kind, "tool_call")) {
        note_model_output(agent, true);
        on_tool_call(agent, update);
    }
}

static void on_rpc_request(void *data, json_t *id, const char *method, const json_t *params)
{
    Agent *agent = data;
    if (id && g_str_equal(method, "session/request_permission"))
        on_permission(agent, id, params);
    else if (id)
        rpc_refuse(agent->rpc, id, RPC_METHOD_NOT_FOUND, "there is no such method");
    else if (g_str_equal(method, "session/update"))
        on_update(agent, json_at(params, "update"));
}

/* Usage is counted once, because prompts that end together all report the same figures. */
static void report_turn_usage(Agent *agent, const json_t *counts)
{
    Usage usage = {.cached = number_at(counts, "cachedReadTokens"),
                   .output = number_at(counts, "outputTokens")};
    int64_t total = number_at(counts, "totalTokens");
    if (!total || agent->usage_counted)
        return;
    agent->usage_counted = true;
    usage.input = total - usage.cached - usage.output - agent->counted_input_tokens;
    if (agent->base.descriptor->counts_whole_session) {
        Usage before = agent->total;
        agent->total = usage;
        usage = (Usage){usage.input - before.input, usage.cached - before.cached,
                        .output = usage.output - before.output};
    }
    agent->base.listener.usage(agent->base.listener.data, &usage);
}

static void note_failure(Agent *agent, const json_t *error)
{
    const char *details = text_at(error, "data.details");
    g_autofree char *cause = g_strconcat(text_at(error, "message"), *details ? ": " : "", details, NULL);
    ProviderError provider_error = provider_error_classify(number_at(error, "code"), cause);
    bool needs_login = json_integer_value(json_at(error, "code")) == ACP_AUTH_REQUIRED &&
                       provider_error == PROVIDER_ERROR_OTHER;
    persistent_note_error(&agent->base, needs_login ? PROVIDER_ERROR_LOGIN : provider_error, cause, 0);
}

static void on_rpc_response(void *data, int64_t id, const json_t *result, const json_t *error)
{
    Agent *agent = data;
    guint index = 0;
    while (index < agent->prompts->len && g_array_index(agent->prompts, OpenPrompt, index).call != id)
        index++;
    if (index == agent->prompts->len) {
        acp_session_answered(agent->session, id, result, error);
        return;
    }
    if (error && !agent->base.interrupted)
        note_failure(agent, error);
    bool is_refused = text_at_equals(result, "stopReason", "refusal");
    bool finished =
        result && !is_refused && !agent->has_failed && !text_at_equals(result, "stopReason", "cancelled");
    if (is_refused) {
        agent->base.forgotten = true;
        persistent_note_error(&agent->base, PROVIDER_ERROR_OTHER, "the model refused the prompt", 0);
    } else if (agent->model_has_output && !agent->has_failed) {
        note_model_output(agent, true);
    }
    /* The answer is discarded, so that a truncated one does not pass for a whole plan or summary. */
    if (text_at_equals(result, "stopReason", "max_tokens") ||
        text_at_equals(result, "stopReason", "max_turn_requests")) {
        g_autofree char *notice = g_strconcat("The turn was cut off: ", text_at(result, "stopReason"), NULL);
        persistent_notice(&agent->base, notice);
        g_string_truncate(agent->base.answer, 0);
    }
    if ((agent->base.descriptor->keeps_prompts && !is_refused) || finished)
        persistent_report_kept(&agent->base, g_array_index(agent->prompts, OpenPrompt, index).ticket);
    if (finished) {
        persistent_report_answered(&agent->base);
        /* The turn has finished, so any cancel came too late to make the agent forget the turn. */
        agent->base.forgotten = false;
    }
    report_turn_usage(agent, json_at(result, "usage"));
    if (agent->compacting && finished)
        agent->base.listener.usage(agent->base.listener.data, &(Usage){.compacted = true});
    g_array_remove_index(agent->prompts, index);
    g_autofree char *refusal = g_steal_pointer(&agent->refusal);
    if (refusal && finished && !agent->base.interrupted) {
        agent->usage_counted = false;
        acp_steer(agent, refusal, 0);
    }
    if (!agent->prompts->len)
        persistent_end_turn(&agent->base);
}

bool acp_launch(Agent *agent, Launch *launch, GError **error)
{
    PersistentAgent *base = &agent->base;
    if (!persistent_start(base, launch, error))
        return false;
    agent->rpc = rpc_new(base->channel, &(RpcListener){on_rpc_request, on_rpc_response, persistent_on_closed,
                                                       agent, persistent_on_bad_line});
    agent->session = acp_session_open(base, agent->rpc, launch->profile);
    return true;
}

static void acp_stop(Agent *agent)
{
    g_clear_pointer(&agent->session, acp_session_free);
    g_clear_pointer(&agent->rpc, rpc_free);
    g_array_unref(agent->prompts);
    json_decref(agent->calls);
    g_free(agent->refusal);
    persistent_free(&agent->base);
}

static Agent *acp_start(Children *children, const AgentProfile *profile, const AgentListener *listener,
                        GError **error)
{
    g_auto(Launch) launch = launch_begin(profile);
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){.prompts = g_array_new(FALSE, FALSE, sizeof(OpenPrompt)),
                     .calls = json_object(),
                     .micro_usd = profile->micro_usd};
    persistent_init(&agent->base, children, profile, listener);
    agent->cost_session_id = arena_text(agent->base.arena, profile->conversation);
    if (persistent_make_home(&agent->base, &launch, error) &&
        (launch.agent->opencode_config ? opencode_query_config : acp_launch)(agent, &launch, error))
        return agent;
    acp_stop(agent);
    return NULL;
}

const Adapter ACP_ADAPTER = {acp_start,        acp_prompt,  acp_interrupt,
                             acp_stop,         acp_steer,   acp_answer,
                             persistent_close, acp_compact, acp_answer_questions};
