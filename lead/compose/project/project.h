/* The user's repository, as a team is about to start from it. Nothing here changes it. */
#pragma once

#include "client/trust.h"
#include "git/git.h"
#include "schemas/types.h"

typedef struct {
    Git git; /* runs in the repository's root */
    Codebase code;
} Project;

/*
 * `base` is NULL for HEAD. The error is ERROR_NOT_FOUND if git, the repository or a first commit is missing,
 * and ERROR_INVALID if `base` is not a commit.
 */
bool project_examine(const char *directory, const char *base, Project *project, Arena *arena, GError **error);
/* Refuses, as ERROR_NOT_FOUND, a folder in which no work could be committed. */
bool project_check_portable(const Project *project, GError **error);
/* Returns a sentence that lists the submodules that the team will lack, or NULL if there are none. */
const char *project_describe_gaps(const Project *project);
/* Returns the value for Codebase.identity, or NULL outside a repository. */
const char *project_identity(const Git *git);
/* The commit that a name means, or NULL. */
const char *project_commit(const Project *project, const char *name);
size_t project_count_uncommitted(const Project *project);

/*
 * Lists the agent settings of the base that the user's folder lacks or has changed. Trust in the folder does
 * not cover those.
 */
bool project_base_settings(const Codebase *code, RepositoryFileList *files, Arena *arena, GError **error);
/* As trust_require, for the files that project_base_settings lists. */
bool project_require_trust(const Codebase *code, const Trust *trust, Arena *arena, GError **error);

/* Refuses, as ERROR_NOT_FOUND, a repository in which a filter may make files differ from what git stores. */
bool filters_check(const Project *project, GError **error);
