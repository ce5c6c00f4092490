/* Short labels that both the console and `lead view` show. Each is allocated in the arena. */
#pragma once

#include "lead/console/paint.h"
#include "schemas/protocol.h"

/* Returns "$1.25" if the cost is known, or else "48k tok", or else NULL. */
const char *label_spend(Maybe micro_usd, Maybe tokens, Arena *arena);
/* How full the context window is, as "37%", or NULL. */
const char *label_context(const Member *member, Style *style, Arena *arena);
/* What the member waits for, or why it does not run. Returns NULL if there is nothing to say. */
const char *label_note(const Member *member, Arena *arena);
/* Returns the number as text, or NULL for 0. */
const char *label_number(int64_t number, Arena *arena);
/* Writes a separator and the label, unless the label is NULL. */
void label_put(Pen *pen, Style style, const char *text);
