/* One team at a glance. */
#pragma once

#include "lead/ops/status.h"
#include "lead/render/records.h"

/* The JSON of `lead status`: the chosen team's dashboard, or with `all` an array of every team's. */
json_t *status_describe(Lead *lead, bool all, GError **error);
/* With `name_team`, the commands that it suggests have --team. */
void dashboard_print(const Screen *screen, const Dashboard *dashboard, bool name_team);
