/* Runs a command line, and returns its exit status. Every error is printed here. */
#pragma once

#include "base/error.h"
#include "lead/cli/command.h"

ExitStatus dispatch(char **argv);
/* Parses and runs one command line, whose first word is the program. It returns an error instead of printing
 * it. */
bool dispatch_line(Invocation *cli, char **argv, GError **error);
