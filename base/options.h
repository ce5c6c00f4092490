/* A command line, read against a list of option descriptors. Flags may follow arguments. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* A list of options ends with a zeroed Option. */
typedef struct {
    const char *name;
    const char *value; /* the value's name in help: NULL for a switch, or "[X]" if it is optional */
    const char *help;
    char letter;
} Option;

typedef struct {
    TextList words; /* arguments before any `--` */
    TextList rest;  /* everything after `--` */
    struct Given *given;
} Arguments;

/* argv[0] is skipped. The result lives in the arena, and all its texts are UTF-8. */
bool options_parse(const Option *options, char **argv, Arena *arena, Arguments *arguments, GError **error);
/* Returns help text in two aligned columns, with a line for each option. */
char *options_describe(const Option *options);

bool option_is_set(const Arguments *arguments, const char *name);
/* The last value given, or NULL. */
const char *option_text(const Arguments *arguments, const char *name);
TextList option_texts(const Arguments *arguments, const char *name);
