/* Views print on standard output. This points it at a file, or at standard error, for a while. */
#pragma once

#include "lead/render/screen.h"

typedef struct {
    Screen screen; /* with the width and colours of where the output now goes */
    int original;
} Diversion;

Diversion diversion_begin(int fd);
/* False, with errno set, if a write failed meanwhile. */
bool diversion_end(Diversion *diversion);
