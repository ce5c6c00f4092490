/* The user's settings in a sandbox, without their credentials. */
#include <glob.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "worker-shim/sandbox/redact.h"
#include "worker-shim/sandbox/user_home.h"

#define HOME_SETTINGS "settings"
#define INCLUDE_DIRECTIVE "(?m)^[ \\t]*(?:%s)[ \\t]*[=:][ \\t]*[\"']?([^\"'#;\\r\\n]*[^\"'#;\\s])"

enum {
    MAX_DEPTH = 3, /* for files that include each other, and for folders of settings */
};

typedef struct {
    const UserHome *home;
    const Secrets *secrets;
    char **environment;
} SettingsWalk;

/* The copy is named by its content, so that sandboxes share it and nothing is written twice. */
static bool show_copy(const UserHome *home, const char *path, const char *text, GError **error)
{
    const char *folder = path_join(home->arena, arena_take(home->arena, home_path()), HOME_SETTINGS);
    const char *copy =
        path_join(home->arena, folder,
                  arena_take(home->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1)));
    if (access(copy, F_OK) != 0 && (!folder_make(folder, error) || !file_save(copy, text, error)))
        return false;
    mount_table_replace(home->table, path, copy);
    return true;
}

static bool show_settings(const SettingsWalk *walk, const char *path, int depth, GError **error)
{
    const UserHome *home = walk->home;
    if (depth > MAX_DEPTH || access(path, F_OK) != 0 ||
        mount_table_access(home->table, path) == ACCESS_HIDDEN)
        return true;
    const char *text = user_home_read(home, path);
    TextList nested_paths = depth ? (TextList){0} : folder_paths(home->arena, path);
    if (text) {
        const char *redacted = redact_credentials(walk->secrets, path, text, walk->environment, home->arena);
        user_home_show(home, path);
        if (!g_str_equal(redacted, text) && !user_home_hides(home, path) &&
            !show_copy(home, path, redacted, error))
            return false;
        if (user_home_resolve(home, path))
            nested_paths =
                user_home_find_paths(home, arena_printf(home->arena, INCLUDE_DIRECTIVE, home->rules.includes),
                                     text, path_parent(home->arena, path));
    }
    LIST_EACH (nested_path, nested_paths)
        if (!show_settings(walk, *nested_path, depth + 1, error))
            return false;
    return true;
}

bool user_home_show_settings(const UserHome *home, const Secrets *secrets, const char *agent,
                             char **environment, GError **error)
{
    const AgentDescriptor *descriptor = agent ? agent_find_by_program(agent) : NULL;
    TextList settings =
        user_home_places(home, text_list_concat(home->arena, home->rules.settings,
                                                descriptor ? descriptor->configs : (TextList){0}));
    LIST_EACH (path, settings)
        if (!show_settings(&(SettingsWalk){home, secrets, environment}, *path, 0, error))
            return false;
    return true;
}

/* Returns the files in a folder that match the globs and that the sandbox shows. */
static TextList find_inside(const UserHome *home, const char *folder, TextList globs)
{
    g_autoptr(GRegex) special = g_regex_new("[][*?{},\\\\]", G_REGEX_RAW, 0, NULL);
    g_autofree char *escaped = g_regex_replace(special, folder, -1, 0, "\\\\\\0", 0, NULL);
    TextList files = {0};
    LIST_EACH (pattern, globs) {
        glob_t found = {0};
        glob(path_join(home->arena, escaped, *pattern), GLOB_BRACE | GLOB_NOSORT, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *real = user_home_resolve(home, found.gl_pathv[i]);
            if (real && path_is_within(real, folder) && g_file_test(real, G_FILE_TEST_IS_REGULAR) &&
                mount_table_access(home->table, real) == ACCESS_READ)
                *LIST_PUSH(home->arena, &files) = real;
        }
        globfree(&found);
    }
    return files;
}

bool user_home_clean_folders(const UserHome *home, const Secrets *secrets, char **environment, GError **error)
{
    const char *squadbus_home = arena_take(home->arena, home_path());
    MountList mounts = mount_table_mounts(home->table);
    LIST_EACH (mount, mounts) {
        if (mount->access != ACCESS_READ || !g_file_test(mount->path, G_FILE_TEST_IS_DIR) ||
            path_is_within(home->workspace, mount->path) || path_is_within(mount->path, squadbus_home))
            continue;
        TextList hidden = find_inside(home, mount->path, home->rules.hidden_inside),
                 settings = find_inside(home, mount->path, home->rules.settings_inside);
        LIST_EACH (path, hidden)
            if (!show_copy(home, *path, "", error))
                return false;
        LIST_EACH (path, settings)
            if (!show_settings(&(SettingsWalk){home, secrets, environment}, *path, MAX_DEPTH, error))
                return false;
    }
    return true;
}
