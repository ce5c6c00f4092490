/* What an agent leaves behind that is no work: secrets, folders of dependencies and large binaries. */
#pragma once

#include "worker-shim/code/checkout.h"

/* In a path, it follows the submodule that the file is in. */
#define IN_SUBMODULE "/./"

typedef struct {
    TextList untracked;
    TextList in_lfs;  /* more of those, which Git LFS would take */
    TextList deleted; /* tracked ones that are gone, and may have been moved */
} LooseFiles;

/* A folder ends with a slash. */
bool left_out_find(const Checkout *checkout, const LooseFiles *files, TextList *found, GError **error);
/* Keeps a copy of each file that the last collecting left out, and tells the lead. */
bool left_out_report(const Checkout *checkout, GError **error);
