/* Whether a team's workers get tmux panes, and for how long. Trouble with them never fails a run. */
#pragma once

#include "lead/core/lead.h"

/* Before the team is submitted: refuses `tmux` where there is none. */
bool display_check(Display display, GError **error);

typedef struct {
    pid_t manager;       /* 0 if there are no panes */
    int tie;             /* they go when this is closed, however we end */
    const char *session; /* the one that was made for them, outside tmux */
} Panes;

Panes display_open(Lead *lead, const TeamView *team, Display display);
/* Outside tmux: shows the session on our terminal until it ends or is left, or else says where it is. */
void display_visit(const Lead *lead, const Panes *panes, bool may_block);
/* Returns when they are gone. */
void display_close(const Panes *panes);

/* Panes that stay until the team ends. */
bool display_leave_open(Lead *lead, const TeamView *team, GError **error);
/* The same if it is `tmux`, with a note in place of an error. */
void display_open_detached(Lead *lead, const TeamView *team, Display display);
