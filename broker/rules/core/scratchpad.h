/* The team's small tree of versioned text files. */
#pragma once

#include "broker/rules/core/records.h"

/* Reads the file with its content. Returns false if it does not exist. */
bool scratchpad_read(Context *ctx, const char *path, StateFile *file);
/* Appends the broker's own text to a file. The text is dropped if it does not fit. */
void scratchpad_append(Context *ctx, const char *path, const char *text);
bool scratchpad_check_path(const char *path, GError **error);
/* Creates the file, or replaces its content. */
bool scratchpad_write(Context *ctx, const char *path, const char *text, const char *author, GError **error);
