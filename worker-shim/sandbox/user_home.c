#include "worker-shim/sandbox/user_home.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/text_list.h"
#include "client/agents.h"
#include "client/builtin.h"
#include "client/user_input.h"

#define RULES_FILE "sandbox/home.yaml"

const char *user_home_join(const UserHome *home, const char *folder, const char *name)
{
    return arena_take(home->arena, g_build_filename(folder, name, NULL));
}

TextList user_home_places(const UserHome *home, TextList places)
{
    TextList all = {0};
    LIST_EACH (place, places) {
        TextList paths = place_paths(*place, home->homes.items[0], home->arena);
        LIST_EACH (path, paths)
            *LIST_PUSH(home->arena, &all) = *path;
    }
    return all;
}

bool user_home_begin(UserHome *home, MountTable *table, const char *workspace, Arena *arena, GError **error)
{
    *home = (UserHome){table, workspace, .arena = arena};
    *LIST_PUSH(arena, &home->homes) = g_get_home_dir();
    /* ssh goes by the account, whatever $HOME says. */
    const struct passwd *account = getpwuid(getuid());
    if (account && !g_str_equal(account->pw_dir, g_get_home_dir()))
        *LIST_PUSH(arena, &home->homes) = arena_text(arena, account->pw_dir);
    if (!builtin_decode(&HOME_RULES_TYPE, RULES_FILE, &home->rules, arena, error))
        return false;
    home->rules.hidden = text_list_concat(arena, home->rules.hidden, agents_together()->logins);
    LIST_EACH (folder, agents_together()->folders)
        if (**folder == '$')
            *LIST_PUSH(arena, &home->rules.emptied) = *folder;
    TextList emptied = user_home_places(home, home->rules.emptied);
    LIST_EACH (folder, home->homes)
        *LIST_PUSH(arena, &emptied) = *folder;
    LIST_EACH (folder, emptied) {
        const char *real = path_resolve(arena, *folder);
        /* A system account's home may be /, /bin or /usr/sbin, and its XDG_CONFIG_HOME /etc. */
        if (real && real[1] && !path_is_within(real, "/usr") && !g_str_equal(real, "/etc") &&
            !path_is_within(real, workspace))
            mount_table_set(table, real, ACCESS_EMPTY);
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
            *LIST_PUSH(home->arena, &all) =
                user_home_join(home, user_home_join(home, *folder, ".config"), *name);
            *LIST_PUSH(home->arena, &all) = user_home_join(home, g_get_user_config_dir(), *name);
        }
    }
    return all;
}

void user_home_show(const UserHome *home, const char *path)
{
    if (access(path, F_OK) == 0 && !mount_table_has_agents_link(home->table, home->workspace, path))
        mount_table_reveal(home->table, path);
}

const char *user_home_resolve(const UserHome *home, const char *path)
{
    const char *real = g_path_is_absolute(path) ? path_resolve(home->arena, path) : NULL;
    return real && !path_is_within(real, home->workspace) &&
                   mount_table_access(home->table, real) != ACCESS_WRITE &&
                   !mount_table_has_agents_link(home->table, home->workspace, path)
               ? real
               : NULL;
}

bool user_home_covers(const UserHome *home, const char *path)
{
    Access access = mount_table_access(home->table, path);
    return access == ACCESS_EMPTY || access == ACCESS_PRIVATE;
}

TextList user_home_list(const UserHome *home, const char *folder)
{
    TextList paths = {0};
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        *LIST_PUSH(home->arena, &paths) = user_home_join(home, folder, name);
    return paths;
}

TextList user_home_find_paths(const UserHome *home, const char *pattern, const char *text, const char *folder)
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

const char *user_home_read(const UserHome *home, const char *path)
{
    Bytes text;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                   user_file_read(path, LIMIT_FILE_BYTES, &text, home->arena, NULL)
               ? user_text_as_utf8(text, home->arena).data
               : NULL;
}
