/* A command's settings and its trust in the repository, and the flags that set them. */
#pragma once

#include "client/settings.h"
#include "lead/cli/invocation.h"

/* The fields of TeamSettings, Grants, MemberSettings, ModelSettings and TrustSettings, as flags. */
extern const OptionGroup TEAM_OPTIONS, GRANT_OPTIONS, MEMBER_OPTIONS, MODEL_OPTIONS, TRUST_OPTIONS;

/* For the repository of the working directory. It asks only on a terminal. */
Trust preferences_trust(const Invocation *lead);

bool user_can_be_asked(void);
/* Asks on standard error. Anything but a yes is a no. */
bool user_confirms(const char *question);
