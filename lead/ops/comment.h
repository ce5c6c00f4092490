/* Comments on a team's work. Each waits in the broker until it is handed to the author of its lines. */
#pragma once

#include "lead/core/lead.h"

/*
 * Finds who wrote the comment's lines, and adds the comment to the chosen team. A comment without a file goes
 * to the author of the first file that its text names. A file or line that the work lacks is ERROR_NOT_FOUND,
 * unless the comment has a `source`. Adding a `key` again changes nothing, and gives back the first comment.
 */
bool lead_add_comment(Lead *lead, const NewComment *given, Comment *comment, GError **error);
/* Lists the comments that wait. With `all`, it lists every comment, with its task and how that task ended. */
bool lead_list_comments(Lead *lead, bool all, CommentList *comments, GError **error);
/* Appends the ids of the comments that wait. */
bool lead_waiting_comments(Lead *lead, IntList *ids, GError **error);
bool lead_drop_comments(Lead *lead, IntList ids, GError **error);
/*
 * Hands the comments to their lines' authors, or to the member `to`. With no ids, it hands out all waiting
 * comments. It reopens an archived team, and does not wait for the fixes. If none of the comments is waiting,
 * nothing changes.
 */
bool lead_hand_out_comments(Lead *lead, IntList ids, const char *to, TeamView *team, GError **error);
/* Adds all of the comments or none, and hands them out. Comments that were waiting before keep waiting. */
bool lead_comment_and_hand_out(Lead *lead, const CommentTool *request, CommentPage *page, GError **error);

/* Parses FILE, FILE:LINE or FILE:FIRST-LAST. FILE is absolute, or relative to the working directory. */
bool lead_read_place(Lead *lead, const TeamView *team, const char *text, CodePlace *place, GError **error);
/* Returns a text such as "src/app.c:10-12", or NULL if the place has no file. The caller frees it. */
char *place_describe(const CodePlace *place);
