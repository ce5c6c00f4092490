#include "worker-shim/agents/claude_project.h"

#include <fcntl.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "client/repository.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/sandbox/untrusted_files.h"

#define MEMORY_FOLDER "memory"

/* These must match the way in which Claude Code names the folders of projects. */
enum {
    MAX_FOLDER_NAME_LENGTH = 200,
    HASH_FACTOR = 31,
    HASH_BASE = 36,
};

/*
 * The name that Claude Code gives a project's folder in `projects`. A long name is cut, and ends with a hash
 * of the path.
 */
static char *project_folder_name(const char *path)
{
    g_autofree char *text = g_utf8_make_valid(path, -1);
    g_autofree gunichar2 *units = g_utf8_to_utf16(text, -1, NULL, NULL, NULL);
    GString *folder_name = g_string_new(NULL);
    uint32_t hash = 0;
    for (const gunichar2 *unit = units; *unit; unit++) {
        g_string_append_c(folder_name, *unit <= G_MAXINT8 && g_ascii_isalnum(*unit) ? (char)*unit : '-');
        hash = hash * HASH_FACTOR + *unit;
    }
    if (folder_name->len > MAX_FOLDER_NAME_LENGTH) {
        g_string_append_c(g_string_truncate(folder_name, MAX_FOLDER_NAME_LENGTH), '-');
        /* MIN gives the absolute value of the hash, read as a signed number. */
        for (uint32_t rest = MIN(hash, -hash); rest; rest /= HASH_BASE)
            g_string_insert_c(folder_name, MAX_FOLDER_NAME_LENGTH + 1,
                              "0123456789abcdefghijklmnopqrstuvwxyz"[rest % HASH_BASE]);
    }
    return g_string_free(folder_name, FALSE);
}

bool claude_copy_memory(const Launch *launch, const char **folder, GError **error)
{
    const AgentProfile *profile = launch->profile;
    Arena *arena = launch->arena;
    *folder = NULL;
    if (!profile->project)
        return true;
    const char *home =
        launch->agent->state_folder ? agent_home_of_user(launch->agent, &profile->confinement, arena) : "";
    g_autofree char *folder_name = project_folder_name(repository_main_worktree(profile->project, arena));
    const char *user_memory =
        path_resolve(arena, arena_printf(arena, "%s/projects/%s/" MEMORY_FOLDER, home, folder_name));
    if (!user_memory)
        return true;
    g_auto(Descriptor) state_fd =
        untrusted_enter(open(profile->confinement.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), WORKER_STATE);
    g_autofree char *copy = short_path(state_fd, MEMORY_FOLDER);
    *folder =
        arena_printf(arena, "%s/" WORKER_STATE "/" MEMORY_FOLDER, sandbox_folder(&profile->confinement));
    /* After a restart, the worker keeps its existing copy, which the agent may have added to. */
    return untrusted_copy(user_memory, copy) || errno == EEXIST ||
           fail_errno(error, ERROR_STORAGE, "cannot copy %s", user_memory);
}

const char *claude_outer_instructions(const Launch *launch)
{
    static const char *const NAMES[] = {"CLAUDE.local.md", ".claude/CLAUDE.md", "CLAUDE.md"};
    Arena *arena = launch->arena;
    const char *folder = launch->profile->project, *instructions = NULL;
    const char *workspace = sandbox_workspace(&launch->profile->confinement, arena);
    while (folder && folder[1] && !path_is_within(workspace, folder = path_parent(arena, folder))) {
        for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
            g_autofree char *path = g_build_filename(folder, NAMES[i], NULL), *text = NULL;
            if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &text, NULL, NULL))
                instructions = arena_printf(arena, "Contents of %s:\n\n%s\n\n%s", path, text,
                                            instructions ? instructions : "");
        }
    }
    return instructions ? arena_take(arena, g_utf8_make_valid(instructions, -1)) : NULL;
}
