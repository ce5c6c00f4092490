#pragma once

#include "lead/cli/command.h"

/* The fields of RunSettings, as flags. */
extern const OptionGroup RUN_OPTIONS;
