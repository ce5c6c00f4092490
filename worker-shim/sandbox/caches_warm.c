/*
 * Fills a sandbox's caches from the user's. Failures are ignored, as the tool then downloads what is missing.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "schemas/codec/json.h"
#include "worker-shim/sandbox/caches.h"

enum {
    PROJECT_DEPTH = 4,
    COPY_BYTES = 1 << 30,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

typedef struct {
    const char *user_folder, *cache_folder;
    GRegex *wanted, *linked;
} Transfer;

/* The pattern must match a whole text, and not just a part of it. */
static GRegex *compile_anchored(const char *pattern)
{
    g_autofree char *anchored = g_strdup_printf("^(?:%s)$", pattern);
    return g_regex_new(anchored, G_REGEX_RAW, 0, NULL);
}

/* Returns NULL at the end. It looks up the entry's type where the file system does not give it. */
static struct dirent *next_entry(DIR *folder)
{
    struct dirent *entry;
    do
        entry = folder ? readdir(folder) : NULL;
    while (entry && (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, "..")));
    struct stat status;
    if (entry && entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        entry->d_type = IFTODT(status.st_mode);
    return entry;
}

static void list_names(const char *path, int depth, TextList *names, Arena *arena)
{
    g_autoptr(DIR) folder = opendir(path);
    for (struct dirent *entry; (entry = next_entry(folder));) {
        const char *name = entry->d_name;
        if (entry->d_type != DT_DIR)
            *LIST_PUSH(arena, names) = arena_text(arena, name);
        else if (depth > 1 && *name != '.' && !g_str_equal(name, "node_modules"))
            list_names(arena_printf(arena, "%s/%s", path, name), depth - 1, names, arena);
    }
}

static bool project_uses_tool(const ToolCache *tool, TextList names)
{
    if (!tool->projects)
        return true;
    g_autoptr(GRegex) project_file = compile_anchored(tool->projects);
    LIST_EACH (name, names)
        if (g_regex_match(project_file, *name, 0, NULL))
            return true;
    return false;
}

/* A tool may be reading the old file, so the new one takes its place in one step. */
static void copy_if_newer(const char *from, const char *to)
{
    struct stat from_status, to_status;
    if (stat(from, &from_status) != 0 ||
        (lstat(to, &to_status) == 0 && to_status.st_mtime >= from_status.st_mtime))
        return;
    g_autofree char *draft = g_strconcat(to, ".XXXXXX", NULL);
    g_auto(Descriptor) source = open(from, O_RDONLY | O_CLOEXEC);
    g_auto(Descriptor) copy = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, (int)(from_status.st_mode & 0777));
    ssize_t sent = 1;
    while (sent > 0)
        sent = sendfile(copy, source, NULL, COPY_BYTES);
    if (sent < 0 || futimens(copy, (struct timespec[]){from_status.st_atim, from_status.st_mtim}) != 0 ||
        rename(draft, to) != 0)
        unlink(draft);
}

/* An existing entry is left alone. */
static void make_link(const char *target, const char *path)
{
    G_GNUC_UNUSED int ignored = symlink(target, path);
}

static bool should_link(const Transfer *transfer, const char *name)
{
    return transfer->linked && g_regex_match(transfer->linked, name, 0, NULL);
}

/* The entry's path in the tool's folder, with a slash after a folder's name. Returns NULL if it is not a
 * download. */
static char *wanted_name(const Transfer *transfer, const char *path, const struct dirent *entry)
{
    g_autofree char *name = g_strconcat(path, entry->d_name, NULL);
    return g_regex_match(transfer->wanted, name, 0, NULL)
               ? g_strconcat(name, entry->d_type == DT_DIR ? "/" : "", NULL)
               : NULL;
}

/* `path` is empty or ends with a slash. */
static void transfer_folder(const Transfer *transfer, const char *path)
{
    g_autofree char *source = g_strconcat(transfer->user_folder, "/", path, NULL);
    g_autoptr(DIR) folder = opendir(source);
    for (struct dirent *entry; (entry = next_entry(folder));) {
        g_autofree char *name = wanted_name(transfer, path, entry);
        if (!name)
            continue;
        g_autofree char *from = g_strconcat(source, entry->d_name, NULL);
        g_autofree char *to = g_strconcat(transfer->cache_folder, "/", path, entry->d_name, NULL);
        if (should_link(transfer, name)) {
            make_link(from, to);
        } else if (entry->d_type == DT_LNK) {
            g_autofree char *target = g_file_read_link(from, NULL);
            make_link(target ? target : from, to);
        } else if (entry->d_type == DT_REG) {
            copy_if_newer(from, to);
        } else if (entry->d_type == DT_DIR) {
            mkdir(to, 0700);
            transfer_folder(transfer, name);
        }
    }
}

