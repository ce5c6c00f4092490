/* Comparing what a model's lead asks for with what the person's own settings say. */
#pragma once

#include "broker/rules/context.h"

/* These refuse what not even an approval allows, as it could not be shown whole. */
bool mandate_check_charter(Context *ctx, const Charter *charter, GError **error);
bool mandate_check_member(Context *ctx, const MemberSpec *spec, GError **error);
bool mandate_check_task(const TaskSpec *spec, GError **error);

/* What goes beyond the caller's mandate, a line for each, after a line end. Empty if nothing does. */
const char *terms_excess(Context *ctx, const TeamTerms *terms);
const char *member_excess(Context *ctx, const MemberSpec *spec);
const char *task_excess(Context *ctx, const TaskSpec *spec);
/* All of the terms, in that form. */
const char *terms_describe(Context *ctx, const TeamTerms *terms);
