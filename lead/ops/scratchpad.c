#include "lead/ops/scratchpad.h"

#include "schemas/codec/fields.h"

typedef struct {
    const char *folder;
    StateFileList *saved;
    Arena *arena;
} Export;

static bool save_files(void *data, const void *batch, GError **error)
{
    Export *export = data;
    LIST_EACH (file, ((const Feed *)batch)->files) {
        g_autofree char *path = g_build_filename(export->folder, file->path, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        if (g_mkdir_with_parents(parent, 0777) != 0)
            return fail_errno(error, ERROR_FAILED, "cannot create %s", parent);
        if (!g_file_set_contents_full(path, file->content ? file->content : "", -1, G_FILE_SET_CONTENTS_NONE,
                                      0666, error))
            return false;
        file->content = NULL;
        record_detach(&STATE_FILE_TYPE, file, export->arena);
        *LIST_PUSH(export->arena, export->saved) = *file;
    }
    return true;
}

bool lead_export_scratchpad(Lead *lead, const char *folder, StateFileList *saved, GError **error)
{
    if (!*folder)
        return fail(error, ERROR_INVALID, "the folder's name is empty");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (entries ? g_dir_read_name(entries) != NULL : g_file_test(folder, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_CONFLICT, "%s exists and is not an empty folder; name another", folder);
    *saved = (StateFileList){0};
    return lead_visit_feed(lead, &(FeedRead){.stream = FEED_SCRATCHPAD}, save_files,
                           &(Export){folder, saved, lead->arena}, error);
}
