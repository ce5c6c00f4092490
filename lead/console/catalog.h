/* A short list of the broker's, read whole and without waiting: members, approvals or teams. */
#pragma once

#include "client/client.h"

typedef struct Catalog Catalog;

/* `replaced` is called when a new version is complete; items of the old one have then ended. */
Catalog *catalog_new(Client *client, Op op, void (*replaced)(void *data), void *data);
void catalog_free(Catalog *catalog);
void catalog_refresh(Catalog *catalog);
bool catalog_is_loaded(const Catalog *catalog);
size_t catalog_count(const Catalog *catalog);
const void *catalog_item(const Catalog *catalog, size_t index);
