/* Room on the store's disk that is kept back, so that a team can be stopped and purged when it is full. */
#pragma once

#include <stdbool.h>

/* Takes as much of the reserve as there is room for. Returns whether it is whole. */
bool reserve_fill(const char *folder);
void reserve_release(const char *folder);
