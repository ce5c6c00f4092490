/*
 * Panes stacked in a column to the right of the lead's. Those that do not fit there are tiled in further
 * windows. No other pane of the user's is moved.
 */
#pragma once

#include "lead/panes/tmux.h"

typedef struct Layout Layout;

Layout *layout_new(const char *lead_pane, const char *window_name);
/* Also closes the panes that the layout opened. */
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/*
 * `command` is tmux's flags for a new pane, followed by the pane's argv. Returns the pane's id, which the
 * caller frees, or NULL.
 */
char *layout_add(Layout *layout, const char *title, const char *const *command, GError **error);
void layout_remove(Layout *layout, const char *pane);
/* Evens out the column. It fails with ERROR_NOT_FOUND if the lead's pane is gone. */
bool layout_even_out(Layout *layout, GError **error);
