/* Tasks or messages, whose ids are 1, 2 and so on. Only those on the screen are read, without waiting. */
#pragma once

#include "client/client.h"
#include "lead/console/terminal.h"

typedef struct Ledger Ledger;
typedef bool (*Matches)(const void *item, const char *sought);

Ledger *ledger_new(Client *client, Op op, Matches matches, Terminal *terminal);
void ledger_free(Ledger *ledger);
/* Any item may have changed, and there are now this many. */
void ledger_refresh(Ledger *ledger, int64_t total);

/* NULL until it has come. It lasts until the main loop runs again, or ledger_settle. */
const void *ledger_item(Ledger *ledger, int64_t id);
/* After a drawing: fetches the items that it asked for, and forgets others. */
void ledger_settle(Ledger *ledger);

/* From now on the rows are the items that match as each is first read; all of them for NULL. */
void ledger_search(Ledger *ledger, const char *sought);
bool ledger_is_searching(const Ledger *ledger);
int64_t ledger_rows(const Ledger *ledger);
/* 0 if there is no such row. */
int64_t ledger_id(const Ledger *ledger, int64_t row);
