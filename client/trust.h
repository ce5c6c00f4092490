/* Whether the user trusts a repository's files as they are now. The records are in the home. */
#pragma once

#include "client/repository.h"

typedef struct {
    Repository *repository;
    const char *home;
    bool granted; /* for this command, whatever the record says */
    /* Asks the user a question, to be answered yes or no. NULL if nobody can be asked. */
    bool (*confirm)(const char *question);
} Trust;

/* Passes if it is granted or on record, or the user agrees, which is recorded. Else ERROR_UNTRUSTED. */
bool trust_require(Trust *trust, GError **error);
/* For a command that starts an agent: as trust_require, if the repository has settings for agents. */
bool trust_require_for_agents(Trust *trust, GError **error);
bool trust_record(const Trust *trust, GError **error);

/* The same two for the files of a commit that worktrees start from. They have a record of their own. */
bool trust_require_for_base(const Trust *trust, const char *commit, RepositoryFileList files, GError **error);
bool trust_record_base(const Trust *trust, RepositoryFileList files, GError **error);
