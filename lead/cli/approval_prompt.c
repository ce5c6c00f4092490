#include "lead/cli/approval_prompt.h"

#include <glib-unix.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/text.h"
#include "lead/ops/message.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

enum {
    LINE_BYTES = 4096, /* the longest line that a terminal buffers */
};

typedef enum {
    STAGE_NONE,
    STAGE_CHOICE,
    STAGE_ANSWER, /* asking for the answer to an agent's question */
    STAGE_REJECT_FEEDBACK,
    STAGE_APPROVE_FEEDBACK, /* asking for feedback that goes with a yes */
    STAGE_SENT,
} Stage;

typedef struct {
    Arena *arena;
    Approval approval;
    bool is_postponed, has_rung_bell;
} QueuedApproval;

struct ApprovalPrompt {
    Lead *lead;
    const Screen *screen;
    StatusLines *status_lines;
    const char *team;
    ApprovalKind only_kind;
    ApprovalPromptEnded ended;
    void *data;
    bool has_keyboard;
    GQueue items;
    QueuedApproval *current;
    Stage stage;
    GString *draft; /* the start of an answer, which was typed before other output broke into it */
    int64_t list_call, last_listed_id;
    guint input_watch, sigcont_watch;
};

static void queued_approval_free(void *item)
{
    arena_free(((QueuedApproval *)item)->arena);
}

/* The kernel stops a background job that touches the terminal's input. */
static bool can_ask(const ApprovalPrompt *prompt)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return prompt->has_keyboard && (foreground < 0 || foreground == getpgrp());
}

/* In line mode the terminal holds back an unfinished line, so that mode is left for a moment. */
static void move_typed_text_to_draft(ApprovalPrompt *prompt)
{
    struct termios line_mode, raw;
    char typed[LINE_BYTES];
    if (!can_ask(prompt) || tcgetattr(STDIN_FILENO, &line_mode))
        return;
    raw = line_mode;
    raw.c_lflag &= ~(tcflag_t)ICANON;
    raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
    if (tcsetattr(STDIN_FILENO, TCSANOW, &raw))
        return;
    for (ssize_t size; (size = read(STDIN_FILENO, typed, sizeof typed)) > 0;)
        g_string_append_len(prompt->draft, typed, size);
    tcsetattr(STDIN_FILENO, TCSANOW, &line_mode);
}

static void show_question(const ApprovalPrompt *prompt)
{
    if (can_ask(prompt))
        tcflush(STDIN_FILENO, TCIFLUSH);
    if (prompt->stage == STAGE_ANSWER) {
        g_autofree char *draft = text_for_terminal(prompt->draft->str);
        screen_put(prompt->screen, STYLE_WARNING, "Your answer?");
        fprintf(stderr, " (%s; press Enter to leave it for later) %s",
                prompt->current->approval.options.len ? "a number, or words" : "in words", draft);
    } else if (prompt->stage != STAGE_CHOICE) {
        screen_put(prompt->screen, STYLE_WARNING,
                   prompt->stage == STAGE_REJECT_FEEDBACK ? "What should change?"
                                                          : "What feedback goes with your yes?");
        fprintf(stderr, " (an empty line goes back) ");
    } else {
        screen_put(prompt->screen, STYLE_WARNING, "Waiting for you. Approve?");
        fprintf(stderr, " [y]es, %s[n]o, [l]ater: ",
                prompt->current->approval.kind == APPROVAL_KIND_PERMISSION ? "[a]lways, "
                                                                           : "yes with [f]eedback, ");
    }
    fflush(stderr);
}

static void print_answer_commands(const ApprovalPrompt *prompt, const Approval *approval)
{
    if (approval->kind == APPROVAL_KIND_QUESTION) {
        fprintf(stderr, "To answer, in another shell:\n  lead answer %" PRId64 " TEXT --team %s\n",
                approval->id, prompt->team);
        return;
    }
    fprintf(stderr,
            "To answer, in another shell:\n"
            "  lead approve %" PRId64 " --team %s\n"
            "  lead reject %" PRId64 " FEEDBACK --team %s\n",
            approval->id, prompt->team, approval->id, prompt->team);
}

