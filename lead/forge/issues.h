/*
 * A forge's issues as a source of work. Anyone may write or edit an issue, so its text counts only as it
 * stood when someone with write access labelled it. Every function needs forge_log_in first.
 */
#pragma once

#include "lead/forge/forge.h"

typedef struct {
    int64_t number;
    const char *url;
    const char *title;   /* one line */
    const char *goal;    /* for a run: the title and the text, quoted as untrusted */
    const char *skipped; /* why the issue must not be worked on, as a sentence; it then has no goal */
    bool is_edited;      /* it has changed since it was labelled, and `goal` has the earlier text */
} Issue;

typedef LIST_OF(Issue) IssueList;

/*
 * Lists the open issues with the label, oldest first, and no pull requests. Those in `known` are left out,
 * which saves several requests for each.
 */
bool forge_issues_labelled(const Forge *forge, const char *label, IntList known, IssueList *issues,
                           GError **error);
/*
 * Gets an open issue that the user named, or fails with the reason to skip it. Any label counts. If nobody
 * with write access has labelled the issue, its current text is used.
 */
bool forge_issue_get(const Forge *forge, int64_t number, Issue *issue, GError **error);
/* Adds the comment, unless an earlier call with the same `key` has added one to this issue. */
bool forge_issue_comment_once(const Forge *forge, int64_t number, const char *key, const char *markdown,
                              GError **error);
