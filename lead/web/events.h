/*
 * /api/events: the server-sent events that tell a page what has changed. docs/web.md lists them. No team is
 * watched while no page is open.
 */
#pragma once

#include "lead/core/lead.h"
#include "lead/web/http.h"

typedef struct Events Events;

/* The lead must be connected. */
Events *events_new(const Lead *lead, bool is_read_only);
/* Every stream must have ended. */
void events_free(Events *events);

/* Begins a stream. Its parameters may name a `team_id` to watch closely, and one `member` of that team. */
void events_serve(Events *events, Exchange *exchange);
/* Reads the teams again. Nothing else reports a change within an archived team, such as a read message. */
void events_refresh(Events *events);
/* Why the broker cannot be reached now, or NULL. */
const char *events_outage(const Events *events);
