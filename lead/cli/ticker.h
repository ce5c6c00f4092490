/* The lines at the foot of a terminal that say how a team stands, and what each running member does. */
#pragma once

#include "client/client.h"
#include "lead/render/screen.h"

typedef struct Ticker Ticker;

/* It draws on standard error. `screen` and `team` must outlive it. */
Ticker *ticker_new(Client *client, const Screen *screen, const TeamView *team);
/* Takes the lines away. */
void ticker_free(Ticker *ticker);

/* After an event: asks the broker again, but not too often. */
void ticker_refresh(Ticker *ticker);
/* These take NULL too. The first makes way for other output; calls nest. */
void ticker_hide(Ticker *ticker);
void ticker_show(Ticker *ticker);
/* Words that end the first line while an approval is open; may be NULL. */
void ticker_set_hint(Ticker *ticker, const char *hint);
/* The terminal has echoed an Enter below the ticker. */
void ticker_note_new_line(Ticker *ticker);
