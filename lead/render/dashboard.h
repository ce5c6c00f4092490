/* One team at a glance. */
#pragma once

#include "lead/render/records.h"

typedef struct {
    TeamView team;
    MemberList members;
    TaskList stuck, failed; /* the first few; the team's counters say how many there are */
    ApprovalList approvals;
    SessionStatus session; /* if the team is one */
    bool lacks_host;
} Dashboard;

json_t *dashboard_encode(const Dashboard *dashboard);
/* With `name_team`, the commands that it suggests have --team. */
void dashboard_print(const Screen *screen, const Dashboard *dashboard, bool name_team);
