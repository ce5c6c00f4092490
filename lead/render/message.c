/* Showing messages, approvals and events. */
#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "lead/render/records.h"
#include "schemas/names.h"

const char *message_kind(const Message *message)
{
    return message->type == MAIL_MESSAGE ? NULL : enum_name(&MESSAGE_KIND_TYPE, message->type);
}

static void add_message_row(Table *table, const void *record)
{
    static const Style STYLES[] = {[RECEIPT_READ] = STYLE_GOOD, [RECEIPT_BOUNCED] = STYLE_BAD};
    const Message *message = record;
    table_id(table, message->id);
    table_take(table, STYLE_FAINT, moment_describe(message->sent_at));
    table_cell(table, STYLE_PLAIN, message->from);
    table_cell(table, STYLE_PLAIN, message->to);
    table_cell(table, STYLES[message->state], enum_name(&RECEIPT_TYPE, message->state));
    table_cell(table, STYLE_PLAIN, message_kind(message));
    table_cell(table, STYLE_PLAIN, message->text);
    table_cell(table, STYLE_FAINT, message->reason);
}

const RecordFormat MESSAGE_FORMAT = {
    .type = &MESSAGE_TYPE,
    .columns = (const Column[]){{"ID", .right = true},
                                {.title = "SENT"},
                                {.title = "FROM"},
                                {.title = "TO"},
                                {.title = "STATE"},
                                {"TYPE", .optional = true},
                                {"TEXT", .elastic = true},
                                {"NOTE", .elastic = true, .optional = true},
                                {0}},
    .add_row = add_message_row,
};

static void print_heading(const Screen *screen, const char *title, int64_t time)
{
    g_autofree char *line = text_for_line(title);
    g_autofree char *age = age_describe(time);
    screen_put(screen, STYLE_STRONG, line);
    fprintf(screen->out, "  ");
    screen_put(screen, STYLE_FAINT, age);
    fputc('\n', screen->out);
}

static void print_full_message(const Screen *screen, const void *record)
{
    const Message *message = record;
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Message %" PRId64 " from %s to %s", message->id, message->from, message->to);
    if (message_kind(message))
        g_string_append_printf(title, ", %s", message_kind(message));
    if (message->approve.set)
        g_string_append(title, message->approve.value ? ", yes" : ", no");
    print_heading(screen, title->str, message->sent_at);
    if (!text_is_empty(message->summary))
        screen_quote(screen, message->summary);
    if (!text_is_empty(message->text))
        screen_quote(screen, message->text);
}

const RecordFormat FULL_MESSAGE_FORMAT = {.type = &MESSAGE_TYPE, .print_block = print_full_message};

static void print_question_details(const Screen *screen, const Approval *question)
{
    for (size_t i = 0; i < question->options.len; i++) {
        g_autofree char *option = text_for_line(question->options.items[i]);
        screen_say(screen, "%zu. %s", i + 1, option);
    }
    if (question->state == APPROVAL_OPEN)
        screen_say(screen, "Without an answer, %s.", question->on_reject);
    else if (question->feedback)
        screen_say(screen, "The answer was: %s", question->feedback);
    else
        screen_say(screen, "Nobody has answered it.");
}

static void print_approval(const Screen *screen, const void *record)
{
    const Approval *approval = record;
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Approval %" PRId64 ": %s from %s", approval->id,
                    enum_name(&APPROVAL_KIND_TYPE, approval->kind), approval->from);
    if (approval->task)
        g_string_append_printf(title, ", task %" PRId64, approval->task);
    if (approval->revision.value > 1)
        g_string_append_printf(title, ", revision %" PRId64, approval->revision.value);
    print_heading(screen, title->str, approval->opened_at);
    screen_quote(screen, approval->text);
    if (approval->kind == APPROVAL_KIND_QUESTION) {
        print_question_details(screen, approval);
    } else if (approval->state == APPROVAL_OPEN) {
        screen_say(screen, "If approved: %s", approval->on_approve);
        screen_say(screen, "If rejected: %s", approval->on_reject);
    } else {
        screen_say(screen, "It was %s%s%s", enum_name(&APPROVAL_STATE_TYPE, approval->state),
                   approval->feedback ? ": " : ".", approval->feedback ? approval->feedback : "");
    }
}

