#include "lead/command.h"

const Command LAUNCH_COMMANDS[] = {
    {0},
};
