/* Adding `lead mcp` to an agent's own settings. */
#include <stdio.h>

#include "base/paths.h"
#include "base/text.h"
#include "client/tools/mcp.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/mcp/settings_edit.h"
#include "schemas/codec/fields.h"
#include "schemas/protocol.h"

enum {
    /* In seconds. A hook that has timed out wakes nobody. */
    HOOK_PATIENCE = 86400,
};

/* Codex gives a server almost none of its environment, and local workers get only what the server has. */
static const char *const FORWARDED[] = {
    HOME_VARIABLE,       "XDG_CONFIG_HOME",    "XDG_STATE_HOME", "XDG_DATA_HOME",  "CLAUDE_CONFIG_DIR",
    "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "CODEX_HOME",     "OPENAI_API_KEY", "OPENAI_BASE_URL",
    "GEMINI_API_KEY",    "GOOGLE_API_KEY",     "HTTPS_PROXY",    "NO_PROXY",       NULL,
};

static bool has_own_home(const Invocation *cli)
{
    g_autofree char *usual = home_default_path();
    return !g_str_equal(cli->lead->home, usual);
}

static json_t *server_entry(const Invocation *cli, const char *program)
{
    json_t *entry = json_pack("{s:s,s:[s,s*]}", "command", program, "args", "mcp",
                              flag_is_set(cli, "delegate") ? "--delegate" : NULL);
    if (has_own_home(cli))
        json_object_set_new(entry, "env", json_pack("{s:s}", HOME_VARIABLE, cli->lead->home));
    return entry;
}

static const char *settings_path(const Invocation *cli, const char *variable, const char *usual_folder,
                                 const char *file)
{
    const char *folder = text_is_empty(g_getenv(variable)) ? usual_folder : g_getenv(variable);
    return arena_printf(cli->arena, "%s/%s", user_path(folder, cli->lead->directory, cli->arena), file);
}

static void add_edit(const Invocation *cli, EditList *edits, EditKind kind, const char *path, json_t *content)
{
    *LIST_PUSH(cli->arena, edits) = (Edit){kind, path, .content = content};
}

static void plan_claude(const Invocation *cli, const char *program, EditList *edits)
{
    json_t *server = server_entry(cli, program);
    /* Or the model would see the tools only after a search for them. */
    json_object_update_new(server, json_pack("{s:s,s:b}", "type", "stdio", "alwaysLoad", true));
    add_edit(cli, edits, EDIT_JSON_SERVER, settings_path(cli, "CLAUDE_CONFIG_DIR", "~", ".claude.json"),
             server);

    /* Claude Code takes a hook only as a line for the shell. */
    g_autofree char *quoted = g_shell_quote(program), *home = g_shell_quote(cli->lead->home);
    const char *command = has_own_home(cli)
                              ? arena_printf(cli->arena, HOME_VARIABLE "=%s %s hook", home, quoted)
                              : arena_printf(cli->arena, "%s hook", quoted);
    g_autoptr(json_t) plain = json_pack("{s:s,s:s}", "type", "command", "command", command);
    json_t *hooks =
        json_pack("{s:O,s:O,s:{s:s,s:s,s:b,s:i}}", "SessionStart", plain, "PostToolUse", plain, "Stop",
                  "type", "command", "command", command, "asyncRewake", true, "timeout", HOOK_PATIENCE);
    add_edit(cli, edits, EDIT_JSON_HOOKS,
             settings_path(cli, "CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"), hooks);
}

static void plan_codex(const Invocation *cli, const char *program, EditList *edits)
{
    json_t *server = server_entry(cli, program), *names = json_array();
    for (const char *const *name = FORWARDED; *name; name++)
        json_array_append_new(names, json_string(*name));
    json_object_update_new(server,
                           json_pack("{s:o,s:[s]}", "env_vars", names, "omit_tools_from", "deferred"));
    add_edit(cli, edits, EDIT_TOML_SERVER, settings_path(cli, "CODEX_HOME", "~/.codex", "config.toml"),
             server);
}

/* Gemini keeps keys from a server unless its settings name them. It fills in their values itself. */
static void plan_gemini(const Invocation *cli, const char *program, EditList *edits)
{
    json_t *server = server_entry(cli, program);
    for (const char *const *name = FORWARDED; *name; name++)
        if (g_str_has_suffix(*name, "_KEY") && !text_is_empty(g_getenv(*name))) {
            g_autoptr(json_t) more = json_pack("{s:{s:s+}}", "env", *name, "$", *name);
            json_object_update_recursive(server, more);
        }
    add_edit(cli, edits, EDIT_JSON_SERVER,
             settings_path(cli, "GEMINI_CLI_HOME", "~", ".gemini/settings.json"), server);
}

