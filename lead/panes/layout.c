#include "lead/panes/layout.h"

enum {
    COLUMN_PERCENT = 42,
    MIN_WIDTH_TO_SPLIT = 60,
    MIN_ROWS = 4,
    PANES_PER_WINDOW = 4,
};

struct Layout {
    char *lead_pane, *window_name;
    GPtrArray *panes; /* pane ids, oldest first, which is top to bottom in the column */
};

/* What is on the screen now. The user may have closed, moved or resized any pane. */
typedef struct {
    const TmuxPane *lead;
    TmuxPaneList column, others;
    int rows; /* the column's height, including the borders between its panes */
} Snapshot;

static bool take_snapshot(const Layout *layout, Snapshot *snapshot, Arena *arena, GError **error)
{
    TmuxPaneList all;
    if (!tmux_list_panes(&all, arena, error))
        return false;
    *snapshot = (Snapshot){.lead = tmux_find_pane(all, layout->lead_pane), .rows = -1};
    if (!snapshot->lead)
        return fail(error, ERROR_NOT_FOUND, "tmux has no pane %s", layout->lead_pane);
    for (guint i = 0; i < layout->panes->len; i++) {
        const TmuxPane *pane = tmux_find_pane(all, layout->panes->pdata[i]);
        if (pane && g_str_equal(pane->window, snapshot->lead->window)) {
            *LIST_PUSH(arena, &snapshot->column) = *pane;
            snapshot->rows += pane->height + 1;
        } else if (pane) {
            *LIST_PUSH(arena, &snapshot->others) = *pane;
        }
    }
    return true;
}

/* Returns the height of the pane at `index`, when the column is divided among `panes` panes. */
static int rows_for_pane(const Snapshot *snapshot, size_t index, size_t panes)
{
    int rows = snapshot->rows - ((int)panes - 1);
    return rows / (int)panes + ((int)index < rows % (int)panes);
}

/* The last pane is not resized, because it gets the rows that are left. */
static void even_out_column(const Snapshot *snapshot, size_t panes, Arena *arena)
{
    bool uneven = false;
    for (size_t i = 0; i + 1 < snapshot->column.len; i++) {
        const TmuxPane *pane = &snapshot->column.items[i];
        uneven |= pane->height != rows_for_pane(snapshot, i, panes);
        if (uneven)
            tmux_run(TMUX_WORDS("resize-pane", "-t", pane->id, "-y",
                                arena_printf(arena, "%d", rows_for_pane(snapshot, i, panes))),
                     NULL, arena, NULL);
    }
}

static const char *split_pane(const TmuxPane *pane, const char *direction, int size,
                              const char *const *command, Arena *arena, GError **error)
{
    return tmux_run(TMUX_WORDS("split-window", "-dP", "-F", "#{pane_id}", "-t", pane->id, direction, "-l",
                               arena_printf(arena, "%d", size)),
                    command, arena, error);
}

static const TmuxPane *find_pane_with_room(const Snapshot *snapshot)
{
    LIST_EACH (pane, snapshot->others) {
        size_t neighbours = 0;
        LIST_EACH (other, snapshot->others)
            neighbours += g_str_equal(other->window, pane->window);
        if (neighbours < PANES_PER_WINDOW && pane->height > 2 * MIN_ROWS)
            return pane;
    }
    return NULL;
}

static const char *open_pane(const Layout *layout, const char *const *command, Arena *arena, GError **error)
{
    Snapshot snapshot;
    if (!take_snapshot(layout, &snapshot, arena, error))
        return NULL;
    size_t column_panes = snapshot.column.len;
    if (!column_panes && snapshot.lead->width >= MIN_WIDTH_TO_SPLIT)
        return split_pane(snapshot.lead, "-h", snapshot.lead->width * COLUMN_PERCENT / 100, command, arena,
                          error);
    if (column_panes && rows_for_pane(&snapshot, column_panes, column_panes + 1) >= MIN_ROWS) {
        even_out_column(&snapshot, column_panes + 1, arena);
        return split_pane(&snapshot.column.items[column_panes - 1], "-v",
                          rows_for_pane(&snapshot, column_panes, column_panes + 1), command, arena, error);
    }
    const TmuxPane *pane_with_room = find_pane_with_room(&snapshot);
    if (!pane_with_room)
        return tmux_run(TMUX_WORDS("new-window", "-dP", "-F", "#{pane_id}", "-n", layout->window_name, "-t",
                                   arena_printf(arena, "%s:", snapshot.lead->session)),
                        command, arena, error);
    const char *id = split_pane(pane_with_room, "-v", MIN_ROWS, command, arena, error);
    tmux_run(TMUX_WORDS("select-layout", "-t", pane_with_room->window, "tiled"), NULL, arena, NULL);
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
    /* This tries twice, because the pane that was to be split may have closed since the snapshot. */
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
    guint index;
    tmux_run(TMUX_WORDS("kill-pane", "-t", pane), NULL, arena, NULL);
    if (g_ptr_array_find_with_equal_func(layout->panes, pane, g_str_equal, &index))
        g_ptr_array_remove_index(layout->panes, index);
}

bool layout_even_out(Layout *layout, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Snapshot snapshot;
    if (!take_snapshot(layout, &snapshot, arena, error))
        return false;
    even_out_column(&snapshot, snapshot.column.len, arena);
    return true;
}
