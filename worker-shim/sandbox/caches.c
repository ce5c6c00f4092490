#include "worker-shim/sandbox/caches.h"

#include <unistd.h>

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/template.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/builtin.h"
#include "schemas/codec/json.h"

#define TOOLS_FILE "caches/tools.yaml"

/* An unreadable file is only a warning, because a program that uses no package manager does not need it. */
static ToolCaches read_tools(Arena *arena)
{
    ToolCaches known;
    g_autoptr(GError) error = NULL;
    if (builtin_decode(&TOOL_CACHES_TYPE, TOOLS_FILE, &known, arena, &error))
        return known;
    g_printerr("worker-shim: package managers may fail in the sandbox: %s\n", error->message);
    return (ToolCaches){0};
}

const char *caches_folder(const ToolCache *tool, Arena *arena)
{
    return arena_printf(arena, "%s/%s", tool->own ? INSIDE_TOOLS : INSIDE_CACHE, tool->name);
}

/* The variable that `$VARIABLE/PATH` begins with; NULL for any other place. */
static const char *leading_variable(const char *place, Arena *arena)
{
    return *place == '$' ? arena_copy(arena, place + 1, strcspn(place + 1, "/")) : NULL;
}

/* The user's own folder for this tool, or NULL if they have none. */
static const char *find_user_cache(const ToolCache *tool, char **environment, Arena *arena)
{
    LIST_EACH (place, tool->user) {
        const char *variable = leading_variable(*place, arena);
        const char *start =
            **place == '/' ? "/" : g_environ_getenv(environment, variable ? variable : "HOME");
        if (!start || !g_utf8_validate(start, -1, NULL))
            continue;
        if (variable && tool->strip) {
            g_autoptr(GRegex) strip = g_regex_new(tool->strip, 0, 0, NULL);
            start = arena_take(arena, g_regex_replace_literal(strip, start, -1, 0, "", 0, NULL));
        }
        const char *path = arena_take(arena, g_build_filename(start, *place + strcspn(*place, "/"), NULL));
        if (g_path_is_absolute(start) && access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

static bool tool_applies(const ToolCache *tool, const char *user_cache, char **environment)
{
    LIST_EACH (variable, tool->if_set)
        if (!text_is_empty(g_environ_getenv(environment, *variable)))
            return true;
    g_autofree char *text = NULL;
    if (tool->if_holding && user_cache && g_file_get_contents(user_cache, &text, NULL, NULL))
        return g_regex_match_simple(tool->if_holding, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    return tool->if_installed ? program_is_installed(tool->if_installed)
                              : !tool->if_set.len && !tool->if_holding;
}

/* A value that needs a folder which the user lacks is left out. */
static void set_variables(const ToolCache *tool, const char *user_cache, Program *program, Arena *arena)
{
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(values, "folder", (void *)caches_folder(tool, arena));
    if (user_cache)
        g_hash_table_insert(values, "user", (void *)user_cache);
    LIST_EACH (variable, tool->unset)
        program->environment = g_environ_unsetenv(program->environment, *variable);
    LIST_EACH (pair, tool->set) {
        g_autofree char *value = template_render(pair->value, values, NULL);
        if (value)
            program_set_variable(program, pair->name, value);
    }
    LIST_EACH (pair, tool->append) {
        const char *given = g_environ_getenv(program->environment, pair->name);
        g_autofree char *value = template_render(pair->value, values, NULL);
        if (value)
            program_set_variable(program, pair->name,
                                 given ? arena_printf(arena, "%s %s", given, value) : value);
    }
}

/* If `folder` is NULL or cannot be created, the program gets a temporary folder. */
static void add_cache_mount(Command *command, const char *folder, const char *inside)
{
    if (folder && folder_make(folder, NULL))
        ADD(command, "--bind", folder, inside);
    else
        ADD(command, "--dir", inside);
}

static void prepend_warm_command(const WarmJob *job, const char *shim, Program *program, Arena *arena)
{
    Command warm = {.arena = arena};
    ADD(&warm, shim, WARM_COMMAND, arena_take(arena, json_print_record(&WARM_JOB_TYPE, job)));
    text_list_add_all(arena, &warm.words, program->argv);
    *LIST_PUSH(arena, &warm.words) = NULL;
    program->argv = warm.words.items;
}

void caches_add(Command *command, const Confinement *confinement, Program *program)
{
    Arena *arena = command->arena;
    ToolCaches known = read_tools(arena);
    /* A read-only member gets its own cache. Otherwise it could plant code for the members that write. */
    bool uses_shared_cache = confinement->may_write && !confinement->own_cache;
    const char *worker_folder = confinement->folder, *mark = uses_shared_cache ? "warm-shared" : "warm-alone";
    const char *tools_folder = worker_folder ? arena_printf(arena, "%s/tools", worker_folder) : NULL;
    const char *private_cache = worker_folder ? arena_printf(arena, "%s/cache", worker_folder) : NULL;
    add_cache_mount(command, uses_shared_cache ? caches_shared_folder(arena) : private_cache, INSIDE_CACHE);
    add_cache_mount(command, tools_folder, INSIDE_TOOLS);

    const char *project = confinement->shown_at ? confinement->shown_at : sandbox_workspace_top(confinement);
    WarmJob job = {.project = worker_folder ? project : NULL,
                   .mark = arena_printf(arena, INSIDE_TOOLS "/%s", mark)};
    g_auto(GStrv) original_environment = g_strdupv(program->environment);
    LIST_EACH (tool, known.tools) {
        const char *user_cache = find_user_cache(tool, original_environment, arena);
        if (!tool_applies(tool, user_cache, original_environment))
            continue;
        set_variables(tool, user_cache, program, arena);
        tool->user = (TextList){0};
        if (user_cache)
            *LIST_PUSH(arena, &tool->user) = user_cache;
        if (tool->share.len || tool->downloads)
            *LIST_PUSH(arena, &job.tools) = *tool;
    }
    program_set_variable(program, "XDG_CACHE_HOME", INSIDE_CACHE);
    if (!tools_folder || !folder_has(tools_folder, mark))
        prepend_warm_command(&job, sandbox_shim(confinement, arena), program, arena);
}

TextList caches_of_user(char **environment, Arena *arena)
{
    ToolCaches known = read_tools(arena);
    TextList paths = {0};
    LIST_EACH (tool, known.tools) {
        const char *user_cache = find_user_cache(tool, environment, arena);
        if (user_cache && tool->downloads && !tool->shown.len)
            *LIST_PUSH(arena, &paths) = user_cache;
        LIST_EACH (name, tool->shown)
            if (user_cache)
                *LIST_PUSH(arena, &paths) = path_join(arena, user_cache, *name);
    }
    return paths;
}

void caches_unset_variables(Program *program, Arena *arena)
{
    ToolCaches known = read_tools(arena);
    TextList names = {0};
    LIST_EACH (tool, known.tools) {
        LIST_EACH (place, tool->user)
            if (**place == '$' && !g_str_has_prefix(*place, "$XDG_"))
                *LIST_PUSH(arena, &names) = leading_variable(*place, arena);
        LIST_EACH (pair, tool->set)
            *LIST_PUSH(arena, &names) = pair->name;
        text_list_append(arena, &names, tool->unset);
    }
    LIST_EACH (name, names)
        program->environment = g_environ_unsetenv(program->environment, *name);
}

const char *caches_shared_folder(Arena *arena)
{
    return path_join(arena, g_get_user_cache_dir(), "squadbus");
}
