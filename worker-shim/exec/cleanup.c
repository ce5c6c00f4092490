#include "worker-shim/exec/cleanup.h"

#include <sys/wait.h>

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/log.h"
#include "base/program.h"
#include "base/text.h"

#define RECORD_LOCK "lock"
#define RECORD_UNDO "undo" /* an argv, as GVariant text; written once the lock is held */

enum {
    UNDO_TRIES = 3,
};

int cleanup_record(const char *record, TextList undo, GError **error)
{
    g_autofree char *lock_path = g_build_filename(record, RECORD_LOCK, NULL);
    g_autofree char *undo_path = g_build_filename(record, RECORD_UNDO, NULL);
    g_autoptr(GVariant) argv = g_variant_ref_sink(g_variant_new_strv(undo.items, (gssize)undo.len));
    g_autofree char *text = g_variant_print(argv, FALSE);
    g_auto(Descriptor) lock = folder_make(record, error) ? file_lock(lock_path, error) : -1;
    return lock >= 0 && file_save(undo_path, text, error) ? g_steal_fd(&lock) : -1;
}

static char **read_undo_command(const char *record)
{
    g_autofree char *path = g_build_filename(record, RECORD_UNDO, NULL);
    g_autofree char *text = NULL;
    g_autoptr(GVariant) argv = g_file_get_contents(path, &text, NULL, NULL)
                                   ? g_variant_parse(G_VARIANT_TYPE_STRING_ARRAY, text, NULL, NULL, NULL)
                                   : NULL;
    return argv && g_variant_n_children(argv) ? g_variant_dup_strv(argv, NULL) : NULL;
}

/*
 * Podman cannot remove a container whose first process was killed with its monitor, until that process has
 * been reaped. The process may be our child, and may still be exiting.
 */
void cleanup_run(const char *record)
{
    g_auto(GStrv) argv = read_undo_command(record);
    g_autoptr(GError) error = NULL;
    g_autofree char *output = NULL;
    int status = 0;
    Program undo = {.argv = (const char *const *)argv, .directory = "/"};
    for (int tries = 0; tries < UNDO_TRIES && !error; tries++) {
        g_clear_pointer(&output, g_free);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        if (!argv || (program_run(&undo, &output, &status, &error) && status == 0)) {
            tree_remove(record, NULL);
            return;
        }
    }
    g_autofree char *command = g_strjoinv(" ", argv);
    g_autofree char *cause = text_for_line(error ? error->message : output);
    log_line("cannot clean up with `%s`: %s", command, cause);
}

TextList cleanup_list(const char *worker_folder, Arena *arena)
{
    return folder_paths(arena, path_join(arena, worker_folder, WORKER_RECORDS));
}

static bool is_abandoned(const char *record, Arena *arena)
{
    return g_file_test(arena_printf(arena, "%s/" RECORD_UNDO, record), G_FILE_TEST_EXISTS) &&
           !file_is_locked(arena_printf(arena, "%s/" RECORD_LOCK, record));
}

void cleanup_run_abandoned(const char *worker_folder, bool all)
{
    g_autoptr(Arena) arena = arena_new();
    TextList records = cleanup_list(worker_folder, arena);
    LIST_EACH (record, records)
        if (all || is_abandoned(*record, arena))
            cleanup_run(*record);
}
