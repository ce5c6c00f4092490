/*
 * Backing up, restoring and checking a home's store. These functions block, and the process must have no
 * threads.
 */
#pragma once

#include "schemas/types.h"

/*
 * Works whether or not a broker is running. It replaces an earlier backup, but refuses to replace any other
 * file.
 */
bool backup_create(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
/* The broker must be stopped. Nothing is replaced until the whole backup has been verified. */
bool backup_restore(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
/* Verifies the backup `file` or, if that is NULL, the home's store and blobs. */
bool backup_check(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
