#include "broker/rules/sessions/notes.h"

#include "base/regex.h"
#include "base/text.h"
#include "broker/rules/core/scratchpad.h"
#include "broker/rules/core/walk.h"
#include "broker/rules/members/fallback.h"
#include "broker/rules/sessions/conversation.h"
#include "schemas/codec/json.h"
#include "schemas/names.h"
#include "schemas/session_files.h"

/*
 * Matches the "Decisions" part of a result, from its heading or label up to the next part that agents are
 * asked to write.
 */
#define DECISIONS_PART                                                                                       \
    "^[#* ]{0,8}decisions(?:\\*{0,2}:\\*{0,2}|\\*{0,2} ?\\r?$)(.*?)"                                         \
    "(?=^#|^\\*{0,2}(?:changes|notes[a-z ]{0,30}|tests[a-z ]{0,30})\\*{0,2}(?::|\\r?$)|\\z)"

enum {
    LINE_BYTES = 1000,
    PART_BYTES = 65536,
};

static const char *clipped(Context *ctx, const char *text, size_t max_bytes)
{
    return g_strstrip(arena_take(ctx->arena, text_clip(text ? text : "", max_bytes)));
}

static const char *one_line(Context *ctx, const char *text)
{
    return arena_take(ctx->arena, text_for_line(clipped(ctx, text, LINE_BYTES)));
}

void session_notes_error(Context *ctx, const char *member, int64_t task, const char *message)
{
    if (!ctx->team->spec.session)
        return;
    const char *task_label = task ? arena_printf(ctx->arena, ", task %" PRId64, task) : "";
    scratchpad_append(ctx, ERRORS_FILE,
                      arena_printf(ctx->arena, "- %s %s%s: %s\n",
                                   arena_take(ctx->arena, time_format(ctx->command->now)),
                                   member ? member : LEAD_NAME, task_label, one_line(ctx, message)));
}

static void log_decision(Context *ctx, const char *type, const char *member, int64_t task, const char *text)
{
    Decision decision = {ctx->command->now, type, member, task, clipped(ctx, text, LINE_BYTES)};
    const char *line = arena_take(ctx->arena, json_print_record(&DECISION_TYPE, &decision));
    scratchpad_append(ctx, DECISIONS_FILE, arena_printf(ctx->arena, "%s\n", line));
}

/* Returns NULL if the result records no decisions. */
static const char *decisions_in(const char *result, Arena *arena)
{
    g_autoptr(GRegex) part =
        regex_cached(DECISIONS_PART, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_DOTALL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(part, result, 0, &match))
        return NULL;
    const char *text = g_strstrip(arena_take(arena, g_match_info_fetch(match, 1)));
    return *text && !g_regex_match_simple("^(- )?none\\.?$", text, G_REGEX_CASELESS, 0) ? text : NULL;
}

static const char *domain_of(Context *ctx, const char *member)
{
    LIST_EACH (route, team_charter(ctx)->routes)
        if (name_equal(route->value, member))
            return route->name;
    return member;
}

/*
 * A task that was moved to another member had been routed wrongly, so the task takes the domain of its new
 * member.
 */
static void update_routing(Context *ctx, Task *task)
{
    int64_t member = task->assignee_id ? task->assignee_id : task->holder;
    if (!member || member == task->routed_to)
        return;
    const char *name = member_get(ctx, member)->spec.name;
    if (task->routed_to)
        task->spec.routing =
            arena_printf(ctx->arena, "it was taken from %s", member_get(ctx, task->routed_to)->spec.name);
    if (task->routed_to || !task->spec.domain)
        task->spec.domain = domain_of(ctx, name);
    task->routed_to = member;
    record_changed(ctx, task);
    if (task->spec.routing)
        log_decision(ctx, "route", name, task->identity.id, task->spec.routing);
}

static void set_latest_note_of_domain(Context *ctx, const char *domain, const char *path)
{
    PairList notes = {0};
    *LIST_PUSH(ctx->arena, &notes) = (Pair){domain, path};
    LIST_EACH (note, ctx->team->notes.last_notes)
        if (!name_equal(note->name, domain))
            *LIST_PUSH(ctx->arena, &notes) = *note;
    ctx->team->notes.last_notes = notes;
}

static const char *format_section(Context *ctx, const char *title, const char *text)
{
    const char *body = clipped(ctx, text, PART_BYTES);
    return *body ? arena_printf(ctx->arena, "\n## %s\n\n%s\n", title, body) : "";
}

