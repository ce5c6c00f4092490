#include "worker-shim/sandbox/file_access.h"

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
#include "worker-shim/sandbox/caches.h"
#include "worker-shim/sandbox/user_home.h"
#include "worker-shim/sandbox/worktree_mount.h"

#define EACH_NAME(name, names)                                                                               \
    for (const char *const *(name) = (names); (name) < (names) + G_N_ELEMENTS(names); (name)++)

static const char *const SQUADBUS_PROGRAMS[] = {"lead", "worker-shim", "squadbus-broker"};
static const char *const NAME_SERVICE_FILES[] = {"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"};

typedef struct {
    const Confinement *confinement;
    const char *workspace; /* its real path, or that of the whole worktree */
    MountTable *table;
    Arena *arena;
    UserHome home;
} Builder;

static void add_path(Arena *arena, TextList *paths, const char *path)
{
    if (path && g_path_is_absolute(path))
        *LIST_PUSH(arena, paths) = arena_text(arena, path);
}

static void add_paths(Arena *arena, TextList *paths, const char *colon_list)
{
    g_auto(GStrv) parts = g_strsplit(colon_list ? colon_list : "", ":", -1);
    for (char **part = parts; *part; part++)
        add_path(arena, paths, *part);
}

bool file_access_agent_controls(const Confinement *confinement, const MountTable *table, const char *path,
                                Arena *arena)
{
    const char *workspace = path_resolve(arena, sandbox_workspace_top(confinement));
    const char *real = path_resolve(arena, path);
    if (!workspace || !real)
        return true;
    /* Nothing lies outside a workspace of /. */
    return workspace[1] && mount_table_agent_controls(table, workspace, path, real);
}

const char *file_access_find_program(const Confinement *confinement, const MountTable *table,
                                     const char *name, Arena *arena)
{
    const char *search_path = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        const char *path = arena_printf(arena, "%s/%s", *folder, name);
        if (g_path_is_absolute(*folder) && access(path, X_OK) == 0 &&
            !file_access_agent_controls(confinement, table, path, arena))
            return path;
    }
    return NULL;
}

static bool protect_with_links(const Builder *builder, const char *path, GError **error)
{
    mount_table_protect(builder->table, path);
    return mount_table_protect_links(builder->table, path, error);
}

static void add_system_rules(const Builder *builder)
{
    TextList places = {0};
    add_paths(builder->arena, &places, "/tmp:/run:/var/run:/dev/shm");
    add_path(builder->arena, &places, g_getenv("XDG_RUNTIME_DIR"));
    LIST_EACH (place, places)
        mount_table_set(builder->table, *place, ACCESS_PRIVATE);
    mount_table_set(builder->table, "/dev", ACCESS_DEVICES);
    mount_table_set(builder->table, "/proc", ACCESS_PROCESSES);
}

static const char *granted_path(const Builder *builder, const char *given)
{
    if (path_is_within(given, "~"))
        given = path_join(builder->arena, g_get_home_dir(), given + 1);
    return arena_take(builder->arena, g_canonicalize_filename(given, builder->workspace));
}

/* Paths inside the workspace are skipped: only may_write counts there, and a link there may be an agent's. */
static bool add_writable_rules(const Builder *builder, TextList *granted, GError **error)
{
    LIST_EACH (given, builder->confinement->writable) {
        const char *path = granted_path(builder, *given);
        const char *real = path_resolve(builder->arena, path);
        if (path_is_within(path, builder->workspace) || (real && path_is_within(real, builder->workspace)))
            continue;
        if (!real)
            return fail(error, ERROR_FAILED,
                        "the writable path %s does not exist; create it, or leave it out", path);
        mount_table_set(builder->table, real, ACCESS_WRITE);
        *LIST_PUSH(builder->arena, granted) = path;
    }
    LIST_EACH (path, *granted)
        if (mount_table_has_writable_link(builder->table, builder->workspace, *path))
            return fail(error, ERROR_FAILED,
                        "the writable path %s leads through a link that an agent could change; "
                        "give its real path",
                        *path);
    mount_table_set(builder->table, builder->workspace,
                    builder->confinement->may_write ? ACCESS_WRITE : ACCESS_READ);
    return true;
}

