#include "worker-shim/worker/scratchpad.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "schemas/names.h"
#include "schemas/session_files.h"
#include "worker-shim/sandbox/sandbox.h"

enum {
    MAX_NOTE_BYTES = 32768,
};

struct Scratchpad {
    char *folder, *temporary_path;
    Client *client;
    int64_t call;
    void (*on_synced)(void *data, int64_t revision);
    void *data;
};

/*
 * The file is renamed into place, so that no reader sees half of it. It is not synced to disk, because a new
 * shim starts afresh.
 */
static bool copy_file(const Scratchpad *scratchpad, const StateFile *file, GError **error)
{
    g_autofree char *path = g_build_filename(scratchpad->folder, file->path, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    const char *content = file->content ? file->content : "";
    unlink(scratchpad->temporary_path);
    g_auto(Descriptor) fd = open(scratchpad->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (!folder_make(parent, error))
        return false;
    if (fd >= 0 && write_all(fd, content, strlen(content)) && rename(scratchpad->temporary_path, path) == 0)
        return true;
    error_set_errno(error, ERROR_STORAGE, "cannot write %s", path);
    /* A missing file is better than an outdated one. */
    unlink(path);
    return false;
}

static void on_feed(void *data, const void *reply, const GError *error);

/* The read is retried for ever, because no turn begins until the folder has caught up. */
static void read_more(Scratchpad *scratchpad, int64_t cursor)
{
    FeedRead request = {.stream = FEED_SCRATCHPAD, .after = cursor, .wait = true};
    scratchpad->call = client_send_retrying(scratchpad->client, OP_FEED_READ, &request, on_feed, scratchpad);
}

static void on_feed(void *data, const void *reply, const GError *error)
{
    Scratchpad *scratchpad = data;
    const Feed *feed = reply;
    if (error)
        return;
    if (!feed->ended)
        read_more(scratchpad, feed->cursor);
    LIST_EACH (file, feed->files) {
        g_autoptr(GError) cause = NULL;
        if (!copy_file(scratchpad, file, &cause))
            log_line("%s", cause->message);
    }
    scratchpad->on_synced(scratchpad->data, feed->cursor);
}

Scratchpad *scratchpad_new(Client *client, const char *worker_folder,
                           void (*on_synced)(void *data, int64_t revision), void *data, GError **error)
{
    g_autofree char *folder = g_build_filename(worker_folder, WORKER_SCRATCHPAD, NULL);
    if (!tree_remove(folder, error) || !folder_make(folder, error))
        return NULL;
    Scratchpad *scratchpad = g_new(Scratchpad, 1);
    *scratchpad =
        (Scratchpad){g_strdup(folder), g_strconcat(folder, ".draft", NULL), client, 0, on_synced, data};
    read_more(scratchpad, 0);
    return scratchpad;
}

void scratchpad_free(Scratchpad *scratchpad)
{
    client_forget(scratchpad->client, scratchpad->call);
    g_free(scratchpad->folder);
    g_free(scratchpad->temporary_path);
    g_free(scratchpad);
}

/* Returns NULL if the note is missing or blank. */
static const char *read_note(const Shim *shim, const char *name, Arena *arena)
{
    g_autofree char *path = g_build_filename(shim->folder, WORKER_SCRATCHPAD, name, NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !*g_strstrip(text))
        return NULL;
    return arena_take(arena, text_clip(text, MAX_NOTE_BYTES));
}

static const char *domain_note(const Assignment *assignment)
{
    LIST_EACH (note, assignment->team->notes.last_notes)
        if (assignment->task && name_equal(note->name, assignment->task->spec.domain))
            return note->value;
    return NULL;
}

ScratchpadExcerpt scratchpad_excerpt(const Shim *shim, Arena *arena)
{
    const Member *member = shim_member(shim);
    const ConversationState *conversation = &member->conversation;
    bool in_session = shim->assignment->team->spec.session;
    ScratchpadExcerpt excerpt = {.focus = in_session ? read_note(shim, FOCUS_FILE, arena) : NULL,
                                 .domain_note = domain_note(shim->assignment)};
    /*
     * An agent needs the notes if it has no history, as a `command` agent never has, or if a crash may have
     * cut its history short.
     */
    bool is_fresh = !shim->conversation.briefed, has_crashed = member->restarts.failures > 0;
    if ((!is_fresh && !has_crashed) || (!in_session && !member->relays))
        return excerpt;
    excerpt.relay_note = read_note(shim, arena_printf(arena, RELAY_NOTE_PATTERN, member->spec.name), arena);
    if (conversation->summarised)
        excerpt.summary = read_note(shim, arena_printf(arena, SUMMARY_PATTERN, member->spec.name), arena);
    bool lost_context =
        member->relays || (shim->worker.is_persistent && conversation->served && !excerpt.summary);
    excerpt.takes_over = in_session && !excerpt.relay_note && (has_crashed || lost_context);
    if (excerpt.takes_over && conversation->last_note)
        excerpt.last_task_note = read_note(shim, conversation->last_note, arena);
    return excerpt;
}
