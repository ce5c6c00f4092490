/* Backing up, restoring and checking a home's store. Each blocks, in a process that has no threads. */
#pragma once

#include "schemas/types.h"

/* Whether or not a broker runs. It replaces an earlier backup, but no other file. */
bool care_backup(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
/* Needs a stopped broker. Nothing is replaced until all of the backup has proved sound. */
bool care_restore(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
/* Reads all of the home's store and blobs or, unless `file` is NULL, all of that backup. */
bool care_check(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
