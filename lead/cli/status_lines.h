/* The lines at the bottom of a terminal that show a team's state, and what each running member is doing. */
#pragma once

#include "client/client.h"
#include "lead/render/screen.h"

typedef struct StatusLines StatusLines;

/* Draws on standard error. The client must be pinned to the team, and `screen` must outlive the result. */
StatusLines *status_lines_new(Client *client, const Screen *screen, const TeamView *team);
/* Erases the lines. */
void status_lines_free(StatusLines *lines);

/* The remaining functions do nothing if `lines` is NULL. */

/* Erases the lines to make way for other output, until the matching status_lines_show. Calls may nest. */
void status_lines_hide(StatusLines *lines);
void status_lines_show(StatusLines *lines);
/* Sets the text, or NULL, that follows "Waiting for you" while an approval is open. */
void status_lines_set_hint(StatusLines *lines, const char *hint);
/* Notes that the terminal has echoed an Enter below the lines, so that one more row must be erased. */
void status_lines_note_new_line(StatusLines *lines);
