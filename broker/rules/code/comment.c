#include "broker/rules/code/comment.h"

#include "base/path_mention.h"
#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/tasks/fix.h"
#include "schemas/globs.h"

/* A session's agents are asked to list what they changed under this heading of their result. */
#define CHANGES_HEADING "### Changes"

enum {
    SEARCHED_TASKS = 200,
};

static Comment *comment_get(Context *ctx, int64_t id)
{
    return record_need(ctx, TEAM_KEY(ctx, TABLE_COMMENTS, id), &COMMENT_TYPE);
}

static Comment *comment_find(Context *ctx, int64_t id, GError **error)
{
    if (id >= 1 && id <= ctx->team->comments)
        return comment_get(ctx, id);
    error_set(error, ERROR_NOT_FOUND, "team %s has no comment %" PRId64, ctx->team->spec.name, id);
    return NULL;
}

static bool is_waiting(const Comment *comment)
{
    return !comment->task && !comment->dropped;
}

static Comment comment_view(Context *ctx, const Comment *comment)
{
    Comment view = *comment;
    if (!comment->task)
        return view;
    const Task *task = task_get(ctx, comment->task);
    const char *result = task->end.error ? task->end.error : task->end.result;
    view.member = task->owner;
    view.status = task->status;
    view.result = result ? arena_take(ctx->arena, text_clip(result, LIMIT_COMMENT_BYTES)) : NULL;
    return view;
}

static bool check_comment(const Context *ctx, const NewComment *given, GError **error)
{
    const CodePlace *place = &given->place;
    if (!given->text[strspn(given->text, " \t\r\n")])
        return fail(error, ERROR_INVALID, "the comment is empty");
    if ((place->line && text_is_empty(place->file)) ||
        (place->last_line && (!place->line || place->last_line < place->line)))
        return fail(error, ERROR_INVALID, "a line needs a file, and a range must not end before it begins");
    return ctx->team->comments < LIMIT_TEAM_COMMENTS ||
           fail(error, ERROR_LIMIT, "a team is limited to %d comments", (int)LIMIT_TEAM_COMMENTS);
}

static bool can_write(const Member *member)
{
    return member && !agent_is_shell(member->spec.agent) && !member->spec.read_only && !member->spec.leads &&
           !member_has_ended(member);
}

/* Whether the task's result says that the task changed the file. It may leave out leading folders. */
static bool reports_change(Context *ctx, const Task *task, const char *file)
{
    const char *result = task->end.result ? task->end.result : "";
    const char *changes = strstr(result, CHANGES_HEADING), *end = changes ? strstr(changes, "\n### ") : NULL;
    const char *text = end       ? arena_copy(ctx->arena, changes, (size_t)(end - changes))
                       : changes ? changes
                                 : result;
    const char *name = path_last_name(file);
    for (const char *at = text; *name && (at = strstr(at, name)); at++)
        if (path_mention_fit(text, at, file) >= 0)
            return true;
    return false;
}

static bool has_worked_on(Context *ctx, const Task *task, const char *file)
{
    LIST_EACH (glob, task->spec.paths)
        if (glob_covers(*glob, file))
            return true;
    return reports_change(ctx, task, file);
}

/* Without commits, the only evidence of who changed a file is what the tasks say. */
static const Task *latest_task_on_file(Context *ctx, const char *file)
{
    int64_t last = text_is_empty(file) ? 0 : ctx->team->counts.tasks;
    for (int64_t id = last; id > MAX(last - SEARCHED_TASKS, 0); id--) {
        const Task *task = task_get(ctx, id);
        if (task->attempts && task->owner && can_write(member_find(ctx, task->owner, NULL)) &&
            has_worked_on(ctx, task, file))
            return task;
    }
    return NULL;
}

/* Returns the member that takes a comment in a team without commits, or NULL if no member can write. */
static const char *choose_writer(Context *ctx, const Comment *comment)
{
    if (comment->member && can_write(member_find(ctx, comment->member, NULL)))
        return comment->member;
    for (int64_t id = 1; id <= ctx->team->members; id++)
        if (can_write(member_get(ctx, id)))
            return member_get(ctx, id)->spec.name;
    return NULL;
}

