/* Small `lead` processes that outlive the command that started them. */
#pragma once

#include "base/program.h"
#include "lead/core/lead.h"

/*
 * Starts `lead WORDS` as a daemon (see base/program.h). It gets our environment, and logs to
 * `logs/display.log`.
 */
bool helper_process_start(const Lead *lead, const char *const *words, Daemon *daemon, GError **error);

/* Whether the error means that the broker is down but may return. A helper process never starts a broker. */
bool helper_process_may_retry(const Lead *lead, const GError *error);

/* Starts `lead host tunnels` if some server needs a tunnel, and that process is not running. */
void tunnels_ensure(const Lead *lead);
