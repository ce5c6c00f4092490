#pragma once

#include <jansson.h>

#include "lead/cli/invocation.h"

/* Opens an approval for a person. The result has it as `approval`, and what the model should do as `next`. */
json_t *ask_person(Invocation *lead, Petition petition, GError **error);
