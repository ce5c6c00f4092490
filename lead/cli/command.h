/*
 * The descriptor of a command. Help, completion and the manual pages are made from the descriptors.
 *
 * To add a command, add a descriptor to the array of a file in commands/. A new file's array, which ends with
 * a zeroed descriptor, also needs a line in families.def.
 */
#pragma once

#include "base/options.h"
#include "schemas/descriptors.h"

typedef struct Invocation Invocation;

/* If several of a command's options have one name, the first counts. An option whose help is NULL is not
 * shown; the command accepts it only to say what to use instead. */
typedef struct {
    const char *title; /* its heading in help; NULL for "Options" */
    const Option *options;
    /* Each field of this record is an option too: `max_workers` is --max-workers. */
    const RecordType *record;
    const char *const *omitted; /* fields of `record` that get no option; ends with NULL */
} OptionGroup;

/* A group for one command: `.groups = {OPTIONS({"all", NULL, "Every team", 0})}`. */
#define OPTIONS(...) (&(const OptionGroup){.options = (const Option[]){__VA_ARGS__, {0}}})

enum {
    MAX_OPTION_GROUPS = 6,
};

typedef struct {
    const char *name; /* "status", or "task add" */
    const char *alias;
    /*
     * The arguments as help shows them, such as "ID [FEEDBACK]", "HOST..." or "NAME [-- ARGV...]". This text
     * also decides how many arguments may be given.
     */
    const char *arguments;
    const char *accepts; /* overrides `arguments` for parsing, but not in help; may be NULL */
    const char *summary; /* one line, with no full stop */
    const char *details; /* may be NULL */
    const char *example; /* one or more command lines */
    const OptionGroup *groups[MAX_OPTION_GROUPS + 1];
    const char *most_used; /* for a command with many flags: the names of those that help shows first */
    bool (*run)(Invocation *cli, GError **error);
} Command;

typedef struct {
    const char *topic; /* its heading in `lead --help` */
    const Command *commands;
} Family;

/* The last element is zeroed. */
extern const Family FAMILIES[];
/* --json, --team and --help, which every command has. */
extern const OptionGroup COMMON_OPTIONS;

/* Finds a command by its name or alias. If there is none, the error suggests the nearest name. */
const Command *command_find(const char *name, GError **error);
/* Whether the command's name is this word and another, as "task add" is for "task". */
bool command_is_under(const Command *command, const char *word);
/* Whether the word, such as "task", has subcommands. */
bool command_is_family(const char *word);
/* Returns a line such as "lead send TO TEXT". */
const char *command_usage(const Command *command, Arena *arena);

typedef struct {
    size_t min, max;
    bool takes_argv; /* what follows `--` stays in `rest`; otherwise it joins the words */
} WordCount;

WordCount command_word_count(const Command *command);

/* Prints help for a command or for a family such as "task". If `name` is NULL, it lists all commands. */
bool help_print(Invocation *cli, const char *name, GError **error);
