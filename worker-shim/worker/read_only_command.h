/* Recognises shell commands that can only read files, for an agent that has no other way to read. */
#pragma once

#include <stdbool.h>

#define READING_COMMANDS "cat, head, tail, nl, wc, `sed -n 1,50p`, ls, find, grep and rg"

/* The command may be wrapped, as in `bash -lc 'cat README'`. */
bool command_only_reads(const char *command);
