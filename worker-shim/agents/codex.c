/* The adapter for Codex, which speaks the protocol of its app server. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text_list.h"
#include "client/payment.h"
#include "client/tools/jsonrpc.h"
#include "client/tools/mcp.h"
#include "worker-shim/agents/persistent.h"
#include "worker-shim/agents/provider_error.h"
#include "worker-shim/sandbox/sandbox.h"

enum {
    FULL_PERCENT = 100,
    /* Codex renews an expired token before its first retry, so only the second failure is final. */
    LOGIN_RETRIES = 2,
};

struct Agent {
    PersistentAgent base;
    bool has_model_limit; /* `reset_at` belongs to a limit that applies to only some models */
    Rpc *rpc;
    json_t *thread_params; /* the parameters with which the thread is started or resumed */
    const char *thread_id, *effort;
    const char *api_key; /* the API key to log in with */
    char *turn_id;
    json_t *queued_steers; /* texts to steer with, once the turn has an id */
    json_t *changes;       /* file changes by item, as the request to approve them does not list them */
    int64_t initialize_call, login_call, thread_call, start_turn_call;
    int64_t total_tokens, reset_at, retries;
};

static json_t *input_params(const Agent *agent, const char *text, int64_t ticket)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, ticket);
    return json_pack("{s:s,s:s,s:[{s:s,s:s}]}", "threadId", agent->thread_id, "clientUserMessageId", id,
                     "input", "type", "text", "text", text);
}

static bool prompt(Agent *agent, G_GNUC_UNUSED const AgentProfile *profile, const char *text, int64_t ticket,
                   G_GNUC_UNUSED GError **error)
{
    json_t *params = input_params(agent, text, ticket);
    if (agent->effort)
        json_object_set_new(params, "effort", json_string(agent->effort));
    persistent_begin_turn(&agent->base);
    agent->retries = 0;
    agent->start_turn_call = rpc_call(agent->rpc, "turn/start", params);
    return true;
}

static void compact(Agent *agent, G_GNUC_UNUSED const char *advice)
{
    persistent_begin_turn(&agent->base);
    agent->retries = 0;
    agent->start_turn_call =
        rpc_call(agent->rpc, "thread/compact/start", json_pack("{s:s}", "threadId", agent->thread_id));
}

/* If the turn has just ended, Codex refuses this request, and the text is never read. */
static void send_steer(Agent *agent, json_t *params)
{
    json_object_set_new(params, "expectedTurnId", json_string(agent->turn_id));
    rpc_call(agent->rpc, "turn/steer", params);
}

static void steer(Agent *agent, const char *text, int64_t ticket)
{
    if (agent->turn_id)
        send_steer(agent, input_params(agent, text, ticket));
    else
        json_array_append_new(agent->queued_steers, input_params(agent, text, ticket));
}

static void interrupt(Agent *agent)
{
    agent->base.interrupted = true;
    if (agent->turn_id)
        rpc_call(agent->rpc, "turn/interrupt",
                 json_pack("{s:s,s:s}", "threadId", agent->thread_id, "turnId", agent->turn_id));
}

static void on_turn_started(Agent *agent, const json_t *params)
{
    g_free(agent->turn_id);
    agent->turn_id = g_strdup(text_at(params, "turn.id"));
    if (agent->base.interrupted)
        interrupt(agent);
    for (size_t i = 0; i < json_array_size(agent->queued_steers) && !agent->base.interrupted; i++)
        send_steer(agent, json_incref(json_array_get(agent->queued_steers, i)));
    json_array_clear(agent->queued_steers);
}

static void end_turn(Agent *agent)
{
    g_clear_pointer(&agent->turn_id, g_free);
    json_array_clear(agent->queued_steers);
    json_object_clear(agent->changes);
    /* An interrupt leaves Codex's background commands running. */
    if (agent->base.interrupted)
        rpc_call(agent->rpc, "thread/backgroundTerminals/clean",
                 json_pack("{s:s}", "threadId", agent->thread_id));
    persistent_end_turn(&agent->base);
}

