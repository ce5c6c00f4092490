#include "worker-shim/sandbox/user_home.h"

#include <dirent.h>
#include <glob.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "client/builtin.h"
#include "client/user_input.h"
#include "worker-shim/sandbox/blank.h"

#define RULES_FILE "sandbox/home.yaml"
#define NPM_FOLDER "/node_modules/"
#define HOME_SETTINGS "settings"
#define INCLUDE "(?m)^[ \\t]*(?:%s)[ \\t]*[=:][ \\t]*[\"']?([^\"'#;\\r\\n]*[^\"'#;\\s])"
#define NAMED_PATH "(?<![\\w/.-])(?:~|\\$HOME|\\$\\{HOME\\})?/[\\w.@+/-]+"
#define STARTED "(?m)^(?:#! *|[ \\t]*exec +\"?)(" NAMED_PATH ")"
#define SCRIPT "\\.(?:[cm]?[jt]s|py|sh|rb|jar|md)$"

enum {
    /* Of links to programs, of files that include each other, and of folders of settings. */
    MOST_DEPTH = 3,
    WRAPPER_BYTES = 8192,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static const char *join(const UserHome *home, const char *folder, const char *name)
{
    return arena_take(home->arena, g_build_filename(folder, name, NULL));
}

static TextList paths_of(const UserHome *home, TextList places)
{
    TextList all = {0};
    LIST_EACH (place, places) {
        TextList paths = place_paths(*place, home->homes.items[0], home->arena);
        LIST_EACH (path, paths)
            *LIST_PUSH(home->arena, &all) = *path;
    }
    return all;
}

bool user_home_begin(UserHome *home, View *view, const char *workspace, Arena *arena, GError **error)
{
    *home = (UserHome){view, workspace, .arena = arena};
    *LIST_PUSH(arena, &home->homes) = g_get_home_dir();
    /* ssh goes by the account, whatever $HOME says. */
    const struct passwd *account = getpwuid(getuid());
    if (account && !g_str_equal(account->pw_dir, g_get_home_dir()))
        *LIST_PUSH(arena, &home->homes) = arena_text(arena, account->pw_dir);
    if (!builtin_decode(&HOME_RULES_TYPE, RULES_FILE, &home->rules, arena, error))
        return false;
    TextList emptied = paths_of(home, home->rules.emptied);
    LIST_EACH (folder, home->homes)
        *LIST_PUSH(arena, &emptied) = *folder;
    LIST_EACH (folder, emptied) {
        const char *real = path_resolve(arena, *folder);
        /* A system account's home may be /, /bin or /usr/sbin. */
        if (real && real[1] && !path_is_within(real, "/usr") && !path_is_within(real, workspace))
            view_set(view, real, ACCESS_EMPTY);
    }
    return true;
}

TextList user_home_secrets(const UserHome *home)
{
    TextList all = {0};
    LIST_EACH (folder, home->homes) {
        LIST_EACH (place, home->rules.hidden) {
            TextList paths = place_paths(*place, *folder, home->arena);
            LIST_EACH (path, paths)
                *LIST_PUSH(home->arena, &all) = *path;
        }
        LIST_EACH (name, home->rules.hidden_in_config) {
            *LIST_PUSH(home->arena, &all) = join(home, join(home, *folder, ".config"), *name);
            *LIST_PUSH(home->arena, &all) = join(home, g_get_user_config_dir(), *name);
        }
    }
    return all;
}

void user_home_show(const UserHome *home, const char *path)
{
    if (access(path, F_OK) == 0 && !view_has_agents_link(home->view, home->workspace, path))
        view_reveal(home->view, path);
}

static bool is_one_of(const UserHome *home, TextList places, const char *real)
{
    TextList paths = paths_of(home, places);
    LIST_EACH (path, paths)
        if (g_strcmp0(path_resolve(home->arena, *path), real) == 0)
            return true;
    return false;
}

/* NULL if it is not there, or if an agent may have chosen what it holds. */
static const char *resolve_trusted(const UserHome *home, const char *path)
{
    const char *real = g_path_is_absolute(path) ? path_resolve(home->arena, path) : NULL;
    return real && !path_is_within(real, home->workspace) && view_access(home->view, real) != ACCESS_WRITE &&
                   !view_has_agents_link(home->view, home->workspace, path)
               ? real
               : NULL;
}

static bool is_covered(const UserHome *home, const char *path)
{
    Access access = view_access(home->view, path);
    return access == ACCESS_EMPTY || access == ACCESS_PRIVATE;
}

static void show_unless_shared(const UserHome *home, const char *path)
{
    if (access(path, F_OK) == 0 && !is_one_of(home, home->rules.never_shown, path_resolve(home->arena, path)))
        user_home_show(home, path);
}

/* Any other folder above programs may be a project, or hold its tool's login, so only parts of it are shown.
 */
static void show_installation(const UserHome *home, const char *programs)
{
    const char *top = g_str_has_suffix(programs, "bin") ? path_parent(home->arena, programs) : programs,
               *packages = strstr(programs, NPM_FOLDER);
    TextList toolchains = paths_of(home, home->rules.toolchains);
    LIST_EACH (toolchain, toolchains) {
        const char *real = path_resolve(home->arena, *toolchain);
        if (real && path_is_within(programs, real))
            show_unless_shared(home, *toolchain);
    }
    if (packages)
        user_home_show(home,
                       arena_copy(home->arena, programs, (size_t)(packages - programs) + strlen(NPM_FOLDER)));
    LIST_EACH (mark, home->rules.toolchain_marks)
        if (folder_has(top, *mark))
            show_unless_shared(home, top);
    if (top == programs)
        return;
    user_home_show(home, programs);
    LIST_EACH (name, home->rules.beside_programs)
        show_unless_shared(home, join(home, top, *name));
}

static TextList list_folder(const UserHome *home, const char *folder)
{
    TextList paths = {0};
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        *LIST_PUSH(home->arena, &paths) = join(home, folder, name);
    return paths;
}

/* Group 1 of each match, or with no group the whole of it, as a path. */
static TextList find_paths(const UserHome *home, const char *pattern, const char *text, const char *folder)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    TextList paths = {0};
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        const char *path =
            arena_take(home->arena, g_match_info_fetch(match, g_regex_get_capture_count(regex)));
        path = *path == '$' ? arena_printf(home->arena, "~%s", path + strcspn(path, "/")) : path;
        *LIST_PUSH(home->arena, &paths) = user_path(path, folder, home->arena);
    }
    return paths;
}

