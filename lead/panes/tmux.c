#include "lead/panes/tmux.h"

#include <string.h>

#include "base/program.h"
#include "base/text.h"

enum {
    PANE_FIELDS = 5,
};

static void add_words(TextList *argv, const char *const *words, Arena *arena)
{
    /* To tmux, a semicolon at the end of a word ends the command. */
    for (; words && *words; words++)
        *LIST_PUSH(arena, argv) = g_str_has_suffix(*words, ";")
                                      ? arena_printf(arena, "%.*s\\;", (int)strlen(*words) - 1, *words)
                                      : *words;
}

const char *tmux_run(const char *const *words, const char *const *more, Arena *arena, GError **error)
{
    TextList argv = {0};
    *LIST_PUSH(arena, &argv) = "tmux";
    add_words(&argv, words, arena);
    add_words(&argv, more, arena);
    *LIST_PUSH(arena, &argv) = NULL;
    g_autofree char *output = NULL;
    int status;
    if (!program_run(&(Program){.argv = argv.items}, &output, &status, error))
        return NULL;
    if (status == 0)
        return arena_text(arena, g_strchomp(output));
    error_set(error, ERROR_FAILED, "tmux %s: %s", words[0], g_strchomp(output));
    return NULL;
}

bool tmux_list_panes(TmuxPaneList *panes, Arena *arena, GError **error)
{
    const char *format = "#{pane_id} #{window_id} #{session_id} #{pane_width} #{pane_height}";
    const char *output = tmux_run(TMUX_WORDS("list-panes", "-a", "-F", format), NULL, arena, error);
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);
    *panes = (TmuxPaneList){0};
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        if (g_strv_length(fields) == PANE_FIELDS)
            *LIST_PUSH(arena, panes) = (TmuxPane){
                arena_text(arena, fields[0]), arena_text(arena, fields[1]), arena_text(arena, fields[2]),
                (int)g_ascii_strtoll(fields[3], NULL, 10), (int)g_ascii_strtoll(fields[4], NULL, 10)};
    }
    return output != NULL;
}

const TmuxPane *tmux_find_pane(TmuxPaneList panes, const char *id)
{
    LIST_EACH (pane, panes)
        if (g_strcmp0(pane->id, id) == 0)
            return pane;
    return NULL;
}

const char *tmux_own_pane(void)
{
    return text_is_empty(g_getenv("TMUX")) || text_is_empty(g_getenv("TMUX_PANE")) ? NULL
                                                                                   : g_getenv("TMUX_PANE");
}
