/*
 * The limits on a Markdown file. Most are checked before cmark sees the text, because cmark would be slow on
 * it.
 */
#pragma once

#include "lead/plans/markdown.h"

bool markdown_check_size(const Markdown *markdown, GError **error);
/* Needs the lines' starts. */
bool markdown_check_lines(const Markdown *markdown, GError **error);
bool markdown_check_depth(const Markdown *markdown, int line, int depth, GError **error);
