/* What the sections of the HTML report share. */
#pragma once

#include "lead/report/html_page.h"

/* A task without its texts. */
typedef struct {
    int64_t id;
    const char *subject;
    const char *standing; /* for a check, the severity that it found */
    Style style;
    IntList blockers;
} Outline;

typedef struct {
    Invocation *lead;
    const Report *report;
    Page *page;
    TeamView team;
    MemberList members;
    LIST_OF(Outline) outlines; /* by id */
    size_t edges;
    size_t messages; /* that are on the page so far */
} Sheet;

/* NULL for a task that is not in the report. */
const Outline *sheet_outline(const Sheet *sheet, int64_t task);
/* How many bytes each of so many texts may have, so that the page stays one that a browser opens. */
size_t sheet_share(size_t texts);

bool html_findings(Sheet *sheet, GError **error);
bool html_timeline(Sheet *sheet, GError **error);
bool html_graph(Sheet *sheet, GError **error);
bool html_tasks(Sheet *sheet, GError **error);
/* Fills in the outlines. */
bool html_outline_tasks(Sheet *sheet, GError **error);
