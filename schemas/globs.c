#include "schemas/globs.h"

#include "base/error.h"

bool glob_check(const char *glob, GError **error)
{
    g_auto(GStrv) segments = g_strsplit(glob, "/", -1);
    if (!*glob || *glob == '/' || g_strv_contains((const char *const *)segments, ".."))
        return fail(error, ERROR_INVALID, "'%.200s' is not a path within the workspace, such as src/*.c",
                    glob);
    return true;
}
