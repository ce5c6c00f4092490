/* The team's small tree of versioned text files. */
#pragma once

#include "broker/rules/core/records.h"

/* With its content. False if there is none. */
bool scratchpad_read(Context *ctx, const char *path, StateFile *file);
/* Appends a line of the broker's own, if it fits. */
void scratchpad_note(Context *ctx, const char *path, const char *text);
bool scratchpad_check_path(const char *path, GError **error);
/* Replaces the file. */
bool scratchpad_write(Context *ctx, const char *path, const char *text, const char *by, GError **error);
