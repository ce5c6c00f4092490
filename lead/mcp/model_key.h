/*
 * The key with which a model leads. Each directory has one, so a `lead mcp` that is started again finds its
 * teams. It is derived from the person's key, and never stored.
 */
#pragma once

#include "lead/cli/invocation.h"

/* These two act as the person. With `renew_mandate`, the broker is told what their trusted settings say now.
 */
bool model_key_admit(Invocation *lead, bool renew_mandate, GError **error);
/* Makes the chosen team one of the model's own. */
bool model_key_entrust(Invocation *lead, GError **error);

/* From now on the invocation has only the model's rights. */
bool model_key_assume(Invocation *lead, GError **error);

/* The same invocation with the person's key again. The broker checks nothing of it, so the caller must. */
typedef Invocation Person;
Person person_begin(const Invocation *lead);
void person_end(Person *person);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Person, person_end)
