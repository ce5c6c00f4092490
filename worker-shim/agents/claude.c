/* The adapter for Claude Code, which speaks stream-json. */
#include <inttypes.h>

#include "base/clock.h"
#include "client/tools/jsonlines.h"
#include "client/tools/mcp.h"
#include "worker-shim/agents/claude_project.h"
#include "worker-shim/agents/persistent.h"
#include "worker-shim/agents/provider_error.h"

/*
 * Claude Code's tools for messages, tasks, subagents and schedules are left out: they would compete with
 * ours.
 */
#define ENABLED_BUILTIN_TOOLS                                                                                \
    "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,WebFetch,WebSearch,Skill,AskUserQuestion"
/* The ids of our requests. */
#define REQUEST_INITIALIZE "initialize"
#define REQUEST_STARTING_COST "cost-so-far"
#define REQUEST_COST "cost"
#define REQUEST_INTERRUPT "interrupt"
/* The ids of our hooks. */
#define TOOL_GUARD "guard"
#define SETTINGS_GUARD "settings"

enum {
    /* This is a whole day, so that a hook does not time out while the shim decides. */
    GUARD_TIMEOUT_SECONDS = 86400,
    /* Claude Code renews an expired token before its first retry, so only the second failure is final. */
    LOGIN_RETRIES = 2,
};

struct Agent {
    PersistentAgent base;
    JsonLines *lines;
    const char *conversation;
    bool resumed, idle;
    json_t *pending_tickets; /* by uuid, the tickets of texts that the agent has not finished with */
    char *last_message_id;
    Usage counted; /* the usage reported so far in this run of the model */
    int64_t micro_usd, context, window, reset_at;
    LimitScope limit_scope; /* the models that are rate-limited until `reset_at` */
    bool awaits_cost, has_subscription;
};

static void send_request(Agent *agent, const char *id, json_t *body)
{
    json_lines_send(agent->lines,
                    json_pack("{s:s,s:s,s:o}", "type", "control_request", "request_id", id, "request", body));
}

static void send_response(Agent *agent, const json_t *id, json_t *body)
{
    json_lines_send(agent->lines, json_pack("{s:s,s:{s:s,s:O?,s:o}}", "type", "control_response", "response",
                                            "subtype", "success", "request_id", id, "response", body));
}

/* `client_composed` keeps @path and /command from being acted on. */
static void send_text(Agent *agent, const char *text, int64_t ticket, bool is_command)
{
    g_autofree char *uuid = g_uuid_string_random();
    json_object_set_new(agent->pending_tickets, uuid, json_integer(ticket));
    json_lines_send(agent->lines,
                    json_pack("{s:s,s:s,s:o*,s:{s:s,s:s}}", "type", "user", "uuid", uuid, "client_composed",
                              is_command ? NULL : json_true(), "message", "role", "user", "content", text));
}

static void steer(Agent *agent, const char *text, int64_t ticket)
{
    send_text(agent, text, ticket, false);
}

static void compact(Agent *agent, const char *advice)
{
    g_autofree char *command = g_strchomp(g_strconcat("/compact ", advice, NULL));
    persistent_begin_turn(&agent->base);
    send_text(agent, command, 0, true);
}

static bool prompt(Agent *agent, G_GNUC_UNUSED const AgentProfile *profile, const char *text, int64_t ticket,
                   G_GNUC_UNUSED GError **error)
{
    persistent_begin_turn(&agent->base);
    steer(agent, text, ticket);
    return true;
}

static void interrupt(Agent *agent)
{
    agent->base.interrupted = true;
    send_request(agent, REQUEST_INTERRUPT,
                 json_pack("{s:s,s:b}", "subtype", "interrupt", "cancel_queued", true));
}

/* A text that came too late for one run of the model starts another, which belongs to the same turn. */
static void end_turn_if_done(Agent *agent)
{
    if (agent->idle && !json_object_size(agent->pending_tickets))
        persistent_end_turn(&agent->base);
}

static void report_usage(Agent *agent, Usage usage, Maybe total_cost)
{
    if (total_cost.set && total_cost.value >= agent->micro_usd) {
        usage.micro_usd = some(total_cost.value - agent->micro_usd);
        agent->micro_usd = total_cost.value;
    }
    agent->counted.input += usage.input;
    agent->counted.cached += usage.cached;
    agent->counted.output += usage.output;
    usage.context = agent->context;
    usage.window = agent->window;
    agent->base.listener.usage(agent->base.listener.data, &usage);
}

