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

#define CHANGES (IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE)
#define DEFAULT_LOCK ".squadbus_refresh.lock"
/* An agent connects within this time of reading the token that it is going to spend. */
#define READ_TO_CONNECT (10 * SECOND)
/* An agent must not keep the user from refreshing, so it holds the lock briefly and seldom. */
#define LONGEST_HOLD (20 * SECOND)
#define BETWEEN_HOLDS (5 * MINUTE)
/* A lock that nobody has touched for this long was left by a process that was killed. */
#define STALE_AFTER MINUTE

enum {
    LOGIN_BYTES = 1 << 20,
    EVENTS_BYTES = 4096,
};

struct Login {
    char *original, *copy;
    char *agreed; /* what both files last held; NULL if the user is logged out */
    int changes;
    guint source;

    const AgentDescriptor *agent;
    char *lock;             /* a folder, as in Claude Code */
    guint hold_timer;       /* while we hold it */
    int64_t held_until;     /* the latest time at which the last hold ends */
    int64_t replaced_until; /* until then, the agent may still have a token that was replaced */
};

/* NULL unless it is a plain file: the agent could have made its copy a link to a secret. */
static char *read_file(const char *path)
{
    struct stat status;
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LOGIN_BYTES)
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
        const json_t *successor = json_object_get(after, key);
        bool is_token = json_string_length(value) &&
                        g_regex_match_simple("token|refresh|access|key", key, G_REGEX_CASELESS, 0);
        if (is_token ? !json_string_length(successor) : !keeps_tokens(value, successor))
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

static bool agree_on(Login *login, char **text, const char *path, GError **error)
{
    if (!(*text ? file_save(path, *text, error) : tree_remove(path, error)))
        return false;
    g_free(login->agreed);
    login->agreed = g_steal_pointer(text);
    return true;
}

static void release_lock(Login *login)
{
    if (login->hold_timer)
        rmdir(login->lock);
    g_clear_handle_id(&login->hold_timer, g_source_remove);
}

static bool reconcile(Login *login, GError **error)
{
    g_autofree char *real = realpath(login->original, NULL);
    g_autofree char *original = real ? read_file(real) : NULL, *copy = read_file(login->copy);
    if (g_strcmp0(original, login->agreed) != 0) {
        if (login->agreed)
            login->replaced_until = clock_monotonic() + READ_TO_CONNECT;
        return agree_on(login, &original, login->copy, error);
    }
    if (!original || !copy || g_str_equal(original, copy) || !is_refresh(original, copy))
        return true;
    bool saved = agree_on(login, &copy, real, error);
    release_lock(login);
    return saved;
}

static void reconcile_or_warn(Login *login)
{
    g_autoptr(GError) error = NULL;
    if (!reconcile(login, &error))
        g_warning("cannot share the login in %s: %s", login->original, error->message);
}

static gboolean on_changed(int fd, G_GNUC_UNUSED GIOCondition condition, void *login)
{
    g_autofree char *events = g_malloc(EVENTS_BYTES);
    if (read(fd, events, EVENTS_BYTES) > 0)
        reconcile_or_warn(login);
    return G_SOURCE_CONTINUE;
}

/* If inotify fails, as when the user's watches are used up, the files are still synchronised at the end. */
static void watch(Login *login, const char *user_folder, int private_folder)
{
    g_autofree char *folder = short_path(private_folder, ".");
    login->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (inotify_add_watch(login->changes, folder, CHANGES) < 0 ||
        inotify_add_watch(login->changes, user_folder, CHANGES) < 0)
        g_warning("cannot watch the login in %s: %s", user_folder, g_strerror(errno));
    if (login->changes >= 0)
        login->source = g_unix_fd_add(login->changes, G_IO_IN, on_changed, login);
}

static gboolean on_still_held(void *data)
{
    Login *login = data;
    reconcile_or_warn(login);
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
    if (ABS(clock_wall() - status.st_mtime * SECOND) < STALE_AFTER)
        return true;
    rmdir(login->lock);
    return false;
}

/*
 * Returns false if another process was quicker. If no lock can be made in the folder, the agent goes ahead.
 */
static bool take_lock(Login *login)
{
    if (login->hold_timer || (login->held_until && clock_monotonic() < login->held_until + BETWEEN_HOLDS))
        return true;
    if (mkdir(login->lock, S_IRWXU) != 0)
        return errno != EEXIST || !is_locked_by_another(login);
    login->held_until = clock_monotonic() + LONGEST_HOLD;
    login->hold_timer = g_timeout_add(SECOND, on_still_held, login);
    return true;
}

Admission login_admit(Login *login, const char *host)
{
    if (!login->agreed || !text_list_has(login->agent->login_hosts, host))
        return ADMIT_NOW;
    if (is_locked_by_another(login) || !take_lock(login))
        return ADMIT_LATER;
    /* Only now is it certain that nobody else is about to replace the login. */
    reconcile_or_warn(login);
    if (clock_monotonic() >= login->replaced_until)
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
                     .changes = -1, .agent = agent, .lock = g_build_filename(user_folder, lock, NULL)};
    if (g_file_test(login->original, G_FILE_TEST_EXISTS))
        watch(login, user_folder, private_folder);
    if (tree_remove(login->copy, error) && reconcile(login, error))
        return login;
    login_free(login);
    return NULL;
}

void login_free(Login *login)
{
    reconcile_or_warn(login);
    release_lock(login);
    tree_remove(login->copy, NULL);
    g_clear_handle_id(&login->source, g_source_remove);
    descriptor_close(login->changes);
    g_free(login->original);
    g_free(login->copy);
    g_free(login->lock);
    g_free(login->agreed);
    g_free(login);
}
