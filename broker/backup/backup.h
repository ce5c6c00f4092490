/* Backing up, restoring and checking a home's store. Each blocks, in a process that has no threads. */
#pragma once

#include "schemas/types.h"

/* Whether or not a broker runs. It replaces an earlier backup, but no other file. */
bool backup_create(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
/* Needs a stopped broker. Nothing is replaced until all of the backup has proved valid. */
bool backup_restore(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
/* Reads all of the home's store and blobs or, unless `file` is NULL, all of that backup. */
bool backup_check(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
