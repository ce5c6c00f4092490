#include "lead/ops/setup/setup.h"

#include "base/paths.h"
#include "base/text.h"
#include "client/user_input.h"
#include "lead/ops/setup/settings_edit.h"
#include "lead/ops/setup/variables.h"
#include "schemas/protocol.h"

enum {
    /* This is a whole day, because a hook that has timed out can no longer wake the model. */
    HOOK_TIMEOUT_SECONDS = 86400,
};

/* Gemini does not pass an MCP server the variables with these names, nor a proxy's URL with a password. */
#define GEMINI_WITHHELD_PATTERN "(?i)token|secret|passw|key|auth|cred|private|cert|_proxy$"

/* What an agent's settings must say about `lead mcp`. */
typedef struct {
    const char *program;
    bool delegate;
    TextList variables;
} ServerConfig;

static bool has_custom_home(const Lead *lead)
{
    g_autofree char *usual = home_default_path();
    return !g_str_equal(lead->home, usual);
}

static json_t *server_entry(const Lead *lead, const ServerConfig *config)
{
    json_t *entry = json_pack("{s:s,s:[s,s*]}", "command", config->program, "args", "mcp",
                              config->delegate ? "--delegate" : NULL);
    if (has_custom_home(lead))
        json_object_set_new(entry, "env", json_pack("{s:s}", HOME_VARIABLE, lead->home));
    return entry;
}

static const char *settings_path(const Lead *lead, const char *variable, const char *default_folder,
                                 const char *file)
{
    const char *folder = text_is_empty(g_getenv(variable)) ? default_folder : g_getenv(variable);
    return arena_printf(lead->arena, "%s/%s", user_path(folder, lead->directory, lead->arena), file);
}

static void add_edit(const Lead *lead, EditList *edits, EditKind kind, const char *path, json_t *content)
{
    *LIST_PUSH(lead->arena, edits) = (Edit){kind, path, .content = content};
}

static void add_claude_edits(const Lead *lead, const ServerConfig *config, EditList *edits)
{
    json_t *server = server_entry(lead, config);
    /* Without `alwaysLoad`, the model would see the tools only after searching for them. */
    json_object_update_new(server, json_pack("{s:s,s:b}", "type", "stdio", "alwaysLoad", true));
    add_edit(lead, edits, EDIT_JSON_SERVER, settings_path(lead, "CLAUDE_CONFIG_DIR", "~", ".claude.json"),
             server);

    /* Claude Code takes a hook only as a line for the shell. */
    g_autofree char *quoted = g_shell_quote(config->program), *home = g_shell_quote(lead->home);
    const char *command = has_custom_home(lead)
                              ? arena_printf(lead->arena, HOME_VARIABLE "=%s %s hook", home, quoted)
                              : arena_printf(lead->arena, "%s hook", quoted);
    g_autoptr(json_t) plain_hook = json_pack("[{s:s,s:s}]", "type", "command", "command", command);
    json_t *waking_hook = json_pack("[{s:s,s:s,s:b,s:i}]", "type", "command", "command", command,
                                    "asyncRewake", true, "timeout", HOOK_TIMEOUT_SECONDS);
    /* Without the matcher, the hook would delay every start of Claude Code, including those of workers. */
    json_t *hooks =
        json_pack("{s:{s:s,s:O},s:{s:O},s:{s:o}}", "SessionStart", "matcher", "compact|clear", "hooks",
                  plain_hook, "PostToolUse", "hooks", plain_hook, "Stop", "hooks", waking_hook);
    add_edit(lead, edits, EDIT_JSON_HOOKS,
             settings_path(lead, "CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"), hooks);
}

/* Codex gives a server almost none of its environment. */
static void add_codex_edits(const Lead *lead, const ServerConfig *config, EditList *edits)
{
    json_t *server = server_entry(lead, config), *names = json_array();
    LIST_EACH (name, config->variables)
        json_array_append_new(names, json_string(*name));
    json_object_update_new(server,
                           json_pack("{s:o,s:[s]}", "env_vars", names, "omit_tools_from", "deferred"));
    add_edit(lead, edits, EDIT_TOML_SERVER, settings_path(lead, "CODEX_HOME", "~/.codex", "config.toml"),
             server);
}

