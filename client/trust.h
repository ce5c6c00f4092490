/*
 * Checks whether the user trusts a repository's files as they are now. The trust records are kept in the
 * home.
 */
#pragma once

#include "client/repository.h"

typedef struct {
    Repository *repository;
    const char *home;
    bool granted; /* for this command, whatever the record says */
    /* Asks the user a question, to be answered yes or no. NULL if nobody can be asked. */
    bool (*confirm)(const char *question);
} Trust;

/*
 * Succeeds if trust is granted or recorded, or if the user agrees now, which is then recorded. Otherwise it
 * fails with ERROR_UNTRUSTED.
 */
bool trust_require(Trust *trust, GError **error);
/* For a command that starts an agent: as trust_require, if the repository has settings for agents. */
bool trust_require_for_agents(Trust *trust, GError **error);
bool trust_record(const Trust *trust, GError **error);

/*
 * As trust_require and trust_record, for the files of a commit that worktrees start from. These have a record
 * of their own.
 */
bool trust_require_for_base(const Trust *trust, const char *commit, RepositoryFileList files, GError **error);
bool trust_record_base(const Trust *trust, RepositoryFileList files, GError **error);
