/* The user's programs in a sandbox, with what they need. */
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "client/user_input.h"
#include "worker-shim/sandbox/user_home.h"

#define NPM_FOLDER "/node_modules/"
#define NAMED_PATH "(?<![\\w/.-])(?:~|\\$HOME|\\$\\{HOME\\})?/[\\w.@+/-]+"
#define STARTED_PROGRAM "(?m)^(?:#! *|[ \\t]*exec +\"?)(" NAMED_PATH ")"
#define SCRIPT_SUFFIX "\\.(?:[cm]?[jt]s|py|sh|rb|jar|md)$"

enum {
    MAX_LINK_DEPTH = 3, /* how many links between programs are followed */
    MAX_WRAPPER_BYTES = 8192,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool is_listed_place(const UserHome *home, TextList places, const char *real)
{
    TextList paths = user_home_places(home, places);
    LIST_EACH (path, paths)
        if (g_strcmp0(path_resolve(home->arena, *path), real) == 0)
            return true;
    return false;
}

static void show_if_allowed(const UserHome *home, const char *path)
{
    if (access(path, F_OK) == 0 &&
        !is_listed_place(home, home->rules.never_shown, path_resolve(home->arena, path)))
        user_home_show(home, path);
}

/*
 * Shows a known toolchain whole. The parent of any other `bin` folder may be a project or hold a login, so
 * only parts of it are shown.
 */
static void show_installation(const UserHome *home, const char *bin_folder)
{
    const char *top = g_str_has_suffix(bin_folder, "bin") ? path_parent(home->arena, bin_folder) : bin_folder,
               *packages = strstr(bin_folder, NPM_FOLDER);
    TextList toolchains = user_home_places(home, home->rules.toolchains);
    LIST_EACH (toolchain, toolchains) {
        const char *real = path_resolve(home->arena, *toolchain);
        if (real && path_is_within(bin_folder, real))
            show_if_allowed(home, *toolchain);
    }
    if (packages)
        user_home_show(
            home, arena_copy(home->arena, bin_folder, (size_t)(packages - bin_folder) + strlen(NPM_FOLDER)));
    LIST_EACH (mark, home->rules.toolchain_marks)
        if (folder_has(top, *mark))
            show_if_allowed(home, top);
    if (top == bin_folder)
        return;
    user_home_show(home, bin_folder);
    LIST_EACH (name, home->rules.beside_programs)
        show_if_allowed(home, path_join(home->arena, top, *name));
}

/* The text of a short script. It is empty for any other file, and for one that an agent may have written. */
static const char *read_script(const UserHome *home, const char *path)
{
    const char *real = user_home_resolve(home, path);
    struct stat status;
    Bytes text;
    return real && stat(real, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_size <= MAX_WRAPPER_BYTES &&
                   user_file_read(real, MAX_WRAPPER_BYTES, &text, home->arena, NULL) &&
                   g_str_has_prefix(text.data, "#!")
               ? text.data
               : "";
}

static void show_linked_programs(const UserHome *home, const char *folder, int depth);

static void show_program(const UserHome *home, const char *path, int depth)
{
    const char *real = user_home_resolve(home, path);
    if (!real || g_file_test(real, G_FILE_TEST_IS_DIR))
        return;
    const char *folder = path_parent(home->arena, real);
    bool was_hidden = user_home_hides(home, folder);
    user_home_show(home, path);
    if (!was_hidden)
        return;
    show_installation(home, folder);
    /* The folder may link to other installations, as a virtual environment links to its Python. */
    if (!user_home_hides(home, folder))
        show_linked_programs(home, folder, depth + 1);
}

void user_home_show_program(const UserHome *home, const char *path)
{
    if (access(path, X_OK) == 0 || g_regex_match_simple(SCRIPT_SUFFIX, path, G_REGEX_RAW, 0))
        show_program(home, path, 0);
}

void user_home_show_wrapper(const UserHome *home, const char *path)
{
    user_home_show_named_programs(home, path ? read_script(home, path) : "");
}

/*
 * Shows the programs that a folder's scripts name after `#!` or `exec`. If the folder's parent is already
 * visible, as a toolchain is, the scripts are not read.
 */
static void show_started_programs(const UserHome *home, const char *folder)
{
    TextList scripts = user_home_hides(home, path_parent(home->arena, folder))
                           ? folder_paths(home->arena, folder)
                           : (TextList){0};
    g_autoptr(GString) text = g_string_new(NULL);
    LIST_EACH (script, scripts)
        g_string_append_printf(text, "%s\n", read_script(home, *script));
    TextList started = user_home_find_paths(home, STARTED_PROGRAM, text->str, "/");
    LIST_EACH (program, started)
        if (access(*program, X_OK) == 0)
            show_program(home, *program, 1);
}

static void show_linked_programs(const UserHome *home, const char *folder, int depth)
{
    g_autoptr(DIR) entries = depth < MAX_LINK_DEPTH ? opendir(folder) : NULL;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
            continue;
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL),
                        *target = g_file_read_link(path, NULL);
        if (target && strchr(target, '/') && access(path, X_OK) == 0)
            show_program(home, path, depth);
    }
}

