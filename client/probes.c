#include "client/probes.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "client/user_input.h"

#define PRELUDE "prelude"
#define EXTENSION ".sh"
#define SCRIPT_VARIABLE "SQUADBUS_PROBE"

static bool check_probe_exists(const char *folder, const char *name, Arena *arena, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (!entries)
        return fail_errno(error, ERROR_FAILED, "squadbus is not fully installed: cannot read %s", folder);
    Suggestion nearest = {.typed = name};
    for (const char *file; (file = g_dir_read_name(entries));) {
        if (!g_str_has_suffix(file, EXTENSION) || g_str_equal(file, PRELUDE EXTENSION))
            continue;
        const char *known = arena_copy(arena, file, strlen(file) - strlen(EXTENSION));
        if (g_str_equal(known, name))
            return true;
        suggestion_consider(&nearest, known);
    }
    g_autofree char *hint = suggestion_phrase(&nearest);
    return fail(error, ERROR_INVALID, "there is no probe '%s'%s", name, hint);
}

static bool read_script(const char *folder, const char *name, Bytes *text, Arena *arena, GError **error)
{
    return user_file_read(arena_printf(arena, "%s/%s" EXTENSION, folder, name), LIMIT_FILE_BYTES, text, arena,
                          error);
}

const char *probe_load(const char *name, Arena *arena, GError **error)
{
    g_autofree char *folder = data_path("probes");
    Bytes prelude, probe;
    if (!check_probe_exists(folder, name, arena, error) ||
        !read_script(folder, PRELUDE, &prelude, arena, error) ||
        !read_script(folder, name, &probe, arena, error))
        return NULL;
    return arena_printf(arena, "%s%s", (const char *)prelude.data, (const char *)probe.data);
}

void probe_attach(TaskSpec *task, const char *name, const char *script, Arena *arena)
{
    task->probe = name;
    task->command = "eval \"$" SCRIPT_VARIABLE "\"";
    *LIST_PUSH(arena, &task->env) = (Pair){SCRIPT_VARIABLE, script};
}
