#include "lead/command.h"

const Command CONSOLE_COMMANDS[] = {
    {0},
};