static Usage parse_usage(const json_t *counts)
{
    return (Usage){.input =
                       number_at(counts, "input_tokens") + number_at(counts, "cache_creation_input_tokens"),
                   .cached = number_at(counts, "cache_read_input_tokens"),
                   .output = number_at(counts, "output_tokens")};
}

static const char *describe_input(const json_t *input, Arena *arena)
{
    static const char *const SUMMARY_FIELDS[] = {"command", "file_path", "notebook_path",
                                                 "url",     "pattern",   "query"};
    for (size_t i = 0; i < G_N_ELEMENTS(SUMMARY_FIELDS); i++)
        if (*text_at(input, SUMMARY_FIELDS[i]))
            return text_at(input, SUMMARY_FIELDS[i]);
    return json_object_size(input) ? arena_take(arena, json_print(input, false)) : "";
}

static const char *strip_server_prefix(const char *tool)
{
    const char *prefix = "mcp__" MCP_SERVER_NAME "__";
    return g_str_has_prefix(tool, prefix) ? tool + strlen(prefix) : tool;
}

/* A message comes as one line for each of its blocks, all with the same counts. */
static void report_request_usage(Agent *agent, const json_t *message)
{
    Usage usage = parse_usage(json_at(message, "usage"));
    if (g_strcmp0(agent->last_message_id, text_at(message, "id")) == 0 || !(usage.input + usage.cached))
        return;
    g_free(agent->last_message_id);
    agent->last_message_id = g_strdup(text_at(message, "id"));
    agent->context = usage.input + usage.cached;
    report_usage(agent, usage, (Maybe){0});
}

static void on_assistant(Agent *agent, const json_t *line)
{
    g_autoptr(Arena) arena = arena_new();
    /* Claude Code presents an error of the API as if the model had said it. */
    if (json_is_string(json_at(line, "error")))
        return;
    if (!text_at_equals(line, "message.model", "<synthetic>"))
        persistent_report_answered(&agent->base);
    JSON_EACH (block, json_at(line, "message.content")) {
        if (text_at_equals(block, "type", "text"))
            persistent_model_text(&agent->base, text_at(block, "text"), true);
        else if (text_at_equals(block, "type", "tool_use"))
            persistent_tool_began(&agent->base, text_at(block, "id"),
                                  strip_server_prefix(text_at(block, "name")),
                                  describe_input(json_at(block, "input"), arena));
    }
    report_request_usage(agent, json_at(line, "message"));
}

static void on_user(Agent *agent, const json_t *line)
{
    JSON_EACH (block, json_at(line, "message.content")) {
        const json_t *content = json_at(block, "content");
        persistent_tool_ended(&agent->base, text_at(block, "tool_use_id"),
                              json_is_array(content) ? text_at(json_array_get(content, 0), "text")
                                                     : text_at(block, "content"));
    }
    /*
     * The cost is asked for mid-turn, to enforce budgets. It is not asked for under a subscription, where the
     * request would call the vendor's server.
     */
    if (agent->base.in_turn && !agent->awaits_cost && !agent->has_subscription) {
        agent->awaits_cost = true;
        send_request(agent, REQUEST_COST, json_pack("{s:s}", "subtype", "get_usage"));
    }
}

/* Only a 429 can be the subscription's limit. An overload ends long before that limit resets. */
static void note_provider_error(Agent *agent, int64_t status, const char *cause, int64_t retry_after)
{
    int64_t time_to_reset = status == HTTP_TOO_MANY_REQUESTS ? MAX(agent->reset_at - clock_wall(), 0) : 0;
    persistent_note_error(&agent->base,
                          time_to_reset ? PROVIDER_ERROR_RATE_LIMIT : provider_error_classify(status, cause),
                          cause, MAX(retry_after, time_to_reset));
    agent->base.scope = time_to_reset ? agent->limit_scope : (LimitScope){0};
}

