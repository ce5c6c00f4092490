/* Git's content filters, such as git-crypt's. A worktree has neither their settings nor their keys. */
#pragma once

#include "lead/compose/project/project.h"

/* Refuses, as ERROR_NOT_FOUND, a repository in which a filter may make files differ from what git stores. */
bool filters_check(const Project *project, GError **error);
