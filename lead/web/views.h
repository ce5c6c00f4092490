/* The routes that return lead/render's sentences and drawings, so that the page need not make its own. */
#pragma once

#include "lead/core/lead.h"
#include "schemas/codec/json.h"

/* The HTML report's task `graph` and `timeline`, as HTML. */
json_t *view_drawings(Lead *lead, const void *request, GError **error);
/* The report without its tasks. It also has the `lines` of its summary, and `findings_html` for an audit. */
json_t *view_summary(Lead *lead, const void *request, GError **error);
/* Takes a RunRequest, and returns its Proposal with the `lines` that state the run's terms. */
json_t *view_proposal(Lead *lead, const void *request, GError **error);
