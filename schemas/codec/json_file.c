#include "schemas/codec/json_file.h"

#include "base/error.h"
#include "base/files.h"
#include "schemas/codec/json.h"

bool json_file_load(const RecordType *type, const char *path, void *record, Arena *arena, GError **error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    size_t size;
    if (!g_file_get_contents(path, &text, &size, &cause))
        return fail(error, cause->code == G_FILE_ERROR_NOENT ? ERROR_NOT_FOUND : ERROR_STORAGE, "%s",
                    cause->message);
    return json_parse_record(type, text, size, record, arena, &cause) ||
           fail(error, ERROR_INVALID, "%s is damaged: %s", path, cause->message);
}

bool json_file_save(const RecordType *type, const char *path, const void *record, GError **error)
{
    g_autofree char *text = json_print_record(type, record);
    return file_save(path, text, error);
}
