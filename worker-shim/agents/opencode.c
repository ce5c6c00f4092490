/*
 * The settings for OpenCode, which speaks ACP. OpenCode uses tools without asking unless its settings say
 * otherwise, and the last rule that matches wins. So the user's rules are read first, and their denials are
 * repeated after our "ask".
 */
#include "worker-shim/agents/opencode.h"

#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/text_list.h"
#include "client/payment.h"
#include "schemas/codec/fields.h"
#include "worker-shim/agents/acp.h"

#define SETTINGS_VARIABLE "OPENCODE_CONFIG_CONTENT"
#define OUR_AGENT "squadbus"

/* What is kept while `opencode debug config` runs, in the agent's arena. */
typedef struct {
    Agent *agent;
    AgentProfile profile;
    MemberSpec spec;
    TextList output;
} ConfigQuery;

static bool is_deny(const json_t *action)
{
    return g_strcmp0(json_string_value(action), "deny") == 0;
}

/* A rule is an action, or an object of actions by pattern. */
static void append_rule(json_t *rules, json_t *rule)
{
    g_autoptr(json_t) actions = json_is_string(rule) ? json_pack("{s:O}", "*", rule) : json_incref(rule);
    const char *pattern;
    json_t *action;
    json_object_foreach(actions, pattern, action)
    {
        json_object_del(rules, pattern);
        json_object_set_new(rules, pattern, json_string(is_deny(action) ? "deny" : "ask"));
    }
}

static json_t *rules_for(const json_t *user_config, const char *tool)
{
    const json_t *layers[] = {json_at(user_config, "permission"),
                              json_at(user_config, "agent.build.permission")};
    g_autoptr(json_t) rules = json_pack("{s:s}", "*", "ask");
    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++) {
        const char *tools;
        json_t *rule;
        json_object_foreach((json_t *)layers[i], tools, rule) if (g_pattern_match_simple(tools, tool))
            append_rule(rules, rule);
    }
    /* Some tools take no patterns. */
    return json_incref(json_object_size(rules) == 1 ? json_object_get(rules, "*") : rules);
}

static void add_provider(json_t *providers, const char *model)
{
    if (model && *model)
        json_array_append_new(providers, json_stringn(model, strcspn(model, "/")));
}

/*
 * By default, OpenCode prefers its makers' free models, and takes any token that it finds for a provider. So
 * it gets only the providers that the user has named, or else the provider of their first account.
 */
static json_t *choose_providers(const json_t *user_config, const Launch *launch)
{
    if (json_at(user_config, "enabled_providers"))
        return json_incref(json_at(user_config, "enabled_providers"));
    json_t *providers = json_array(), *settings;
    const char *name;
    add_provider(providers, launch->profile->model ? launch->profile->model : text_at(user_config, "model"));
    /* The small model's provider is added only if a main model is named. Otherwise OpenCode could choose its
     * main model from that provider. */
    if (json_array_size(providers))
        add_provider(providers, text_at(user_config, "small_model"));
    else
        json_object_foreach(json_at(user_config, "provider"), name, settings) add_provider(providers, name);
    AccountList accounts = payment_accounts(launch->agent, launch->arena);
    if (!json_array_size(providers) && accounts.len)
        add_provider(providers, accounts.items[0].provider);
    return providers;
}

static char *compose_settings(const json_t *user_config, json_t *providers, const Launch *launch)
{
    const char *existing_text = g_environ_getenv(launch->environment, SETTINGS_VARIABLE);
    g_autoptr(json_t) settings =
        existing_text ? json_parse(existing_text, strlen(existing_text), NULL) : NULL;
    g_autoptr(json_t) permission = json_object();
    json_object_update(permission, json_at(user_config, "agent.build.permission"));
    for (const char *const *tool = (const char *[]){"edit", "bash", "webfetch", NULL}; *tool; tool++) {
        json_object_del(permission, *tool);
        json_object_set_new(permission, *tool, rules_for(user_config, *tool));
    }
    TextList disabled =
        agent_disabled_tools(launch->agent, launch->profile->spec->exclude_tools, launch->arena);
    LIST_EACH (tool, disabled) {
        json_object_del(permission, *tool);
        json_object_set_new(permission, *tool, json_string("deny"));
    }
    g_autoptr(json_t) our_settings =
        json_pack("{s:s,s:{s:{s:s,s:O}},s:{s:b}}", "default_agent", OUR_AGENT, "agent", OUR_AGENT, "mode",
                  "primary", "permission", permission, "experimental", "continue_loop_on_deny", true);
    json_object_set(our_settings, "enabled_providers", providers);
    return json_print(json_object_update_recursive(settings, our_settings) == 0 ? settings : our_settings,
                      false);
}

