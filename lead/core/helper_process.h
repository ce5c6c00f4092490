/* Small `lead` processes that serve one team, and outlive the command that started them. */
#pragma once

#include "base/program.h"
#include "lead/core/lead.h"

/*
 * Starts `lead WORDS` in our environment, logging to `logs/display.log`. It is held as
 * any daemon is: see base/program.h.
 */
bool helper_process_start(const Lead *lead, const char *const *words, Daemon *daemon, GError **error);

/* Whether the error only says that the broker is away for a while. A helper process never starts a broker. */
bool helper_process_may_retry(const Lead *lead, const GError *error);
