#include "worker-shim/agents/login.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text_list.h"
#include "schemas/codec/json.h"

#define WATCHED_EVENTS (IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE)
#define DEFAULT_LOCK ".squadbus_refresh.lock"
/* An agent connects within this time of reading the refresh token that it is going to use. */
#define TOKEN_USE_WINDOW (10 * SECOND)
/* An agent must not keep the user from refreshing, so it holds the lock briefly and seldom. */
#define MAX_LOCK_HOLD (20 * SECOND)
#define MIN_TIME_BETWEEN_HOLDS (5 * MINUTE)
/* A lock that nobody has touched for this long was left by a process that was killed. */
#define STALE_LOCK_AGE MINUTE

enum {
    MAX_LOGIN_BYTES = 1 << 20,
    EVENTS_BYTES = 4096,
};

struct Login {
    char *original, *copy;
    char *synced_text; /* what both files last held; NULL if the user is logged out */
    int inotify_fd;
    guint source;

    const AgentDescriptor *agent;
    char *lock;                /* the path of the lock, which is a folder as in Claude Code */
    guint hold_timer;          /* runs while we hold the lock */
    int64_t held_until;        /* the latest time at which the last hold ends */
    int64_t stale_token_until; /* until then, the agent may still have a token that was replaced */
};

/* Returns NULL unless the path is a plain file, because the agent could have made its copy a link to a
 * secret. */
static char *read_file(const char *path)
{
    struct stat status;
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_LOGIN_BYTES)
        return NULL;
    g_autofree char *text = g_malloc0(status.st_size + 1);
    return read(fd, text, status.st_size) == status.st_size ? g_steal_pointer(&text) : NULL;
}

static bool keeps_tokens(json_t *before, const json_t *after)
{
    const char *key;
    json_t *value;
    json_object_foreach(before, key, value)
    {
        const json_t *new_value = json_object_get(after, key);
        bool is_token = json_string_length(value) &&
                        g_regex_match_simple("token|refresh|access|key", key, G_REGEX_CASELESS, 0);
        if (is_token ? !json_string_length(new_value) : !keeps_tokens(value, new_value))
            return false;
    }
    return true;
}

/* Whether the new text is a refreshed login, and neither a half-written file nor a logout. */
static bool is_refresh(const char *before, const char *after)
{
    g_autoptr(json_t) old = json_parse(before, strlen(before), NULL);
    g_autoptr(json_t) new = json_parse(after, strlen(after), NULL);
    return json_is_object(new) && keeps_tokens(old, new);
}

static bool save_synced_text(Login *login, char **text, const char *path, GError **error)
{
    if (!(*text ? file_save(path, *text, error) : tree_remove(path, error)))
        return false;
    g_free(login->synced_text);
    login->synced_text = g_steal_pointer(text);
    return true;
}

static void release_lock(Login *login)
{
    if (login->hold_timer)
        rmdir(login->lock);
    g_clear_handle_id(&login->hold_timer, g_source_remove);
}

static bool sync_files(Login *login, GError **error)
{
    g_autofree char *real_path = realpath(login->original, NULL);
    g_autofree char *original = real_path ? read_file(real_path) : NULL, *copy = read_file(login->copy);
    if (g_strcmp0(original, login->synced_text) != 0) {
        if (login->synced_text)
            login->stale_token_until = clock_monotonic() + TOKEN_USE_WINDOW;
        return save_synced_text(login, &original, login->copy, error);
    }
    if (!original || !copy || g_str_equal(original, copy) || !is_refresh(original, copy))
        return true;
    bool saved = save_synced_text(login, &copy, real_path, error);
    release_lock(login);
    return saved;
}

static void sync_or_warn(Login *login)
{
    g_autoptr(GError) error = NULL;
    if (!sync_files(login, &error))
        g_warning("cannot share the login in %s: %s", login->original, error->message);
}

