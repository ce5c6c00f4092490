/* Compares what a model lead asks for with its mandate, which is what the user's own settings allow. */
#pragma once

#include "broker/rules/core/records.h"

/*
 * These refuse requests that even an approval cannot allow, because a person could not be shown the request's
 * whole effect.
 */
bool mandate_check_charter(Context *ctx, const Charter *charter, GError **error);
bool mandate_check_member(Context *ctx, const MemberSpec *spec, GError **error);
bool mandate_check_task(const TaskSpec *spec, GError **error);

/*
 * These list what goes beyond the caller's mandate. Each item starts a new line. The text is empty if nothing
 * does.
 */
const char *terms_beyond_mandate(Context *ctx, const TeamTerms *terms);
const char *member_beyond_mandate(Context *ctx, const MemberSpec *spec);
const char *task_beyond_mandate(Context *ctx, const TaskSpec *spec);
/* Lists all of the terms in the same form. */
const char *terms_describe(Context *ctx, const TeamTerms *terms);
