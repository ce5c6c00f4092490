/* Finds the untracked files that stay out of commits: secrets, folders of dependencies and large binaries. */
#pragma once

#include "worker-shim/code/checkout.h"

/* Separates the path of a submodule from the path of a file inside it. */
#define IN_SUBMODULE "/./"

typedef struct {
    TextList untracked;
    TextList in_lfs;  /* further untracked files, which Git LFS would store */
    TextList deleted; /* tracked files that are gone, and may have been moved */
} LooseFiles;

/* In `found`, the path of a folder ends with a slash. */
bool left_out_find(const Checkout *checkout, const LooseFiles *files, TextList *found, GError **error);
/* Keeps a copy of each file that checkout_collect left out, and tells the lead. */
bool left_out_report(const Checkout *checkout, GError **error);
