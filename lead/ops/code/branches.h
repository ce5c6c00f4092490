/* A team's commits, and the branches that they become in the user's repository. */
#pragma once

#include "lead/compose/project/project.h"
#include "lead/core/lead.h"

typedef struct {
    ParcelList parcels;
    const Parcel *result; /* the last merge that passed its gates, if any */
    TextList saved;       /* the branches of work that the result lacks, or why such work has no branch */
    const char *delivery_error; /* why some work is not in the user's repository yet */
} Branches;

/*
 * Finds the team's repository. If that has moved, this directory's repository counts if it is the same one,
 * or a clone that has the base. A foreign team has no repository here.
 */
bool branches_find_repository(const Lead *lead, const TeamView *team, Project *project, GError **error);
/*
 * Brings the team's new commits to the user's repository, and lists the branches. The lead must be pinned to
 * the team.
 */
bool branches_update(Lead *lead, const TeamView *team, Branches *branches, GError **error);
/*
 * As branches_update, but also signs an unsigned result if the user signs commits. Use it before a merge or
 * push.
 */
bool branches_update_signed(Lead *lead, const TeamView *team, Branches *branches, GError **error);
/* As branches_update, for a command that ends members. Each branch of saved work is noted to the user. */
bool branches_announce(Lead *lead, GError **error);

/* Runs a step of worker-shim/code/steps.h on this machine, and waits. The lead must be connected. */
bool branches_run_step(Lead *lead, const char *name, CodeJob job, const char **step_output, GError **error);
/* Uploads one of the user's commits, for the team to merge its work with, or as a copy of its result. */
bool branches_upload_target(Lead *lead, const TeamView *team, const Project *project, Parcel target,
                            int64_t *parcel, GError **error);
/* Looks up the base of the last team in this repository, so that hosts need not download everything again. */
bool branches_find_earlier_base(Lead *lead, Codebase *code, GError **error);
/* Removes this machine's mirror of the repository after a purge, unless a remaining team uses it. */
bool branches_drop_mirror(Lead *lead, const Codebase *code, GError **error);

/*
 * Makes the team continue from the user's own commits on `squad/TEAM`, and from where its repository now is.
 */
bool adopt_user_commits(Lead *lead, TeamView *team, GError **error);
