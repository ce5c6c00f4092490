/* Backing up, restoring and checking the store. Only squadbus-broker can read a store, so these run it. */
#pragma once

#include "lead/core/lead.h"

bool lead_back_up_store(Lead *lead, const char *file, StoreReport *report, GError **error);
bool lead_restore_store(Lead *lead, const char *file, StoreReport *report, GError **error);
/* Checks the backup `file`, or the home's own store if `file` is NULL. */
bool lead_check_store(Lead *lead, const char *file, StoreReport *report, GError **error);
