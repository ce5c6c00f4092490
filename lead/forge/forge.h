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
    const char *url;           /* the remote's */
    const char *host;          /* NULL for a remote that is a path */
    const char *address;       /* of the forge's pages, with no slash at the end; NULL if it is not known */
    const char *project;       /* "owner/name" */
    const char *token;         /* only if the user said that it is for `address` */
    bool is_http;              /* the remote is */
    Arena *arena;
} Forge;

/* From the URL that the remote is pushed to, and the environment. It contacts nothing. */
bool forge_find(const char *root, const char *remote, Forge *forge, Arena *arena, GError **error);
/* The same for another URL of the remote. */
bool forge_at(const char *root, const char *remote, const char *url, Forge *forge, Arena *arena,
              GError **error);
/* What goes before a path of that branch to make its link. NULL if it is not known. */
const char *forge_files_url(const Forge *forge, const char *branch);
/* Pushes the request's branch, without force, opens it, and sets its URL. One that is open already counts. */
bool forge_open(const Forge *forge, PullRequest *request, GError **error);

typedef struct {
    const char *branch; /* NULL if there is no login, or the forge does not say */
    const char *commit; /* one of that branch, from before the request was merged; may be NULL */
} RequestBase;

/* What a pull request is to be merged into, or was. */
RequestBase forge_request_base(const Forge *forge, const char *number);

/* For the forge's own files. The output, less its last line end; NULL if it fails. No child gets a token. */
const char *forge_run(const Forge *forge, const char *const *argv, const char *const *variables,
                      const char *input, GError **error);

/* One thing that a pull request says. */
typedef struct {
    const char *title;
    const char *asked_by; /* a pattern for the id or label of a form's field that wants it */
    const char *markdown; /* empty if it is not known */
    bool is_placed;
} Statement;

typedef LIST_OF(Statement) StatementList;

/*
 * Adds a section for each field of the repository's form, if it has one, and marks the answers that it used.
 * `*title_start` is what the form's titles begin with.
 */
bool form_fill(const char *root, StatementList answers, GString *body, const char **title_start, Arena *arena,
               GError **error);
