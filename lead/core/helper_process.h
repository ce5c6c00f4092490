/* Small `lead` processes of one team, which go on beside the command that started them. */
#pragma once

#include "base/program.h"
#include "lead/core/lead.h"

/*
 * Starts `lead WORDS` in our environment, logging to `logs/display.log`. It is held as
 * any daemon is: see base/program.h.
 */
bool helper_process_start(const Lead *lead, const char *const *words, Daemon *daemon, GError **error);

/* A companion starts no broker. Whether the error only says that it is away for a while. */
bool helper_process_may_retry(const Lead *lead, const GError *error);
