/* A record that squadbus keeps for itself in a file of its own. */
#pragma once

#include "base/arena.h"
#include "schemas/descriptors.h"

/* A missing file is ERROR_NOT_FOUND, an unreadable one ERROR_STORAGE, and a damaged one ERROR_INVALID. */
bool json_file_load(const RecordType *type, const char *path, void *record, Arena *arena, GError **error);
/* Replaces the file in one step, and syncs it. */
bool json_file_save(const RecordType *type, const char *path, const void *record, GError **error);
