/* Gathering what `lead status` shows of a team. */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    TeamView team;
    MemberList members;
    TaskList stuck, failed; /* the first few; the team's counters say how many there are */
    ApprovalList approvals;
    SessionStatus session; /* set only if the team is a session */
    bool lacks_host;
} Dashboard;

typedef LIST_OF(Dashboard) DashboardList;

/* Gathers the chosen team's dashboard. If no team exists and none was named, the dashboard is empty. */
bool lead_status(Lead *lead, Dashboard *dashboard, GError **error);
/* Appends a dashboard for each team. Without `details_archived`, an archived team's has only `team`. */
bool lead_status_of_all(Lead *lead, bool details_archived, DashboardList *dashboards, GError **error);
