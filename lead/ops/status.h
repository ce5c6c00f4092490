/* Gathering what `lead status` shows of a team. */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    TeamView team;
    MemberList members;
    TaskList stuck, failed; /* the first few; the team's counters say how many there are */
    ApprovalList approvals;
    SessionStatus session; /* if the team is one */
    bool lacks_host;
} Dashboard;

typedef LIST_OF(Dashboard) DashboardList;

/* For the chosen team. If there is no team at all and none was named, the dashboard is empty. */
bool lead_status(Lead *lead, Dashboard *dashboard, GError **error);
/* Appends one for each team. Without `details_archived`, the dashboard of an archived team has only `team`.
 */
bool lead_status_of_all(Lead *lead, bool details_archived, DashboardList *dashboards, GError **error);
