/* What a report says of code: the reviews, the merge with its gates, and the branches. */
#pragma once

#include "lead/invocation.h"

typedef struct Shipment Shipment;

/* The report has its gates already. */
Shipment *shipment_new(Invocation *lead, Report *report);
void shipment_free(Shipment *shipment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shipment, shipment_free)

/* For each task, by id. It need not have its result. */
bool shipment_survey(Shipment *shipment, const Task *task, GError **error);
/* Also brings the team's branches to the user's repository. */
bool shipment_conclude(Shipment *shipment, const TeamView *team, GError **error);
