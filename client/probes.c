#include "client/probes.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "client/user_input.h"

#define PRELUDE "prelude"
#define EXTENSION ".sh"
#define INCLUDE "#include "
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

/*
 * Appends a file, with the files that it includes. Comments and indentation are dropped, because the broker
 * stores and sends a copy of the script for each host.
 */
static bool append_script(GString *script, const char *folder, const char *file, Arena *arena, GError **error)
{
    Bytes text;
    if (!user_file_read(arena_printf(arena, "%s/%s", folder, file), LIMIT_FILE_BYTES, &text, arena, error))
        return false;
    g_auto(GStrv) lines = g_strsplit((const char *)text.data, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, INCLUDE)) {
            if (!append_script(script, folder, arena_printf(arena, "parts/%s", *line + strlen(INCLUDE)),
                               arena, error))
                return false;
        } else if (*g_strchug(*line) && **line != '#') {
            g_string_append_printf(script, "%s\n", *line);
        }
    }
    return true;
}

const char *probe_load(const char *name, Arena *arena, GError **error)
{
    g_autofree char *folder = data_path("probes");
    g_autoptr(GString) script = g_string_new(NULL);
    return check_probe_exists(folder, name, arena, error) &&
                   append_script(script, folder, PRELUDE EXTENSION, arena, error) &&
                   append_script(script, folder, arena_printf(arena, "%s" EXTENSION, name), arena, error)
               ? arena_text(arena, script->str)
               : NULL;
}

void probe_attach(TaskSpec *task, const char *name, const char *script, Arena *arena)
{
    task->probe = name;
    task->command = "eval \"$" SCRIPT_VARIABLE "\"";
    *LIST_PUSH(arena, &task->env) = (Pair){SCRIPT_VARIABLE, script};
}
