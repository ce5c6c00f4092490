/*
 * How a home tells a broker that crashed, which hosts start again, from one that was stopped. While the
 * broker's lock is held, its socket says that it is ready; afterwards, that it crashed.
 */
#pragma once

#include <stdbool.h>

/* It means something only while nobody holds the broker's lock. */
bool crash_is_marked(const char *home);
/* For a new holder of that lock: a stale socket goes, but the crash stays known should the holder die. */
void crash_mark_keep(const char *home);
/* For the holder of that lock, after crash_mark_keep. */
void crash_mark_clear(const char *home);
