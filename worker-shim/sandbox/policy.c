#include "worker-shim/sandbox/policy.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "client/repository.h"
#include "worker-shim/sandbox/caches.h"
#include "worker-shim/sandbox/placement.h"
#include "worker-shim/sandbox/user_home.h"

#define EACH_NAME(name, names)                                                                               \
    for (const char *const *(name) = (names); (name) < (names) + G_N_ELEMENTS(names); (name)++)

static const char *const PROGRAMS[] = {"lead", "worker-shim", "squadbus-broker"};
static const char *const NAME_SERVICE[] = {"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"};

typedef struct {
    const Confinement *confinement;
    const char *workspace; /* its real path, or that of the whole worktree */
    View *view;
    Arena *arena;
    UserHome home;
} Plan;

static const char *join(Arena *arena, const char *folder, const char *name)
{
    return arena_take(arena, g_build_filename(folder, name, NULL));
}

static void add_path(Arena *arena, TextList *paths, const char *path)
{
    if (path && g_path_is_absolute(path))
        *LIST_PUSH(arena, paths) = arena_text(arena, path);
}

static void add_paths(Arena *arena, TextList *paths, const char *with_colons)
{
    g_auto(GStrv) parts = g_strsplit(with_colons ? with_colons : "", ":", -1);
    for (char **part = parts; *part; part++)
        add_path(arena, paths, *part);
}

bool policy_distrusts(const Confinement *confinement, const View *view, const char *path, Arena *arena)
{
    const char *workspace = path_resolve(arena, policy_tree(confinement));
    const char *real = path_resolve(arena, path);
    if (!workspace || !real)
        return true;
    /* Nothing lies outside a workspace of /. */
    return workspace[1] && (path_is_within(real, workspace) || view_access(view, real) == ACCESS_WRITE ||
                            view_has_agents_link(view, workspace, path));
}

const char *policy_find_program(const Confinement *confinement, const View *view, const char *name,
                                Arena *arena)
{
    const char *search_path = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        const char *path = arena_printf(arena, "%s/%s", *folder, name);
        if (g_path_is_absolute(*folder) && access(path, X_OK) == 0 &&
            !policy_distrusts(confinement, view, path, arena))
            return path;
    }
    return NULL;
}

static bool protect(const Plan *plan, const char *path, GError **error)
{
    view_protect(plan->view, path);
    return view_protect_links(plan->view, path, error);
}

static void plan_system(const Plan *plan)
{
    TextList places = {0};
    add_paths(plan->arena, &places, "/tmp:/run:/var/run:/dev/shm");
    add_path(plan->arena, &places, g_getenv("XDG_RUNTIME_DIR"));
    LIST_EACH (place, places)
        view_set(plan->view, *place, ACCESS_PRIVATE);
    view_set(plan->view, "/dev", ACCESS_DEVICES);
    view_set(plan->view, "/proc", ACCESS_PROCESSES);
}

static const char *granted_path(const Plan *plan, const char *given)
{
    if (path_is_within(given, "~"))
        given = join(plan->arena, g_get_home_dir(), given + 1);
    return arena_take(plan->arena, g_canonicalize_filename(given, plan->workspace));
}

/* Inside the workspace only may_write counts, and a link there may be an agent's. */
static bool plan_writable(const Plan *plan, TextList *granted, GError **error)
{
    LIST_EACH (given, plan->confinement->writable) {
        const char *path = granted_path(plan, *given);
        const char *real = path_resolve(plan->arena, path);
        if (path_is_within(path, plan->workspace) || (real && path_is_within(real, plan->workspace)))
            continue;
        if (!real)
            return fail(error, ERROR_FAILED,
                        "the writable path %s does not exist; create it, or leave it out", path);
        view_set(plan->view, real, ACCESS_WRITE);
        *LIST_PUSH(plan->arena, granted) = path;
    }
    LIST_EACH (path, *granted)
        if (view_has_agents_link(plan->view, plan->workspace, *path))
            return fail(error, ERROR_FAILED,
                        "the writable path %s leads through a link that an agent could change; "
                        "give its real path",
                        *path);
    view_set(plan->view, plan->workspace, plan->confinement->may_write ? ACCESS_WRITE : ACCESS_READ);
    return true;
}

