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
    g_autofree char *field = g_steal_pointer(&console->unsent[prompt->field]);
    input_set(console->answer, field ? field : "");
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
    g_autofree char *target = g_strdup(prompt.target);
    g_autofree char *text = g_strstrip(input_take(console->answer));
    prompt_close(console);
    prompt.answered(console, target, text);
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
    console->writing = console->current == TAB_MEMBERS && members_recipient(console);
}

/* The start of the text becomes the task's subject, and the whole text its description or command. */
static void delegate(Console *console, const Member *member, const char *text)
{
    g_autofree char *first_line = g_strndup(text, strcspn(text, "\n"));
    g_autofree char *subject = text_clip(first_line, SUBJECT_BYTES);
    const char *body = agent_is_shell(member->spec.agent) ? "--command" : "--description";
    const char *words[] = {"task", "add", "--owner", member->spec.name, body, "-", "--", subject, NULL};
    console_do(console, (Errand){.words = words, .input = text, .in_order = true, .typed = text});
}

void compose_submit(Console *console)
{
    const Member *member = members_recipient(console);
    if (!member)
        return;
    g_autofree char *text = g_strstrip(input_take(console->line));
    if (console->delegates)
        delegate(console, member, text);
    else
        errands_send(console->errands, console->team->view.team.spec.name, member->spec.name, text);
    if (console_document(console))
        document_scroll(console_document(console), PRESS_END);
}

void compose_draw(Console *console, Pen pen)
{
    const Member *member = members_selected(console);
    bool is_shell = agent_is_shell(member->spec.agent);
    const char *kind = !console->delegates ? "" : is_shell ? "command for " : "task for ";
    const char *advice =
        is_shell && !console->delegates ? "a shell reads no message; Shift+Tab gives it commands" : NULL;
    Style style = !console->writing ? STYLE_FAINT : console->delegates ? STYLE_WARNING : STYLE_ACTIVE;
    pen_putf(&pen, style, " %s%s> ", kind, member->spec.name);
    input_draw(console->line, pen, console->writing ? advice : "m writes here", console->writing);
}

static void ask_for_team(Console *console, const Prompt *prompt)
{
    if (console->team)
        prompt_open(console, prompt);
    else
        console_notify(console, STYLE_WARNING, "That needs a team: choose one, or press n to make one.");
}

static void on_broadcast(Console *console, G_GNUC_UNUSED const char *target, const char *text)
{
    const char *words[] = {"send", "*", "-", NULL};
    console_do(console, (Errand){NULL, words, text, .in_order = true, text, INPUT_BROADCAST});
}

void compose_broadcast(Console *console)
{
    ask_for_team(console, &(Prompt){"To all: ", .field = INPUT_BROADCAST, .answered = on_broadcast});
}

/* Runs the errand's words followed by those that were typed, which are quoted as in a shell. */
static void do_with_typed(Console *console, Errand errand)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    TextList words = {0}, typed = {0};
    if (*errand.typed && !user_words(errand.typed, &typed, arena, &error)) {
        console_ended(console, &errand, false, error->message);
        return;
    }
    text_list_add_all(arena, &words, errand.words);
    LIST_EACH (word, typed)
        *LIST_PUSH(arena, &words) = *word;
    *LIST_PUSH(arena, &words) = NULL;
    errand.words = words.items;
    console_notify(console, STYLE_FAINT, "Working on it...");
    console_do(console, errand);
}

static void on_task_options(Console *console, const char *subject, const char *options)
{
    const char *words[] = {"task", "add", "-", NULL};
    do_with_typed(console, (Errand){NULL, words, subject, .in_order = true, options, INPUT_TASK_OPTIONS});
}

static void on_subject(Console *console, G_GNUC_UNUSED const char *target, const char *subject)
{
    prompt_open(console,
                &(Prompt){"Options, if any: ", "--owner NAME --after 1,2 --command 'make test'", subject,
                          INPUT_TASK_OPTIONS, .may_be_blank = true, .answered = on_task_options});
}

void compose_task(Console *console)
{
    ask_for_team(console,
                 &(Prompt){"New task: ", "its subject", .field = INPUT_SUBJECT, .answered = on_subject});
}

static void on_member(Console *console, G_GNUC_UNUSED const char *target, const char *text)
{
    do_with_typed(console, (Errand){.words = (const char *[]){"spawn", NULL}, .typed = text, INPUT_MEMBER});
}

void compose_member(Console *console)
{
    ask_for_team(console, &(Prompt){"New member: ", "NAME --agent claude --role reviewer",
                                    .field = INPUT_MEMBER, .answered = on_member});
}

static void on_team(Console *console, G_GNUC_UNUSED const char *target, const char *text)
{
    do_with_typed(console,
                  (Errand){.words = (const char *[]){"team", "create", NULL}, .typed = text, INPUT_TEAM});
}

void compose_team(Console *console)
{
    prompt_open(console, &(Prompt){"New team: ", "its name", .field = INPUT_TEAM, .answered = on_team});
}
