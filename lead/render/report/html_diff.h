/* Shows a Diff in a page, with the parts `diff-*` of data/report/parts.html. */
#pragma once

#include "lead/render/report/html_page.h"

void html_diff(Page *page, const Diff *diff, Arena *arena);
