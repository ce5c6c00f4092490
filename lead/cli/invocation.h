/* One run of a command: a Lead, with the command's arguments and a screen. Only lead/cli uses this type. */
#pragma once

#include "lead/cli/command.h"
#include "lead/cli/progress.h"
#include "lead/core/lead.h"
#include "lead/panes/fullscreen_child.h"
#include "lead/render/listing.h"

struct Invocation {
    Lead *lead;
    Arena *arena; /* the same as `lead->arena`; it lives until the command ends */
    const Command *command;
    Arguments arguments;
    Screen screen;     /* `screen.json` is --json */
    ExitStatus status; /* for a handler that has no error to give, and yet must not exit with 0 */
    bool has_read_input;
    /* While an operation waits for a team, the user sees either the console or progress lines. */
    const WaitState *wait;
    FullscreenChild *console;
    Progress *progress;
    TextList held_notes; /* printed when the console closes */
};

/* The callbacks through which operations reach the terminal. */
Frontend invocation_frontend(Invocation *cli);
/* Returns the command's argument at this index, counted from 0, or NULL. */
const char *invocation_word(const Invocation *cli, size_t index);
/*
 * Prints every item of a list_* request, as a table or a JSON array. An empty table is replaced by
 * `if_empty`.
 */
bool print_list(Invocation *cli, Op op, const void *request, const RecordFormat *format, const char *if_empty,
                GError **error);
