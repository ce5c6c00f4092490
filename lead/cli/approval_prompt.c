#include "lead/cli/approval_prompt.h"

#include <glib-unix.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/signals.h"
#include "lead/ops/message.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

enum {
    LINE_BYTES = 4096, /* a terminal holds no more */
};

typedef enum {
    STAGE_NONE,
    STAGE_CHOICE,
    STAGE_FEEDBACK,
    STAGE_ADVICE, /* feedback that goes with a yes */
    STAGE_SENT,
} Stage;

typedef struct {
    Arena *arena;
    Approval approval;
    bool put_off, has_rung;
} Item;

struct ApprovalPrompt {
    Lead *lead;
    const Screen *screen;
    StatusLines *status_lines;
    const char *team;
    ApprovalPromptEnded ended;
    void *data;
    bool has_keyboard;
    GQueue items;
    Item *current;
    Stage stage;
    int64_t list_call, last_listed;
    guint input_watch, continue_watch;
};

static void item_free(void *item)
{
    arena_free(((Item *)item)->arena);
}

/* The kernel stops a background job that touches the terminal's input. */
static bool can_ask(const ApprovalPrompt *prompt)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return prompt->has_keyboard && (foreground < 0 || foreground == getpgrp());
}

static void show_question(const ApprovalPrompt *prompt)
{
    if (can_ask(prompt))
        tcflush(STDIN_FILENO, TCIFLUSH);
    if (prompt->stage != STAGE_CHOICE) {
        screen_put(prompt->screen, STYLE_WARNING,
                   prompt->stage == STAGE_FEEDBACK ? "What should change?"
                                                   : "What feedback goes with your yes?");
        fprintf(stderr, " (nothing goes back) ");
    } else {
        screen_put(prompt->screen, STYLE_WARNING, "Waiting for you. Approve?");
        fprintf(stderr, " [y]es, %s[n]o, [l]ater: ",
                prompt->current->approval.kind == APPROVAL_KIND_PERMISSION ? "[a]lways, "
                                                                           : "yes with [f]eedback, ");
    }
    fflush(stderr);
}

static void say_how_to_answer(const ApprovalPrompt *prompt, const Approval *approval)
{
    fprintf(stderr,
            "To answer, in another shell:\n"
            "  lead approve %" PRId64 " --team %s\n"
            "  lead reject %" PRId64 " FEEDBACK --team %s\n",
            approval->id, prompt->team, approval->id, prompt->team);
}

static gboolean on_input(int fd, GIOCondition condition, void *data);

static void ask_next(ApprovalPrompt *prompt)
{
    bool listens = prompt->items.length && can_ask(prompt);
    if (!listens)
        g_clear_handle_id(&prompt->input_watch, g_source_remove);
    else if (!prompt->input_watch)
        prompt->input_watch = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, prompt);
    status_lines_set_hint(prompt->status_lines, listens ? " (Enter asks again)" : NULL);
    for (GList *link = prompt->items.head; link && listens && !prompt->current; link = link->next) {
        Item *item = link->data;
        if (item->put_off)
            continue;
        prompt->current = item;
        prompt->stage = STAGE_CHOICE;
        status_lines_hide(prompt->status_lines);
        if (!item->has_rung)
            fputc('\a', stderr);
        item->has_rung = true;
        APPROVAL_FORMAT.print_block(prompt->screen, &item->approval);
        show_question(prompt);
    }
}

static void end_question(ApprovalPrompt *prompt, bool is_settled)
{
    if (is_settled) {
        g_queue_remove(&prompt->items, prompt->current);
        item_free(prompt->current);
    }
    prompt->current = NULL;
    prompt->stage = STAGE_NONE;
    prompt->ended(prompt->data);
    status_lines_show(prompt->status_lines);
    ask_next(prompt);
}

/* The main loop keeps running during lead_decide, so events may arrive meanwhile. */
static void decide(ApprovalPrompt *prompt, ApprovalDecide request)
{
    Item *item = prompt->current;
    g_autoptr(GError) error = NULL;
    Approval approval;
    request.id = item->approval.id;
    prompt->stage = STAGE_SENT;
    bool is_taken = lead_decide(prompt->lead, &request, &approval, &error);
    if (is_taken)
        screen_say(prompt->screen, "%s: %s", request.approve ? "Approved" : "Rejected",
                   request.approve ? approval.on_approve : approval.on_reject);
    else
        screen_say(prompt->screen, "Your answer was not taken: %s", error->message);
    item->put_off = true;
    end_question(prompt, is_taken || item->approval.state != APPROVAL_OPEN);
}

static void put_off(ApprovalPrompt *prompt)
{
    say_how_to_answer(prompt, &prompt->current->approval);
    prompt->current->put_off = true;
    end_question(prompt, false);
}

static bool means(const char *answer, const char *word)
{
    return g_ascii_strcasecmp(answer, word) == 0 || (g_ascii_tolower(*answer) == *word && !answer[1]);
}

