/* Plans and labelled issues as items of the backlog. Adding a source again adds only what is new. */
#pragma once

#include "lead/core/lead.h"

/* Adds each open step, or the whole document if it has no steps. Notes tell the user how it was read. */
bool lead_backlog_add_plan(Lead *lead, const char *path, ItemsAdded *added, GError **error);

typedef struct {
    const char *remote; /* NULL for origin */
    const char *label;
    bool may_wait; /* for the forge's rate limit, which is otherwise an error */
} IssueSource;

/* `skipped` gets a sentence for each issue that has the label and must not be worked on. */
bool lead_backlog_add_issues(Lead *lead, const IssueSource *source, ItemsAdded *added, TextList *skipped,
                             GError **error);
/* Tells an item's issue how the item has ended, once. `target` is the branch that items land on. */
bool backlog_comment_on_issue(Lead *lead, const BacklogItem *item, const char *target, GError **error);
/* Returns the item's text without the section about its plan, or NULL if the item has no text. */
const char *item_text_without_plan(const ItemSpec *spec, Arena *arena);
