#include "worker-shim/agents/acp_session.h"

#include "client/payment.h"
#include "client/tools/mcp.h"
#include "worker-shim/sandbox/sandbox.h"

enum {
    ACP_VERSION = 1,
};

typedef enum {
    OPENING_INITIALIZE,
    OPENING_LOGIN,
    OPENING_SESSION,
    OPENING_MODEL,
    OPENING_EFFORT,
    OPENING_DONE,
} OpeningStage;

struct AcpSession {
    PersistentAgent *base;
    Rpc *rpc;
    OpeningStage stage;
    int64_t awaited_call;
    json_t *params, *options, *initialize_result;
    bool has_authenticated;
    const char *id, *model;
    Effort effort;
};

const char *acp_session_id(const AcpSession *session)
{
    return session->id;
}

static void begin_stage(AcpSession *session, OpeningStage stage, const char *method, json_t *params)
{
    session->stage = stage;
    session->awaited_call = rpc_call(session->rpc, method, params);
}

static void open_session(AcpSession *session)
{
    const json_t *initialize_result = session->initialize_result;
    const char *method = "session/new";
    if (session->id &&
        json_is_object(json_at(initialize_result, "agentCapabilities.sessionCapabilities.resume")))
        method = "session/resume";
    else if (session->id && json_is_true(json_at(initialize_result, "agentCapabilities.loadSession")))
        method = "session/load";
    else
        session->id = NULL;
    if (session->id)
        json_object_set_new(session->params, "sessionId", json_string(session->id));
    begin_stage(session, OPENING_SESSION, method, json_incref(session->params));
}

/*
 * Chooses the login method of the account that pays, or else the only one offered, unless that method is
 * interactive.
 */
static const char *choose_login_method(const AcpSession *session, Arena *arena)
{
    AccountList accounts = payment_accounts(session->base->descriptor, arena);
    if (session->base->descriptor->login_signs.len)
        return accounts.len ? accounts.items[0].method : NULL;
    const json_t *methods = json_at(session->initialize_result, "authMethods"),
                 *first_method = json_array_get(methods, 0);
    bool needs_person = text_at_equals(first_method, "type", "terminal") ||
                        text_at_equals(first_method, "_meta.type", "terminal") ||
                        json_at(first_method, "_meta.terminal-auth");
    return json_array_size(methods) == 1 && !needs_person ? text_at(first_method, "id") : NULL;
}

/* Logs in only when the agent demands it, because doing so may replace a login that works. */
static bool authenticate(AcpSession *session, const json_t *error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *method = choose_login_method(session, arena);
    if (session->stage != OPENING_SESSION || session->has_authenticated || !method ||
        json_integer_value(json_at(error, "code")) != ACP_AUTH_REQUIRED)
        return false;
    session->has_authenticated = true;
    begin_stage(session, OPENING_LOGIN, "authenticate", json_pack("{s:s}", "methodId", method));
    return true;
}

static const json_t *find_option(const AcpSession *session, const char *category, const char *id)
{
    JSON_EACH (option, session->options)
        if (text_at_equals(option, "category", category) || text_at_equals(option, "id", id))
            return option;
    return NULL;
}

static void set_option(AcpSession *session, OpeningStage stage, const json_t *option, const char *value)
{
    begin_stage(session, stage, "session/set_config_option",
                json_pack("{s:s,s:s,s:s}", "sessionId", session->id, "configId", text_at(option, "id"),
                          "value", value));
}

static void set_model(AcpSession *session)
{
    const json_t *option = find_option(session, "model", "model");
    if (option)
        set_option(session, OPENING_MODEL, option, session->model);
    else
        begin_stage(session, OPENING_MODEL, "session/set_model",
                    json_pack("{s:s,s:s}", "sessionId", session->id, "modelId", session->model));
}

/* This recurses because the choices may be nested in groups. */
static bool offers_choice(const json_t *option, const char *value)
{
    JSON_EACH (choice, json_at(option, "options"))
        if (text_at_equals(choice, "value", value) || offers_choice(choice, value))
            return true;
    return false;
}

/* Each model has its own levels, if any. This sets the nearest level, or the lower one in a tie. It returns
 * whether it sent a request. */