/* Empty if it is no short script, or one that an agent may have written. */
static const char *read_script(const UserHome *home, const char *path)
{
    const char *real = resolve_trusted(home, path);
    struct stat status;
    Bytes text;
    return real && stat(real, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= WRAPPER_BYTES &&
                   user_file_read(real, WRAPPER_BYTES, &text, home->arena, NULL) &&
                   g_str_has_prefix(text.data, "#!")
               ? text.data
               : "";
}

static void show_linked_programs(const UserHome *home, const char *folder, int depth);

static void show_program(const UserHome *home, const char *path, int depth)
{
    const char *real = resolve_trusted(home, path);
    if (!real || g_file_test(real, G_FILE_TEST_IS_DIR))
        return;
    const char *folder = path_parent(home->arena, real);
    bool is_new = is_covered(home, folder);
    user_home_show(home, path);
    if (!is_new)
        return;
    show_installation(home, folder);
    /* As a virtual environment links to its Python. */
    if (!is_covered(home, folder))
        show_linked_programs(home, folder, depth + 1);
}

void user_home_show_program(const UserHome *home, const char *path)
{
    if (access(path, X_OK) == 0 || g_regex_match_simple(SCRIPT, path, G_REGEX_RAW, 0))
        show_program(home, path, 0);
}

void user_home_show_wrapper(const UserHome *home, const char *path)
{
    user_home_show_named_programs(home, path ? read_script(home, path) : "");
}

/* What the scripts in a folder name after `#!` or `exec`. A toolchain's scripts stay within it. */
static void show_started_programs(const UserHome *home, const char *folder)
{
    TextList scripts =
        is_covered(home, path_parent(home->arena, folder)) ? list_folder(home, folder) : (TextList){0};
    g_autoptr(GString) text = g_string_new(NULL);
    LIST_EACH (script, scripts)
        g_string_append_printf(text, "%s\n", read_script(home, *script));
    TextList started = find_paths(home, STARTED, text->str, "/");
    LIST_EACH (program, started)
        if (access(*program, X_OK) == 0)
            show_program(home, *program, 1);
}

static void show_linked_programs(const UserHome *home, const char *folder, int depth)
{
    g_autoptr(DIR) entries = depth < MOST_DEPTH ? opendir(folder) : NULL;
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
    TextList own = {0};
    for (char **folder = folders; *folder; folder++) {
        const char *real = resolve_trusted(home, *folder);
        if (real && (is_covered(home, real) || g_str_equal(real, "/usr/local/bin")))
            *LIST_PUSH(home->arena, &own) = real;
        if (real)
            show_unless_shared(home, *folder);
    }
    LIST_EACH (folder, own)
        show_installation(home, *folder);
    LIST_EACH (folder, own) {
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
                show_unless_shared(home, *path);
    }
}

static const char *read_text(const UserHome *home, const char *path)
{
    Bytes text;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                   user_file_read(path, LIMIT_FILE_BYTES, &text, home->arena, NULL)
               ? user_text_as_utf8(text, home->arena).data
               : NULL;
}

typedef struct {
    const UserHome *home;
    const Secrets *secrets;
    char **environment;
} Showing;

/* The copy is named by its content, so that sandboxes share it and nothing is written twice. */
static bool show_copy(const UserHome *home, const char *path, const char *text, GError **error)
{
    const char *folder = join(home, arena_take(home->arena, home_path()), HOME_SETTINGS);
    const char *copy = join(
        home, folder, arena_take(home->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1)));
    if (access(copy, F_OK) != 0 && (!folder_make(folder, error) || !file_save(copy, text, error)))
        return false;
    view_replace(home->view, path, copy);
    return true;
}

