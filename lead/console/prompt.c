/* Questions on the bottom line. */
#include "lead/console/state.h"

void prompt_open(Console *console, const Prompt *prompt)
{
    prompt_close(console);
    Arena *arena = console->prompt_arena = arena_new();
    console->prompt = *prompt;
    console->prompt.label = arena_text(arena, prompt->label);
    console->prompt.about = arena_text(arena, prompt->about);
    g_autofree char *draft = g_steal_pointer(&console->drafts[prompt->draft]);
    input_set(console->answer, draft ? draft : "");
}

void prompt_close(Console *console)
{
    console->prompt = (Prompt){0};
    g_clear_pointer(&console->prompt_arena, arena_free);
}

/* The answer may open the next question. */
static void answer(Console *console)
{
    Prompt prompt = console->prompt;
    g_autofree char *about = g_strdup(prompt.about);
    g_autofree char *text = g_strstrip(input_take(console->answer));
    prompt_close(console);
    prompt.answered(console, about, text);
}

void prompt_press(Console *console, const Press *press)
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
