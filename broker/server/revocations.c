#include "broker/server/revocations.h"

#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "broker/rules/apply.h"

bool revocations_load(const char *home, TextList *keys, Arena *arena, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = NULL;
    size_t size;
    *keys = (TextList){0};
    if (!g_file_get_contents(arena_printf(arena, "%s/" HOME_REVOKED, home), &text, &size, &cause))
        return cause->code == G_FILE_ERROR_NOENT || fail(error, ERROR_STORAGE, "%s", cause->message);
    /* Each line is checked alone, so damage to the file loses only the damaged lines. */
    for (size_t start = 0, end = 0; end <= size; end++) {
        if (text[end] && text[end] != '\n')
            continue;
        text[end] = '\0';
        if (key_is_valid(text + start))
            *LIST_PUSH(arena, keys) = arena_text(arena, text + start);
        start = end + 1;
    }
    return true;
}

bool revocations_save(const char *home, Store *store, Database *database, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    store_begin(store);
    TextList revoked = rules_revoked_keys(store, arena), saved;
    store_abort(store);
    if (!revoked.len && !database)
        return true;
    if (!revocations_load(home, &saved, arena, error))
        return false;
    TextList all = text_list_union(saved, revoked, arena);
    /* A failure here ends the broker's lease, and the next active broker tries again. */
    if (database)
        database_merge_revoked(database, &all, arena, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    LIST_EACH (key, all)
        g_string_append_printf(text, "%s\n", *key);
    return all.len == saved.len ||
           (file_save(arena_printf(arena, "%s/" HOME_REVOKED, home), text->str, error) &&
            folder_sync(home, error));
}