/* `codexErrorInfo` is a word, or an object whose only member holds the HTTP status. */
static ProviderError classify_error(const json_t *error, char **cause)
{
    json_t *info = json_at(error, "codexErrorInfo");
    const char *details = text_at(error, "additionalDetails");
    *cause = g_strdup(*details ? details : text_at(error, "message"));
    g_autofree char *error_text = g_strconcat(text_at(error, "codexErrorInfo"), " ", *cause, NULL);
    return provider_error_classify(
        number_at(json_object_iter_value(json_object_iter(info)), "httpStatusCode"), error_text);
}

/*
 * An account with credits keeps working at 100 % of its limit. So the reset time counts only if the server
 * names the usage limit.
 */
static void note_provider_error(Agent *agent, const json_t *error, ProviderError provider_error,
                                const char *cause)
{
    bool hit_usage_limit = text_at_equals(error, "codexErrorInfo", "usageLimitExceeded");
    persistent_note_error(&agent->base, provider_error, cause,
                          hit_usage_limit ? MAX(agent->reset_at - clock_wall(), 0) : 0);
    agent->base.scope.whole_account = hit_usage_limit && !agent->has_model_limit;
}

static void on_turn_completed(Agent *agent, const json_t *params)
{
    g_autofree char *cause = NULL;
    ProviderError provider_error = classify_error(json_at(params, "turn.error"), &cause);
    if (text_at_equals(params, "turn.status", "failed")) {
        note_provider_error(agent, json_at(params, "turn.error"), provider_error, cause);
    } else if (text_at_equals(params, "turn.status", "completed")) {
        agent->base.provider_error = PROVIDER_ERROR_NONE;
        persistent_report_answered(&agent->base);
    }
    end_turn(agent);
}

/* We interrupt at a rate limit, or Codex would retry while its teammates met the same limit. */
static void on_error(Agent *agent, const json_t *params)
{
    g_autofree char *cause = NULL;
    ProviderError provider_error = classify_error(json_at(params, "error"), &cause);
    if (!json_is_true(json_at(params, "willRetry")) || agent->base.interrupted)
        return;
    persistent_notice(&agent->base, cause);
    if (provider_error == PROVIDER_ERROR_OTHER ||
        (provider_error != PROVIDER_ERROR_RATE_LIMIT && ++agent->retries < LOGIN_RETRIES))
        return;
    note_provider_error(agent, json_at(params, "error"), provider_error, cause);
    interrupt(agent);
}

static void on_rate_limits(Agent *agent, const json_t *params)
{
    const json_t *windows[] = {json_at(params, "rateLimits.primary"),
                               json_at(params, "rateLimits.secondary")};
    const char *id = text_at(params, "rateLimits.limitId");
    agent->has_model_limit = *id && !g_str_equal(id, "codex");
    agent->reset_at = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++)
        if (number_at(windows[i], "usedPercent") >= FULL_PERCENT)
            agent->reset_at = MAX(agent->reset_at, number_at(windows[i], "resetsAt") * SECOND);
}

/* Codex sometimes repeats its figures, as after a resume, so only a new total is counted. */
static void on_usage(Agent *agent, const json_t *params)
{
    const json_t *last = json_at(params, "tokenUsage.last");
    int64_t total = number_at(params, "tokenUsage.total.totalTokens");
    Usage usage = {.context = number_at(last, "totalTokens"),
                   .window = number_at(params, "tokenUsage.modelContextWindow")};
    if (total != agent->total_tokens && agent->turn_id && text_at_equals(params, "turnId", agent->turn_id)) {
        usage.cached = number_at(last, "cachedInputTokens");
        usage.input = number_at(last, "inputTokens") - usage.cached;
        usage.output = number_at(last, "outputTokens");
    }
    agent->total_tokens = total;
    agent->base.listener.usage(agent->base.listener.data, &usage);
}

