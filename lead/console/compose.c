/* Text entry: prompts on the bottom line, messages, and new tasks, members and teams. */
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "client/user_input.h"
#include "lead/console/internal.h"

enum {
    SUBJECT_BYTES = 200,
};

void prompt_open(Console *console, const Prompt *prompt)
{
    prompt_close(console);
    Arena *arena = console->prompt_arena = arena_new();
    console->prompt = *prompt;
    console->prompt.label = arena_text(arena, prompt->label);
    console->prompt.target = arena_text(arena, prompt->target);
    g_autofree char *unsent = g_steal_pointer(&console->unsent[prompt->field]);
    input_set(console->answer, unsent ? unsent : "");
}

void prompt_close(Console *console)
{
    console->prompt = (Prompt){0};
    g_clear_pointer(&console->prompt_arena, arena_free);
}

/* The prompt is closed before its callback runs, because the callback may open another prompt. */
static void answer(Console *console)
{
    Prompt prompt = console->prompt;
    G_GNUC_UNUSED g_autoptr(Arena) arena = g_steal_pointer(&console->prompt_arena);
    g_autofree char *text = g_strstrip(input_take(console->answer));
    prompt_close(console);
    prompt.answered(console, &prompt, text);
}

void prompt_press(Console *console, const KeyPress *press)
{
    const Prompt *prompt = &console->prompt;
    bool is_ready = prompt->may_be_blank || !input_is_blank(console->answer);
    if (prompt->yes_or_no ? press->key == 'y' : press->key == PRESS_ENTER && is_ready)
        answer(console);
    else if (prompt->yes_or_no || press->key == PRESS_ESCAPE || press->key == CONTROL('c'))
        prompt_close(console);
    else
        input_edit(console->answer, press);
}

void prompt_draw(Console *console, Pen pen)
{
    const Prompt *prompt = &console->prompt;
    pen_putf(&pen, STYLE_WARNING, " %s", prompt->label);
    input_draw(console->answer, pen, prompt->yes_or_no ? "y or n" : prompt->placeholder, true);
}

void compose_begin(Console *console)
{
    console->is_writing = console->current == TAB_MEMBERS && members_recipient(console);
}

/* The start of the text becomes the task's subject, and the whole text its description or command. */
static void add_member_task(Console *console, const Member *member, const char *text)
{
    g_autofree char *first_line = g_strndup(text, strcspn(text, "\n"));
    g_autofree char *subject = text_clip(first_line, SUBJECT_BYTES);
    TaskSpec spec = {.subject = subject};
    *(agent_is_shell(member->spec.agent) ? &spec.command : &spec.description) = text;
    console_act(
        console,
        (Action){.job = {.add_task = &spec, .assignee = member->spec.name}, .in_order = true, .typed = text});
}

static void send_message(Console *console, const char *to, const char *text, InputField field)
{
    MessageSend message = {.to = to, .text = text};
    console_act(console,
                (Action){.job.send = &message, .in_order = true, .typed = text, .typed_field = field});
}

void compose_submit(Console *console)
{
    const Member *member = members_recipient(console);
    if (!member)
        return;
    g_autofree char *text = g_strstrip(input_take(console->line));
    if (console->in_delegate_mode)
        add_member_task(console, member, text);
    else
        send_message(console, member->spec.name, text, INPUT_LINE);
    if (console_document(console))
        document_scroll(console_document(console), PRESS_END);
}

void compose_draw(Console *console, Pen pen)
{
    const Member *member = members_selected(console);
    bool is_shell = agent_is_shell(member->spec.agent);
    const char *kind = !console->in_delegate_mode ? "" : is_shell ? "command for " : "task for ";
    const char *advice = is_shell && !console->in_delegate_mode
                             ? "a shell reads no message; Shift+Tab gives it commands"
                             : NULL;
    Style style = !console->is_writing        ? STYLE_FAINT
                  : console->in_delegate_mode ? STYLE_WARNING
                                              : STYLE_ACTIVE;
    pen_putf(&pen, style, " %s%s> ", kind, member->spec.name);
    input_draw(console->line, pen, console->is_writing ? advice : "m writes here", console->is_writing);
}

static void prompt_if_team_selected(Console *console, const Prompt *prompt)
{
    if (console->team)
        prompt_open(console, prompt);
    else
        console_notify(console, STYLE_WARNING, "That needs a team: choose one, or press n to make one.");
}

static void on_broadcast(Console *console, G_GNUC_UNUSED const Prompt *prompt, const char *text)
{
    send_message(console, "*", text, INPUT_BROADCAST);
}

void compose_broadcast(Console *console)
{
    prompt_if_team_selected(console,
                            &(Prompt){"To all: ", .field = INPUT_BROADCAST, .answered = on_broadcast});
}

/*
 * Runs a command for which the user has typed the flags, quoted as in a shell. Only the command line's own
 * parser knows those flags, so the child gets words and not a request. `last_word` may be NULL.
 */
static void run_typed_command(Console *console, const char *command, const Prompt *prompt, const char *typed,
                              const char *last_word)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    Action action = {
        .in_order = prompt->field == INPUT_TASK_OPTIONS, .typed = typed, .typed_field = prompt->field};
    user_words(arena_printf(arena, "lead %s %s", command, typed), &action.job.command, arena, &error);
    if (last_word)
        text_list_add_all(arena, &action.job.command, (const char *[]){"--", last_word, NULL});
    if (error) {
        console_action_ended(console, &action, error->message, error);
        return;
    }
    console_notify(console, STYLE_FAINT, "Working on it...");
    console_act(console, action);
}

static void on_task_options(Console *console, const Prompt *prompt, const char *options)
{
    run_typed_command(console, "task add", prompt, options, prompt->target);
}

static void on_subject(Console *console, G_GNUC_UNUSED const Prompt *prompt, const char *subject)
{
    prompt_open(console,
                &(Prompt){"Options, if any: ", "--owner NAME --after 1,2 --command 'make test'", subject,
                          .field = INPUT_TASK_OPTIONS, .may_be_blank = true, .answered = on_task_options});
}

void compose_task(Console *console)
{
    prompt_if_team_selected(
        console, &(Prompt){"New task: ", "its subject", .field = INPUT_SUBJECT, .answered = on_subject});
}

static void on_member(Console *console, const Prompt *prompt, const char *text)
{
    run_typed_command(console, "spawn", prompt, text, NULL);
}

void compose_member(Console *console)
{
    prompt_if_team_selected(console, &(Prompt){"New member: ", "NAME --agent claude --role reviewer",
                                               .field = INPUT_MEMBER, .answered = on_member});
}

static void on_team(Console *console, const Prompt *prompt, const char *text)
{
    run_typed_command(console, "team create", prompt, text, NULL);
}

void compose_team(Console *console)
{
    prompt_open(console, &(Prompt){"New team: ", "its name", .field = INPUT_TEAM, .answered = on_team});
}