static gboolean on_input(int fd, GIOCondition condition, void *data);

static void ask_next(ApprovalPrompt *prompt)
{
    bool wants_input = prompt->items.length && can_ask(prompt);
    if (!wants_input)
        g_clear_handle_id(&prompt->input_watch, g_source_remove);
    else if (!prompt->input_watch)
        prompt->input_watch = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, prompt);
    status_lines_set_hint(prompt->status_lines, wants_input ? " (Enter asks again)" : NULL);
    for (GList *link = prompt->items.head; link && wants_input && !prompt->current; link = link->next) {
        QueuedApproval *item = link->data;
        if (item->is_postponed)
            continue;
        prompt->current = item;
        prompt->stage = item->approval.kind == APPROVAL_KIND_QUESTION ? STAGE_ANSWER : STAGE_CHOICE;
        status_lines_hide(prompt->status_lines);
        if (!item->has_rung_bell)
            fputc('\a', stderr);
        item->has_rung_bell = true;
        APPROVAL_FORMAT.print_block(prompt->screen, &item->approval);
        show_question(prompt);
    }
}

static void end_question(ApprovalPrompt *prompt, bool is_settled)
{
    g_string_truncate(prompt->draft, 0);
    if (is_settled || prompt->current->approval.state != APPROVAL_OPEN) {
        g_queue_remove(&prompt->items, prompt->current);
        queued_approval_free(prompt->current);
    }
    prompt->current = NULL;
    prompt->stage = STAGE_NONE;
    prompt->ended(prompt->data);
    status_lines_show(prompt->status_lines);
    ask_next(prompt);
}

/* The main loop keeps running during lead_decide, so events may arrive meanwhile. */
static void send_decision(ApprovalPrompt *prompt, ApprovalDecide request)
{
    QueuedApproval *item = prompt->current;
    g_autoptr(GError) error = NULL;
    Approval approval;
    request.id = item->approval.id;
    prompt->stage = STAGE_SENT;
    bool is_accepted = request.is_answer
                           ? lead_answer(prompt->lead, request.id, request.feedback, &approval, &error)
                           : lead_decide(prompt->lead, &request, &approval, &error);
    if (is_accepted && request.is_answer)
        screen_say(prompt->screen, "Answered: %s", approval.feedback);
    else if (is_accepted)
        screen_say(prompt->screen, "%s: %s", request.approve ? "Approved" : "Rejected",
                   request.approve ? approval.on_approve : approval.on_reject);
    else
        screen_say(prompt->screen, "Your answer was not taken: %s", error->message);
    item->is_postponed = true;
    end_question(prompt, is_accepted);
}

static void postpone_current(ApprovalPrompt *prompt)
{
    print_answer_commands(prompt, &prompt->current->approval);
    prompt->current->is_postponed = true;
    end_question(prompt, false);
}

/* The user may type the whole word, or only its first letter. */
static bool answer_matches(const char *answer, const char *word)
{
    return g_ascii_strcasecmp(answer, word) == 0 || (g_ascii_tolower(*answer) == *word && !answer[1]);
}

static void handle_answer(ApprovalPrompt *prompt, const char *answer)
{
    bool is_permission = prompt->current->approval.kind == APPROVAL_KIND_PERMISSION;
    bool always = is_permission && answer_matches(answer, "always");
    if (prompt->stage != STAGE_CHOICE && *answer) {
        send_decision(
            prompt, (ApprovalDecide){.approve = prompt->stage == STAGE_APPROVE_FEEDBACK, .feedback = answer});
    } else if (always || answer_matches(answer, "yes")) {
        send_decision(prompt, (ApprovalDecide){.approve = true, .always = always});
    } else if (answer_matches(answer, "later")) {
        postpone_current(prompt);
    } else {
        bool wants_feedback = !is_permission && answer_matches(answer, "feedback");
        prompt->stage = answer_matches(answer, "no") ? STAGE_REJECT_FEEDBACK
                        : wants_feedback             ? STAGE_APPROVE_FEEDBACK
                                                     : STAGE_CHOICE;
        show_question(prompt);
    }
}

