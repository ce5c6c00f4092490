/* The backlog's report: what has landed, what that cost, and what needs the user. */
#pragma once

#include "lead/render/listing.h"

extern const RecordFormat BACKLOG_ITEM_FORMAT;

/* The item's state, with "blocked" or "stuck" in its place where that applies. */
const char *item_standing(const BacklogItem *item, Style *style);
/* The item's pull request, or else the start of its commit. Returns NULL if it has neither. */
const char *item_result(const BacklogItem *item, Arena *arena);
/* Dollars if they are known, or else tokens. Returns NULL if no agent has reported either. */
const char *usage_describe(const char *cost, int64_t tokens, Arena *arena);
/* Returns a text such as "6 items: 5 landed, 1 failed. Target: squad/backlog. Spent: 1.2usd." */
const char *backlog_summary(const Backlog *backlog, BacklogItemList items, Arena *arena);

/* Prints the items as a table with the summary below it, or as a JSON array. */
void backlog_print(Screen *screen, const Backlog *backlog, BacklogItemList items, Arena *arena);
