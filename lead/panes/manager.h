/*
 * `lead panes --keep`: the companion that gives each running member a pane, and takes them all away at its
 * end.
 */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    const char *session;        /* one to make, with `lead attach` in it; NULL for panes beside ours */
    const char *columns, *rows; /* of that; may be NULL */
    bool tied;                  /* it ends when standard input does, and not only with the team */
    bool sparing; /* no pane for the checks of an audit, nor for other commands in the first seconds */
} PaneManagerOptions;

bool pane_manager_run(Lead *lead, const PaneManagerOptions *terms, GError **error);
