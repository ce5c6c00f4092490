/* One run of a command: a Lead, with the command's arguments and a screen. Only lead/cli knows it. */
#pragma once

#include "lead/cli/command.h"
#include "lead/cli/progress.h"
#include "lead/core/lead.h"
#include "lead/panes/fullscreen_child.h"
#include "lead/render/listing.h"

struct Invocation {
    Lead *lead;
    Arena *arena; /* the lead's; it lives until the command ends */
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
/* The command's argument at this place, counted from 0, or NULL. */
const char *invocation_word(const Invocation *cli, size_t index);
/* Prints all that a list_* request gives, as a table or a JSON array. A person sees `if_empty` if there is
 * nothing. */
bool print_list(Invocation *cli, Op op, const void *request, const RecordFormat *format, const char *if_empty,
                GError **error);