/* A read-only mount does not block a socket. */
static void add_sockets(Arena *arena, TextList *paths)
{
    const char *tmux_folder = arena_printf(arena, "tmux-%u", getuid());
    const char *tmux_base = g_getenv("TMUX_TMPDIR");
    add_path(arena, paths, join(arena, "/tmp", tmux_folder));
    if (!text_is_empty(tmux_base))
        add_path(arena, paths, join(arena, tmux_base, tmux_folder));

    /* $TMUX is SOCKET,PID,SESSION. */
    char *tmux = arena_text(arena, g_getenv("TMUX"));
    for (int i = 0; i < 2 && tmux && strchr(tmux, ','); i++)
        *strrchr(tmux, ',') = '\0';
    add_path(arena, paths, tmux);
    add_path(arena, paths, g_getenv("SSH_AUTH_SOCK"));
    const char *docker = g_getenv("DOCKER_HOST");
    if (docker && g_str_has_prefix(docker, "unix://"))
        add_path(arena, paths, docker + strlen("unix://"));
}

/* What squadbus would read later must exist to be mounted on, or an agent could make it. */
static bool reserve(const Plan *plan, const char *folder, GError **error)
{
    return view_access(plan->view, folder) != ACCESS_WRITE || folder_make(folder, error);
}

/* Whether --sandbox-readable names this very path. */
static bool is_granted(const Plan *plan, const char *path)
{
    const char *real = path_resolve(plan->arena, path);
    LIST_EACH (given, plan->confinement->readable)
        if (g_strcmp0(path_resolve(plan->arena, granted_path(plan, *given)), real) == 0)
            return true;
    return false;
}

/* One that this host lacks is passed over, as a team's hosts differ. */
static bool plan_readable(const Plan *plan, TextList homes, GError **error)
{
    LIST_EACH (given, plan->confinement->readable) {
        const char *path = granted_path(plan, *given), *real = path_resolve(plan->arena, path);
        if (!real || view_access(plan->view, real) == ACCESS_WRITE)
            continue;
        if (view_has_agents_link(plan->view, plan->workspace, path))
            return fail(
                error, ERROR_FAILED,
                "the readable path %s leads through a link that an agent could change; give its real path",
                path);
        LIST_EACH (home, homes)
            if (path_resolve(plan->arena, *home) && path_is_within(real, path_resolve(plan->arena, *home)))
                return fail(error, ERROR_FAILED, "the sandbox hides %s, which holds squadbus's keys", path);
        view_reveal(plan->view, path);
        view_replace(plan->view, real, real);
    }
    return true;
}

static TextList list_our_homes(Arena *arena)
{
    TextList paths = {0};
    add_path(arena, &paths, arena_take(arena, home_path()));
    add_path(arena, &paths, arena_take(arena, home_default_path()));
    add_path(arena, &paths, arena_take(arena, home_registry_path()));
    g_auto(GStrv) homes = homes_registered();
    for (char **home = homes; *home; home++)
        add_path(arena, &paths, *home);
    return paths;
}

static bool plan_secrets(const Plan *plan, TextList homes, GError **error)
{
    Arena *arena = plan->arena;
    TextList paths = {0}, secrets = user_home_secrets(&plan->home);
    LIST_EACH (home, homes) {
        if (access(*home, F_OK) != 0 && !reserve(plan, *home, error))
            return false;
        *LIST_PUSH(arena, &paths) = *home;
    }
    add_sockets(arena, &paths);
    LIST_EACH (secret, secrets)
        if (access(*secret, F_OK) == 0 && !is_granted(plan, *secret))
            *LIST_PUSH(arena, &paths) = *secret;

    LIST_EACH (path, paths)
        view_set(plan->view, *path, ACCESS_HIDDEN);
    LIST_EACH (path, paths)
        if (!view_protect_links(plan->view, *path, error))
            return false;
    return true;
}

