#include "lead/command.h"

const Command SESSION_COMMANDS[] = {
    {0},
};
