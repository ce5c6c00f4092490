/* All of a store's rows at one moment: reading them beside a running broker, and making a store of them. */
#pragma once

#include "broker/store/journal.h"
#include "broker/store/store.h"

bool row_is_valid(Row row);

/* Verifies and visits each row, in the order of the keys. It holds no writer up. Call it in run_isolated. */
bool snapshot_read(const char *folder, RowVisitor visit, void *data, GError **error);

/*
 * Whether the store, if there is one, is fit to open. It reads a small store whole, and of a large one only
 * the start, unless the file looks cut short. The caller must have no threads.
 */
bool snapshot_probe(const char *folder, GError **error);

typedef struct Loader Loader;

/* Makes the folder. It is a store only once loader_finish has succeeded. */
Loader *loader_new(const char *folder, GError **error);
void loader_free(Loader *loader);
/* In the order of the keys. */
bool loader_add(Loader *loader, Row row, GError **error);
bool loader_finish(Loader *loader, GError **error);