const RecordFormat APPROVAL_FORMAT = {.type = &APPROVAL_TYPE, .print_block = print_approval};

static Style event_style(EventKind kind)
{
    switch (kind) {
    case EVENT_TASK_COMPLETED:
    case EVENT_APPROVAL_APPROVED:
        return STYLE_GOOD;
    case EVENT_TASK_FAILED:
    case EVENT_MEMBER_FAILED:
    case EVENT_MEMBER_LOST:
    case EVENT_MEMBER_STALLED:
    case EVENT_MESSAGE_BOUNCED:
    case EVENT_HOST_OFFLINE:
        return STYLE_BAD;
    case EVENT_TASK_STUCK:
    case EVENT_TASK_VETOED:
    case EVENT_TASK_CONFLICTED:
    case EVENT_TASK_REQUEUED:
    case EVENT_APPROVAL_OPENED:
    case EVENT_SHUTDOWN_REFUSED:
        return STYLE_WARNING;
    default:
        return STYLE_PLAIN;
    }
}

static void append_id(GString *line, const char *noun, int64_t id)
{
    if (id)
        g_string_append_printf(line, "%s%s %" PRId64, line->len ? ", " : "", noun, id);
}

void event_print(const Screen *screen, const Event *event)
{
    g_autoptr(GString) about = g_string_new(NULL);
    append_id(about, "task", event->task);
    append_id(about, "message", event->message);
    append_id(about, "approval", event->approval);
    if (event->member)
        g_string_append_printf(about, "%s%s", about->len ? ", " : "", event->member);
    /* Only another lead is worth naming: the other actors follow from the kind of event. */
    bool is_by_lead =
        event->actor && (!strchr(event->actor, ':') || g_str_has_prefix(event->actor, "model:"));
    if (is_by_lead && !name_is_lead(event->actor) && !name_equal(event->actor, SYSTEM_NAME))
        g_string_append_printf(about, "%sby %s", about->len ? ", " : "", event->actor);
    if (!text_is_empty(event->text))
        g_string_append_printf(about, "%s%s", about->len ? ": " : "", event->text);

    g_autofree char *moment = moment_describe(event->at);
    g_autofree char *stamp = g_strdup_printf("%4" PRId64 "  %s  ", event->seq, moment);
    g_autofree char *kind =
        g_strdup_printf("%-*s", about->len ? 20 : 0, enum_name(&EVENT_KIND_TYPE, event->type));
    g_autofree char *line = text_for_line(about->str);
    screen_put(screen, STYLE_FAINT, stamp);
    screen_put(screen, event_style(event->type), kind);
    fprintf(screen->out, "%s\n", line);
}

bool receipts_print(const Screen *screen, MessageList sent, GError **error)
{
    const Message *bounced = NULL;
    LIST_EACH (message, sent) {
        screen_say(screen, "Message %" PRId64 " to %s: %s", message->id, message->to,
                   enum_name(&RECEIPT_TYPE, message->state));
        if (message->state == RECEIPT_STORED && message->reason)
            screen_note("%s", message->reason);
        bounced = message->state == RECEIPT_BOUNCED ? message : bounced;
    }
    return !bounced || fail(error, ERROR_FAILED, "message %" PRId64 " to %s bounced: %s", bounced->id,
                            bounced->to, bounced->reason);
}

void approval_print_outcome(Screen *screen, const Approval *approval)
{
    if (approval->kind == APPROVAL_KIND_QUESTION) {
        screen_outcome(screen, &APPROVAL_TYPE, approval, "Answered question %" PRId64 " from %s: %s",
                       approval->id, approval->from, approval->feedback);
        return;
    }
    bool approved = approval->state == APPROVAL_APPROVED;
    screen_outcome(screen, &APPROVAL_TYPE, approval, "%s %s %" PRId64 " from %s: %s",
                   approved ? "Approved" : "Rejected", enum_name(&APPROVAL_KIND_TYPE, approval->kind),
                   approval->id, approval->from, approved ? approval->on_approve : approval->on_reject);
}
