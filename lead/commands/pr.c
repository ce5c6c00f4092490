#include "lead/command.h"

const Command PR_COMMANDS[] = {
    {0},
};