static ToolUse describe_changes(const json_t *changes, Arena *arena)
{
    ToolUse use = {EDIT_TOOL, .asks = true};
    JSON_EACH (change, changes) {
        *LIST_PUSH(arena, &use.edits) = text_at(change, "path");
        if (*text_at(change, "kind.move_path"))
            *LIST_PUSH(arena, &use.edits) = text_at(change, "kind.move_path");
    }
    use.detail = text_list_join(arena, use.edits);
    return use;
}

static void on_item_started(Agent *agent, const json_t *params)
{
    static const char *const MODEL_ITEM_TYPES[] = {"agentMessage",     "reasoning",  "plan",
                                                   "commandExecution", "fileChange", "mcpToolCall",
                                                   "webSearch",        NULL};
    g_autoptr(Arena) arena = arena_new();
    const json_t *item = json_at(params, "item"), *arguments = json_at(item, "arguments");
    const char *id = text_at(item, "id");
    if (g_strv_contains(MODEL_ITEM_TYPES, text_at(item, "type")))
        persistent_report_answered(&agent->base);
    if (text_at_equals(item, "type", "commandExecution")) {
        persistent_tool_began(&agent->base, id, SHELL_TOOL, text_at(item, "command"));
    } else if (text_at_equals(item, "type", "fileChange")) {
        json_object_set(agent->changes, id, json_at(item, "changes"));
        persistent_tool_began(&agent->base, id, EDIT_TOOL,
                              describe_changes(json_at(item, "changes"), arena).detail);
    } else if (text_at_equals(item, "type", "mcpToolCall")) {
        persistent_tool_began(&agent->base, id, text_at(item, "tool"),
                              json_object_size(arguments) ? arena_take(arena, json_print(arguments, false))
                                                          : "");
    } else if (text_at_equals(item, "type", "webSearch")) {
        persistent_tool_began(&agent->base, id, "WebSearch", text_at(item, "query"));
    }
}

static void on_message_to_user(PersistentAgent *base, const json_t *item)
{
    const char *text = text_at(item, "text");
    g_autoptr(json_t) whole_text = json_pack("[{s:s}]", "title", text);
    if (json_array_size(json_at(item, "questions")))
        persistent_ask_user(base, NULL, json_at(item, "questions"));
    else if (strchr(text, '?'))
        persistent_ask_user(base, NULL, whole_text);
    else
        base->listener.told_user(base->listener.data, text);
}

static void on_item_completed(Agent *agent, const json_t *params)
{
    PersistentAgent *base = &agent->base;
    const json_t *item = json_at(params, "item"),
                 *result = json_array_get(json_at(item, "result.content"), 0);
    if (text_at_equals(item, "type", "userMessage"))
        persistent_report_kept(base, g_ascii_strtoll(text_at(item, "clientId"), NULL, 10));
    else if (text_at_equals(item, "delivery", "async") && base->in_turn)
        on_message_to_user(base, item);
    else if (text_at_equals(item, "type", "agentMessage"))
        persistent_model_text(base, text_at(item, "text"), true);
    else if (text_at_equals(item, "type", "contextCompaction"))
        base->listener.usage(base->listener.data, &(Usage){.compacted = true});
    else
        persistent_tool_ended(base, text_at(item, "id"),
                              result ? text_at(result, "text") : text_at(item, "aggregatedOutput"));
}

