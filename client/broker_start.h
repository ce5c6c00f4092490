/* The broker of a home, seen from outside. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool broker_is_running(const char *home);
/* Whether it is gone without having been stopped. */
bool broker_has_crashed(const char *home);
/* From now on it counts as stopped. */
void broker_forget_crash(const char *home);

/* Returns once one is ready, whoever started it. The error says why it refused to start. */
bool broker_ensure(const char *home, GError **error);
/* Starts one and does not wait. */
void broker_start_detached(const char *home);
