/* Keeps a copy of one of the broker's short lists, such as the members or the teams, without blocking. */
#pragma once

#include "client/client.h"

typedef struct LiveList LiveList;

/*
 * `list` is a LIST_OF the request's items. It is replaced as a whole when a read is complete, and then
 * `replaced` is called; pointers into the previous version are no longer valid. A read that fails leaves the
 * list as it was. `request` must outlive the LiveList.
 */
LiveList *live_list_new(Client *client, Op op, const void *request, void *list, void (*replaced)(void *data),
                        void *data);
void live_list_free(LiveList *live);

/* Reads the list again. If a read is under way, the next one starts when that one is complete. */
void live_list_refresh(LiveList *live);
