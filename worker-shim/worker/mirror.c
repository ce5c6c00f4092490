#include "worker-shim/worker/mirror.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "worker-shim/sandbox/sandbox.h"

struct Mirror {
    char *folder, *draft;
    Client *client;
    int64_t call;
    void (*advanced)(void *data, int64_t revision);
    void *data;
};

/* By a rename, so that a reader never sees half a file. Not synced: a new shim starts from nothing. */
static bool copy_file(const Mirror *mirror, const StateFile *file, GError **error)
{
    g_autofree char *path = g_build_filename(mirror->folder, file->path, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    const char *content = file->content ? file->content : "";
    unlink(mirror->draft);
    g_auto(Descriptor) fd = open(mirror->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (!folder_make(parent, error))
        return false;
    if (fd >= 0 && write_all(fd, content, strlen(content)) && rename(mirror->draft, path) == 0)
        return true;
    error_set_errno(error, ERROR_STORAGE, "cannot write %s", path);
    /* No copy is better than one that is out of date. */
    unlink(path);
    return false;
}

static void on_feed(void *data, const void *reply, const GError *error);

/* It never gives up, as no turn begins until the mirror has caught up. */
static void read_on(Mirror *mirror, int64_t cursor)
{
    FeedRead request = {.stream = FEED_SCRATCHPAD, .after = cursor, .wait = true};
    mirror->call = client_insist(mirror->client, OP_FEED_READ, &request, on_feed, mirror);
}

static void on_feed(void *data, const void *reply, const GError *error)
{
    Mirror *mirror = data;
    const Feed *feed = reply;
    if (error)
        return;
    if (!feed->ended)
        read_on(mirror, feed->cursor);
    LIST_EACH (file, feed->files) {
        g_autoptr(GError) cause = NULL;
        if (!copy_file(mirror, file, &cause))
            log_line("%s", cause->message);
    }
    mirror->advanced(mirror->data, feed->cursor);
}

Mirror *mirror_new(Client *client, const char *worker_folder, void (*advanced)(void *data, int64_t revision),
                   void *data, GError **error)
{
    g_autofree char *folder = g_build_filename(worker_folder, WORKER_SCRATCHPAD, NULL);
    if (!tree_remove(folder, error) || !folder_make(folder, error))
        return NULL;
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){g_strdup(folder), g_strconcat(folder, ".draft", NULL), client, 0, advanced, data};
    read_on(mirror, 0);
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    client_forget(mirror->client, mirror->call);
    g_free(mirror->folder);
    g_free(mirror->draft);
    g_free(mirror);
}