static void show_search_path(const UserHome *home, const char *search_path)
{
    g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "", ":", -1);
    TextList user_folders = {0};
    for (char **folder = folders; *folder; folder++) {
        const char *real = user_home_resolve(home, *folder);
        if (real && (user_home_hides(home, real) || g_str_equal(real, "/usr/local/bin")))
            *LIST_PUSH(home->arena, &user_folders) = real;
        if (real)
            show_if_allowed(home, *folder);
    }
    LIST_EACH (folder, user_folders)
        show_installation(home, *folder);
    LIST_EACH (folder, user_folders) {
        show_linked_programs(home, *folder, 0);
        show_started_programs(home, *folder);
    }
}

static void show_variable(const UserHome *home, const char *entry)
{
    g_auto(GStrv) parts = g_strsplit(entry, "=", 2);
    LIST_EACH (glob, home->rules.path_variables) {
        g_auto(GStrv) paths =
            parts[1] && g_pattern_match_simple(*glob, parts[0]) ? g_strsplit(parts[1], ":", -1) : NULL;
        for (char **path = paths; path && *path; path++)
            if (g_path_is_absolute(*path))
                show_if_allowed(home, *path);
    }
}

void user_home_show_tools(const UserHome *home, char **environment)
{
    TextList shown = user_home_places(home, home->rules.shown);
    LIST_EACH (folder, home->homes)
        user_home_show(home, *folder);
    show_search_path(home, g_environ_getenv(environment, "PATH"));
    for (char **entry = environment; *entry; entry++)
        show_variable(home, *entry);
    LIST_EACH (path, shown)
        user_home_show(home, *path);
}

/* A skill is often a link into a repository of dotfiles. */
static void show_links_below(const UserHome *home, const char *folder, int depth)
{
    TextList entries = depth < MAX_LINK_DEPTH - 1 ? folder_paths(home->arena, folder) : (TextList){0};
    LIST_EACH (entry, entries) {
        if (g_file_test(*entry, G_FILE_TEST_IS_SYMLINK))
            show_if_allowed(home, *entry);
        else
            show_links_below(home, *entry, depth + 1);
    }
}

void user_home_show_named_programs(const UserHome *home, const char *text)
{
    TextList named = user_home_find_paths(home, "(" NAMED_PATH ")", text, "/");
    LIST_EACH (file, named)
        user_home_show_program(home, *file);
}

void user_home_show_agent_settings(const UserHome *home, const char *path)
{
    const char *real = user_home_resolve(home, path), *text = real ? user_home_read(home, real) : NULL;
    if (!real)
        return;
    user_home_show(home, path);
    show_links_below(home, real, 0);
    if (!text || mount_table_access(home->table, real) != ACCESS_READ)
        return;
    /*
     * The agent needs the credentials in its own settings, so it gets the original and not a redacted copy.
     */
    mount_table_replace(home->table, real, NULL);
    user_home_show_named_programs(home, text);
}