static bool set_effort(AcpSession *session)
{
    const json_t *option = find_option(session, "thought_level", "effort");
    int wanted = (int)session->effort, nearest = 0;
    for (int level = 1; wanted && level < EFFORT_TYPE.count; level++)
        if (offers_choice(option, effort_name(level)) &&
            (!nearest || ABS(level - wanted) < ABS(nearest - wanted)))
            nearest = level;
    if (nearest)
        set_option(session, OPENING_EFFORT, option, effort_name(nearest));
    return nearest;
}

static void fail_opening(const AcpSession *session, const json_t *error)
{
    const char *details = text_at(error, "data.details");
    bool needs_login = json_integer_value(json_at(error, "code")) == ACP_AUTH_REQUIRED;
    persistent_give_up(session->base, "the agent would not %s%s: %s%s%s%s%s",
                       session->stage == OPENING_MODEL ? "use the model " : "start",
                       session->stage == OPENING_MODEL ? session->model : "", text_at(error, "message"),
                       *details ? ": " : "", details, needs_login ? "; " : "",
                       needs_login ? session->base->descriptor->login_advice : "");
}

void acp_session_answered(AcpSession *session, int64_t id, const json_t *result, const json_t *error)
{
    OpeningStage stage = session->stage;
    if (id != session->awaited_call || stage == OPENING_DONE)
        return;
    if (error) {
        if (!authenticate(session, error))
            fail_opening(session, error);
        return;
    }
    if (stage == OPENING_INITIALIZE && json_at(result, "protocolVersion") &&
        number_at(result, "protocolVersion") != ACP_VERSION) {
        g_autofree char *version = json_dumps(json_at(result, "protocolVersion"), JSON_ENCODE_ANY);
        persistent_give_up(session->base,
                           "the agent speaks version %.20s of ACP, and squadbus only version %d", version,
                           ACP_VERSION);
        return;
    }
    if (stage == OPENING_INITIALIZE)
        session->initialize_result = json_deep_copy(result);
    if (stage == OPENING_INITIALIZE || stage == OPENING_LOGIN) {
        open_session(session);
        return;
    }
    if (!session->id)
        session->id = arena_text(session->base->arena, text_at(result, "sessionId"));
    if (json_at(result, "configOptions")) {
        json_decref(session->options);
        session->options = json_incref(json_at(result, "configOptions"));
    }
    if (stage == OPENING_SESSION && session->model) {
        set_model(session);
    } else if (stage == OPENING_EFFORT || !set_effort(session)) {
        session->stage = OPENING_DONE;
        persistent_ready(session->base, session->id);
    }
}

AcpSession *acp_session_open(PersistentAgent *base, Rpc *rpc, const AgentProfile *profile)
{
    ToolsAccess tools = tools_access(profile, base->arena);
    const char *workspace = sandbox_workspace(&profile->confinement, base->arena);
    AcpSession *session = g_new(AcpSession, 1);
    *session = (AcpSession){
        .base = base,
        .rpc = rpc,
        .params = json_pack("{s:s,s:[{s:s,s:s,s:[s],s:[{s:s,s:s}]}]}", "cwd", workspace, "mcpServers", "name",
                            MCP_SERVER_NAME, "command", tools.command, "args", "mcp", "env", "name",
                            TOOLS_VARIABLE, "value", tools.socket),
        .id = arena_text(base->arena, profile->conversation),
        .model = base->descriptor->model_flag ? NULL : arena_text(base->arena, profile->model),
        .effort = profile->spec->effort,
    };
    if (launch_mentions_mcp_server(base->descriptor))
        json_array_clear(json_at(session->params, "mcpServers"));
    begin_stage(session, OPENING_INITIALIZE, "initialize",
                json_pack("{s:i,s:{},s:{s:s,s:s}}", "protocolVersion", ACP_VERSION, "clientCapabilities",
                          "clientInfo", "name", "squadbus", "version", SQUADBUS_VERSION));
    return session;
}

void acp_session_free(AcpSession *session)
{
    json_decref(session->params);
    json_decref(session->options);
    json_decref(session->initialize_result);
    g_free(session);
}