static void take_answer(ApprovalPrompt *prompt, const char *answer)
{
    bool is_permission = prompt->current->approval.kind == APPROVAL_KIND_PERMISSION;
    bool always = is_permission && means(answer, "always");
    if (prompt->stage != STAGE_CHOICE && *answer) {
        decide(prompt, (ApprovalDecide){.approve = prompt->stage == STAGE_ADVICE, .feedback = answer});
    } else if (always || means(answer, "yes")) {
        decide(prompt, (ApprovalDecide){.approve = true, .always = always});
    } else if (means(answer, "later")) {
        put_off(prompt);
    } else {
        bool advises = !is_permission && means(answer, "feedback");
        prompt->stage = means(answer, "no") ? STAGE_FEEDBACK : advises ? STAGE_ADVICE : STAGE_CHOICE;
        show_question(prompt);
    }
}

static void ask_all_again(ApprovalPrompt *prompt)
{
    status_lines_note_new_line(prompt->status_lines);
    for (GList *link = prompt->items.head; link; link = link->next)
        ((Item *)link->data)->put_off = false;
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
    } else if (approval_prompt_is_waiting(prompt) && size) {
        take_answer(prompt, g_strstrip(line));
    } else if (approval_prompt_is_waiting(prompt)) {
        fputc('\n', stderr);
        put_off(prompt);
    }
    return G_SOURCE_CONTINUE;
}

static void on_continued(void *data)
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
        Item *item = ARENA_NEW(arena, Item);
        *item = (Item){.arena = arena, .approval = *approval};
        record_detach(&APPROVAL_TYPE, &item->approval, arena);
        g_queue_push_tail(&prompt->items, item);
        prompt->last_listed = approval->id;
        if (can_ask(prompt))
            continue;
        status_lines_hide(prompt->status_lines);
        APPROVAL_FORMAT.print_block(prompt->screen, approval);
        say_how_to_answer(prompt, approval);
        status_lines_show(prompt->status_lines);
    }
    ask_next(prompt);
    if (page->more)
        list_approvals(prompt);
}

static void list_approvals(ApprovalPrompt *prompt)
{
    client_forget(prompt->lead->client, prompt->list_call);
    prompt->list_call =
        client_send_retrying(prompt->lead->client, OP_LIST_APPROVALS,
                             &(ListApprovals){.after = prompt->last_listed}, on_approvals, prompt);
}

static void drop(ApprovalPrompt *prompt, int64_t id, ApprovalState state)
{
    GList *link = prompt->items.head;
    while (link && ((Item *)link->data)->approval.id != id)
        link = link->next;
    Item *item = link ? link->data : NULL;
    if (!item) {
        /* A reply that is on its way may still list the approval as open, so the list is asked for again. */
        if (prompt->list_call)
            list_approvals(prompt);
    } else if (item != prompt->current) {
        g_queue_delete_link(&prompt->items, link);
        item_free(item);
        ask_next(prompt);
    } else if (prompt->stage == STAGE_SENT) {
        item->approval.state = state;
    } else {
        approval_prompt_interrupt(prompt);
        screen_say(prompt->screen, "Approval %" PRId64 " was %s meanwhile, and needs no answer here.", id,
                   enum_name(&APPROVAL_STATE_TYPE, state));
        end_question(prompt, true);
    }
}

void approval_prompt_take_event(ApprovalPrompt *prompt, const Event *event)
{
    if (event->type == EVENT_APPROVAL_OPENED)
        list_approvals(prompt);
    else if (event->type == EVENT_APPROVAL_APPROVED)
        drop(prompt, event->approval, APPROVAL_APPROVED);
    else if (event->type == EVENT_APPROVAL_REJECTED)
        drop(prompt, event->approval, APPROVAL_REJECTED);
    else if (event->type == EVENT_APPROVAL_WITHDRAWN)
        drop(prompt, event->approval, APPROVAL_WITHDRAWN);
}

bool approval_prompt_is_waiting(const ApprovalPrompt *prompt)
{
    return prompt && prompt->stage != STAGE_NONE && prompt->stage != STAGE_SENT;
}

/* A half-typed answer is discarded, so that it reaches neither the next question nor the shell. */
void approval_prompt_interrupt(ApprovalPrompt *prompt)
{
    if (!approval_prompt_is_waiting(prompt))
        return;
    fputc('\n', stderr);
    if (can_ask(prompt))
        tcflush(STDIN_FILENO, TCIFLUSH);
}

void approval_prompt_resume(ApprovalPrompt *prompt)
{
    if (approval_prompt_is_waiting(prompt))
        show_question(prompt);
}

ApprovalPrompt *approval_prompt_new(Lead *lead, const Screen *screen, StatusLines *status_lines,
                                    const TeamView *team, ApprovalPromptEnded ended, void *data)
{
    ApprovalPrompt *prompt = g_new(ApprovalPrompt, 1);
    *prompt = (ApprovalPrompt){.lead = lead,
                               .screen = screen,
                               .status_lines = status_lines,
                               .team = team->team.spec.name,
                               .ended = ended,
                               .data = data,
                               .has_keyboard = screen->width && isatty(STDIN_FILENO)};
    if (prompt->has_keyboard)
        prompt->continue_watch = signal_watch(SIGCONT, on_continued, prompt);
    if (team->team.open_approvals)
        list_approvals(prompt);
    return prompt;
}

void approval_prompt_free(ApprovalPrompt *prompt)
{
    approval_prompt_interrupt(prompt);
    client_forget(prompt->lead->client, prompt->list_call);

    g_clear_handle_id(&prompt->input_watch, g_source_remove);
    g_clear_handle_id(&prompt->continue_watch, g_source_remove);
    g_queue_clear_full(&prompt->items, item_free);
    g_free(prompt);
}
