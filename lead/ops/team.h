/* Opening, resuming, stopping and erasing teams. */
#pragma once

#include "client/settings.h"
#include "lead/core/lead.h"

/*
 * Runs the TaskCreated hooks, starts the local host, creates the team and pins it. Once the request is sent,
 * the team no longer needs this process. If the team is to be `followed`, a Ctrl-C from then on is kept for
 * lead_wait.
 */
bool lead_open_team(Lead *lead, TeamCreate *request, bool followed, TeamView *team, GError **error);
/*
 * As lead_open_team, for a team without a blueprint. The settings fill in what the request leaves unset.
 * `flags` may be NULL.
 */
bool lead_create_team(Lead *lead, const SettingsLayer *flags, TeamCreate *request, TeamView *team,
                      GError **error);

/*
 * Turns a path that the user typed into one from the top of the team's project, which is empty for the top
 * itself. Outside the project, as with --team, a relative path starts at the top. Returns NULL if the path
 * leads out of the project.
 */
const char *lead_path_from_top(const Lead *lead, const TeamView *team, const char *path);
/*
 * Takes in the user's commits, reopens the chosen team if it is archived, and gives it the request's comments
 * and tasks. A running team is refused unless the request has one of those, and nothing else.
 */
bool lead_resume(Lead *lead, TeamResume request, bool followed, TeamView *team, GError **error);
/* Reopens the archived team that is pinned and in `team`. */
bool lead_reopen_for_merge(Lead *lead, TeamMerge *request, TeamView *team, GError **error);

/* Begins to stop or cancel the chosen team, and does not wait for its end. */
bool lead_stop_team(Lead *lead, const TeamStop *request, TeamView *team, GError **error);
/* Archives the chosen team unless a member runs, and returns when its local host is gone. `request` is empty.
 */
bool lead_delete_team(Lead *lead, const TeamDeleteTool *request, TeamView *deleted, GError **error);

/* Appends the named team, or else every archived one, unless it ended less than `age` ago. */
bool lead_find_purgeable(Lead *lead, int64_t age, TeamViewList *found, GError **error);
/* Erases a team. Without `force`, it refuses one whose work cannot first be brought to the repository. */
bool lead_purge_team(Lead *lead, const TeamView *team, bool force, GError **error);
/* Removes this machine's mirrors of the erased teams' repositories, unless another team uses them. */
bool lead_drop_mirrors(Lead *lead, TeamViewList purged, GError **error);
