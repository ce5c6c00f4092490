/* What an agent leaves behind that is no work: secrets, folders of dependencies and large binaries. */
#pragma once

#include "worker-shim/code/checkout.h"

/* Those of the untracked files, and of those that Git LFS would take. A folder ends with a slash. */
bool leftovers_find(const Checkout *checkout, TextList untracked, TextList in_lfs, TextList *found,
                    GError **error);
/* Keeps a copy of each file that the last collecting left out, and tells the lead. */
bool leftovers_report(const Checkout *checkout, GError **error);
