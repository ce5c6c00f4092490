/* Pull requests on a forge. Every function needs forge_log_in first. */
#pragma once

#include "lead/forge/forge.h"

/* A text that the forge does not give is empty. */
typedef struct {
    int64_t number;
    const char *url, *title, *body;
    const char *branch, *commit; /* the branch with the work, and its tip */
    const char *base;            /* the branch that the request targets, or was merged into */
    const char *base_commit;     /* a commit of that branch from before the merge */
    bool is_open, is_merged;
} Pull;

bool pull_get(const Forge *forge, int64_t number, Pull *pull, GError **error);
/* Finds the open request of a branch of the same repository. `pull->number` is 0 if there is none. */
bool pull_find_open(const Forge *forge, const char *branch, Pull *pull, GError **error);
/* Pushes a local branch under its own name, without force. */
bool pull_push(const Forge *forge, const char *branch, GError **error);
/* Opens a request for a branch that has been pushed. */
bool pull_create(const Forge *forge, const PullRequest *request, Pull *pull, GError **error);
