#include "worker-shim/agents/login.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "schemas/codec/json.h"

#define CHANGES (IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE)

enum {
    LOGIN_BYTES = 1 << 20,
    EVENTS_BYTES = 4096,
};

struct Login {
    char *users, *copy;
    char *agreed; /* what both last held; NULL if the user is logged out */
    int changes;
    guint source;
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

/* Not half a file, and not a logout. */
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

static bool reconcile(Login *login, GError **error)
{
    g_autofree char *real = realpath(login->users, NULL);
    g_autofree char *users = real ? read_file(real) : NULL, *copy = read_file(login->copy);
    if (g_strcmp0(users, login->agreed) != 0)
        return agree_on(login, &users, login->copy, error);
    if (!users || !copy || g_str_equal(users, copy) || !is_refresh(users, copy))
        return true;
    return agree_on(login, &copy, real, error);
}

static void reconcile_or_warn(Login *login)
{
    g_autoptr(GError) error = NULL;
    if (!reconcile(login, &error))
        g_warning("cannot share the login in %s: %s", login->users, error->message);
}

static gboolean on_changed(int fd, G_GNUC_UNUSED GIOCondition condition, void *login)
{
    g_autofree char *events = g_malloc(EVENTS_BYTES);
    if (read(fd, events, EVENTS_BYTES) > 0)
        reconcile_or_warn(login);
    return G_SOURCE_CONTINUE;
}

/* Without a watch, as when the user's are used up, the files are still brought into step at the end. */
static void watch(Login *login, const char *users_folder, int private_folder)
{
    g_autofree char *folder = short_path(private_folder, ".");
    login->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (inotify_add_watch(login->changes, folder, CHANGES) < 0 ||
        inotify_add_watch(login->changes, users_folder, CHANGES) < 0)
        g_warning("cannot watch the login in %s: %s", users_folder, g_strerror(errno));
    if (login->changes >= 0)
        login->source = g_unix_fd_add(login->changes, G_IO_IN, on_changed, login);
}

Login *login_share(const char *users_folder, int private_folder, const char *name, GError **error)
{
    Login *login = g_new(Login, 1);
    *login =
        (Login){g_build_filename(users_folder, name, NULL), short_path(private_folder, name), .changes = -1};
    if (g_file_test(login->users, G_FILE_TEST_EXISTS))
        watch(login, users_folder, private_folder);
    if (tree_remove(login->copy, error) && reconcile(login, error))
        return login;
    login_free(login);
    return NULL;
}

void login_free(Login *login)
{
    reconcile_or_warn(login);
    tree_remove(login->copy, NULL);
    g_clear_handle_id(&login->source, g_source_remove);
    descriptor_close(login->changes);
    g_free(login->users);
    g_free(login->copy);
    g_free(login->agreed);
    g_free(login);
}
