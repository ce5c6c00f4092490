/* The text of a team's pull request, and of the replies on it. */
#pragma once

#include "lead/core/lead.h"
#include "lead/ops/pull_watch.h"

/* Fills in all but the base and the URL. The lead must be pinned to the team. */
bool pull_request_write(Lead *lead, const PullFacts *facts, PullRequest *request, GError **error);
const char *pull_reply_write(Lead *lead, const PullReply *reply, GError **error);
