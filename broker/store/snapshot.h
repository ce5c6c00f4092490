/* All of a store's rows at one moment: reading them beside a running broker, and making a store of them. */
#pragma once

#include "broker/store/log.h"

bool row_is_valid(Row row);
/* Reads the value of a row that holds a number. */
int64_t row_number(Bytes value);

/*
 * Verifies and visits each row, in the order of the keys, without blocking a writer. Call it through
 * run_isolated. `tail` is NULL unless the store shares a log.
 */
bool snapshot_read(const char *folder, const LogTail *tail, RowVisitor visit, void *data, GError **error);

/*
 * Checks that the store, if there is one, is safe to open. A small store is read whole. Of a large store only
 * the start is read, unless its file looks truncated. The caller must have no threads.
 */
bool snapshot_probe(const char *folder, GError **error);

typedef struct Loader Loader;

/* Creates the folder, which is a valid store only after loader_finish has succeeded. */
Loader *loader_new(const char *folder, GError **error);
void loader_free(Loader *loader);
/* Rows must be added in the order of their keys. */
bool loader_add(Loader *loader, Row row, GError **error);
bool loader_finish(Loader *loader, GError **error);
