/* Fills in the issue form that a repository provides for the pull requests of sub-plans. */
#pragma once

#include "schemas/types.h"

/* One section of a pull request's body, which may answer a field of the repository's form. */
typedef struct {
    const char *title;
    const char *field_pattern; /* matches the id or label of the form's field that this section answers */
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