static void on_result(Agent *agent, const json_t *line)
{
    PersistentAgent *base = &agent->base;
    Usage total = parse_usage(json_at(line, "usage")), counted = agent->counted;
    const char *model;
    json_t *model_usage;
    json_object_foreach(json_at(line, "modelUsage"), model, model_usage) agent->window =
        MAX(agent->window, number_at(model_usage, "contextWindow"));
    report_usage(agent,
                 (Usage){.input = MAX(total.input - counted.input, 0),
                         .cached = MAX(total.cached - counted.cached, 0),
                         .output = MAX(total.output - counted.output, 0)},
                 micro_usd_at(line, "total_cost_usd"));
    agent->counted = (Usage){0};

    const char *cause = *text_at(line, "result") ? text_at(line, "result") : text_at(line, "subtype");
    bool failed = json_is_true(json_at(line, "is_error"));
    if (!failed && !base->interrupted)
        persistent_report_answered(base);
    if (!failed)
        base->provider_error = PROVIDER_ERROR_NONE;
    else if (!base->interrupted)
        note_provider_error(agent, number_at(line, "api_error_status"), cause, 0);
}

/*
 * We interrupt at a rate limit, or Claude Code would retry for minutes while its teammates met the same
 * limit.
 */
static void on_retry(Agent *agent, const json_t *line)
{
    int64_t status = number_at(line, "error_status");
    g_autofree char *cause =
        status ? g_strdup_printf("API error %" PRId64 " (%s)", status, text_at(line, "error"))
               : g_strdup_printf("the API cannot be reached (%s)", text_at(line, "error"));
    ProviderError provider_error = provider_error_classify(status, cause);
    bool is_permanent = provider_error != PROVIDER_ERROR_OTHER && number_at(line, "attempt") >= LOGIN_RETRIES;
    persistent_notice(&agent->base, cause);
    if (agent->base.interrupted || (provider_error != PROVIDER_ERROR_RATE_LIMIT && !is_permanent))
        return;
    note_provider_error(agent, status, cause, number_at(line, "retry_delay_ms"));
    interrupt(agent);
}

static void on_system(Agent *agent, const json_t *line)
{
    if (text_at_equals(line, "subtype", "api_retry")) {
        on_retry(agent, line);
    } else if (text_at_equals(line, "subtype", "compact_boundary")) {
        agent->context = number_at(line, "compact_metadata.post_tokens");
        report_usage(agent, (Usage){.compacted = true}, (Maybe){0});
    } else if (text_at_equals(line, "subtype", "session_state_changed")) {
        agent->idle = text_at_equals(line, "state", "idle");
        end_turn_if_done(agent);
    }
}

static void on_lifecycle(Agent *agent, const json_t *line)
{
    const char *uuid = text_at(line, "command_uuid");
    if (text_at_equals(line, "state", "started"))
        persistent_report_kept(&agent->base,
                               json_integer_value(json_object_get(agent->pending_tickets, uuid)));
    else if (!text_at_equals(line, "state", "queued") && json_object_del(agent->pending_tickets, uuid) == 0)
        end_turn_if_done(agent);
}

/* On paid overage the status is `rejected` too, but requests succeed. */
static void on_rate_limit_event(Agent *agent, const json_t *line)
{
    static const struct {
        const char *type;
        LimitScope scope;
    } SCOPES[] = {
        {"five_hour", {.whole_account = true}},     {"seven_day", {.whole_account = true}},
        {"overage", {.whole_account = true}},       {"seven_day_opus", {.family = "opus"}},
        {"seven_day_sonnet", {.family = "sonnet"}},
    };
    const json_t *info = json_at(line, "rate_limit_info");
    bool refused =
        text_at_equals(info, "status", "rejected") && !json_is_true(json_at(info, "isUsingOverage"));
    agent->reset_at = refused ? MIN(number_at(info, "resetsAt"), G_MAXUINT32) * SECOND : 0;
    agent->limit_scope = (LimitScope){0};
    for (size_t i = 0; i < G_N_ELEMENTS(SCOPES); i++)
        if (text_at_equals(info, "rateLimitType", SCOPES[i].type))
            agent->limit_scope = SCOPES[i].scope;
}

static void on_stream(Agent *agent, const json_t *line)
{
    if (text_at_equals(line, "event.type", "content_block_start"))
        persistent_report_answered(&agent->base);
    persistent_report_alive(&agent->base);
}

/*
 * Our hook sees every tool call. Claude Code then asks about the calls that the user's settings leave
 * undecided.
 */
