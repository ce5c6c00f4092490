#include "lead/panes/layout.h"

enum {
    COLUMN_PERCENT = 42,
    NARROWEST_TO_SPLIT = 60,
    LEAST_ROWS = 4,
    PANES_PER_WINDOW = 4,
};

struct Layout {
    char *lead_pane, *window_name;
    GPtrArray *panes; /* ids, the oldest first, which in the column is from the top */
};

/* What is on the screen now. The user may have closed, moved or resized any pane. */
typedef struct {
    const TmuxPane *lead;
    TmuxPaneList column, others;
    int rows; /* of the column, with the borders between its panes */
} Survey;

static bool take_survey(const Layout *layout, Survey *survey, Arena *arena, GError **error)
{
    TmuxPaneList all;
    if (!tmux_list_panes(&all, arena, error))
        return false;
    *survey = (Survey){.lead = tmux_find_pane(all, layout->lead_pane), .rows = -1};
    if (!survey->lead)
        return fail(error, ERROR_NOT_FOUND, "tmux has no pane %s", layout->lead_pane);
    for (guint i = 0; i < layout->panes->len; i++) {
        const TmuxPane *pane = tmux_find_pane(all, layout->panes->pdata[i]);
        if (pane && g_str_equal(pane->window, survey->lead->window)) {
            *LIST_PUSH(arena, &survey->column) = *pane;
            survey->rows += pane->height + 1;
        } else if (pane) {
            *LIST_PUSH(arena, &survey->others) = *pane;
        }
    }
    return true;
}

/* The share of the column that the pane at this index gets, when the column has so many panes. */
static int share_of(const Survey *survey, size_t place, size_t panes)
{
    int rows = survey->rows - ((int)panes - 1);
    return rows / (int)panes + ((int)place < rows % (int)panes);
}

/* The last pane gets what is left. */
static void spread(const Survey *survey, size_t panes, Arena *arena)
{
    bool uneven = false;
    for (size_t i = 0; i + 1 < survey->column.len; i++) {
        const TmuxPane *pane = &survey->column.items[i];
        uneven |= pane->height != share_of(survey, i, panes);
        if (uneven)
            tmux_run(TMUX_WORDS("resize-pane", "-t", pane->id, "-y",
                                arena_printf(arena, "%d", share_of(survey, i, panes))),
                     NULL, arena, NULL);
    }
}

static const char *split(const TmuxPane *pane, const char *direction, int size, const char *const *command,
                         Arena *arena, GError **error)
{
    return tmux_run(TMUX_WORDS("split-window", "-dP", "-F", "#{pane_id}", "-t", pane->id, direction, "-l",
                               arena_printf(arena, "%d", size)),
                    command, arena, error);
}

static const TmuxPane *find_room_elsewhere(const Survey *survey)
{
    LIST_EACH (pane, survey->others) {
        size_t neighbours = 0;
        LIST_EACH (other, survey->others)
            neighbours += g_str_equal(other->window, pane->window);
        if (neighbours < PANES_PER_WINDOW && pane->height > 2 * LEAST_ROWS)
            return pane;
    }
    return NULL;
}

static const char *open_pane(const Layout *layout, const char *const *command, Arena *arena, GError **error)
{
    Survey survey;
    if (!take_survey(layout, &survey, arena, error))
        return NULL;
    size_t stacked = survey.column.len;
    if (!stacked && survey.lead->width >= NARROWEST_TO_SPLIT)
        return split(survey.lead, "-h", survey.lead->width * COLUMN_PERCENT / 100, command, arena, error);
    if (stacked && share_of(&survey, stacked, stacked + 1) >= LEAST_ROWS) {
        spread(&survey, stacked + 1, arena);
        return split(&survey.column.items[stacked - 1], "-v", share_of(&survey, stacked, stacked + 1),
                     command, arena, error);
    }
    const TmuxPane *roomy = find_room_elsewhere(&survey);
    if (!roomy)
        return tmux_run(TMUX_WORDS("new-window", "-dP", "-F", "#{pane_id}", "-n", layout->window_name, "-t",
                                   arena_printf(arena, "%s:", survey.lead->session)),
                        command, arena, error);
    const char *id = split(roomy, "-v", LEAST_ROWS, command, arena, error);
    tmux_run(TMUX_WORDS("select-layout", "-t", roomy->window, "tiled"), NULL, arena, NULL);
    return id;
}

Layout *layout_new(const char *lead_pane, const char *window_name)
{
    Layout *layout = g_new(Layout, 1);
    *layout = (Layout){g_strdup(lead_pane), g_strdup(window_name), g_ptr_array_new_with_free_func(g_free)};
    return layout;
}

void layout_free(Layout *layout)
{
    while (layout->panes->len)
        layout_remove(layout, layout->panes->pdata[layout->panes->len - 1]);
    g_ptr_array_unref(layout->panes);
    g_free(layout->lead_pane);
    g_free(layout->window_name);
    g_free(layout);
}

char *layout_add(Layout *layout, const char *title, const char *const *command, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    /* The pane that was to be split may have closed since the survey. */
    const char *id = open_pane(layout, command, arena, NULL);
    id = id ? id : open_pane(layout, command, arena, error);
    if (!id)
        return NULL;
    g_ptr_array_add(layout->panes, g_strdup(id));
    tmux_run(TMUX_WORDS("select-pane", "-t", id, "-T", title), NULL, arena, NULL);
    return g_strdup(id);
}

void layout_remove(Layout *layout, const char *pane)
{
    g_autoptr(Arena) arena = arena_new();
    guint place;
    tmux_run(TMUX_WORDS("kill-pane", "-t", pane), NULL, arena, NULL);
    if (g_ptr_array_find_with_equal_func(layout->panes, pane, g_str_equal, &place))
        g_ptr_array_remove_index(layout->panes, place);
}

bool layout_tidy(Layout *layout, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Survey survey;
    if (!take_survey(layout, &survey, arena, error))
        return false;
    spread(&survey, survey.column.len, arena);
    return true;
}
