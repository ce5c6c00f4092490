/* From a command line to an exit status. Every error is printed here. */
#pragma once

#include "base/error.h"

ExitStatus dispatch(char **argv);
