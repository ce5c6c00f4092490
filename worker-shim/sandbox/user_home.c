#include "worker-shim/sandbox/user_home.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/text_list.h"
#include "client/agents.h"
#include "client/builtin.h"
#include "client/user_input.h"

#define RULES_FILE "sandbox/home.yaml"

TextList user_home_places(const UserHome *home, TextList places)
{
    TextList all = {0};
    LIST_EACH (place, places)
        text_list_append(home->arena, &all, path_pattern_expand(*place, home->homes.items[0], home->arena));
    return all;
}

bool user_home_begin(UserHome *home, MountTable *table, const char *workspace, Arena *arena, GError **error)
{
    *home = (UserHome){table, workspace, .arena = arena};
    *LIST_PUSH(arena, &home->homes) = g_get_home_dir();
    /* ssh uses the account's home, whatever $HOME says. */
    const struct passwd *account = getpwuid(getuid());
    if (account && !g_str_equal(account->pw_dir, g_get_home_dir()))
        *LIST_PUSH(arena, &home->homes) = arena_text(arena, account->pw_dir);
    if (!builtin_decode(&HOME_RULES_TYPE, RULES_FILE, &home->rules, arena, error))
        return false;
    home->rules.hidden = text_list_concat(arena, home->rules.hidden, agents_combined()->logins);
    LIST_EACH (folder, agents_combined()->folders)
        if (**folder == '$')
            *LIST_PUSH(arena, &home->rules.emptied) = *folder;
    TextList emptied = user_home_places(home, home->rules.emptied);
    text_list_append(arena, &emptied, home->homes);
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
        LIST_EACH (place, home->rules.hidden)
            text_list_append(home->arena, &all, path_pattern_expand(*place, *folder, home->arena));
        LIST_EACH (name, home->rules.hidden_in_config) {
            *LIST_PUSH(home->arena, &all) =
                path_join(home->arena, path_join(home->arena, *folder, ".config"), *name);
            *LIST_PUSH(home->arena, &all) = path_join(home->arena, g_get_user_config_dir(), *name);
        }
    }
    return all;
}

void user_home_show(const UserHome *home, const char *path)
{
    if (access(path, F_OK) == 0 && !mount_table_has_writable_link(home->table, home->workspace, path))
        mount_table_reveal(home->table, path);
}

const char *user_home_resolve(const UserHome *home, const char *path)
{
    const char *real = g_path_is_absolute(path) ? path_resolve(home->arena, path) : NULL;
    return real && !mount_table_agent_controls(home->table, home->workspace, path, real) ? real : NULL;
}

bool user_home_hides(const UserHome *home, const char *path)
{
    Access access = mount_table_access(home->table, path);
    return access == ACCESS_EMPTY || access == ACCESS_PRIVATE;
}

TextList user_home_find_paths(const UserHome *home, const char *pattern, const char *text, const char *folder)
{
    TextList paths = text_list_matches(home->arena, pattern, 0, text);
    LIST_EACH (path, paths) {
        if (**path == '$')
            *path = arena_printf(home->arena, "~%s", *path + strcspn(*path, "/"));
        *path = user_path(*path, folder, home->arena);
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
