/* Comparing what a model's lead asks for with what the person's own settings say. */
#pragma once

#include "broker/rules/core/records.h"

/* These refuse what not even an approval allows, as it could not be shown whole. */
bool mandate_check_charter(Context *ctx, const Charter *charter, GError **error);
bool mandate_check_member(Context *ctx, const MemberSpec *spec, GError **error);
bool mandate_check_task(const TaskSpec *spec, GError **error);

/* What goes beyond the caller's mandate, a line for each, after a line end. Empty if nothing does. */
const char *terms_beyond_mandate(Context *ctx, const TeamTerms *terms);
const char *member_beyond_mandate(Context *ctx, const MemberSpec *spec);
const char *task_beyond_mandate(Context *ctx, const TaskSpec *spec);
/* All of the terms, in that form. */
const char *terms_describe(Context *ctx, const TeamTerms *terms);
