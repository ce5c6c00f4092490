/* A snapshot in the database is a whole store as of one entry of the log. New copies are made from it. */
#pragma once

#include "broker/database/database.h"

/* Collects rows, in the order of their keys, and sends them in parts. Only `database` needs to be set. */
typedef struct {
    Database *database;
    LogPosition position;
    int64_t parts;
    GByteArray *pending;
} SnapshotWriter;

void snapshot_writer_clear(SnapshotWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotWriter, snapshot_writer_clear)
/* A RowVisitor. The database's transaction must have begun, for `writer->position`. */
bool snapshot_writer_add(void *writer, Row row, GError **error);
bool snapshot_writer_commit(SnapshotWriter *writer, GError **error);

/*
 * Replaces the database's snapshot with the last checkpoint of the copy in `folder`, and trims the log. This
 * process must not have that store open.
 */
bool snapshot_upload(Database *database, const char *folder, GError **error);
/*
 * Replaces whatever is in `folder` with the database's snapshot. A store that is open on the old files stays
 * readable, and must be closed.
 */
bool snapshot_download(Database *database, const char *folder, GError **error);
