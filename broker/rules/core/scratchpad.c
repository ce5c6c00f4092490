#include "broker/rules/core/scratchpad.h"

#include <string.h>

#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "schemas/names.h"

#define RELAY_FOLDER "relay/"

static Key file_key(Context *ctx, Table table, const char *path)
{
    return key_with_text(TEAM_KEY(ctx, table), path, strlen(path));
}

static bool read_metadata(Context *ctx, const char *path, StateFile *file)
{
    return store_get(ctx->store, file_key(ctx, TABLE_FILES, path), &STATE_FILE_TYPE, file, ctx->arena);
}

bool scratchpad_read(Context *ctx, const char *path, StateFile *file)
{
    StateFile body;
    if (!read_metadata(ctx, path, file))
        return false;
    record_read(ctx, file_key(ctx, TABLE_CONTENTS, path), &STATE_FILE_TYPE, &body);
    file->content = body.content;
    return true;
}

/*
 * Shims and `lead state export` create real files at these paths, so a path must not lead out of its folder.
 */
bool scratchpad_check_path(const char *path, GError **error)
{
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    g_autofree char *printable = text_for_line(path);
    const char *const *names = (const char *const *)segments;
    bool valid = !g_strv_contains(names, "") && !g_strv_contains(names, ".") &&
                 !g_strv_contains(names, "..") && g_str_equal(printable, path);
    return valid || fail(error, ERROR_INVALID,
                         "'%s' is not a path within the scratchpad, such as notes/api.md", printable);
}

static bool check_no_file_folder_clash(Context *ctx, const char *path, GError **error)
{
    if (store_has_any(ctx->store, file_key(ctx, TABLE_FILES, arena_printf(ctx->arena, "%s/", path))))
        return fail(error, ERROR_CONFLICT, "%s is a folder of the scratchpad", path);
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = arena_copy(ctx->arena, path, (size_t)(slash - path));
        if (read_metadata(ctx, folder, &(StateFile){0}))
            return fail(error, ERROR_CONFLICT, "%s is a file of the scratchpad, not a folder", folder);
    }
    return true;
}

static bool check_may_write(Context *ctx, const char *path, GError **error)
{
    if (!ctx->self ||
        !g_str_has_prefix(context_fold_name(ctx, arena_printf(ctx->arena, "%s/", path)), RELAY_FOLDER))
        return true;
    const char *own_note_path = arena_printf(ctx->arena, RELAY_FOLDER "%s.md", ctx->self->spec.name);
    return g_str_equal(path, own_note_path) ||
           fail(error, ERROR_FORBIDDEN, "of the relay notes, you may write only your own: %s", own_note_path);
}

static bool write_file(Context *ctx, const StatePut *request, const char *author, StateFile *file,
                       GError **error)
{
    const char *path = request->path, *content = request->content ? request->content : "";
    bool exists = request->append ? scratchpad_read(ctx, path, file) : read_metadata(ctx, path, file);
    if (request->if_version.set && request->if_version.value != file->version)
        return fail(error, ERROR_CONFLICT, "%s is at version %" PRId64 ", not %" PRId64 "; read it again",
                    path, file->version, request->if_version.value);
    if (!exists && !check_no_file_folder_clash(ctx, path, error))
        return false;
    if (file->content)
        content = arena_printf(ctx->arena, "%s%s", file->content, content);
    int64_t size = (int64_t)strlen(content), total = ctx->team->scratchpad_bytes - file->size + size;
    if (size > LIMIT_TEXT_BYTES)
        return fail(error, ERROR_LIMIT, "a scratchpad file is limited to %d MiB",
                    (int)(LIMIT_TEXT_BYTES >> 20));
    if (total > LIMIT_SCRATCHPAD_BYTES)
        return fail(error, ERROR_LIMIT, "a team's scratchpad is limited to %d MiB",
                    (int)(LIMIT_SCRATCHPAD_BYTES >> 20));

    store_delete(ctx->store, TEAM_KEY(ctx, TABLE_FILE_CHANGES, file->revision));
    ctx->team->scratchpad_bytes = total;
    *file = (StateFile){.path = path,
                        .version = file->version + 1,
                        .size = size,
                        .by = author,
                        .updated_at = ctx->command->now,
                        .revision = ++ctx->team->scratchpad};
    store_put(ctx->store, file_key(ctx, TABLE_FILES, path), &STATE_FILE_TYPE, file);
    store_put(ctx->store, file_key(ctx, TABLE_CONTENTS, path), &STATE_FILE_TYPE,
              &(StateFile){.content = content});
    store_put(ctx->store, TEAM_KEY(ctx, TABLE_FILE_CHANGES, file->revision), &STATE_FILE_TYPE,
              &(StateFile){.path = path});
    event_add(ctx, (Event){.type = EVENT_STATE_WRITTEN, .member = author, .text = path});
    notify(ctx, TOPIC_SCRATCHPAD, 0);
    return true;
}

void scratchpad_append(Context *ctx, const char *path, const char *text)
{
    write_file(ctx, &(StatePut){.path = path, .content = text, .append = true}, SYSTEM_NAME, &(StateFile){0},
               NULL);
}

bool scratchpad_write(Context *ctx, const char *path, const char *text, const char *author, GError **error)
{
    return scratchpad_check_path(path, error) &&
           write_file(ctx, &(StatePut){.path = path, .content = text}, author, &(StateFile){0}, error);
}

HANDLER(state_put, StatePut, StateFile)
{
    return fence_check(ctx, request->fence, error) && scratchpad_check_path(request->path, error) &&
           check_may_write(ctx, request->path, error) &&
           write_file(ctx, request, ctx->self ? ctx->self->spec.name : LEAD_NAME, reply, error);
}

HANDLER(state_get, StateGet, StateFile)
{
    return scratchpad_check_path(request->path, error) &&
           (scratchpad_read(ctx, request->path, reply) ||
            fail(error, ERROR_NOT_FOUND, "the scratchpad has no file %s", request->path));
}

HANDLER(list_state, ListState, StatePage)
{
    Page page = {0};
    Key last = file_key(ctx, TABLE_FILES, request->after ? request->after : "");
    SCAN_EACH (scan, ctx->store, scan_after(TEAM_KEY(ctx, TABLE_FILES), last)) {
        if ((reply->more = page_is_full(&page)))
            break;
        StateFile *file = LIST_PUSH(ctx->arena, &reply->files);
        record_read(ctx, scan.key, &STATE_FILE_TYPE, file);
        page_add(&page, &STATE_FILE_TYPE, file);
    }
    return true;
}
