/* A tool's result in the form that a model gets. */
#pragma once

#include "schemas/codec/json.h"

/*
 * A new object without the null and empty fields, which only cost tokens. A list goes under `items`, because
 * Gemini CLI fails a call whose result is not an object.
 */
json_t *page_condense(const json_t *result);