/* The further lines of a pasted answer are taken too, or the shell would get them. */
static void handle_answer_to_question(ApprovalPrompt *prompt, const char *line)
{
    g_string_append(prompt->draft, line);
    move_typed_text_to_draft(prompt);
    g_autofree char *answer = g_strstrip(g_utf8_make_valid(prompt->draft->str, -1));
    if (*answer)
        send_decision(prompt, (ApprovalDecide){.feedback = answer, .is_answer = true});
    else
        postpone_current(prompt);
}

static void ask_all_again(ApprovalPrompt *prompt)
{
    status_lines_note_new_line(prompt->status_lines);
    for (GList *link = prompt->items.head; link; link = link->next)
        ((QueuedApproval *)link->data)->is_postponed = false;
    ask_next(prompt);
}

static gboolean on_input(int fd, GIOCondition condition, void *data)
{
    ApprovalPrompt *prompt = data;
    g_autofree char *typed = g_malloc(LINE_BYTES);
    ssize_t size = can_ask(prompt) && condition == G_IO_IN ? read(fd, typed, LINE_BYTES) : -1;
    if (size < 0) {
        prompt->input_watch = 0;
        return G_SOURCE_REMOVE;
    }
    g_autofree char *line = g_utf8_make_valid(typed, size);
    if (prompt->stage == STAGE_NONE && size) {
        ask_all_again(prompt);
    } else if (prompt->stage == STAGE_ANSWER && size) {
        handle_answer_to_question(prompt, line);
    } else if (approval_prompt_is_waiting(prompt) && size) {
        handle_answer(prompt, g_strstrip(line));
    } else if (approval_prompt_is_waiting(prompt)) {
        fputc('\n', stderr);
        postpone_current(prompt);
    }
    return G_SOURCE_CONTINUE;
}

static void on_sigcont(void *data)
{
    ApprovalPrompt *prompt = data;
    if (approval_prompt_is_waiting(prompt) && can_ask(prompt))
        show_question(prompt);
    ask_next(prompt);
}

static void list_approvals(ApprovalPrompt *prompt);

/* An error is ignored here, because the wait for the team gets the same error and reports it. */
static void on_approvals(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    ApprovalPrompt *prompt = data;
    const ApprovalPage *page = reply;
    prompt->list_call = 0;
    if (!page)
        return;
    LIST_EACH (approval, page->approvals) {
        Arena *arena = arena_new();
        QueuedApproval *item = ARENA_NEW(arena, QueuedApproval);
        *item = (QueuedApproval){.arena = arena, .approval = *approval};
        record_detach(&APPROVAL_TYPE, &item->approval, arena);
        g_queue_push_tail(&prompt->items, item);
        prompt->last_listed_id = approval->id;
        if (can_ask(prompt))
            continue;
        status_lines_hide(prompt->status_lines);
        APPROVAL_FORMAT.print_block(prompt->screen, approval);
        print_answer_commands(prompt, approval);
        status_lines_show(prompt->status_lines);
    }
    ask_next(prompt);
    if (page->more)
        list_approvals(prompt);
}

static void list_approvals(ApprovalPrompt *prompt)
{
    client_forget(prompt->lead->client, prompt->list_call);
    prompt->list_call = client_send_retrying(
        prompt->lead->client, OP_LIST_APPROVALS,
        &(ListApprovals){.after = prompt->last_listed_id, .kind = prompt->only_kind}, on_approvals, prompt);
}

/* The question stays on the screen only if the user has begun to type, because a late answer still counts. */
static void on_current_question_withdrawn(ApprovalPrompt *prompt)
{
    Approval *question = &prompt->current->approval;
    question->state = APPROVAL_WITHDRAWN;
    approval_prompt_interrupt(prompt);
    screen_say(prompt->screen, "%s no longer waits for question %" PRId64 ", but you can still answer it.",
               question->from, question->id);
    if (prompt->draft->len)
        show_question(prompt);
    else
        postpone_current(prompt);
}

