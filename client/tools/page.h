/* A tool's result in the form that a model gets. */
#pragma once

#include "schemas/codec/json.h"

/*
 * A new object without the null and empty fields, which only cost tokens. A list goes under `items`, because
 * Gemini CLI fails a call whose result is not an object.
 */
json_t *page_condense(const json_t *result);

/*
 * Moves the first part of an object into a new one that prints in `room` bytes. A list is cut between its
 * items where it can be, and a text after a line. `rest` keeps what is left, and is empty after the last
 * page.
 */
json_t *page_cut(json_t *rest, size_t room);
