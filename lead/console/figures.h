/* Short texts about members, for both the console and `lead view`. They live in the arena. */
#pragma once

#include "lead/console/paint.h"
#include "schemas/protocol.h"

/* "$1.25", else "48k tok", else NULL. */
const char *figure_spend(Maybe micro_usd, Maybe tokens, Arena *arena);
/* "37%", or NULL. */
const char *figure_context(const Member *member, Style *style, Arena *arena);
/* What it waits for, or why it does not run; NULL if there is nothing to say. */
const char *figure_note(const Member *member, Arena *arena);
const char *figure_number(int64_t number, Arena *arena);
/* Adds one to a line of them, unless it is NULL. */
void figure_put(Pen *pen, Style style, const char *text);
