/*
 * The key with which a model leads. Each directory has one, so a `lead mcp` that is started again finds its
 * teams. It is derived from the person's key, and never stored.
 */
#pragma once

#include "lead/core/lead.h"

/*
 * Registers the model's key with the broker, using the person's key. With `renew_mandate`, it also tells the
 * broker what the person's trusted settings allow now.
 */
bool model_key_admit(Lead *lead, bool renew_mandate, GError **error);
/* Lets the model control the chosen team. This also uses the person's key. */
bool model_key_entrust(Lead *lead, GError **error);

/* From now on the lead has only the model's rights. */
bool model_key_switch_to(Lead *lead, GError **error);