HANDLER(comment_add, CommentAdd, Comment)
{
    const char *key = request->given.key;
    Key index = key_with_hash(TEAM_KEY(ctx, TABLE_COMMENT_KEYS), key ? key : "");
    int64_t existing_id = store_get_number(ctx->store, index);
    if (existing_id) {
        *reply = comment_view(ctx, comment_get(ctx, existing_id));
        return true;
    }
    if (!check_comment(ctx, &request->given, error))
        return false;
    int64_t id = ++ctx->team->comments;
    const Task *work =
        request->work && request->work <= ctx->team->counts.tasks ? task_get(ctx, request->work) : NULL;
    if (!ctx->team->has_code)
        work = latest_task_on_file(ctx, request->given.place.file);
    Comment *comment = record_ensure(ctx, TEAM_KEY(ctx, TABLE_COMMENTS, id), &COMMENT_TYPE);
    *comment = (Comment){.given = request->given,
                         .id = id,
                         .excerpt = request->excerpt,
                         .work = work ? work->identity.id : 0,
                         .member = work ? work->owner : NULL,
                         .created_at = ctx->command->now};
    if (!text_is_empty(key))
        store_put_number(ctx->store, index, id);
    record_changed(ctx, comment);
    team_touch(ctx);
    *reply = *comment;
    return true;
}

HANDLER(list_comments, ListComments, CommentPage)
{
    Page page = {0};
    for (int64_t id = request->after; id < ctx->team->comments && !(reply->more = page_is_full(&page));
         id++) {
        if (!request->all && !is_waiting(comment_get(ctx, id + 1)))
            continue;
        Comment *view = LIST_PUSH(ctx->arena, &reply->comments);
        *view = comment_view(ctx, comment_get(ctx, id + 1));
        page_add(&page, &COMMENT_TYPE, view);
    }
    return true;
}

HANDLER(comment_drop, CommentDrop, Nothing)
{
    LIST_EACH (id, request->comments) {
        Comment *comment = comment_find(ctx, *id, error);
        if (!comment)
            return false;
        if (comment->task)
            return fail(error, ERROR_CONFLICT, "comment %" PRId64 " has been handed out, in task %" PRId64,
                        *id, comment->task);
        comment->dropped = true;
        record_changed(ctx, comment);
    }
    team_touch(ctx);
    return true;
}

static const char *format_remark(Context *ctx, const Comment *comment)
{
    const NewComment *given = &comment->given;
    g_autoptr(GString) heading = g_string_new(NULL);
    g_string_printf(heading, "Comment %" PRId64, comment->id);
    if (!text_is_empty(given->place.file))
        g_string_append_printf(heading, " is about %s", given->place.file);
    if (given->place.line)
        g_string_append_printf(heading, ":%" PRId64, given->place.line);
    if (given->place.last_line > given->place.line)
        g_string_append_printf(heading, "-%" PRId64, given->place.last_line);
    g_string_append(heading, comment->excerpt ? ", which read:" : ".");
    const char *place_text = comment->excerpt ? fix_quote(ctx, heading->str, comment->excerpt)
                                              : arena_take(ctx->arena, text_for_line(heading->str));
    if (text_is_empty(given->source))
        return arena_printf(ctx->arena, "%s\nThe lead writes: %s", place_text, given->text);
    const char *source = arena_printf(ctx->arena, "From outside the team (%s):", given->source);
    return arena_printf(ctx->arena, "%s\n%s", place_text, fix_quote(ctx, source, given->text));
}

bool comments_hand_out(Context *ctx, IntList comments, const char *to, GError **error)
{
    GHashTable *seen = context_new_set(ctx);
    IntList waiting = {0};
    FixRemarkList remarks = {0};
    LIST_EACH (id, comments) {
        const Comment *comment = comment_find(ctx, *id, error);
        if (!comment)
            return false;
        if (!is_waiting(comment) || !g_hash_table_add(seen, GINT_TO_POINTER(*id)))
            continue;
        *LIST_PUSH(ctx->arena, &waiting) = *id;
        *LIST_PUSH(ctx->arena, &remarks) =
            (FixRemark){format_remark(ctx, comment), comment->work,
                        .member = ctx->team->has_code ? NULL : choose_writer(ctx, comment)};
    }
    if (!remarks.len)
        return true;
    FixOrder order = {.template.spec = {.subject = "Address the comments",
                                        .assignee = to,
                                        .escalates = ctx->team->spec.one_run}};
    if (!fixes_add(ctx, &order, remarks, error))
        return false;
    for (size_t i = 0; i < waiting.len; i++) {
        Comment *comment = comment_get(ctx, waiting.items[i]);
        comment->task = remarks.items[i].fix;
        record_changed(ctx, comment);
    }
    return true;
}
