/*
 * What a review is of: a pull request, a range, or else the working tree. Where that needs a commit, its
 * objects are added to the user's repository, as `git stash create` does; no ref, index or file changes.
 */
#pragma once

#include "lead/compose/project/project.h"

/* Whether the goal names a pull request, or is written as a range. */
bool changes_are_named(const char *goal);
/* Whether it names a pull request. */
bool changes_need_fetch(const char *goal);
/* Makes the project's base a commit that has the changes, and describes where to read them. A dry run only
 * describes. `notes` gets what had to be assumed.
 */
bool changes_check_out(Project *project, const char *goal, bool is_dry_run, TextList *notes,
                       const char **description, GError **error);
/* For reviewers in the user's own directory. `project` is NULL if that is no repository. */
const char *changes_in_place(const Project *project);
