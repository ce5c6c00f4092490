/* msgpack-c reserves memory for whatever count a header claims, so input is measured first. */
#pragma once

#include "schemas/descriptors.h"

/* Whether the input is exactly one value, with a bounded number of elements. */
bool msgpack_scan(Bytes input);