/* These sockets must be hidden, because a read-only mount does not keep a program from connecting. */
static void add_sockets(Arena *arena, TextList *paths)
{
    const char *tmux_folder = arena_printf(arena, "tmux-%u", getuid());
    const char *tmux_base = g_getenv("TMUX_TMPDIR");
    add_path(arena, paths, path_join(arena, "/tmp", tmux_folder));
    if (!text_is_empty(tmux_base))
        add_path(arena, paths, path_join(arena, tmux_base, tmux_folder));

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

/* Creates a folder that squadbus reads later, so that it can be mounted on before an agent creates it. */
static bool create_if_writable(const Builder *builder, const char *folder, GError **error)
{
    return mount_table_access(builder->table, folder) != ACCESS_WRITE || folder_make(folder, error);
}

/* Whether --sandbox-readable names this very path. */
static bool is_granted_readable(const Builder *builder, const char *path)
{
    const char *real = path_resolve(builder->arena, path);
    LIST_EACH (given, builder->confinement->readable)
        if (g_strcmp0(path_resolve(builder->arena, granted_path(builder, *given)), real) == 0)
            return true;
    return false;
}

/* A path that this host lacks is skipped, as a team's hosts differ. */
static bool add_readable_rules(const Builder *builder, TextList homes, GError **error)
{
    LIST_EACH (given, builder->confinement->readable) {
        const char *path = granted_path(builder, *given), *real = path_resolve(builder->arena, path);
        if (!real || mount_table_access(builder->table, real) == ACCESS_WRITE)
            continue;
        if (mount_table_has_writable_link(builder->table, builder->workspace, path))
            return fail(
                error, ERROR_FAILED,
                "the readable path %s leads through a link that an agent could change; give its real path",
                path);
        LIST_EACH (home, homes)
            if (path_resolve(builder->arena, *home) &&
                path_is_within(real, path_resolve(builder->arena, *home)))
                return fail(error, ERROR_FAILED, "the sandbox hides %s, which holds squadbus's keys", path);
        mount_table_reveal(builder->table, path);
        mount_table_replace(builder->table, real, real);
    }
    return true;
}

static TextList list_squadbus_homes(Arena *arena)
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

static bool add_secret_rules(const Builder *builder, TextList homes, GError **error)
{
    Arena *arena = builder->arena;
    TextList paths = {0}, secrets = user_home_secrets(&builder->home);
    LIST_EACH (home, homes) {
        if (access(*home, F_OK) != 0 && !create_if_writable(builder, *home, error))
            return false;
        *LIST_PUSH(arena, &paths) = *home;
    }
    add_sockets(arena, &paths);
    LIST_EACH (secret, secrets)
        if (access(*secret, F_OK) == 0 && !is_granted_readable(builder, *secret))
            *LIST_PUSH(arena, &paths) = *secret;

    LIST_EACH (path, paths)
        mount_table_set(builder->table, *path, ACCESS_HIDDEN);
    LIST_EACH (path, paths)
        if (!mount_table_protect_links(builder->table, *path, error))
            return false;
    return true;
}

/*
 * A path inside a hidden folder is granted only by its real name, because an agent may have made a link to
 * it.
 */
static bool check_grant(const Builder *builder, const char *path, GError **error)
{
    const char *real = path_resolve(builder->arena, path);
    bool inside_secret =
        real && mount_table_access(builder->table, path_parent(builder->arena, real)) == ACCESS_HIDDEN;
    if (mount_table_access(builder->table, path) == ACCESS_HIDDEN ||
        (inside_secret && !g_str_equal(real, path)))
        return fail(error, ERROR_FAILED,
                    "the sandbox hides %s, which holds keys or credentials; use another folder", path);
    user_home_show(&builder->home, path);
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
    return g_path_is_absolute(path) ? arena_text(arena, path)
                                    : path_join(arena, path_parent(arena, file), path);
}

/*
 * An agent can write a `.git` file that names any repository, but cannot make that repository point back to
 * the folder.
 */
static bool points_back(Arena *arena, const char *folder, const char *git_dir, const char *common_dir)
{
    const char *real = path_resolve(arena, git_dir), *back_pointer;
    if (!real)
        return false;
    if (common_dir) {
        back_pointer = read_git_pointer(arena, path_join(arena, git_dir, "gitdir"), "");
        return back_pointer &&
               g_strcmp0(path_resolve(arena, path_parent(arena, back_pointer)), folder) == 0 &&
               g_strcmp0(path_resolve(arena, common_dir), path_parent(arena, path_parent(arena, real))) == 0;
    }
    /* A submodule's git folder lies inside that of the repository above it. */
    const char *modules = strstr(real, "/.git/");
    return modules &&
           path_is_within(path_parent(arena, folder), arena_copy(arena, real, (size_t)(modules - real)));
}

static bool add_git_folder_rules(const Builder *builder, const char *path, bool should_show, GError **error)
{
    if (!path)
        return true;
    if (should_show && g_file_test(path_join(builder->arena, path, "HEAD"), G_FILE_TEST_IS_REGULAR))
        user_home_show(&builder->home, path);
    return protect_with_links(builder, path, error);
}

static void protect_project_settings(const Builder *builder, const char *folder)
{
    /* A .squadbus that an agent creates is harmless, because it counts only after `lead trust`. */
    mount_table_protect(builder->table, path_join(builder->arena, folder, ".squadbus"));
    /*
     * The user's own agent runs these settings unconfined. All of .claude is protected, so that no file is
     * added.
     */
    mount_table_protect(builder->table, path_join(builder->arena, folder, ".claude"));
    LIST_EACH (name, agents_combined()->project_settings)
        mount_table_protect(builder->table, path_join(builder->arena, folder, *name));
}

/*
 * Protects the repositories around the workspace. A worktree's own .git stays writable, because only commits
 * are ever taken from it.
 */
static bool add_repository_rules(const Builder *builder, GError **error)
{
    Arena *arena = builder->arena;
    const Confinement *confinement = builder->confinement;
    TextList instructions =
        parent_instructions(confinement->checkout ? confinement->shown_at : builder->workspace, arena);
    LIST_EACH (file, instructions)
        user_home_show(&builder->home, *file);
    for (const char *folder = confinement->checkout ? path_parent(arena, builder->workspace)
                                                    : builder->workspace;
         ; folder = path_parent(arena, folder)) {
        const char *git = path_join(arena, folder, ".git");
        const char *git_dir = read_git_pointer(arena, git, "gitdir: ");
        const char *common_dir =
            git_dir ? read_git_pointer(arena, path_join(arena, git_dir, "commondir"), "") : NULL;
        /* The repository that contains the workspace is shown, unless it is the home, as with dotfiles. */
        bool should_show = !confinement->checkout && !text_list_has(builder->home.homes, folder);
        if (should_show && g_file_test(git, G_FILE_TEST_EXISTS))
            user_home_show(&builder->home, folder);
        bool should_show_target = should_show && git_dir && points_back(arena, folder, git_dir, common_dir);
        if (!add_git_folder_rules(builder, git, should_show, error) ||
            !add_git_folder_rules(builder, common_dir, should_show_target, error) ||
            !add_git_folder_rules(builder, git_dir, should_show_target, error))
            return false;
        protect_project_settings(builder, folder);
        if (!folder[1])
            return true;
    }
}

static bool add_settings_rules(const Builder *builder, GError **error)
{
    Arena *arena = builder->arena;
    const AgentDescriptor *all = agents_combined();
    TextList places =
        text_list_concat(arena, text_list_concat(arena, all->folders, all->configs), all->settings);
    AgentDescriptorList descriptors = agents_all();
    LIST_EACH (agent, descriptors)
        if (agent->state_copied)
            *LIST_PUSH(arena, &places) = arena_printf(arena, "~/%s", agent->state_copied);
    TextList agent_paths = user_home_places(&builder->home, places);
    LIST_EACH (path, agent_paths)
        mount_table_protect(builder->table, *path);

    const char *config_folder = path_join(arena, g_get_user_config_dir(), "squadbus");
    const char *cache = caches_shared_folder(arena);
    return create_if_writable(builder, config_folder, error) &&
           protect_with_links(builder, config_folder, error) &&
           protect_with_links(builder, path_join(arena, config_folder, "config.yaml"), error) &&
           create_if_writable(builder, cache, error) && protect_with_links(builder, cache, error);
}

static bool add_squadbus_rules(const Builder *builder, GError **error)
{
    const char *folder = arena_take(builder->arena, program_folder());
    if (!g_str_equal(folder, builder->workspace))
        mount_table_protect(builder->table, folder);
    EACH_NAME (name, SQUADBUS_PROGRAMS)
        mount_table_set(builder->table, path_join(builder->arena, folder, *name), ACCESS_READ);
    const char *data = arena_take(builder->arena, data_path(""));
    user_home_show(&builder->home, data);
    return protect_with_links(builder, data, error);
}

/* What a program needs in order to start may lie in the home, or under /tmp or /run. */
static bool add_toolchain_rules(const Builder *builder, const Program *program, GError **error)
{
    const Confinement *confinement = builder->confinement;
    user_home_show_tools(&builder->home, program->environment);
    g_autoptr(Secrets) secrets = secrets_new(builder->arena, error);
    if (!secrets ||
        !user_home_show_settings(&builder->home, secrets, confinement->agent, program->environment, error))
        return false;
    LIST_EACH (path, confinement->programs)
        user_home_show_program(&builder->home, *path);
    if (confinement->agent)
        user_home_show_wrapper(&builder->home,
                               arena_take(builder->arena, g_find_program_in_path(confinement->agent)));
    LIST_EACH (path, confinement->agent_settings)
        user_home_show_agent_settings(&builder->home, *path);
    if (confinement->agent_config)
        user_home_show_named_programs(&builder->home, confinement->agent_config);
    if (!user_home_clean_folders(&builder->home, secrets, program->environment, error))
        return false;
    TextList downloads = caches_of_user(program->environment, builder->arena);
    LIST_EACH (path, downloads)
        user_home_show(&builder->home, *path);
    EACH_NAME (name, NAME_SERVICE_FILES)
        user_home_show(&builder->home, *name);
    return true;
}

MountTable *file_access_table(const Confinement *confinement, const Program *program, Arena *arena,
                              GError **error)
{
    g_autoptr(MountTable) table = mount_table_new(arena);
    Builder builder = {confinement, path_resolve(arena, sandbox_workspace_top(confinement)), table,
                       .arena = arena};
    if (!builder.workspace) {
        error_set_errno(error, ERROR_FAILED, "cannot enter %s", confinement->workspace);
        return NULL;
    }
    add_system_rules(&builder);
    TextList granted = {0}, homes = list_squadbus_homes(arena);
    if (!user_home_begin(&builder.home, table, builder.workspace, arena, error) ||
        !add_writable_rules(&builder, &granted, error) || !add_secret_rules(&builder, homes, error))
        return NULL;
    *LIST_PUSH(arena, &granted) = sandbox_workspace_top(confinement);
    if (confinement->mirror)
        mount_table_set(table, confinement->mirror, ACCESS_READ);
    if (confinement->trusted)
        mount_table_set(table, confinement->trusted, ACCESS_READ);
    LIST_EACH (path, granted)
        if (!check_grant(&builder, *path, error))
            return NULL;
    bool succeeded = add_toolchain_rules(&builder, program, error) &&
                     add_readable_rules(&builder, homes, error) && add_repository_rules(&builder, error) &&
                     add_settings_rules(&builder, error) && add_squadbus_rules(&builder, error);
    return succeeded ? g_steal_pointer(&table) : NULL;
}