/* Gemini replaces `$NAME` with the variable's value, so no secret is written to the file. */
static void add_gemini_edits(const Lead *lead, const ServerConfig *config, EditList *edits)
{
    json_t *server = server_entry(lead, config);
    LIST_EACH (name, config->variables)
        if (g_regex_match_simple(GEMINI_WITHHELD_PATTERN, *name, 0, 0) && !text_is_empty(g_getenv(*name))) {
            g_autoptr(json_t) variable_entry = json_pack("{s:{s:s+}}", "env", *name, "$", *name);
            json_object_update_recursive(server, variable_entry);
        }
    add_edit(lead, edits, EDIT_JSON_SERVER,
             settings_path(lead, "GEMINI_CLI_HOME", "~", ".gemini/settings.json"), server);
}

/* OpenCode passes on its whole environment. */
static void add_opencode_edits(const Lead *lead, const ServerConfig *config, EditList *edits)
{
    g_autoptr(json_t) usual = server_entry(lead, config);
    json_t *server = json_pack("{s:s,s:[s],s:O*}", "type", "local", "command", config->program, "environment",
                               json_object_get(usual, "env"));
    json_array_extend(json_object_get(server, "command"), json_object_get(usual, "args"));
    add_edit(lead, edits, EDIT_JSON_MCP,
             settings_path(lead, "XDG_CONFIG_HOME", "~/.config", "opencode/opencode.json"), server);
}

static bool collect_edits(const Lead *lead, const SetupRequest *request, EditList *edits, GError **error)
{
    static const struct {
        const char *agent;
        void (*add_edits)(const Lead *, const ServerConfig *, EditList *);
    } AGENTS[] = {{"claude", add_claude_edits},
                  {"codex", add_codex_edits},
                  {"gemini", add_gemini_edits},
                  {"opencode", add_opencode_edits}};
    size_t agent = 0;
    while (agent < G_N_ELEMENTS(AGENTS) && !agent_is(AGENTS[agent].agent, request->agent))
        agent++;
    if (agent == G_N_ELEMENTS(AGENTS))
        return fail(
            error, ERROR_INVALID,
            "name claude, codex, gemini or opencode; in another agent, add `lead mcp` as an MCP server");
    const char *program = arena_take(lead->arena, program_path("lead"));
    if (!g_utf8_validate(program, -1, NULL) || !g_utf8_validate(lead->home, -1, NULL))
        return fail(error, ERROR_INVALID, "the path of lead or of its home is not UTF-8 text; rename it");
    ServerConfig config = {.program = program, .delegate = request->delegate};
    if (!variables_for_workers(&config.variables, lead->arena, error))
        return false;
    AGENTS[agent].add_edits(lead, &config, edits);
    return true;
}

/* Every file is read before any is written, so a refusal changes nothing. */
static bool install_edits(EditList edits, Arena *arena, GError **error)
{
    LIST_EACH (edit, edits)
        if (!edit_prepare(edit, &edit->text, arena, error))
            return false;
    LIST_EACH (edit, edits)
        if (edit->text && !edit_save(edit->path, edit->text, error))
            return false;
    return true;
}

bool lead_set_up_agent(Lead *lead, const SetupRequest *request, SetupFileList *files, GError **error)
{
    EditList edits = {0};
    bool succeeded = collect_edits(lead, request, &edits, error) &&
                     (!request->install || install_edits(edits, lead->arena, error));
    *files = (SetupFileList){0};
    LIST_EACH (edit, edits) {
        *LIST_PUSH(lead->arena, files) =
            (SetupFile){edit->path, edit_as_new_file(edit, lead->arena), edit->text != NULL};
        json_decref(edit->content);
    }
    return succeeded;
}
