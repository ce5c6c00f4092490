#include "worker-shim/agents/home.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "client/repository.h"
#include "worker-shim/agents/json_path.h"
#include "worker-shim/agents/login.h"
#include "worker-shim/agents/tree.h"
#include "worker-shim/sandbox/sandbox.h"

#define AGENT_FOLDER "agent"

struct AgentHome {
    int folder;
    char *copy;
    Login *login;
};

static bool open_folder(AgentHome *home, const HomeLayout *layout, const char *workers, GError **error)
{
    int fd =
        tree_enter(tree_enter(open(workers, O_RDONLY | O_DIRECTORY | O_CLOEXEC), WORKER_STATE), AGENT_FOLDER);
    home->folder = layout->below ? tree_enter(fd, layout->below) : fd;
    return home->folder >= 0 ||
           fail_errno(error, ERROR_STORAGE, "cannot make the agent's folder in %s", workers);
}

static bool link_settings(const AgentHome *home, const char *users, const char *const *names, GError **error)
{
    for (; names && *names; names++) {
        g_autofree char *target = g_build_filename(users, *names, NULL),
                        *link = short_path(home->folder, *names);
        if (!tree_remove(link, error))
            return false;
        if (access(target, F_OK) == 0 && symlink(target, link) != 0)
            return fail_errno(error, ERROR_STORAGE, "cannot link to %s", target);
    }
    return true;
}

/* A member's worktree is a main one, even in the place of a linked one, so it needs an entry of its own. */
static char *with_project(const char *text, const AgentProfile *profile)
{
    g_autoptr(Arena) arena = arena_new();
    const char *top = profile->confinement.shown_at;
    const char *users = top && profile->project ? repository_main_worktree(profile->project, arena) : top;
    g_autoptr(json_t) settings = g_strcmp0(users, top) != 0 ? json_parse(text, strlen(text), NULL) : NULL;
    json_t *projects = json_object_get(settings, "projects");
    bool added = json_object_set(projects, top, json_object_get(projects, users)) == 0;
    return added ? json_print(settings, false) : g_strdup(text);
}

static bool copy_settings(AgentHome *home, const char *users, const char *name, const AgentProfile *profile,
                          GError **error)
{
    g_autofree char *source = g_build_filename(users, name, NULL), *text = NULL;
    g_autofree char *copy =
        g_file_get_contents(source, &text, NULL, NULL) ? with_project(text, profile) : NULL;
    home->copy = short_path(home->folder, name);
    return tree_remove(home->copy, error) && (!copy || file_save(home->copy, copy, error));
}

char *agent_home_of_user(const HomeLayout *layout, const Confinement *confinement, char **environment)
{
    const char *given = g_environ_getenv(environment, layout->variable);
    return text_is_empty(given) ? g_canonicalize_filename(layout->usual_value, g_get_home_dir())
                                : g_canonicalize_filename(given, confinement->workspace);
}

TextList agent_home_settings(const HomeLayout *layout, const Confinement *confinement, char **environment,
                             Arena *arena)
{
    g_autofree char *place = agent_home_of_user(layout, confinement, environment);
    TextList paths = {0};
    for (const char *const *name = layout->links; *name; name++)
        *LIST_PUSH(arena, &paths) =
            arena_take(arena, g_build_filename(place, layout->below ? layout->below : "", *name, NULL));
    return paths;
}

AgentHome *agent_home_new(const HomeLayout *layout, const AgentProfile *profile, char ***environment,
                          GError **error)
{
    const Confinement *confinement = &profile->confinement;
    bool moved = !text_is_empty(g_environ_getenv(*environment, layout->variable));
    g_autofree char *place = agent_home_of_user(layout, confinement, *environment);
    g_autofree char *users = g_build_filename(place, layout->below, NULL);
    g_autofree char *inside = g_build_filename(sandbox_folder(confinement), WORKER_STATE, AGENT_FOLDER, NULL);
    *environment = g_environ_setenv(*environment, layout->variable, inside, TRUE);

    AgentHome *home = g_new0(AgentHome, 1);
    if (open_folder(home, layout, confinement->folder, error) &&
        link_settings(home, users, layout->links, error) &&
        (!layout->copied ||
         copy_settings(home, moved ? place : g_get_home_dir(), layout->copied, profile, error)) &&
        (home->login = login_share(users, home->folder, layout->login, error)))
        return home;
    agent_home_free(home);
    return NULL;
}

void agent_home_free(AgentHome *home)
{
    g_clear_pointer(&home->login, login_free);
    if (home->copy)
        tree_remove(home->copy, NULL);
    descriptor_close(home->folder);
    g_free(home->copy);
    g_free(home);
}
