#include "worker-shim/agents/home.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/repository.h"
#include "client/secrets.h"
#include "client/user_input.h"
#include "schemas/codec/json.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/sandbox/untrusted_files.h"

struct AgentHome {
    int folder;
    char *copy;
    Login *login;
};

static bool open_folder(AgentHome *home, const char *subfolder, const char *worker_folder, GError **error)
{
    int state = untrusted_enter(open(worker_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                WORKER_STATE "/" AGENT_FOLDER);
    home->folder = untrusted_enter(state, subfolder);
    return home->folder >= 0 ||
           fail_errno(error, ERROR_STORAGE, "cannot make the agent's folder in %s", worker_folder);
}

static bool link_settings(const AgentHome *home, const char *user_folder, TextList targets, GError **error)
{
    LIST_EACH (target, targets) {
        g_autofree char *parent_path = g_path_get_dirname(*target + strlen(user_folder) + 1);
        g_auto(Descriptor) folder = untrusted_enter(fcntl(home->folder, F_DUPFD_CLOEXEC, 0), parent_path);
        g_autofree char *link = short_path(folder, strrchr(*target, '/') + 1);
        if (!tree_remove(link, error))
            return false;
        if (access(*target, F_OK) == 0 && symlink(*target, link) != 0)
            return fail_errno(error, ERROR_STORAGE, "cannot link to %s", *target);
    }
    return true;
}

/*
 * Claude Code keys a project's settings by its main worktree. A member's checkout is a main worktree even
 * when it is shown at the path of a linked one, so it needs a copy of that entry.
 */
static char *add_project_entry(const char *text, const AgentProfile *profile)
{
    g_autoptr(Arena) arena = arena_new();
    const char *shown_at = profile->confinement.shown_at;
    const char *main_worktree =
        shown_at && profile->project ? repository_main_worktree(profile->project, arena) : shown_at;
    g_autoptr(json_t) settings =
        g_strcmp0(main_worktree, shown_at) != 0 ? json_parse(text, strlen(text), NULL) : NULL;
    json_t *projects = json_object_get(settings, "projects");
    bool added = json_object_set(projects, shown_at, json_object_get(projects, main_worktree)) == 0;
    return added ? json_print(settings, false) : g_strdup(text);
}

static bool copy_settings(AgentHome *home, const char *user_folder, const char *name,
                          const AgentProfile *profile, GError **error)
{
    g_autofree char *source = g_build_filename(user_folder, name, NULL), *text = NULL;
    g_autofree char *copy =
        g_file_get_contents(source, &text, NULL, NULL) ? add_project_entry(text, profile) : NULL;
    home->copy = short_path(home->folder, name);
    return tree_remove(home->copy, error) && (!copy || file_save(home->copy, copy, error));
}

const char *agent_home_of_user(const AgentDescriptor *agent, const Confinement *confinement, Arena *arena)
{
    return user_path(agent_state_folder(agent, arena), confinement->workspace, arena);
}

static TextList linked_entries(const AgentDescriptor *agent, const Confinement *confinement, Arena *arena)
{
    TextList names = text_list_concat(arena, agent->state_settings, (TextList){0});
    if (agent->state_config)
        *LIST_PUSH(arena, &names) = agent->state_config;
    LIST_EACH (name, names)
        *name = arena_printf(arena, "%s/%s", agent_home_of_user(agent, confinement, arena), *name);
    return names;
}

TextList agent_home_settings(const AgentDescriptor *agent, const Confinement *confinement, Arena *arena)
{
    TextList paths = agent->state_folder ? linked_entries(agent, confinement, arena) : (TextList){0};
    LIST_EACH (place, agent->settings)
        text_list_append(arena, &paths, path_pattern_expand(*place, g_get_home_dir(), arena));
    return paths;
}

AgentHome *agent_home_new(const AgentDescriptor *agent, const AgentProfile *profile, char ***environment,
                          GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Confinement *confinement = &profile->confinement;
    const char *user_folder = agent_home_of_user(agent, confinement, arena);
    const char *copied_file_folder =
        text_is_empty(g_getenv(agent->state_variable)) ? g_get_home_dir() : user_folder;
    g_autofree char *path_in_sandbox =
        g_build_filename(sandbox_folder(confinement), WORKER_STATE, AGENT_FOLDER, NULL);
    *environment = g_environ_setenv(*environment, agent->state_variable, path_in_sandbox, TRUE);

    AgentHome *home = g_new0(AgentHome, 1);
    if (open_folder(home, agent->state_below, confinement->folder, error) &&
        link_settings(home, user_folder, linked_entries(agent, confinement, arena), error) &&
        (!agent->state_copied ||
         copy_settings(home, copied_file_folder, agent->state_copied, profile, error)) &&
        (!agent->login_lasts || !agent->login_file ||
         copy_settings(home, user_folder, agent->login_file, profile, error)) &&
        (!agent->login_file || agent->login_lasts ||
         (home->login = login_share(agent, user_folder, home->folder, error))))
        return home;
    agent_home_free(home);
    return NULL;
}

Login *agent_home_login(const AgentHome *home)
{
    return home->login;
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
