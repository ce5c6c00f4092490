/* The fields of a task that blueprints and import files share. */
#pragma once

#include "client/user_input.h"
#include "schemas/types.h"

static inline TaskSpec task_spec_of(const TaskLinks *links, const TaskTerms *terms, Arena *arena)
{
    return (TaskSpec){
        .key = links->key,
        .role = terms->role,
        .command = terms->command,
        .hosts = user_list(terms->hosts, arena),
        .paths = terms->paths,
        .priority = terms->priority,
        .max_attempts = terms->attempts.value,
        .retries = terms->retries,
    };
}
