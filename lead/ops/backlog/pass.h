/*
 * Shared by the files of `lead backlog run`. A pass reads the backlog once, and takes the steps that are due.
 */
#pragma once

#include "lead/ops/backlog/run.h"

typedef struct {
    Lead *lead; /* its arena lasts for this pass */
    const BacklogOptions *options;
    const char *repository;
    Project project;
    const char *target;  /* the branch that items land on; NULL for pull requests */
    const char *follows; /* the user's branch or commit; NULL with --into */

    bool is_proposal;

    Backlog backlog;
    BacklogItemList items;      /* those that have not ended, without their texts */
    const char *tip, *user_tip; /* of `target` and of `follows`; each may be NULL */
    const char *base;           /* the newest landed commit, or `user_tip` if that has all landed work */
    bool is_busy;               /* something will happen without the user */
} Pass;

/* Whether the item's work is in the user's repository, and has no conflict or failed gate against it. */
static inline bool item_can_land(const BacklogItem *item)
{
    return item->state == BACKLOG_LANDING && item->work.result && !item->work.setback;
}

/* teams.c */
/*
 * Updates the item in the broker, and refreshes `*item`. The broker refuses the update if the item has
 * changed since it was read, unless the update marks the item as landed.
 */
bool pass_update_item(Pass *pass, BacklogItem *item, ItemUpdate update, GError **error);
/* Returns the branch whose tip is `base`. A team starts from the branch, so that its report can name it. */
const char *pass_base_name(const Pass *pass);
/* Reads the settings, and sets the base. */
bool pass_open_draft(const Pass *pass, const char *goal, const char *base, RunDraft *draft, GError **error);
/* Compiles the team of an item, which must have its text. */
bool pass_draft_item(const Pass *pass, const BacklogItem *item, const char *base, RunDraft *draft,
                     GError **error);
bool item_start(Pass *pass, BacklogItem *item, GError **error);
/* Brings a finished item's work to the user's repository. */
bool item_collect(Pass *pass, BacklogItem *item, GError **error);
/* Gives an item that has a setback to its team again, or fails the item if that has happened too often. */
bool item_send_back(Pass *pass, BacklogItem *item, GError **error);
bool item_open_pull_request(Pass *pass, BacklogItem *item, GError **error);

/* queue.c */
/* Stores `pass->backlog.queue`, unless another command has changed the queue. */
bool queue_save(Pass *pass, GError **error);
/* Takes the merge queue's next steps, until it has to wait. */
bool queue_advance(Pass *pass, GError **error);

/* stack.c */
/*
 * Opens a repository that has the user's objects and none of their settings, so that no merge driver runs on
 * an agent's files.
 */
bool stack_open_git(const Pass *pass, Git *git, GError **error);
/*
 * These make the commit that puts an item, or the user's branch, on top of `onto`. After a conflict,
 * `conflicted` names the files. `*commit` is then NULL, as it is if the item would change nothing.
 */
bool stack_item(const Pass *pass, const Git *git, const BacklogItem *item, const char *onto,
                const char **commit, TextList *conflicted, GError **error);
bool stack_user_branch(const Pass *pass, const Git *git, const char **commit, TextList *conflicted,
                       GError **error);
/* Whether the user's branch has lost an item that it once had, as after an undone merge. True if in doubt. */
bool stack_user_has_dropped_items(const Pass *pass);
/* Marks as landed each item that a recent commit of the target names in its trailer. */
bool stack_find_landed(Pass *pass, GError **error);
/* Updates the commit of each landed item, because an amend or a rebase may have replaced that commit. */
bool stack_find_rewritten(Pass *pass, GError **error);
