/*
 * Tells a broker that crashed, which hosts start again, from one that was stopped. A socket file in the home
 * means that the broker is ready while its lock is held, and that it crashed once the lock is free.
 */
#pragma once

#include <stdbool.h>

/* The answer is meaningful only while nobody holds the broker's lock. */
bool crash_is_marked(const char *home);
/*
 * Call this after taking the broker's lock. It replaces a stale socket with a marker file, so that the crash
 * is still known if the caller dies too.
 */
void crash_mark_from_socket(const char *home);
/* Removes the marker file. The caller holds the broker's lock, and has called crash_mark_from_socket. */
void crash_mark_clear(const char *home);