/*
 * Removes links to files that the user has cleaned out of their cache, as a tool would neither read nor
 * replace such a link. Returns whether a download was lost.
 */
static bool drop_dead_links(const Transfer *transfer, const char *path)
{
    g_autofree char *cache_folder = g_strconcat(transfer->cache_folder, "/", path, NULL);
    g_autoptr(DIR) folder = opendir(cache_folder);
    bool lost = false;
    for (struct dirent *entry; (entry = next_entry(folder));) {
        bool is_dead = entry->d_type == DT_LNK && faccessat(dirfd(folder), entry->d_name, F_OK, 0) != 0;
        g_autofree char *name =
            is_dead || entry->d_type == DT_DIR ? wanted_name(transfer, path, entry) : NULL;
        if (name && is_dead)
            lost |= unlinkat(dirfd(folder), entry->d_name, 0) == 0 && should_link(transfer, name);
        else if (name && !should_link(transfer, name))
            lost |= drop_dead_links(transfer, name);
    }
    return lost;
}

static void import_downloads(const ToolCache *tool, const char *user_folder, const char *shared, Arena *arena)
{
    /* The lock keeps members that start together from using a half-filled cache. */
    g_auto(Descriptor) lock = file_lock_waiting(arena_printf(arena, "%s.lock", shared), NULL);
    if (lock < 0)
        return;
    g_autoptr(GRegex) wanted = compile_anchored(tool->downloads);
    g_autoptr(GRegex) linked = tool->link ? compile_anchored(tool->link) : NULL;
    Transfer transfer = {user_folder, shared, wanted, linked};
    if (drop_dead_links(&transfer, "") && tool->all_or_nothing)
        tree_remove(shared, NULL);
    transfer.cache_folder = caches_folder(tool, arena);
    if (user_folder && folder_make(transfer.cache_folder, NULL))
        transfer_folder(&transfer, "");
}

/*
 * Whether the tool finds the user's settings above the project by itself. With a link as well, the tool would
 * read the settings twice, and repeat every item of their lists.
 */
static bool finds_settings(const ToolCache *tool, const char *user_folder, Arena *arena)
{
    const char *above = path_parent(arena, user_folder), *real = path_resolve(arena, above);
    return tool->found_above && real && path_is_within(arena_take(arena, g_get_current_dir()), real) &&
           g_str_equal(arena_take(arena, g_path_get_basename(user_folder)), tool->found_above);
}

static void warm_tool(const ToolCache *tool, TextList names, Arena *arena)
{
    const char *user_folder = tool->user.len ? tool->user.items[0] : NULL,
               *cache_folder = caches_folder(tool, arena);
    const char *shared = arena_printf(arena, INSIDE_CACHE "/%s", tool->name);
    LIST_EACH (entry, tool->share) {
        const char *name = arena_copy(arena, *entry, strcspn(*entry, "/"));
        const char *target = arena_printf(arena, "%s/%s", shared, name);
        if (folder_make(cache_folder, NULL) && folder_make(strchr(*entry, '/') ? target : shared, NULL))
            make_link(target, arena_printf(arena, "%s/%s", cache_folder, name));
    }
    LIST_EACH (name, tool->settings)
        if (user_folder && folder_has(user_folder, *name) && !finds_settings(tool, user_folder, arena))
            make_link(arena_printf(arena, "%s/%s", user_folder, *name),
                      arena_printf(arena, "%s/%s", cache_folder, *name));
    if (tool->downloads && project_uses_tool(tool, names))
        import_downloads(tool, user_folder, shared, arena);
}

static bool warm_all(const char *text, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    WarmJob job;
    if (!json)
        return fail(error, ERROR_INVALID, "its job is not JSON");
    if (!json_decode(&WARM_JOB_TYPE, json, &job, arena, error))
        return false;
    TextList names = {0};
    if (job.project)
        list_names(job.project, PROJECT_DEPTH, &names, arena);
    LIST_EACH (tool, job.tools)
        warm_tool(tool, names, arena);
    descriptor_close(open(job.mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    return true;
}

int caches_warm(char **words, GError **error)
{
    if (!words[0] || !words[1]) {
        error_set(error, ERROR_INVALID, "squadbus starts this command itself, with a job and a program");
    } else if (warm_all(words[0], error)) {
        execvp(words[1], words + 1);
        error_set_errno(error, ERROR_FAILED, "cannot run %s", words[1]);
    }
    return STATUS_FAILED;
}
