#include "lead/command.h"

const Command MERGE_COMMANDS[] = {
    {0},
};
