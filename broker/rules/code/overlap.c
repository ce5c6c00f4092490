#include "broker/rules/code/overlap.h"

#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/member.h"
#include "broker/rules/tasks/task.h"

enum {
    MAX_NAMED_PLACES = 10,
    PATH_BYTES = 200,
};

/* Whether the task's changes are meant to be merged with those of other tasks. */
static bool contributes_code(const Task *task, const Member *member)
{
    return member->spec.worktree && !member->spec.read_only && !member->spec.isolated && !task->spec.duty &&
           !task->spec.discards;
}

void overlap_begin_claim(Context *ctx, Task *task, const Member *member)
{
    task->code.reports_edits = false;
    if (!contributes_code(task, member))
        return;
    SCAN_EACH (scan, ctx->store, tasks_with_status(ctx, TASK_IN_PROGRESS)) {
        Task *other = task_get(ctx, key_last_number(&scan.key));
        if (other == task || !other->holder || !contributes_code(other, member_get(ctx, other->holder)))
            continue;
        task->code.reports_edits = true;
        /* Only a task that has run alone lacks `reports_edits`, so if `other` has it, the rest do too. */
        if (other->code.reports_edits)
            return;
        other->code.reports_edits = true;
        record_changed(ctx, other);
        member_changed(ctx, member_get(ctx, other->holder));
    }
}

void overlap_end_task(Context *ctx, const Task *task)
{
    if (!task->holder || !task->code.reports_edits)
        return;
    INBOX_EACH (message, ctx, task->holder)
        if (message->type == MAIL_HINT)
            mail_bounce(ctx, message, "the task ended before the agent read its inbox", false);
}

/*
 * Git cannot merge two changes that touch the same gap between lines, even if they change only neighbouring
 * lines.
 */
static bool edits_touch(const LineEdit *one, const LineEdit *other)
{
    if (one->version == other->version)
        return one->first <= other->last && other->first <= one->last;
    LIST_EACH (anchor, one->anchors)
        LIST_EACH (other_anchor, other->anchors)
            if (*anchor == *other_anchor)
                return true;
    return false;
}

static bool edits_conflict(const LineEdit *one, const LineEdit *other)
{
    bool is_same_change =
        one->content == other->content && one->last - one->first == other->last - other->first;
    return g_str_equal(one->path, other->path) && !is_same_change && edits_touch(one, other);
}

/*
 * A change keeps growing while its agent works, so it counts as announced if it touches any announced place.
 */
static bool is_announced(const TaskEdits *edits, int64_t other_task, const LineEdit *edit)
{
    LIST_EACH (known, edits->known)
        if (known->task == other_task && g_str_equal(known->edit->path, edit->path) &&
            edits_touch(known->edit, edit))
            return true;
    return false;
}

static void record_announced(Context *ctx, TaskEdits *edits, int64_t other_task, const LineEdit *edit)
{
    *LIST_PUSH(ctx->arena, &edits->known) = (KnownOverlap){other_task, edit};
    record_changed(ctx, edits);
}

/* Returns the places that have not been announced yet, as a list for a message, or NULL if there are none. */
static const char *find_new_overlaps(Context *ctx, TaskEdits *caller_edits, TaskEdits *other_edits)
{
    const char *places = "";
    int count = 0;
    LIST_EACH (edit, caller_edits->edits) {
        LIST_EACH (other, other_edits->edits) {
            if (caller_edits->known.len >= LIMIT_EDITS || !edits_conflict(edit, other) ||
                is_announced(caller_edits, other_edits->task, edit))
                continue;
            record_announced(ctx, caller_edits, other_edits->task, edit);
            record_announced(ctx, other_edits, caller_edits->task, other);
            const char *path = arena_take(ctx->arena, text_clip(edit->path, PATH_BYTES));
            int64_t line =
                (edit->version == other->version ? MAX(edit->first, other->first) : edit->first) + 1;
            if (count++ < MAX_NAMED_PLACES)
                places = arena_printf(ctx->arena, "%s%s%s:%" PRId64, places, *places ? ", " : "",
                                      arena_take(ctx->arena, text_for_line(path)), line);
        }
    }
    if (count > MAX_NAMED_PLACES)
        return arena_printf(ctx->arena, "%s and %d more places", places, count - MAX_NAMED_PLACES);
    return count ? places : NULL;
}

/*
 * A `command` agent cannot be reached in mid-turn, and a turn after its task has ended would be of no use. So
 * it gets a hint, which starts no turn.
 */
static void tell_member(Context *ctx, const Member *member, const Member *other, const char *overlap_text)
{
    if (agent_is_shell(member->spec.agent) || mail_why_undeliverable(ctx, member))
        return;
    const char *text =
        arena_printf(ctx->arena,
                     "%s These changes will conflict when they are merged. Keep your change there small, or "
                     "use SendMessage to "
                     "agree with %s who makes it. If your task is complete already, change nothing.",
                     overlap_text, other->spec.name);
    mail_post(ctx, (Message){.type = agent_converses(member->spec.agent) ? MAIL_NOTICE : MAIL_HINT,
                             .sender = SYSTEM_ID,
                             .recipient = member->id,
                             .text = text});
}

static void compare_with_member(Context *ctx, TaskEdits *caller_edits, int64_t id, bool is_completing)
{
    const Member *self = ctx->self, *other = member_get(ctx, id);
    TaskEdits *other_edits = record_need(ctx, TEAM_KEY(ctx, TABLE_EDITS, id), &TASK_EDITS_TYPE);
    const Task *task = task_get(ctx, other_edits->task);
    bool is_completed = task->status == TASK_COMPLETED;
    if (other == self || task->fence != other_edits->fence || (!task->holder && !is_completed))
        return;
    /* A task that started from the other task's work builds on that work, so the two cannot conflict. */
    LIST_EACH (source, task_get(ctx, caller_edits->task)->code.sources)
        if (*source == task->code.parcel)
            return;
    const char *places = find_new_overlaps(ctx, caller_edits, other_edits);
    if (!places)
        return;
    const char *overlap_text = arena_printf(
        ctx->arena, "%s (task %" PRId64 ") and %s (task %" PRId64 "%s) have both changed the lines at %s.",
        self->spec.name, caller_edits->task, other->spec.name, other_edits->task,
        is_completed ? ", completed" : "", places);
    if (!is_completing)
        tell_member(ctx, self, other, overlap_text);
    if (!is_completed)
        tell_member(ctx, other, self, overlap_text);
    mail_notify_lead(ctx, arena_printf(ctx->arena, "%s `lead diff %s` and `lead diff %s` show the changes.",
                                       overlap_text, self->spec.name, other->spec.name));
}

HANDLER(edits_put, EditsPut, Nothing)
{
    const Claim *claim = &ctx->self->claim;
    if (!claim->task || claim->fence != request->fence)
        return fail(error, ERROR_FENCED, "the task that these changes were for has been taken from you");
    if (!task_get(ctx, claim->task)->code.reports_edits)
        return true;
    TaskEdits *caller_edits = record_ensure(ctx, TEAM_KEY(ctx, TABLE_EDITS, ctx->self->id), &TASK_EDITS_TYPE);
    *caller_edits =
        (TaskEdits){claim->task, claim->fence, request->edits,
                    caller_edits->task == claim->task ? caller_edits->known : (KnownOverlapList){0}};
    record_changed(ctx, caller_edits);
    SCAN_EACH (scan, ctx->store, scan_all(TEAM_KEY(ctx, TABLE_EDITS)))
        compare_with_member(ctx, caller_edits, key_last_number(&scan.key), request->completing);
    return true;
}