/* A place inside a hidden one is granted only by its real name: a link to it may be another agent's work. */
static bool check_grant(const Plan *plan, const char *path, GError **error)
{
    const char *real = path_resolve(plan->arena, path);
    bool inside_secret = real && view_access(plan->view, path_parent(plan->arena, real)) == ACCESS_HIDDEN;
    if (view_access(plan->view, path) == ACCESS_HIDDEN || (inside_secret && !g_str_equal(real, path)))
        return fail(error, ERROR_FAILED,
                    "the sandbox hides %s, which holds keys or credentials; use another folder", path);
    user_home_show(&plan->home, path);
    return true;
}

/* The path that git keeps in a small file, or NULL. */
static const char *read_git_pointer(Arena *arena, const char *file, const char *prefix)
{
    struct stat status;
    g_autofree char *text = NULL;
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > PATH_MAX ||
        !g_file_get_contents(file, &text, NULL, NULL) || !g_str_has_prefix(text, prefix))
        return NULL;
    const char *path = g_strchomp(text + strlen(prefix));
    return g_path_is_absolute(path) ? arena_text(arena, path) : join(arena, path_parent(arena, file), path);
}

/* An agent can write a `.git` file that names any repository, but cannot make that one point back. */
static bool points_back(Arena *arena, const char *folder, const char *own, const char *common)
{
    const char *real = path_resolve(arena, own), *back;
    if (!real)
        return false;
    if (common) {
        back = read_git_pointer(arena, join(arena, own, "gitdir"), "");
        return back && g_strcmp0(path_resolve(arena, path_parent(arena, back)), folder) == 0 &&
               g_strcmp0(path_resolve(arena, common), path_parent(arena, path_parent(arena, real))) == 0;
    }
    /* A submodule's is in the repository above it. */
    const char *modules = strstr(real, "/.git/");
    return modules &&
           path_is_within(path_parent(arena, folder), arena_copy(arena, real, (size_t)(modules - real)));
}

static bool plan_git_folder(const Plan *plan, const char *path, bool shows, GError **error)
{
    if (!path)
        return true;
    if (shows && g_file_test(join(plan->arena, path, "HEAD"), G_FILE_TEST_IS_REGULAR))
        user_home_show(&plan->home, path);
    return protect(plan, path, error);
}

static void protect_project_settings(const Plan *plan, const char *folder)
{
    /* One that is made or replaced counts only after `lead trust`. */
    view_protect(plan->view, join(plan->arena, folder, ".squadbus"));
    /* The user's own agent runs what these say, unconfined. All of .claude, so that none is added. */
    view_protect(plan->view, join(plan->arena, folder, ".claude"));
    LIST_EACH (name, agents_together()->project_settings)
        view_protect(plan->view, join(plan->arena, folder, *name));
}

/* A worktree's .git and settings are its own to write: only commits leave it. */
static bool plan_repositories(const Plan *plan, GError **error)
{
    Arena *arena = plan->arena;
    const Confinement *confinement = plan->confinement;
    TextList instructions =
        placement_parent_instructions(confinement->checkout ? confinement->shown_at : plan->workspace, arena);
    LIST_EACH (file, instructions)
        user_home_show(&plan->home, *file);
    for (const char *folder = confinement->checkout ? path_parent(arena, plan->workspace) : plan->workspace;;
         folder = path_parent(arena, folder)) {
        const char *git = join(arena, folder, ".git");
        const char *own = read_git_pointer(arena, git, "gitdir: ");
        const char *common = own ? read_git_pointer(arena, join(arena, own, "commondir"), "") : NULL;
        /* The repository that the workspace is part of, unless that is one of dotfiles. */
        bool shows = !confinement->checkout && !text_list_has(plan->home.homes, folder);
        if (shows && g_file_test(git, G_FILE_TEST_EXISTS))
            user_home_show(&plan->home, folder);
        bool follows = shows && own && points_back(arena, folder, own, common);
        if (!plan_git_folder(plan, git, shows, error) || !plan_git_folder(plan, common, follows, error) ||
            !plan_git_folder(plan, own, follows, error))
            return false;
        protect_project_settings(plan, folder);
        if (!folder[1])
            return true;
    }
}

