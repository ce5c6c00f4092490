/* Which forge hosts a repository's remote, and the user's login there. */
#pragma once

#include "lead/core/lead.h"

typedef enum {
    FORGE_UNKNOWN,
    FORGE_GITEA, /* or Forgejo */
    FORGE_GITHUB,
} ForgeKind;

typedef struct {
    ForgeKind kind;
    const char *root, *remote; /* the repository, and the remote's name in it */
    const char *url;           /* the remote's URL */
    const char *host;          /* NULL for a remote that is a path */
    const char *address;       /* the forge's web address, with no trailing slash; NULL if unknown */
    const char *project;       /* "owner/name" */
    const char *token;         /* NULL unless a variable has a token for `address` */
    const char *authorization; /* the value of the API's header; forge_log_in sets it */
    bool is_http;              /* whether the remote's URL is http or https */
    const Lead *lead;          /* is told of waits for a rate limit; if NULL, a rate limit is an error */
    int64_t deadline;          /* if not 0, no wait for a rate limit goes past this monotonic time */
    Arena *arena;              /* holds all results; a loop that polls uses a copy with an arena of its own */
} Forge;

/* Finds the forge from the remote's push URL, the SSH settings and the environment. It makes no connection.
 */
bool forge_find(const char *root, const char *remote, Forge *forge, Arena *arena, GError **error);
/* Like forge_find, but for the given URL of the remote. */
bool forge_from_url(const char *root, const char *remote, const char *url, Forge *forge, Arena *arena,
                    GError **error);
/* Finds the user's login, which every call of the API needs. It makes no connection. `lead` may be NULL. */
bool forge_log_in(Forge *forge, const Lead *lead, GError **error);
/* Returns the URL prefix for links to the branch's files, or NULL if it is not known. */
const char *forge_files_url(const Forge *forge, const char *branch);
/* Returns the URL below which the forge's API is. */
const char *forge_api_url(const Forge *forge);

/*
 * Runs a program for lead/forge, with no token in its environment. Returns its output without the last line
 * end, or NULL on failure.
 */
const char *forge_run(const Forge *forge, const char *const *argv, const char *const *variables,
                      const char *input, GError **error);
/* Like forge_run, for a git command that connects to the remote. Git gets the token if it needs one. */
const char *forge_git(const Forge *forge, const char *const *argv, GError **error);