static void on_approval_closed(ApprovalPrompt *prompt, int64_t id, ApprovalState state)
{
    GList *link = prompt->items.head;
    while (link && ((QueuedApproval *)link->data)->approval.id != id)
        link = link->next;
    QueuedApproval *item = link ? link->data : NULL;
    if (!item) {
        /* A pending reply may still list the approval as open, so the list is requested again. */
        if (prompt->list_call)
            list_approvals(prompt);
    } else if (item != prompt->current) {
        g_queue_delete_link(&prompt->items, link);
        queued_approval_free(item);
        ask_next(prompt);
    } else if (prompt->stage == STAGE_SENT) {
        item->approval.state = state;
    } else if (prompt->stage == STAGE_ANSWER && state == APPROVAL_WITHDRAWN) {
        on_current_question_withdrawn(prompt);
    } else {
        approval_prompt_interrupt(prompt);
        screen_say(prompt->screen, "Approval %" PRId64 " was %s meanwhile, and needs no answer here.", id,
                   enum_name(&APPROVAL_STATE_TYPE, state));
        end_question(prompt, true);
    }
}

void approval_prompt_handle_event(ApprovalPrompt *prompt, const Event *event)
{
    if (event->type == EVENT_APPROVAL_OPENED)
        list_approvals(prompt);
    else if (event->type == EVENT_APPROVAL_APPROVED)
        on_approval_closed(prompt, event->approval, APPROVAL_APPROVED);
    else if (event->type == EVENT_APPROVAL_REJECTED)
        on_approval_closed(prompt, event->approval, APPROVAL_REJECTED);
    else if (event->type == EVENT_APPROVAL_WITHDRAWN)
        on_approval_closed(prompt, event->approval, APPROVAL_WITHDRAWN);
}

bool approval_prompt_is_waiting(const ApprovalPrompt *prompt)
{
    return prompt->stage != STAGE_NONE && prompt->stage != STAGE_SENT;
}

/* Takes any half-typed line from the terminal, so that neither the next question nor the shell gets it. */
void approval_prompt_interrupt(ApprovalPrompt *prompt)
{
    if (!approval_prompt_is_waiting(prompt))
        return;
    fputc('\n', stderr);
    if (prompt->stage == STAGE_ANSWER)
        move_typed_text_to_draft(prompt);
    else if (can_ask(prompt))
        tcflush(STDIN_FILENO, TCIFLUSH);
}

void approval_prompt_resume(ApprovalPrompt *prompt)
{
    if (approval_prompt_is_waiting(prompt))
        show_question(prompt);
}

ApprovalPrompt *approval_prompt_new(Lead *lead, const Screen *screen, StatusLines *status_lines,
                                    const TeamView *team, ApprovalKind only_kind, ApprovalPromptEnded ended,
                                    void *data)
{
    ApprovalPrompt *prompt = g_new(ApprovalPrompt, 1);
    *prompt = (ApprovalPrompt){.lead = lead,
                               .screen = screen,
                               .status_lines = status_lines,
                               .team = team->team.spec.name,
                               .only_kind = only_kind,
                               .ended = ended,
                               .draft = g_string_new(NULL),
                               .data = data,
                               .has_keyboard = screen->width && isatty(STDIN_FILENO)};
    if (prompt->has_keyboard)
        prompt->sigcont_watch = signal_watch(SIGCONT, on_sigcont, prompt);
    if (team->team.open_approvals)
        list_approvals(prompt);
    return prompt;
}

void approval_prompt_free(ApprovalPrompt *prompt)
{
    approval_prompt_interrupt(prompt);
    if (prompt->draft->len) {
        g_autofree char *draft = text_for_line(prompt->draft->str), *quoted = g_shell_quote(draft);
        screen_say(prompt->screen,
                   "Your answer was not sent. To send it: lead answer --team %s -- %" PRId64 " %s",
                   prompt->team, prompt->current->approval.id, quoted);
    }
    g_string_free(prompt->draft, TRUE);
    client_forget(prompt->lead->client, prompt->list_call);

    g_clear_handle_id(&prompt->input_watch, g_source_remove);
    g_clear_handle_id(&prompt->sigcont_watch, g_source_remove);
    g_queue_clear_full(&prompt->items, queued_approval_free);
    g_free(prompt);
}
