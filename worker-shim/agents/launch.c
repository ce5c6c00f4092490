#include "worker-shim/agents/launch.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/template.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/sandbox/untrusted_files.h"

#define FILES_FOLDER "files"

Launch launch_begin(const AgentProfile *profile)
{
    return (Launch){profile, agent_find(profile->spec->agent), arena_new(),
                    .environment = g_strdupv(profile->environment)};
}

void launch_clear(Launch *launch)
{
    arena_free(launch->arena);
    g_strfreev(launch->environment);
}

/* The option and its value form one word, so that the value cannot pass for another option. */
void launch_option(Launch *launch, const char *option, const char *value)
{
    if (value)
        LAUNCH_ADD(launch, arena_printf(launch->arena, "%s=%s", option, value));
}

void launch_set(Launch *launch, const char *variable, const char *value)
{
    launch->environment = g_environ_setenv(launch->environment, variable, value, TRUE);
}

/* The check is skipped for a container, which has a PATH of its own. */
static bool check_installed(const Launch *launch, const char *name, GError **error)
{
    return program_is_installed(name) || strchr(name, '/') ||
           launch->profile->spec->sandbox == SANDBOX_CONTAINER ||
           fail(error, ERROR_NOT_FOUND, "%s: not found on the PATH of %s%s", name, g_get_host_name(),
                agent_install_advice(launch->agent, launch->arena));
}

/* Returns NULL on failure. */
static const char *render_template(const Launch *launch, const char *template, GHashTable *values,
                                   GError **error)
{
    char *text = template_render(template ? template : "", values, error);
    if (!text)
        g_prefix_error(error, "%s.yaml: ", launch->agent->name);
    return text ? arena_take(launch->arena, text) : NULL;
}

static bool add_rendered(Launch *launch, TextList *list, const char *template, GHashTable *values,
                         GError **error)
{
    const char *text = render_template(launch, template, values, error);
    if (text)
        *LIST_PUSH(launch->arena, list) = text;
    return text;
}

static char *print_mcp_server(const Launch *launch)
{
    const char *options = launch->agent->mcp_options;
    g_autoptr(json_t) server = tools_server_json(launch->profile, launch->arena);
    json_object_update_new(server, options ? json_parse(options, strlen(options), NULL) : NULL);
    return arena_take(launch->arena, json_print(server, false));
}

/* Adds the arguments that turn tools off, and sets the template's value `disabled`. */
static bool disable_tools(Launch *launch, GHashTable *values, GError **error)
{
    const AgentDescriptor *agent = launch->agent;
    TextList tools = agent_disabled_tools(agent, launch->profile->spec->exclude_tools, launch->arena),
             rules = {0};
    LIST_EACH (tool, tools) {
        g_hash_table_insert(values, "tool", (void *)*tool);
        if ((agent->disable_flag &&
             !add_rendered(launch, &launch->words, agent->disable_flag, values, error)) ||
            !add_rendered(launch, &rules, agent->disable_rule, values, error))
            return false;
    }
    *LIST_PUSH(launch->arena, &rules) = NULL;
    g_hash_table_insert(values, "disabled",
                        arena_take(launch->arena, g_strjoinv("\n", (char **)rules.items)));
    return true;
}

/* The agent can write to this folder, so no link is followed. */
static bool write_file(const Launch *launch, const char *name, const char *text, GError **error)
{
    g_auto(Descriptor) folder =
        untrusted_enter(open(launch->profile->confinement.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                        WORKER_STATE "/" FILES_FOLDER);
    g_autofree char *path = short_path(folder, name);
    return tree_remove(path, error) && file_save(path, text, error);
}

static const char *valid_utf8(Arena *arena, const char *path)
{
    return arena_take(arena, g_utf8_make_valid(path, -1));
}

static bool apply_descriptor(Launch *launch, GError **error)
{
    const AgentDescriptor *agent = launch->agent;
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(values, "mcp_server", print_mcp_server(launch));
    g_hash_table_insert(values, "files",
                        arena_printf(launch->arena, "%s/" WORKER_STATE "/" FILES_FOLDER,
                                     sandbox_folder(&launch->profile->confinement)));
    TextList command = {0}, templates = agent->command;
    if (launch->is_interactive) {
        bool is_sandboxed = launch->profile->confinement.sandbox != SANDBOX_NONE;
        templates = text_list_concat(launch->arena, agent->interactive_command,
                                     is_sandboxed ? agent->interactive_sandboxed : (TextList){0});
        g_hash_table_insert(values, "program", (void *)(agent->command.len ? agent->command.items[0] : ""));
        g_hash_table_insert(values, "conversation", (void *)launch->profile->conversation);
        g_autoptr(json_t) workspace = json_string(
            valid_utf8(launch->arena, sandbox_workspace(&launch->profile->confinement, launch->arena)));
        g_hash_table_insert(values, "quoted_workspace",
                            arena_take(launch->arena, json_print(workspace, false)));
    }
    LIST_EACH (word, templates)
        if (!add_rendered(launch, &command, *word, values, error))
            return false;
    launch->words = text_list_concat(launch->arena, command, launch->words);
    if (agent->model_flag)
        launch_option(launch, agent->model_flag, launch->profile->model);
    if (!disable_tools(launch, values, error))
        return false;
    LIST_EACH (variable, agent->environment) {
        const char *value = render_template(launch, variable->value, values, error);
        if (!value)
            return false;
        launch_set(launch, variable->name, value);
    }
    LIST_EACH (file, agent->files) {
        const char *text = render_template(launch, file->value, values, error);
        if (!text || !write_file(launch, file->name, text, error))
            return false;
    }
    return true;
}

bool launch_mentions_mcp_server(const AgentDescriptor *agent)
{
    LIST_EACH (word, agent->command)
        if (strstr(*word, "{{mcp_server}}"))
            return true;
    return false;
}

bool launch_finish(Launch *launch, Program *program, GError **error)
{
    const MemberSpec *spec = launch->profile->spec;
    if (!apply_descriptor(launch, error))
        return false;
    text_list_append(launch->arena, &launch->words, spec->argv);
    *LIST_PUSH(launch->arena, &launch->words) = NULL;
    *program = (Program){.argv = launch->words.items, .environment = launch->environment};
    return check_installed(launch, program->argv[0], error);
}

const char *effort_name(Effort effort)
{
    return enum_name(&EFFORT_TYPE, effort);
}

ToolsAccess tools_access(const AgentProfile *profile, Arena *arena)
{
    return (ToolsAccess){
        valid_utf8(arena, sandbox_shim(&profile->confinement, arena)),
        valid_utf8(arena, arena_printf(arena, "%s/" WORKER_SOCKET, sandbox_folder(&profile->confinement))),
    };
}

json_t *tools_server_json(const AgentProfile *profile, Arena *arena)
{
    ToolsAccess tools = tools_access(profile, arena);
    return json_pack("{s:s,s:[s],s:{s:s}}", "command", tools.command, "args", "mcp", "env", TOOLS_VARIABLE,
                     tools.socket);
}
