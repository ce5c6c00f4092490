/* Where a repository's remote is hosted, and opening a pull request there. */
#pragma once

#include "schemas/types.h"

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
    const char *token;         /* NULL unless the user configured a token for `address` */
    bool is_http;              /* whether the remote's URL is http or https */
    Arena *arena;
} Forge;

/* Finds the forge from the remote's push URL and the environment. It makes no connection. */
bool forge_find(const char *root, const char *remote, Forge *forge, Arena *arena, GError **error);
/* Like forge_find, but for the given URL of the remote. */
bool forge_from_url(const char *root, const char *remote, const char *url, Forge *forge, Arena *arena,
                    GError **error);
/* Returns the URL prefix for links to the branch's files, or NULL if it is not known. */
const char *forge_files_url(const Forge *forge, const char *branch);
/*
 * Pushes the request's branch without force, opens the request and sets its URL. It succeeds if the request
 * is open already.
 */
bool forge_open(const Forge *forge, PullRequest *request, GError **error);

typedef struct {
    const char *branch; /* NULL if there is no login, or the forge does not say */
    const char *commit; /* a commit of that branch from before the merge; may be NULL */
} RequestBase;

/* The branch that a pull request targets, or was merged into. */
RequestBase forge_request_base(const Forge *forge, const char *number);

/*
 * Runs a program for lead/forge, with no token in its environment. Returns its output without the last line
 * end, or NULL on failure.
 */
const char *forge_run(const Forge *forge, const char *const *argv, const char *const *variables,
                      const char *input, GError **error);

/* One section of a pull request's body, which may answer a field of the repository's form. */
typedef struct {
    const char *title;
    const char *field_pattern; /* a pattern for the id or label of a form's field that wants it */
    const char *markdown;      /* empty if it is not known */
    bool is_placed;
} PullAnswer;

typedef LIST_OF(PullAnswer) PullAnswerList;

/*
 * Adds a section for each field of the repository's form, if it has one, and marks the answers that it used.
 * `*title_start` is what the form's titles begin with.
 */
bool pull_form_fill(const char *root, PullAnswerList answers, GString *body, const char **title_start,
                    Arena *arena, GError **error);
