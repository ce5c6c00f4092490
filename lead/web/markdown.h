/* Markdown that agents and users wrote, as HTML that can neither run nor load anything. */
#pragma once

#include "lead/core/lead.h"
#include "schemas/codec/json.h"

/* Takes MarkdownTexts, and returns an array with the HTML of each text. */
json_t *markdown_render_texts(Lead *lead, const void *request, GError **error);