static void write_task_note(Context *ctx, const Task *task, const Member *member, const char *path)
{
    const TaskSpec *spec = &task->spec;
    const char *model = member_task_model(ctx, member, spec);
    const char *note = arena_printf(
        ctx->arena, "# Task %" PRId64 ": %s\n\n- Worker: %s\n- Model: %s\n- Status: %s\n%s%s%s",
        task->identity.id, one_line(ctx, spec->subject), member->spec.name,
        model ? one_line(ctx, model) : "its agent's default", enum_name(&TASK_STATUS_TYPE, task->status),
        format_section(ctx, "Asked", spec->description), format_section(ctx, "Result", task->end.result),
        format_section(ctx, "Error", task->end.error));
    scratchpad_write(ctx, path, note, member->spec.name, NULL);
}

static void on_task_end(Context *ctx, const Task *task)
{
    if (!task->routed_to || !task->attempts)
        return;
    Member *member = member_get(ctx, task->routed_to);
    const char *path = arena_printf(ctx->arena, TASK_NOTE_PATTERN, task->identity.id);
    write_task_note(ctx, task, member, path);
    if (agent_is_shell(member->spec.agent) || (task->status != TASK_COMPLETED && task->status != TASK_FAILED))
        return;
    const char *decisions = decisions_in(clipped(ctx, task->end.result, PART_BYTES), ctx->arena);
    if (decisions)
        log_decision(ctx, "task", member->spec.name, task->identity.id, decisions);
    set_latest_note_of_domain(ctx, task->spec.domain, path);
    member->conversation.last_note = path;
    conversation_on_task_end(ctx, member);
}

static void on_task_event(Context *ctx, const Event *event)
{
    Task *task = task_get(ctx, event->task);
    if (!task_has_ended(task))
        update_routing(ctx, task);
    if (event->type == EVENT_TASK_CLAIMED && task->holder)
        conversation_on_claim(ctx, member_get(ctx, task->holder));
}

static void on_approval_event(Context *ctx, const Event *event)
{
    const Approval *approval = approval_get(ctx, event->approval);
    if (approval->question != QUESTION_PERMISSION)
        log_decision(ctx, "approval", approval->from, approval->task,
                     arena_printf(ctx->arena, "%s: %s", enum_name(&APPROVAL_STATE_TYPE, approval->state),
                                  approval->text));
}

static void write_notes_for_event(Context *ctx, const Event *event)
{
    StateFile focus;
    switch (event->type) {
    case EVENT_TASK_CREATED:
    case EVENT_TASK_UPDATED:
    case EVENT_TASK_REQUEUED:
    case EVENT_TASK_CLAIMED:
        on_task_event(ctx, event);
        break;
    case EVENT_TASK_FAILED:
        session_notes_error(ctx, event->member, event->task, event->text);
        G_GNUC_FALLTHROUGH;
    case EVENT_TASK_COMPLETED:
    case EVENT_TASK_CANCELLED:
    case EVENT_TASK_DEFERRED:
        on_task_end(ctx, task_get(ctx, event->task));
        break;
    case EVENT_TASK_VETOED:
    case EVENT_MEMBER_STALLED:
    case EVENT_MEMBER_FELL_BACK:
    case EVENT_MEMBER_LOST:
    case EVENT_MEMBER_FAILED:
        session_notes_error(ctx, event->member, event->task, event->text);
        break;
    case EVENT_MEMBER_COMPACTED:
        log_decision(ctx, "compact", event->member, 0, "it compacted its conversation");
        break;
    case EVENT_MEMBER_RELAYED:
        log_decision(ctx, "relay", event->member, 0, event->text);
        break;
    case EVENT_APPROVAL_APPROVED:
    case EVENT_APPROVAL_REJECTED:
        on_approval_event(ctx, event);
        break;
    case EVENT_STATE_WRITTEN:
        if (g_strcmp0(event->text, FOCUS_FILE) == 0 && scratchpad_read(ctx, FOCUS_FILE, &focus) && focus.size)
            log_decision(ctx, "focus", event->member, 0, focus.content);
        break;
    default:
        break;
    }
}

void session_notes_catch_up(Context *ctx)
{
    Team *team = ctx->team;
    if (!team->spec.session || team->state == TEAM_ARCHIVED)
        return;
    /* Only the events that have rows are read, because the notes say nothing of messages. */
    Key events = TEAM_KEY(ctx, TABLE_EVENTS);
    while (team->notes.chronicled < team->events && !store_has_failed(ctx->store) &&
           !ctx->pending.interrupted) {
        Scan scan = scan_after(events, key_with_number(events, team->notes.chronicled));
        EventRow row = {0};
        bool has_row = scan_next(ctx->store, &scan);
        if (has_row)
            record_read(ctx, scan.key, &EVENT_ROW_TYPE, &row);
        team->notes.chronicled = has_row ? key_last_number(&scan.key) : team->events;
        write_notes_for_event(ctx, &row.event);
        team_touch(ctx);
        ctx->pending.interrupted = team->notes.chronicled < team->events && !slice_has_room(ctx);
    }
}
