/*
 * The key with which a model leads. Each directory has one, so a `lead mcp` that is started again finds its
 * teams. It is derived from the person's key, and never stored.
 */
#pragma once

#include "lead/core/lead.h"

/* These two act as the person. With `renew_mandate`, the broker is told what their trusted settings say now.
 */
bool model_key_admit(Lead *lead, bool renew_mandate, GError **error);
/* Makes the chosen team one of the model's own. */
bool model_key_entrust(Lead *lead, GError **error);

/* From now on the lead has only the model's rights. */
bool model_key_switch_to(Lead *lead, GError **error);