static gboolean on_changed(int fd, G_GNUC_UNUSED GIOCondition condition, void *login)
{
    g_autofree char *events = g_malloc(EVENTS_BYTES);
    if (read(fd, events, EVENTS_BYTES) > 0)
        sync_or_warn(login);
    return G_SOURCE_CONTINUE;
}

/* If inotify fails, as when the user's watches are used up, the files are still synchronised at the end. */
static void watch_folders(Login *login, const char *user_folder, int private_folder)
{
    g_autofree char *folder = short_path(private_folder, ".");
    login->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (inotify_add_watch(login->inotify_fd, folder, WATCHED_EVENTS) < 0 ||
        inotify_add_watch(login->inotify_fd, user_folder, WATCHED_EVENTS) < 0)
        g_warning("cannot watch the login in %s: %s", user_folder, g_strerror(errno));
    if (login->inotify_fd >= 0)
        login->source = g_unix_fd_add(login->inotify_fd, G_IO_IN, on_changed, login);
}

static gboolean on_hold_timer(void *data)
{
    Login *login = data;
    sync_or_warn(login);
    if (clock_monotonic() >= login->held_until)
        release_lock(login);
    else if (login->hold_timer)
        utimensat(AT_FDCWD, login->lock, NULL, AT_SYMLINK_NOFOLLOW);
    return G_SOURCE_CONTINUE;
}

static bool is_locked_by_another(const Login *login)
{
    struct stat status;
    if (login->hold_timer || lstat(login->lock, &status) != 0)
        return false;
    if (ABS(clock_wall() - status.st_mtime * SECOND) < STALE_LOCK_AGE)
        return true;
    rmdir(login->lock);
    return false;
}

/*
 * Returns false if another process was quicker. If no lock can be made in the folder, the agent goes ahead.
 */
static bool take_lock(Login *login)
{
    if (login->hold_timer ||
        (login->held_until && clock_monotonic() < login->held_until + MIN_TIME_BETWEEN_HOLDS))
        return true;
    if (mkdir(login->lock, S_IRWXU) != 0)
        return errno != EEXIST || !is_locked_by_another(login);
    login->held_until = clock_monotonic() + MAX_LOCK_HOLD;
    login->hold_timer = g_timeout_add(SECOND, on_hold_timer, login);
    return true;
}

Admission login_admit(Login *login, const char *host)
{
    if (!login->synced_text || !text_list_has(login->agent->login_hosts, host))
        return ADMIT_NOW;
    if (is_locked_by_another(login) || !take_lock(login))
        return ADMIT_LATER;
    /* Only now is it certain that nobody else is about to replace the login. */
    sync_or_warn(login);
    if (clock_monotonic() >= login->stale_token_until)
        return ADMIT_NOW;
    if (login->hold_timer)
        login->held_until = 0;
    release_lock(login);
    return ADMIT_NEVER;
}

Login *login_share(const AgentDescriptor *agent, const char *user_folder, int private_folder, GError **error)
{
    const char *name = agent->login_file, *lock = agent->login_lock ? agent->login_lock : DEFAULT_LOCK;
    Login *login = g_new(Login, 1);
    *login = (Login){g_build_filename(user_folder, name, NULL), short_path(private_folder, name),
                     .inotify_fd = -1, .agent = agent, .lock = g_build_filename(user_folder, lock, NULL)};
    if (g_file_test(login->original, G_FILE_TEST_EXISTS))
        watch_folders(login, user_folder, private_folder);
    if (tree_remove(login->copy, error) && sync_files(login, error))
        return login;
    login_free(login);
    return NULL;
}

void login_free(Login *login)
{
    sync_or_warn(login);
    release_lock(login);
    tree_remove(login->copy, NULL);
    g_clear_handle_id(&login->source, g_source_remove);
    descriptor_close(login->inotify_fd);
    g_free(login->original);
    g_free(login->copy);
    g_free(login->lock);
    g_free(login->synced_text);
    g_free(login);
}
