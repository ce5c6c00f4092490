/* A team's commits, and the branches that they become in the user's repository. */
#pragma once

#include "lead/compose/project/project.h"
#include "lead/core/lead.h"

typedef struct {
    ParcelList parcels;
    const Parcel *result; /* the last merge that passed its gates, if any */
    TextList saved;       /* the branches of work that it lacks, or where that is instead */
    const char *trouble;  /* why some of it is not in the user's repository yet */
} Branches;

/* The team's repository; or this directory's if that is it under a new name, or a clone that has the base. */
bool branches_find_repository(const Lead *lead, const Codebase *code, Project *project, GError **error);
/* Tells the team, if its repository is now this directory's. */
bool branches_follow_move(Lead *lead, TeamView *team, GError **error);
/* Delivers what is due, and says what there is. The lead must be pinned to the team. */
bool branches_update(Lead *lead, const TeamView *team, Branches *branches, GError **error);
/* The same, before the result goes further: one that was delivered unsigned is signed, if the user signs. */
bool branches_update_signed(Lead *lead, const TeamView *team, Branches *branches, GError **error);
/* The same, for a command that ends members: it remarks on the branches. */
bool branches_announce(Lead *lead, GError **error);

/* Uploads a commit of the user's, to be merged with. */
bool branches_upload_target(Lead *lead, const TeamView *team, const Project *project, Parcel target,
                            int64_t *parcel, GError **error);
/* Looks up the base of the last team in this repository, which spares hosts a whole download. */
bool branches_find_earlier_base(Lead *lead, Codebase *code, GError **error);
/* After a purge: removes this machine's mirror of the repository, unless a remaining team has it too. */
bool branches_drop_mirror(Lead *lead, const Codebase *code, GError **error);

/* Has the team go on from what the user has done on `squad/TEAM`, and from where its repository now is. */
bool own_commits_take_in(Lead *lead, TeamView *team, GError **error);
