/* The text of a team's pull request. */
#pragma once

#include "lead/cli/invocation.h"
#include "lead/forge/forge.h"

/* One thing that a pull request says. */
typedef struct {
    const char *title;
    const char *asked_by; /* a pattern for the id or label of a form's field that wants it */
    const char *markdown; /* empty if it is not known */
    bool is_placed;
} Statement;

typedef LIST_OF(Statement) StatementList;

/* Fills in all but the base and the URL. The invocation is pinned to the team. */
bool pull_request_write(Invocation *lead, const TeamView *team, const Forge *forge, PullRequest *request,
                        GError **error);

/*
 * Adds a section for each field of the repository's form, if it has one, and marks the answers that it used.
 * `*title_start` is what the form's titles begin with.
 */
bool form_fill(const char *root, StatementList answers, GString *body, const char **title_start, Arena *arena,
               GError **error);
