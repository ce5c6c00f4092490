/* The user's repository, as a team is about to start from it. Nothing here changes it. */
#pragma once

#include "git/git.h"
#include "schemas/types.h"

typedef struct {
    Git git; /* at its top */
    Codebase code;
} Project;

/*
 * `base` is NULL for HEAD. No git, no repository and no commit are ERROR_NOT_FOUND; a base that is no commit
 * is ERROR_INVALID.
 */
bool project_survey(const char *directory, const char *base, Project *project, Arena *arena, GError **error);
/* Refuses, as ERROR_NOT_FOUND, a folder in which no work could be committed. */
bool project_check_portable(const Project *project, GError **error);
/* A sentence on what the team will lack of the project, or NULL. */
const char *project_describe_gaps(const Project *project);
/* As Codebase.identity. NULL outside a repository. */
const char *project_identity(const Git *git);
/* The commit that a name means, or NULL. */
const char *project_commit(const Project *project, const char *name);
size_t project_count_uncommitted(const Project *project);
