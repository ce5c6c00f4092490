/* One team at a glance. */
#pragma once

#include "lead/ops/status.h"
#include "lead/render/records.h"

/* Returns the JSON of `lead status`: the chosen team's dashboard or, with `all`, an array of every team's. */
json_t *status_describe(Lead *lead, bool all, GError **error);
/* With `name_team`, the commands that the dashboard suggests include --team. */
void dashboard_print(const Screen *screen, const Dashboard *dashboard, bool name_team);
