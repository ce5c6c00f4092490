#include "lead/cli/approval_prompt.h"

#include <glib-unix.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/signals.h"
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
    Client *client;
    const Screen *screen;
    StatusLines *status_lines;
    const char *team;
    ApprovalPromptEnded ended;
    void *data;
    bool has_keyboard;
    GQueue items;
    Item *current;
    Stage stage;
    int64_t list_call, decide_call, last_listed;
    guint input_watch, continue_watch;
};

static void item_free(void *item)
{
    arena_free(((Item *)item)->arena);
}

/* A job in the background that touched the terminal's input would be stopped. */
static bool can_ask(const ApprovalPrompt *asking)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return asking->has_keyboard && (foreground < 0 || foreground == getpgrp());
}

static void prompt(const ApprovalPrompt *asking)
{
    if (can_ask(asking))
        tcflush(STDIN_FILENO, TCIFLUSH);
    if (asking->stage != STAGE_CHOICE) {
        screen_put(asking->screen, STYLE_WARNING,
                   asking->stage == STAGE_FEEDBACK ? "What should change?"
                                                   : "What feedback goes with your yes?");
        printf(" (nothing goes back) ");
    } else {
        screen_put(asking->screen, STYLE_WARNING, "Waiting for you. Approve?");
        printf(" [y]es, %s[n]o, [l]ater: ", asking->current->approval.kind == APPROVAL_KIND_PERMISSION
                                                ? "[a]lways, "
                                                : "yes with [f]eedback, ");
    }
    fflush(stdout);
}

static void say_how_to_answer(const ApprovalPrompt *asking, const Approval *approval)
{
    printf("To answer, in another shell:\n"
           "  lead approve %" PRId64 " --team %s\n"
           "  lead reject %" PRId64 " FEEDBACK --team %s\n",
           approval->id, asking->team, approval->id, asking->team);
}

static gboolean on_input(int fd, GIOCondition condition, void *data);

static void ask_next(ApprovalPrompt *asking)
{
    bool listens = asking->items.length && can_ask(asking);
    if (!listens)
        g_clear_handle_id(&asking->input_watch, g_source_remove);
    else if (!asking->input_watch)
        asking->input_watch = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, asking);
    status_lines_set_hint(asking->status_lines, listens ? " (Enter asks again)" : NULL);
    for (GList *link = asking->items.head; link && listens && !asking->current; link = link->next) {
        Item *item = link->data;
        if (item->put_off)
            continue;
        asking->current = item;
        asking->stage = STAGE_CHOICE;
        status_lines_hide(asking->status_lines);
        if (!item->has_rung)
            putchar('\a');
        item->has_rung = true;
        APPROVAL_FORMAT.print_block(asking->screen, &item->approval);
        prompt(asking);
    }
}

static void end_question(ApprovalPrompt *asking, bool is_settled)
{
    if (is_settled) {
        g_queue_remove(&asking->items, asking->current);
        item_free(asking->current);
    }
    asking->current = NULL;
    asking->stage = STAGE_NONE;
    asking->ended(asking->data);
    status_lines_show(asking->status_lines);
    ask_next(asking);
}

static void on_decided(void *data, const void *reply, const GError *error)
{
    ApprovalPrompt *asking = data;
    const Approval *approval = reply;
    bool approved = approval && approval->state == APPROVAL_APPROVED;
    asking->decide_call = 0;
    if (approval)
        screen_say(asking->screen, "%s: %s", approved ? "Approved" : "Rejected",
                   approved ? approval->on_approve : approval->on_reject);
    else
        screen_say(asking->screen, "Your answer was not taken: %s", error->message);
    asking->current->put_off = true;
    end_question(asking, approval || asking->current->approval.state != APPROVAL_OPEN);
}

static void decide(ApprovalPrompt *asking, ApprovalDecide request)
{
    request.id = asking->current->approval.id;
    asking->stage = STAGE_SENT;
    asking->decide_call = client_send(asking->client, OP_APPROVAL_DECIDE, &request, on_decided, asking);
}

static void put_off(ApprovalPrompt *asking)
{
    say_how_to_answer(asking, &asking->current->approval);
    asking->current->put_off = true;
    end_question(asking, false);
}

static bool means(const char *answer, const char *word)
{
    return g_ascii_strcasecmp(answer, word) == 0 || (g_ascii_tolower(*answer) == *word && !answer[1]);
}

static void take_answer(ApprovalPrompt *asking, const char *answer)
{
    bool is_permission = asking->current->approval.kind == APPROVAL_KIND_PERMISSION;
    bool always = is_permission && means(answer, "always");
    if (asking->stage != STAGE_CHOICE && *answer) {
        decide(asking, (ApprovalDecide){.approve = asking->stage == STAGE_ADVICE, .feedback = answer});
    } else if (always || means(answer, "yes")) {
        decide(asking, (ApprovalDecide){.approve = true, .always = always});
    } else if (means(answer, "later")) {
        put_off(asking);
    } else {
        bool advises = !is_permission && means(answer, "feedback");
        asking->stage = means(answer, "no") ? STAGE_FEEDBACK : advises ? STAGE_ADVICE : STAGE_CHOICE;
        prompt(asking);
    }
}

static void ask_all_again(ApprovalPrompt *asking)
{
    status_lines_note_new_line(asking->status_lines);
    for (GList *link = asking->items.head; link; link = link->next)
        ((Item *)link->data)->put_off = false;
    ask_next(asking);
}

