/* Whether a team's workers get tmux panes, and for how long. Trouble with them never fails a run. */
#pragma once

#include "lead/cli/invocation.h"

/* Before the team is submitted: refuses `tmux` where there is none. */
bool display_check(Display display, GError **error);
/* What the flags and settings say, without asking for trust; unset if they cannot be read. */
Display display_preferred(Invocation *lead);

typedef struct {
    pid_t manager;       /* 0 if there are no panes */
    int tie;             /* they go when this is closed, however we end */
    const char *session; /* the one that was made for them, outside tmux */
} Panes;

Panes display_open(Invocation *lead, const TeamView *team, Display display);
/* Outside tmux: shows the session on our terminal until it ends or is left, or else says where it is. */
void display_visit(const Panes *panes, bool may_block);
/* Returns when they are gone. */
void display_close(const Panes *panes);

/* Panes that stay until the team ends. */
bool display_leave_open(Invocation *lead, const TeamView *team, GError **error);
/* The same if it is `tmux`, with a note in place of an error. */
void display_open_detached(Invocation *lead, const TeamView *team, Display display);
