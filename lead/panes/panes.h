/* Giving a team's workers tmux panes. A problem with the panes never fails a run. */
#pragma once

#include "lead/core/lead.h"

/* Refuses the display `tmux` if tmux is not installed. Call it before the team is submitted. */
bool display_check(Display display, GError **error);

typedef struct {
    pid_t manager;            /* 0 if there are no panes */
    int tie;                  /* the panes close when this descriptor does, even if we are killed */
    const char *tmux_session; /* the tmux session that was made for the panes, if we are outside tmux */
} Panes;

Panes display_open(Lead *lead, const TeamView *team, Display display);
/*
 * Outside tmux, this attaches to the panes' session until the session ends or the user detaches. If the
 * session remains, it says how to attach.
 */
void display_attach(const Lead *lead, const Panes *panes, bool may_block);
/* Closes the panes, and returns when they are gone. */
void display_close(const Panes *panes);

/* Opens panes that stay until the team ends. */
bool display_leave_open(Lead *lead, const TeamView *team, GError **error);
/* Calls display_leave_open if the display is `tmux`. A failure is only noted. */
void display_open_detached(Lead *lead, const TeamView *team, Display display);
