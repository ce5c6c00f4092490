#include "worker-shim/agents/home.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "worker-shim/agents/login.h"
#include "worker-shim/sandbox/sandbox.h"

#define AGENT_FOLDER "agent"

struct AgentHome {
    int folder;
    char *copy;
    Login *login;
};

/* The agent has written here before, so no link is followed. It closes `parent`. */
static int enter(int parent, const char *name)
{
    g_auto(Descriptor) outer = parent;
    mkdirat(outer, name, S_IRWXU);
    return openat(outer, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool open_folder(AgentHome *home, const HomeLayout *layout, const char *workers, GError **error)
{
    int fd = enter(enter(open(workers, O_RDONLY | O_DIRECTORY | O_CLOEXEC), WORKER_STATE), AGENT_FOLDER);
    home->folder = layout->below ? enter(fd, layout->below) : fd;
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

static bool copy_settings(AgentHome *home, const char *users, const char *name, GError **error)
{
    g_autofree char *source = g_build_filename(users, name, NULL), *text = NULL;
    home->copy = short_path(home->folder, name);
    return tree_remove(home->copy, error) &&
           (!g_file_get_contents(source, &text, NULL, NULL) || file_save(home->copy, text, error));
}

AgentHome *agent_home_new(const HomeLayout *layout, const Confinement *confinement, char ***environment,
                          GError **error)
{
    const char *given = g_environ_getenv(*environment, layout->variable);
    bool moved = !text_is_empty(given);
    g_autofree char *place = g_canonicalize_filename(moved ? given : layout->usual_value,
                                                     moved ? confinement->workspace : g_get_home_dir());
    g_autofree char *users = g_build_filename(place, layout->below, NULL);
    g_autofree char *inside = g_build_filename(sandbox_folder(confinement), WORKER_STATE, AGENT_FOLDER, NULL);
    *environment = g_environ_setenv(*environment, layout->variable, inside, TRUE);

    AgentHome *home = g_new0(AgentHome, 1);
    if (open_folder(home, layout, confinement->folder, error) &&
        link_settings(home, users, layout->links, error) &&
        (!layout->copied || copy_settings(home, moved ? place : g_get_home_dir(), layout->copied, error)) &&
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
