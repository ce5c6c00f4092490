/* Finds the completions for one word of a command line, from the descriptors, the files and the broker. */
#pragma once

#include "lead/cli/invocation.h"

typedef struct {
    Invocation *cli;
    const char *list_prefix; /* the earlier items of a list, which each candidate repeats */
    const char *typed;       /* the prefix that a candidate must have, ignoring case */
    PairList found;          /* each candidate with its short description */
    bool files;              /* the shell should offer files too */
} Candidates;

/* `description` may be NULL. */
void candidates_offer(Candidates *candidates, const char *word, const char *description);
/* Offers the subcommands of `family`, or all first words if `family` is NULL. */
void candidates_of_commands(Candidates *candidates, const char *family);
void candidates_of_flag(Candidates *candidates, const Command *command, const Option *option);
/* `before` is the command's arguments so far. */
void candidates_of_argument(Candidates *candidates, const Command *command, TextList before);
