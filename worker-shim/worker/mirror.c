#include "worker-shim/worker/mirror.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "client/feed.h"
#include "worker-shim/sandbox/sandbox.h"

struct Mirror {
    char *folder, *draft;
    Follower *follower;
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

static void on_feed(void *data, const Feed *feed, const GError *error)
{
    Mirror *mirror = data;
    if (error)
        return;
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
    *mirror = (Mirror){g_strdup(folder), g_strconcat(folder, ".draft", NULL), NULL, advanced, data};
    mirror->follower = feed_follow(client, &(FeedRead){.stream = FEED_SCRATCHPAD}, on_feed, mirror);
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    follower_free(mirror->follower);
    g_free(mirror->folder);
    g_free(mirror->draft);
    g_free(mirror);
}
