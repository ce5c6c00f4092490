#pragma once

#include <jansson.h>

#include "lead/core/lead.h"

/* Opens an approval for a person. The result has it as `approval`, and what the model should do as `next`. */
json_t *ask_person(Lead *lead, Petition petition, GError **error);