static gboolean on_input(int fd, GIOCondition condition, void *data)
{
    ApprovalPrompt *asking = data;
    g_autofree char *typed = g_malloc(LINE_BYTES);
    ssize_t size = can_ask(asking) && condition == G_IO_IN ? read(fd, typed, LINE_BYTES) : -1;
    if (size < 0) {
        asking->input_watch = 0;
        return G_SOURCE_REMOVE;
    }
    g_autofree char *line = g_utf8_make_valid(typed, size);
    if (asking->stage == STAGE_NONE && size) {
        ask_all_again(asking);
    } else if (approval_prompt_is_waiting(asking) && size) {
        take_answer(asking, g_strstrip(line));
    } else if (approval_prompt_is_waiting(asking)) {
        putchar('\n');
        put_off(asking);
    }
    return G_SOURCE_CONTINUE;
}

static void on_continued(void *data)
{
    ApprovalPrompt *asking = data;
    if (approval_prompt_is_waiting(asking) && can_ask(asking))
        prompt(asking);
    ask_next(asking);
}

static void list_approvals(ApprovalPrompt *asking);

/* Errors are left to the wait, which meets the same ones. */
static void on_approvals(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    ApprovalPrompt *asking = data;
    const ApprovalPage *page = reply;
    asking->list_call = 0;
    if (!page)
        return;
    LIST_EACH (approval, page->approvals) {
        Arena *arena = arena_new();
        Item *item = ARENA_NEW(arena, Item);
        *item = (Item){.arena = arena, .approval = *approval};
        record_detach(&APPROVAL_TYPE, &item->approval, arena);
        g_queue_push_tail(&asking->items, item);
        asking->last_listed = approval->id;
        if (can_ask(asking))
            continue;
        status_lines_hide(asking->status_lines);
        APPROVAL_FORMAT.print_block(asking->screen, approval);
        say_how_to_answer(asking, approval);
        status_lines_show(asking->status_lines);
    }
    ask_next(asking);
    if (page->more)
        list_approvals(asking);
}

static void list_approvals(ApprovalPrompt *asking)
{
    client_forget(asking->client, asking->list_call);
    asking->list_call = client_insist(asking->client, OP_LIST_APPROVALS,
                                      &(ListApprovals){.after = asking->last_listed}, on_approvals, asking);
}

static void drop(ApprovalPrompt *asking, int64_t id, ApprovalState state)
{
    GList *link = asking->items.head;
    while (link && ((Item *)link->data)->approval.id != id)
        link = link->next;
    Item *item = link ? link->data : NULL;
    if (!item) {
        /* A list that is on its way may still have it. */
        if (asking->list_call)
            list_approvals(asking);
    } else if (item != asking->current) {
        g_queue_delete_link(&asking->items, link);
        item_free(item);
        ask_next(asking);
    } else if (asking->stage == STAGE_SENT) {
        item->approval.state = state;
    } else {
        approval_prompt_interrupt(asking);
        screen_say(asking->screen, "Approval %" PRId64 " was %s meanwhile, and needs no answer here.", id,
                   enum_name(&APPROVAL_STATE_TYPE, state));
        end_question(asking, true);
    }
}

void approval_prompt_take_event(ApprovalPrompt *asking, const Event *event)
{
    if (event->type == EVENT_APPROVAL_OPENED)
        list_approvals(asking);
    else if (event->type == EVENT_APPROVAL_APPROVED)
        drop(asking, event->approval, APPROVAL_APPROVED);
    else if (event->type == EVENT_APPROVAL_REJECTED)
        drop(asking, event->approval, APPROVAL_REJECTED);
    else if (event->type == EVENT_APPROVAL_WITHDRAWN)
        drop(asking, event->approval, APPROVAL_WITHDRAWN);
}

bool approval_prompt_is_waiting(const ApprovalPrompt *asking)
{
    return asking && asking->stage != STAGE_NONE && asking->stage != STAGE_SENT;
}

/* Half an answer must reach neither the next question nor the shell. */
void approval_prompt_interrupt(ApprovalPrompt *asking)
{
    if (!approval_prompt_is_waiting(asking))
        return;
    putchar('\n');
    if (can_ask(asking))
        tcflush(STDIN_FILENO, TCIFLUSH);
}

void approval_prompt_resume(ApprovalPrompt *asking)
{
    if (approval_prompt_is_waiting(asking))
        prompt(asking);
}

ApprovalPrompt *approval_prompt_new(Client *client, const Screen *screen, StatusLines *status_lines,
                                    const TeamView *team, ApprovalPromptEnded ended, void *data)
{
    ApprovalPrompt *asking = g_new(ApprovalPrompt, 1);
    *asking = (ApprovalPrompt){.client = client,
                               .screen = screen,
                               .status_lines = status_lines,
                               .team = team->team.spec.name,
                               .ended = ended,
                               .data = data,
                               .has_keyboard = screen->width && isatty(STDIN_FILENO)};
    if (asking->has_keyboard)
        asking->continue_watch = signal_watch(SIGCONT, on_continued, asking);
    if (team->team.open_approvals)
        list_approvals(asking);
    return asking;
}

void approval_prompt_free(ApprovalPrompt *asking)
{
    approval_prompt_interrupt(asking);
    client_forget(asking->client, asking->list_call);
    client_forget(asking->client, asking->decide_call);
    g_clear_handle_id(&asking->input_watch, g_source_remove);
    g_clear_handle_id(&asking->continue_watch, g_source_remove);
    g_queue_clear_full(&asking->items, item_free);
    g_free(asking);
}
