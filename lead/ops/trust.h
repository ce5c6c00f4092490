/* Trusting the files of a repository that can run commands. */
#pragma once

#include "lead/core/lead.h"

/* Trusts the files as they are now or, if `commit` is not NULL, the agent settings that differ there. */
bool lead_grant_trust(Lead *lead, const char *commit, TrustedFiles *trusted, GError **error);
