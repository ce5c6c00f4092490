/* The tmux server that the environment names. Arguments are passed as they are, and no shell reads them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *id, *window, *session; /* as "%3", "@1" and "$0": they do not depend on any base-index */
    int width, height;
} TmuxPane;

typedef LIST_OF(TmuxPane) TmuxPaneList;

/* Runs `tmux WORDS`, followed by `more`, which may be NULL. Returns its output, or NULL. */
const char *tmux_run(const char *const *words, const char *const *more, Arena *arena, GError **error);
#define TMUX_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

bool tmux_list_panes(TmuxPaneList *panes, Arena *arena, GError **error);
/* Returns NULL if there is no such pane, or if `id` is NULL. */
const TmuxPane *tmux_find_pane(TmuxPaneList panes, const char *id);

/* The pane that we run in; NULL outside tmux. */
const char *tmux_own_pane(void);