/* OpenCode passes on its whole environment. */
static void plan_opencode(const Invocation *cli, const char *program, EditList *edits)
{
    g_autoptr(json_t) usual = server_entry(cli, program);
    json_t *server = json_pack("{s:s,s:[s],s:O*}", "type", "local", "command", program, "environment",
                               json_object_get(usual, "env"));
    json_array_extend(json_object_get(server, "command"), json_object_get(usual, "args"));
    add_edit(cli, edits, EDIT_JSON_MCP,
             settings_path(cli, "XDG_CONFIG_HOME", "~/.config", "opencode/opencode.json"), server);
}

static bool plan_edits(const Invocation *cli, EditList *edits, GError **error)
{
    static const struct {
        const char *agent;
        void (*plan)(const Invocation *, const char *, EditList *);
    } PLANS[] = {
        {"claude", plan_claude}, {"codex", plan_codex}, {"gemini", plan_gemini}, {"opencode", plan_opencode}};
    size_t agent = 0;
    while (agent < G_N_ELEMENTS(PLANS) && !agent_is(PLANS[agent].agent, invocation_word(cli, 0)))
        agent++;
    if (agent == G_N_ELEMENTS(PLANS))
        return fail(
            error, ERROR_INVALID,
            "name claude, codex, gemini or opencode; in another agent, add `lead mcp` as an MCP server");
    const char *program = arena_take(cli->arena, program_path("lead"));
    if (!g_utf8_validate(program, -1, NULL) || !g_utf8_validate(cli->lead->home, -1, NULL))
        return fail(error, ERROR_INVALID, "the path of lead or of its home is not UTF-8 text; rename it");
    PLANS[agent].plan(cli, program, edits);
    return true;
}

/* Every file is read before any is written, so a refusal changes nothing. */
static bool install(Invocation *cli, EditList edits, GError **error)
{
    LIST_EACH (edit, edits)
        if (!edit_prepare(edit, &edit->text, cli->arena, error))
            return false;
    LIST_EACH (edit, edits) {
        if (edit->text && !edit_save(edit->path, edit->text, error))
            return false;
        screen_say(&cli->screen, edit->text ? "Updated %s" : "%s has it already", edit->path);
    }
    screen_say(&cli->screen, "Start %s anew, and ask it to spawn a team.", invocation_word(cli, 0));
    return true;
}

static void show(Invocation *cli, SetupFileList files)
{
    if (cli->screen.json)
        return;
    LIST_EACH (file, files) {
        screen_say(&cli->screen, "Add this to %s:\n", file->path);
        screen_content(&cli->screen, file->text);
        putchar('\n');
    }
    screen_say(&cli->screen, "With --install, lead does that and keeps your other settings.");
}

static bool run_setup(Invocation *cli, GError **error)
{
    EditList edits = {0};
    if (!plan_edits(cli, &edits, error))
        return false;
    bool installs = flag_is_set(cli, "install"), done = !installs || install(cli, edits, error);
    SetupFileList files = {0};
    LIST_EACH (edit, edits)
        *LIST_PUSH(cli->arena, &files) =
            (SetupFile){edit->path, edit_show(edit, cli->arena), edit->text != NULL};
    if (!installs)
        show(cli, files);
    if (done && cli->screen.json)
        screen_document(&cli->screen, json_encode_list(&SETUP_FILE_TYPE, &files));
    LIST_EACH (edit, edits)
        json_decref(edit->content);
    return done;
}

const Command SETUP_COMMANDS[] = {
    {
        .name = "setup",
        .arguments = "AGENT",
        .min_words = 1,
        .max_words = 1,
        .summary = "Show or install what lets claude, codex, gemini or opencode lead teams",
        .details =
            "They add `lead mcp` as the server `" MCP_SERVER_NAME "`, and for claude the hooks that wake it.",
        .example = "lead setup claude --install",
        .groups = {OPTIONS({"install", NULL, "Write them to the agent's files, keeping all else", 0},
                           {"delegate", NULL, "Offer only the tools that coordinate", 0})},
        .run = run_setup,
    },
    {0},
};