static void on_request(Agent *agent, json_t *id, const char *method, const json_t *params)
{
    g_autoptr(Arena) arena = arena_new();
    if (g_str_equal(method, "item/tool/requestUserInput")) {
        json_t *questions = json_at(params, "questions");
        persistent_ask_user(&agent->base, json_pack("{s:O,s:O?}", "id", id, "questions", questions),
                            questions);
        return;
    }
    ToolUse use = {SHELL_TOOL, text_at(params, "command"), .is_only_reader = true, .asks = true};
    bool is_mcp_tool_call = g_str_equal(method, "mcpServer/elicitation/request") &&
                            text_at_equals(params, "_meta.codex_approval_kind", "mcp_tool_call");
    if (is_mcp_tool_call) {
        use = (ToolUse){arena_printf(arena, "mcp__%s", text_at(params, "serverName")),
                        text_at(params, "message"), .asks = true};
    } else if (g_str_equal(method, "item/fileChange/requestApproval")) {
        use = describe_changes(json_object_get(agent->changes, text_at(params, "itemId")), arena);
    } else if (!g_str_equal(method, "item/commandExecution/requestApproval")) {
        rpc_refuse(agent->rpc, id, RPC_METHOD_NOT_FOUND, "nobody is here to answer; ask with AskLead");
        return;
    }
    persistent_ask(&agent->base,
                   json_pack("{s:O,s:s}", "id", id, "key", is_mcp_tool_call ? "action" : "decision"), &use);
}

/* Codex's refusal has no field for a reason, so the reason is sent first as a message. */
static bool answer_permission(Agent *agent, int64_t id, const char *refusal)
{
    g_autoptr(json_t) question = persistent_take_question(&agent->base, id);
    if (question && refusal && agent->turn_id && !agent->base.interrupted)
        steer(agent, refusal, 0);
    if (question)
        rpc_reply(agent->rpc, json_at(question, "id"),
                  json_pack("{s:s}", text_at(question, "key"), refusal ? "decline" : "accept"));
    return true;
}

static bool answer_questions(Agent *agent, int64_t id, AgentQuestionList questions)
{
    g_autoptr(json_t) handle = persistent_take_question(&agent->base, id);
    if (!handle)
        return false;
    json_t *answers = json_object();
    for (size_t i = 0; i < questions.len; i++)
        json_object_set_new(answers, text_at(json_array_get(json_at(handle, "questions"), i), "id"),
                            json_pack("{s:[s]}", "answers", question_outcome(&questions.items[i])));
    rpc_reply(agent->rpc, json_at(handle, "id"), json_pack("{s:o}", "answers", answers));
    return !agent->base.interrupted;
}

static void on_rpc_request(void *data, json_t *id, const char *method, const json_t *params)
{
    static const struct {
        const char *method;
        void (*handle)(Agent *agent, const json_t *params);
    } HANDLERS[] = {
        {"turn/started", on_turn_started},
        {"turn/completed", on_turn_completed},
        {"item/started", on_item_started},
        {"item/completed", on_item_completed},
        {"thread/tokenUsage/updated", on_usage},
        {"account/rateLimits/updated", on_rate_limits},
        {"error", on_error},
    };
    Agent *agent = data;
    if (id) {
        on_request(agent, id, method, params);
        return;
    }
    if (!agent->thread_id ||
        (json_at(params, "threadId") && !text_at_equals(params, "threadId", agent->thread_id)))
        return;
    if (g_str_has_prefix(method, "item/") && !text_at_equals(params, "item.type", "userMessage"))
        persistent_report_alive(&agent->base);
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLERS); i++)
        if (g_str_equal(method, HANDLERS[i].method))
            HANDLERS[i].handle(agent, params);
}

static void on_rpc_response(void *data, int64_t id, const json_t *result, const json_t *error)
{
    Agent *agent = data;
    PersistentAgent *base = &agent->base;
    const char *cause = text_at(error, "message");
    if (!id)
        return;
    if (id == agent->start_turn_call && error) {
        persistent_note_error(base, provider_error_classify(0, cause), cause, 0);
        end_turn(agent);
    } else if ((id == agent->initialize_call || id == agent->login_call || id == agent->thread_call) &&
               error) {
        persistent_give_up(base, "Codex would not start: %s", cause);
    } else if (id == agent->initialize_call || id == agent->login_call) {
        if (id == agent->initialize_call)
            rpc_notify(agent->rpc, "initialized", NULL);
        if (id == agent->initialize_call && agent->api_key)
            agent->login_call = rpc_call(agent->rpc, "account/login/start",
                                         json_pack("{s:s,s:s?}", "type", "apiKey", "apiKey", agent->api_key));
        else
            agent->thread_call = rpc_call(
                agent->rpc, json_at(agent->thread_params, "threadId") ? "thread/resume" : "thread/start",
                json_incref(agent->thread_params));
    } else if (id == agent->thread_call) {
        agent->thread_id = arena_text(base->arena, text_at(result, "thread.id"));
        persistent_ready(base, agent->thread_id);
    }
}