static void on_request(Agent *agent, const json_t *line)
{
    g_autoptr(Arena) arena = arena_new();
    bool asks = text_at_equals(line, "request.subtype", "can_use_tool");
    /* Unlike the other agents, Claude Code rereads its settings when they change, so the hook blocks the
     * change. */
    if (text_at_equals(line, "request.callback_id", SETTINGS_GUARD)) {
        send_response(agent, json_at(line, "request_id"), json_pack("{s:s}", "decision", "block"));
        return;
    }
    if (!asks && !text_at_equals(line, "request.subtype", "hook_callback")) {
        send_response(agent, json_at(line, "request_id"), json_object());
        return;
    }
    const json_t *call = json_at(line, asks ? "request" : "request.input");
    const json_t *input = json_at(call, asks ? "input" : "tool_input");
    if (asks && text_at_equals(call, "tool_name", "AskUserQuestion")) {
        persistent_ask_user(&agent->base,
                            json_pack("{s:O?,s:O?}", "id", json_at(line, "request_id"), "input", input),
                            json_at(input, "questions"));
        return;
    }
    ToolUse use = {strip_server_prefix(text_at(call, "tool_name")), describe_input(input, arena),
                   .asks = asks};
    if (g_strv_contains((const char *[]){"Write", "Edit", "NotebookEdit", NULL}, use.tool))
        *LIST_PUSH(arena, &use.edits) = text_at(input, *use.tool == 'N' ? "notebook_path" : "file_path");
    agent->window = MAX(agent->window, number_at(call, "context_window.context_window_size"));
    persistent_ask(&agent->base, json_pack("{s:O?,s:b}", "id", json_at(line, "request_id"), "asks", asks),
                   &use);
}

static json_t *permission_response(bool asks, const char *refusal)
{
    if (asks)
        return json_pack("{s:s,s:s*}", "behavior", refusal ? "deny" : "allow", "message", refusal);
    if (!refusal)
        return json_object();
    return json_pack("{s:{s:s,s:s,s:s}}", "hookSpecificOutput", "hookEventName", "PreToolUse",
                     "permissionDecision", "deny", "permissionDecisionReason", refusal);
}

static bool answer_permission(Agent *agent, int64_t id, const char *refusal)
{
    g_autoptr(json_t) question = persistent_take_question(&agent->base, id);
    if (question)
        send_response(agent, json_at(question, "id"),
                      permission_response(json_is_true(json_at(question, "asks")), refusal));
    return true;
}

/* If no question has an answer the tool is refused, or the model would read that its user had answered. */
static bool answer_questions(Agent *agent, int64_t id, AgentQuestionList questions)
{
    g_autoptr(json_t) handle = persistent_take_question(&agent->base, id);
    if (!handle)
        return false;
    g_autoptr(json_t) answers = json_object();
    g_autoptr(GString) advice = g_string_new(NULL);
    bool has_answer = false;
    for (size_t i = 0; i < questions.len; i++) {
        const char *asked = text_at(json_array_get(json_at(handle, "input.questions"), i), "question");
        const char *outcome = question_outcome(&questions.items[i]);
        json_object_set_new(answers, asked, json_string(outcome));
        has_answer |= questions.items[i].answer != NULL;
        if (!strstr(advice->str, outcome))
            g_string_append_printf(advice, "%s\n", outcome);
    }
    json_object_set(json_at(handle, "input"), "answers", answers);
    send_response(agent, json_at(handle, "id"),
                  has_answer
                      ? json_pack("{s:s,s:O?}", "behavior", "allow", "updatedInput", json_at(handle, "input"))
                      : permission_response(true, advice->str));
    return !agent->base.interrupted;
}

static void on_response(Agent *agent, const json_t *line)
{
    const json_t *response = json_at(line, "response");
    Maybe cost = micro_usd_at(response, "response.session.total_cost_usd");
    if (text_at_equals(response, "request_id", REQUEST_COST)) {
        agent->awaits_cost = false;
        agent->has_subscription =
            !cost.set || json_is_true(json_at(response, "response.rate_limits_available"));
        report_usage(agent, (Usage){0}, cost);
    } else if (text_at_equals(response, "request_id", REQUEST_STARTING_COST)) {
        /*
         * Claude Code's total continues after a clean exit but restarts after a kill, so we count from the
         * total that it reports now.
         */
        agent->micro_usd = cost.value;
        persistent_ready(&agent->base, agent->conversation);
    } else if (!text_at_equals(response, "request_id", REQUEST_INITIALIZE)) {
        return;
    } else if (!text_at_equals(response, "subtype", "success")) {
        persistent_give_up(&agent->base, "Claude Code would not start: %s", text_at(response, "error"));
    } else if (agent->resumed) {
        send_request(agent, REQUEST_STARTING_COST, json_pack("{s:s}", "subtype", "get_usage"));
    } else {
        persistent_ready(&agent->base, agent->conversation);
    }
}