static json_t *parse_config(const ConfigQuery *query)
{
    g_autoptr(GString) text = g_string_new(NULL);
    LIST_EACH (chunk, query->output)
        g_string_append(text, *chunk);
    const char *start = strchr(text->str, '{');
    return start ? json_parse(start, strlen(start), NULL) : NULL;
}

static void on_query_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    ConfigQuery *query = data;
    PersistentAgent *base = (PersistentAgent *)query->agent;
    if (stream == STREAM_OUTPUT)
        *LIST_PUSH(base->arena, &query->output) = arena_copy(base->arena, bytes, size);
    else
        agent_process_add_stderr(&base->process, bytes, size);
}

static void on_query_ended(void *data, int status)
{
    ConfigQuery *query = data;
    PersistentAgent *base = (PersistentAgent *)query->agent;
    g_autoptr(json_t) user_config = status == 0 ? parse_config(query) : NULL;
    g_autofree char *stderr_text = agent_process_stderr(&base->process, true);
    g_autoptr(GError) error = NULL;
    g_auto(Launch) launch = launch_begin(&query->profile);
    g_autoptr(json_t) providers = choose_providers(user_config, &launch);
    g_autofree char *settings = compose_settings(user_config, providers, &launch);
    KeyPair random = keypair_generate();
    g_autofree char *password = g_compute_checksum_for_string(G_CHECKSUM_SHA256, random.secret, -1);
    launch_set(&launch, SETTINGS_VARIABLE, settings);
    /* OpenCode also serves HTTP, to any user of the machine unless there is a password. */
    launch_set(&launch, "OPENCODE_SERVER_PASSWORD", password);
    if (user_config && !json_array_size(providers))
        error_set(&error, ERROR_FAILED,
                  "OpenCode has no provider; run `opencode auth login`, or name a model with `--model "
                  "PROVIDER/MODEL`. Its free models are those of the provider opencode");
    else if (user_config && acp_launch(query->agent, &launch, &error))
        return;
    g_autofree char *why = user_config
                               ? g_strdup(error->message)
                               : g_strconcat("OpenCode cannot read its settings: ", stderr_text, NULL);
    base->listener.exited(base->listener.data, base->failure ? arena_text(launch.arena, base->failure) : why);
}

static ConfigQuery *query_new(Agent *agent, const Launch *launch)
{
    Arena *arena = ((PersistentAgent *)agent)->arena;
    ConfigQuery *query = ARENA_NEW(arena, ConfigQuery);
    *query = (ConfigQuery){agent, *launch->profile, .spec = *launch->profile->spec};
    record_detach(&MEMBER_SPEC_TYPE, &query->spec, arena);
    query->profile.confinement = ((PersistentAgent *)agent)->confinement;
    query->profile.project = arena_text(arena, query->profile.project);
    query->profile.spec = &query->spec;
    query->profile.conversation = arena_text(arena, query->profile.conversation);
    query->profile.environment = text_vector_take(arena, g_strdupv(launch->environment));
    return query;
}

/* OpenCode creates this file on its first run, and will not start if that fails, as it does in the sandbox.
 */
static void prepare_first_run(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, ".gitignore", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && folder_make(folder, NULL))
        file_save(path, "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n", NULL);
}

bool opencode_query_config(Agent *agent, Launch *launch, GError **error)
{
    PersistentAgent *base = (PersistentAgent *)agent;
    Program program;
    base->reads_settings_late = true;
    if (!launch_finish(launch, &program, error))
        return false;
    prepare_first_run(arena_printf(base->arena, "%s/opencode", g_get_user_config_dir()));
    program.argv = (const char *[]){program.argv[0], "debug", "config", NULL};
    ChildWatcher watcher = {on_query_output, on_query_ended, .data = query_new(agent, launch)};
    return persistent_run(base, program, &watcher, error);
}
