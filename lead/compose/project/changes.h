/*
 * Finds the changes to review: a pull request, a range, or else the working tree. If a commit must be made,
 * its objects are added to the user's repository, as `git stash create` does. No ref, index or file changes.
 */
#pragma once

#include "lead/compose/project/project.h"

/* Whether the goal names a pull request, or is written as a range. */
bool changes_are_named(const char *goal);
/* Whether the goal names a pull request. */
bool changes_need_fetch(const char *goal);
/*
 * Makes the project's base a commit that has the changes, and describes where to read them. A dry run only
 * describes. Any assumption that was made is added to `notes`.
 */
bool changes_check_out(Project *project, const char *goal, bool is_dry_run, TextList *notes,
                       const char **description, GError **error);
/*
 * Describes the changes for reviewers who work in the user's directory. `project` is NULL outside a
 * repository.
 */
const char *changes_in_place(const Project *project);
