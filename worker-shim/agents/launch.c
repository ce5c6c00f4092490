#include "worker-shim/agents/launch.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "worker-shim/sandbox/sandbox.h"

#define RULES_FILE WORKER_STATE "/disabled-tools.toml"

Launch launch_begin(const AgentProfile *profile)
{
    const AgentDescriptor *agent = agent_find(profile->spec->agent);
    Launch launch = {profile, agent, arena_new(), .environment = g_strdupv(profile->environment)};
    launch.words = text_list_both(launch.arena, agent->command, (TextList){0});
    if (agent->model_flag)
        launch_option(&launch, agent->model_flag, profile->model);
    LIST_EACH (variable, agent->environment)
        launch_set(&launch, variable->name, variable->value ? variable->value : "");
    return launch;
}

void launch_clear(Launch *launch)
{
    arena_free(launch->arena);
    g_strfreev(launch->environment);
}

/* In one word, so that a value cannot pass for another option. */
void launch_option(Launch *launch, const char *option, const char *value)
{
    if (value)
        LAUNCH_ADD(launch, arena_printf(launch->arena, "%s=%s", option, value));
}

void launch_set(Launch *launch, const char *variable, const char *value)
{
    launch->environment = g_environ_setenv(launch->environment, variable, value, TRUE);
}

/* A container has a PATH of its own. */
static bool check_installed(const Launch *launch, const char *name, GError **error)
{
    return program_is_installed(name) || strchr(name, '/') ||
           launch->profile->spec->sandbox == SANDBOX_CONTAINER ||
           fail(error, ERROR_NOT_FOUND, "%s: not found on the PATH of %s%s", name, g_get_host_name(),
                agent_install_advice(launch->agent, launch->arena));
}

static const char *fill(const char *template, const char *name, const char *value, Arena *arena)
{
    GString *text = g_string_new(template);
    g_string_replace(text, name, value, 0);
    return arena_take(arena, g_string_free(text, FALSE));
}

static bool disable_tools(Launch *launch, GError **error)
{
    const AgentDescriptor *agent = launch->agent;
    const Confinement *confinement = &launch->profile->confinement;
    Arena *arena = launch->arena;
    TextList tools = agent_disabled_tools(agent, launch->profile->spec->exclude_tools, arena);
    if (!agent->disable_flag || !tools.len)
        return true;
    if (!agent->disable_rule) {
        LIST_EACH (tool, tools)
            LAUNCH_ADD(launch, fill(agent->disable_flag, "{{tool}}", *tool, arena));
        return true;
    }
    const char *rules = "";
    LIST_EACH (tool, tools)
        rules = arena_printf(arena, "%s%s\n", rules, fill(agent->disable_rule, "{{tool}}", *tool, arena));
    LAUNCH_ADD(launch, fill(agent->disable_flag, "{{file}}",
                            arena_printf(arena, "%s/" RULES_FILE, sandbox_folder(confinement)), arena));
    return folder_make(arena_printf(arena, "%s/" WORKER_STATE, confinement->folder), error) &&
           file_save(arena_printf(arena, "%s/" RULES_FILE, confinement->folder), rules, error);
}

bool launch_finish(Launch *launch, Program *program, GError **error)
{
    const MemberSpec *spec = launch->profile->spec;
    if (!disable_tools(launch, error))
        return false;
    LIST_EACH (word, spec->argv)
        LAUNCH_ADD(launch, *word);
    *LIST_PUSH(launch->arena, &launch->words) = NULL;
    *program = (Program){.argv = launch->words.items, .environment = launch->environment};
    return check_installed(launch, program->argv[0], error);
}

const char *effort_name(Effort effort)
{
    return enum_name(&EFFORT_TYPE, effort);
}

static const char *as_json_text(Arena *arena, const char *path)
{
    return arena_take(arena, g_utf8_make_valid(path, -1));
}

ToolsAccess tools_access(const AgentProfile *profile, Arena *arena)
{
    return (ToolsAccess){
        as_json_text(arena, sandbox_shim(&profile->confinement, arena)),
        as_json_text(arena, arena_printf(arena, "%s/" WORKER_SOCKET, sandbox_folder(&profile->confinement))),
    };
}
