#include "base/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

char *home_default_path(void)
{
    return g_build_filename(g_get_user_state_dir(), "squadbus", NULL);
}

char *home_path(void)
{
    const char *chosen = g_getenv("SQUADBUS_HOME");
    return text_is_empty(chosen) ? home_default_path() : g_canonicalize_filename(chosen, NULL);
}

bool home_prepare(const char *home, GError **error)
{
    struct stat status;
    if (!folder_make(home, error))
        return false;
    if (stat(home, &status) != 0)
        return fail_errno(error, ERROR_STORAGE, "cannot open %s", home);
    if (status.st_uid != geteuid() || (status.st_mode & S_ISVTX))
        return fail(error, ERROR_STORAGE,
                    "%s is shared or another user's; set SQUADBUS_HOME to a folder of your own", home);
    return (status.st_mode & 0077) == 0 || chmod(home, 0700) == 0 ||
           fail_errno(error, ERROR_STORAGE, "cannot make %s private", home);
}

char *program_folder(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    return g_path_get_dirname(program ? program : "");
}

char *program_path(const char *name)
{
    g_autofree char *folder = program_folder();
    return g_build_filename(folder, name, NULL);
}

char *data_path(const char *name)
{
    g_autofree char *folder = program_folder();
    g_autofree char *prefix = g_path_get_dirname(folder);
    return g_build_filename(prefix, "share", "squadbus", name, NULL);
}