static bool show_settings(const Showing *showing, const char *path, int depth, GError **error)
{
    const UserHome *home = showing->home;
    if (depth > MOST_DEPTH || access(path, F_OK) != 0 || view_access(home->view, path) == ACCESS_HIDDEN)
        return true;
    const char *text = read_text(home, path);
    TextList more = depth ? (TextList){0} : list_folder(home, path);
    if (text) {
        const char *blanked =
            blank_credentials(showing->secrets, path, text, showing->environment, home->arena);
        user_home_show(home, path);
        if (!g_str_equal(blanked, text) && !is_covered(home, path) && !show_copy(home, path, blanked, error))
            return false;
        if (resolve_trusted(home, path))
            more = find_paths(home, arena_printf(home->arena, INCLUDE, home->rules.includes), text,
                              path_parent(home->arena, path));
    }
    LIST_EACH (other, more)
        if (!show_settings(showing, *other, depth + 1, error))
            return false;
    return true;
}

bool user_home_show_tools(const UserHome *home, const Secrets *secrets, const char *agent, char **environment,
                          GError **error)
{
    TextList shown = paths_of(home, home->rules.shown), settings = paths_of(home, home->rules.settings);
    LIST_EACH (folder, home->homes)
        user_home_show(home, *folder);
    show_search_path(home, g_environ_getenv(environment, "PATH"));
    for (char **entry = environment; *entry; entry++)
        show_variable(home, *entry);
    LIST_EACH (path, shown)
        user_home_show(home, *path);
    TextList of_agents = paths_of(home, home->rules.agent_settings);
    LIST_EACH (path, of_agents)
        if (agent && g_str_has_suffix(path_parent(home->arena, *path),
                                      arena_printf(home->arena, "/.%s",
                                                   arena_take(home->arena, g_path_get_basename(agent)))))
            *LIST_PUSH(home->arena, &settings) = *path;
    LIST_EACH (path, settings)
        if (!show_settings(&(Showing){home, secrets, environment}, *path, 0, error))
            return false;
    return true;
}

/* The files that the globs find in a folder, of those that the sandbox shows as they are. */
static TextList find_inside(const UserHome *home, const char *folder, TextList globs)
{
    g_autoptr(GRegex) special = g_regex_new("[][*?{},\\\\]", G_REGEX_RAW, 0, NULL);
    g_autofree char *escaped = g_regex_replace(special, folder, -1, 0, "\\\\\\0", 0, NULL);
    TextList files = {0};
    LIST_EACH (pattern, globs) {
        glob_t found = {0};
        glob(join(home, escaped, *pattern), GLOB_BRACE | GLOB_NOSORT, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *real = resolve_trusted(home, found.gl_pathv[i]);
            if (real && path_is_within(real, folder) && g_file_test(real, G_FILE_TEST_IS_REGULAR) &&
                view_access(home->view, real) == ACCESS_READ)
                *LIST_PUSH(home->arena, &files) = real;
        }
        globfree(&found);
    }
    return files;
}

bool user_home_clean_folders(const UserHome *home, const Secrets *secrets, char **environment, GError **error)
{
    const char *ours = arena_take(home->arena, home_path());
    MountList mounts = view_mounts(home->view);
    LIST_EACH (mount, mounts) {
        if (mount->access != ACCESS_READ || !g_file_test(mount->path, G_FILE_TEST_IS_DIR) ||
            path_is_within(home->workspace, mount->path) || path_is_within(mount->path, ours))
            continue;
        TextList hidden = find_inside(home, mount->path, home->rules.hidden_inside),
                 settings = find_inside(home, mount->path, home->rules.settings_inside);
        LIST_EACH (path, hidden)
            if (!show_copy(home, *path, "", error))
                return false;
        LIST_EACH (path, settings)
            if (!show_settings(&(Showing){home, secrets, environment}, *path, MOST_DEPTH, error))
                return false;
    }
    return true;
}

/* A skill is often a link into a repository of dotfiles. */
static void show_links_below(const UserHome *home, const char *folder, int depth)
{
    TextList entries = depth < MOST_DEPTH - 1 ? list_folder(home, folder) : (TextList){0};
    LIST_EACH (entry, entries) {
        if (g_file_test(*entry, G_FILE_TEST_IS_SYMLINK))
            show_unless_shared(home, *entry);
        else
            show_links_below(home, *entry, depth + 1);
    }
}

void user_home_show_named_programs(const UserHome *home, const char *text)
{
    TextList named = find_paths(home, NAMED_PATH, text, "/");
    LIST_EACH (file, named)
        user_home_show_program(home, *file);
}

void user_home_show_agent_settings(const UserHome *home, const char *path)
{
    const char *real = resolve_trusted(home, path), *text = real ? read_text(home, real) : NULL;
    if (!real)
        return;
    user_home_show(home, path);
    show_links_below(home, real, 0);
    if (!text || view_access(home->view, real) != ACCESS_READ)
        return;
    /* It gets its own credentials. */
    view_replace(home->view, real, NULL);
    user_home_show_named_programs(home, text);
}