static bool plan_settings(const Plan *plan, GError **error)
{
    Arena *arena = plan->arena;
    const AgentDescriptor *all = agents_together();
    TextList places =
        text_list_concat(arena, text_list_concat(arena, all->folders, all->configs), all->settings);
    AgentDescriptorList each = agents_all();
    LIST_EACH (agent, each)
        if (agent->state_copied)
            *LIST_PUSH(arena, &places) = arena_printf(arena, "~/%s", agent->state_copied);
    TextList agents = user_home_places(&plan->home, places);
    LIST_EACH (path, agents)
        view_protect(plan->view, *path);

    const char *ours = join(arena, g_get_user_config_dir(), "squadbus");
    const char *cache = policy_shared_cache(arena);
    return reserve(plan, ours, error) && protect(plan, ours, error) &&
           protect(plan, join(arena, ours, "config.yaml"), error) && reserve(plan, cache, error) &&
           protect(plan, cache, error);
}

static bool plan_our_programs(const Plan *plan, GError **error)
{
    const char *folder = arena_take(plan->arena, program_folder());
    if (!g_str_equal(folder, plan->workspace))
        view_protect(plan->view, folder);
    EACH_NAME (name, PROGRAMS)
        view_set(plan->view, join(plan->arena, folder, *name), ACCESS_READ);
    const char *data = arena_take(plan->arena, data_path(""));
    user_home_show(&plan->home, data);
    return protect(plan, data, error);
}

/* What a program needs in order to start may lie in the home, or under /tmp or /run. */
static bool plan_needs(const Plan *plan, const Program *program, GError **error)
{
    const Confinement *confinement = plan->confinement;
    user_home_show_tools(&plan->home, program->environment);
    g_autoptr(Secrets) secrets = secrets_new(plan->arena, error);
    if (!secrets ||
        !user_home_show_settings(&plan->home, secrets, confinement->agent, program->environment, error))
        return false;
    LIST_EACH (path, confinement->programs)
        user_home_show_program(&plan->home, *path);
    if (confinement->agent)
        user_home_show_wrapper(&plan->home,
                               arena_take(plan->arena, g_find_program_in_path(confinement->agent)));
    LIST_EACH (path, confinement->agent_settings)
        user_home_show_agent_settings(&plan->home, *path);
    if (confinement->agent_config)
        user_home_show_named_programs(&plan->home, confinement->agent_config);
    if (!user_home_clean_folders(&plan->home, secrets, program->environment, error))
        return false;
    TextList downloads = caches_of_user(program->environment, plan->arena);
    LIST_EACH (path, downloads)
        user_home_show(&plan->home, *path);
    EACH_NAME (name, NAME_SERVICE)
        user_home_show(&plan->home, *name);
    return true;
}

View *policy_view(const Confinement *confinement, const Program *program, Arena *arena, GError **error)
{
    g_autoptr(View) view = view_new(arena);
    Plan plan = {confinement, path_resolve(arena, policy_tree(confinement)), view, .arena = arena};
    if (!plan.workspace) {
        error_set_errno(error, ERROR_FAILED, "cannot enter %s", confinement->workspace);
        return NULL;
    }
    plan_system(&plan);
    TextList granted = {0}, homes = list_our_homes(arena);
    if (!user_home_begin(&plan.home, view, plan.workspace, arena, error) ||
        !plan_writable(&plan, &granted, error) || !plan_secrets(&plan, homes, error))
        return NULL;
    *LIST_PUSH(arena, &granted) = policy_tree(confinement);
    if (confinement->mirror)
        view_set(view, confinement->mirror, ACCESS_READ);
    if (confinement->trusted)
        view_set(view, confinement->trusted, ACCESS_READ);
    LIST_EACH (path, granted)
        if (!check_grant(&plan, *path, error))
            return NULL;
    bool planned = plan_needs(&plan, program, error) && plan_readable(&plan, homes, error) &&
                   plan_repositories(&plan, error) && plan_settings(&plan, error) &&
                   plan_our_programs(&plan, error);
    return planned ? g_steal_pointer(&view) : NULL;
}

const char *policy_shared_cache(Arena *arena)
{
    return join(arena, g_get_user_cache_dir(), "squadbus");
}