static void on_line(void *data, json_t *line)
{
    static const struct {
        const char *type;
        void (*handle)(Agent *agent, const json_t *line);
    } HANDLERS[] = {
        {"stream_event", on_stream},
        {"assistant", on_assistant},
        {"user", on_user},
        {"result", on_result},
        {"system", on_system},
        {"command_lifecycle", on_lifecycle},
        {"rate_limit_event", on_rate_limit_event},
        {"control_request", on_request},
        {"control_response", on_response},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLERS); i++)
        if (text_at_equals(line, "type", HANDLERS[i].type))
            HANDLERS[i].handle(data, line);
}

static bool add_settings(Launch *launch, GError **error)
{
    const char *memory;
    if (!claude_copy_memory(launch, &memory, error))
        return false;
    g_autoptr(json_t) settings = json_object();
    json_object_set_new(settings, "autoMemoryDirectory", json_string(memory));
    /* Claude Code's own sandbox cannot start inside ours. */
    if (launch->profile->spec->sandbox != SANDBOX_NONE)
        json_object_set_new(settings, "sandbox", json_pack("{s:b}", "enabled", false));
    launch_option(launch, "--settings", arena_take(launch->arena, json_print(settings, false)));
    return true;
}

static json_t *hook_config(const char *id)
{
    return json_pack("[{s:[s],s:i}]", "hookCallbackIds", id, "timeout", GUARD_TIMEOUT_SECONDS);
}

static void add_arguments(const Agent *agent, Launch *launch)
{
    const MemberSpec *spec = launch->profile->spec;
    json_t *server = tools_server_json(launch->profile, launch->arena);
    json_object_set_new(server, "alwaysLoad", json_true());
    g_autoptr(json_t) servers = json_pack("{s:{s:o}}", "mcpServers", MCP_SERVER_NAME, server);
    LAUNCH_ADD(launch, "-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose",
               "--include-partial-messages", "--permission-prompt-tool=stdio", "--permission-mode=default");
    launch_option(launch, "--tools", ENABLED_BUILTIN_TOOLS);
    launch_option(launch, "--allowedTools", "mcp__" MCP_SERVER_NAME);
    launch_option(launch, "--mcp-config", arena_take(launch->arena, json_print(servers, false)));
    launch_option(launch, agent->resumed ? "--resume" : "--session-id", agent->conversation);
    launch_option(launch, "--effort", effort_name(spec->effort));
}

static void stop(Agent *agent)
{
    g_clear_pointer(&agent->lines, json_lines_free);
    json_decref(agent->pending_tickets);
    g_free(agent->last_message_id);
    persistent_free(&agent->base);
}

static Agent *start(Children *children, const AgentProfile *profile, const AgentListener *listener,
                    GError **error)
{
    Agent *agent = g_new(Agent, 1);
    *agent =
        (Agent){.resumed = profile->conversation != NULL, .idle = true, .pending_tickets = json_object()};
    PersistentAgent *base = &agent->base;
    persistent_init(base, children, profile, listener);
    agent->conversation = agent->resumed ? arena_text(base->arena, profile->conversation)
                                         : arena_take(base->arena, g_uuid_string_random());
    g_auto(Launch) launch = launch_begin(profile);
    add_arguments(agent, &launch);
    if (!add_settings(&launch, error) || !persistent_make_home(base, &launch, error) ||
        !persistent_start(base, &launch, error)) {
        stop(agent);
        return NULL;
    }
    agent->lines = json_lines_new(base->channel, &(JsonLinesListener){on_line, persistent_on_bad_line,
                                                                      persistent_on_closed, agent, true});
    send_request(agent, REQUEST_INITIALIZE,
                 json_pack("{s:s,s:s*,s:{s:o,s:o*}}", "subtype", "initialize", "appendSystemPrompt",
                           claude_outer_instructions(&launch), "hooks", "PreToolUse", hook_config(TOOL_GUARD),
                           "ConfigChange",
                           profile->confinement.trusted ? hook_config(SETTINGS_GUARD) : NULL));
    return agent;
}

const Adapter CLAUDE_ADAPTER = {
    start, prompt, interrupt, stop, steer, answer_permission, persistent_close, compact, answer_questions};
