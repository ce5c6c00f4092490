#pragma once

#include "lead/command.h"

/* The fields of RunSettings, as flags. */
extern const OptionGroup RUN_OPTIONS;
