#include "lead/builtin.h"

#include "base/paths.h"
#include "client/user_input.h"
#include "schemas/codec/yaml.h"
#include "schemas/types.h"

const char *builtin_text(const char *name, Arena *arena, GError **error)
{
    g_autofree char *path = data_path(name);
    char *text;
    return g_file_get_contents(path, &text, NULL, error) ? arena_take(arena, text) : NULL;
}

bool builtin_decode(const RecordType *type, const char *name, void *record, Arena *arena, GError **error)
{
    const char *path = arena_take(arena, data_path(name));
    Bytes text;
    return user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error) &&
           yaml_decode(type, path, text, record, arena, error);
}
