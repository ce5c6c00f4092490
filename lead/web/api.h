/* Carries out the calls of /api/ without blocking: as a request to the broker, or in a child process. */
#pragma once

#include "lead/core/lead.h"
#include "lead/web/events.h"

typedef struct Api Api;

/* The lead must be connected. */
Api *api_new(Lead *lead, Events *events, bool is_read_only);
/* Changes that are under way go on in their own processes. */
void api_free(Api *api);

/* `name` is the part of the path after /api/. */
void api_serve(Api *api, Exchange *exchange, const char *name);
