#include "base/paths.h"

#include <errno.h>
#include <stdlib.h>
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
    const char *configured = g_getenv("SQUADBUS_HOME");
    return text_is_empty(configured) ? home_default_path() : g_canonicalize_filename(configured, NULL);
}

char *home_registry_path(void)
{
    return g_build_filename(g_get_user_state_dir(), "squadbus-homes", NULL);
}

char **homes_registered(void)
{
    g_autofree char *registry = home_registry_path();
    g_autoptr(GDir) entries = g_dir_open(registry, 0, NULL);
    g_autoptr(GStrvBuilder) homes = g_strv_builder_new();
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *link = g_build_filename(registry, name, NULL);
        g_autofree char *home = realpath(link, NULL);
        if (home)
            g_strv_builder_add(homes, home);
        else if (errno == ENOENT)
            unlink(link);
    }
    return g_strv_builder_end(homes);
}

void home_register(const char *home)
{
    g_autofree char *default_home = home_default_path();
    g_autofree char *real = realpath(home, NULL);
    if (!real || g_str_equal(home, default_home))
        return;
    g_autofree char *registry = home_registry_path();
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, real, -1);
    g_autofree char *link = g_build_filename(registry, name, NULL);
    /* Reading the registry also removes the links to homes that no longer exist. */
    if (folder_make(registry, NULL) && symlink(real, link) == 0)
        g_strfreev(homes_registered());
}

bool home_prepare(const char *home, GError **error)
{
    struct stat status;
    if (!folder_make(home, error))
        return false;
    if (stat(home, &status) != 0)
        return fail_errno(error, ERROR_STORAGE, "cannot open %s", home);
    /* The sticky bit marks a shared folder such as /tmp, which must not be made private. */
    if (status.st_uid != geteuid() || (status.st_mode & S_ISVTX))
        return fail(error, ERROR_STORAGE,
                    "%s is shared or another user's; set SQUADBUS_HOME to a folder of your own", home);
    home_register(home);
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

bool program_is_installed(const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    return path != NULL;
}

char *data_path(const char *name)
{
    g_autofree char *folder = program_folder();
    g_autofree char *prefix = g_path_get_dirname(folder);
    return g_build_filename(prefix, "share", "squadbus", name, NULL);
}

char *machine_name(void)
{
    return g_utf8_make_valid(g_get_host_name(), -1);
}
