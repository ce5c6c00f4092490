#include "worker-shim/sandbox/new_settings.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "worker-shim/sandbox/untrusted_files.h"

/* It holds the workspace's path and then the names of the settings, each with a NUL. */
#define NOTE_FILE "missing-settings"
#define CLAUDE_FOLDER ".claude"
#define ASIDE_SUFFIX ".untrusted"

void new_settings_reserve(const char *workspace)
{
    g_autofree char *path = g_build_filename(workspace, CLAUDE_FOLDER, NULL);
    if (g_getenv("CLAUDE_CONFIG_DIR") || folder_has(g_get_home_dir(), CLAUDE_FOLDER))
        mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO);
}

bool new_settings_note_missing(const char *worker_folder, const char *workspace, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) note = g_string_new_len(workspace, (gssize)strlen(workspace) + 1);
    TextList names = {0};
    text_list_add_all(arena, &names, (const char *[]){".git", CLAUDE_FOLDER, NULL});
    /* A sandbox protects the whole of that folder, so a new entry there is the user's. */
    LIST_EACH (name, agents_combined()->project_settings)
        if (!path_is_within(*name, CLAUDE_FOLDER))
            *LIST_PUSH(arena, &names) = *name;
    LIST_EACH (name, names)
        if (!folder_has(workspace, *name))
            g_string_append_len(note, *name, (gssize)strlen(*name) + 1);
    const char *path = path_join(arena, worker_folder, NOTE_FILE);
    return g_file_set_contents_full(path, note->str, (gssize)note->len, G_FILE_SET_CONTENTS_NONE, 0600,
                                    NULL) ||
           fail_errno(error, ERROR_STORAGE, "cannot write %s", path);
}

/* The agent may have taken away the right to write to the folder. */
static bool rename_in(int folder, const char *from, const char *to)
{
    struct stat status;
    return renameat(folder, from, folder, to) == 0 ||
           (errno == EACCES && fstat(folder, &status) == 0 && fchmod(folder, status.st_mode | S_IRWXU) == 0 &&
            renameat(folder, from, folder, to) == 0);
}

/* If a link leads to the setting, that link is renamed, because its target may be anywhere. */
static const char *set_aside(const char *workspace, const char *name, Arena *arena)
{
    char *path = arena_printf(arena, "/%s", name);
    g_auto(Descriptor) folder = untrusted_open_deepest(workspace, path);
    const char *aside = arena_printf(arena, "%s" ASIDE_SUFFIX, path);
    for (int number = 2; folder_has(workspace, aside); number++)
        aside = arena_printf(arena, "%s" ASIDE_SUFFIX "-%d", path, number);
    const char *warning = arena_printf(
        arena,
        "%s%s appeared during its turn, and your own tools could run what it holds outside the sandbox",
        workspace, path);
    if (rename_in(folder, strrchr(path, '/') + 1, strrchr(aside, '/') + 1))
        return arena_printf(arena, "%s. So it is now %s. Read it, and rename it back while no member works",
                            warning, aside + 1);
    /* A teammate's turn may have ended at the same moment. */
    return errno == ENOENT ? NULL
                           : arena_printf(arena, "%s. Read it first, as it cannot be renamed: %s", warning,
                                          g_strerror(errno));
}

TextList new_settings_set_aside(const char *worker_folder, Arena *arena)
{
    const char *path = path_join(arena, worker_folder, NOTE_FILE);
    g_autofree char *note = NULL;
    size_t size;
    TextList notices = {0};
    if (!g_file_get_contents(path, &note, &size, NULL))
        return notices;
    const char *workspace = note;
    for (const char *name = note + strlen(note) + 1; name < note + size; name += strlen(name) + 1) {
        const char *notice = folder_has(workspace, name) ? set_aside(workspace, name, arena) : NULL;
        if (notice)
            *LIST_PUSH(arena, &notices) = arena_take(arena, g_utf8_make_valid(notice, -1));
    }
    unlink(path);
    return notices;
}