/* Codex's own sandbox cannot start inside ours. */
static const char *codex_sandbox_mode(const Confinement *confinement)
{
    if (confinement->sandbox != SANDBOX_NONE)
        return "danger-full-access";
    return confinement->may_write ? "workspace-write" : "read-only";
}

static json_t *build_thread_params(const AgentProfile *profile, Arena *arena)
{
    const char *workspace = sandbox_workspace(&profile->confinement, arena);
    json_t *server = tools_server_json(profile, arena);
    json_object_update_new(server, json_pack("{s:b,s:b,s:s,s:[s]}", "enabled", true, "required", true,
                                             "default_tools_approval_mode", "approve", "omit_tools_from",
                                             "deferred"));
    json_t *config = json_pack("{s:{s:b},s:{s:o},s:{s:{s:s}}}", "agents", "enabled", false, "mcp_servers",
                               MCP_SERVER_NAME, server, "projects", workspace, "trust_level", "trusted");
    /* Codex asks before each edit only under the policy `untrusted`. */
    json_t *params = json_pack("{s:s,s:s*,s:s,s:s,s:s,s:o,s:s*}", "cwd", workspace, "model", profile->model,
                               "approvalPolicy", "untrusted", "approvalsReviewer", "user", "sandbox",
                               codex_sandbox_mode(&profile->confinement), "config", config, "threadId",
                               profile->conversation);
    if (profile->conversation)
        json_object_set_new(params, "excludeTurns", json_true());
    return params;
}

/*
 * Codex does not treat a key in the environment as a login, so we log in with it, without saving it to disk.
 */
static const char *choose_api_key(Launch *launch)
{
    AccountList accounts = payment_accounts(launch->agent, launch->arena);
    const char *api_key = accounts.len ? g_getenv(accounts.items[0].where) : NULL;
    if (api_key)
        launch_option(launch, "--config", "cli_auth_credentials_store=ephemeral");
    return api_key;
}

static void stop(Agent *agent)
{
    g_clear_pointer(&agent->rpc, rpc_free);
    json_decref(agent->thread_params);
    json_decref(agent->queued_steers);
    json_decref(agent->changes);
    g_free(agent->turn_id);
    persistent_free(&agent->base);
}

static Agent *start(Children *children, const AgentProfile *profile, const AgentListener *listener,
                    GError **error)
{
    g_auto(Launch) launch = launch_begin(profile);
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){.thread_params = build_thread_params(profile, launch.arena),
                     .effort = effort_name(profile->spec->effort),
                     .api_key = choose_api_key(&launch),
                     .queued_steers = json_array(),
                     .changes = json_object()};
    PersistentAgent *base = &agent->base;
    persistent_init(base, children, profile, listener);
    if (!persistent_make_home(base, &launch, error) || !persistent_start(base, &launch, error)) {
        stop(agent);
        return NULL;
    }
    agent->rpc = rpc_new(base->channel, &(RpcListener){on_rpc_request, on_rpc_response, persistent_on_closed,
                                                       agent, persistent_on_bad_line});
    agent->initialize_call =
        rpc_call(agent->rpc, "initialize",
                 json_pack("{s:{s:s,s:s},s:{s:b}}", "clientInfo", "name", "squadbus", "version",
                           SQUADBUS_VERSION, "capabilities", "experimentalApi", true));
    return agent;
}

const Adapter CODEX_ADAPTER = {
    start, prompt, interrupt, stop, steer, answer_permission, persistent_close, compact, answer_questions};
