/*
 * `lead panes --keep`: the helper process that gives each running member a pane, and closes them all when it
 * ends.
 */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    /* A tmux session to create, with `lead attach` in it. If it is NULL, the panes open beside ours. */
    const char *tmux_session;
    const char *columns, *rows; /* the size of that session; may be NULL */
    bool ends_with_input;       /* the manager also ends when standard input does */
    bool skips_commands; /* no pane for the checks of an audit, nor for other commands in the first seconds */
} PaneManagerOptions;

bool pane_manager_run(Lead *lead, const PaneManagerOptions *options, GError **error);
