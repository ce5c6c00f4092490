/* What the sections of the HTML report share. */
#pragma once

#include "lead/render/report/html_page.h"
#include "lead/render/report/overview.h"

/* A task without its texts. */
typedef struct {
    int64_t id;
    const char *subject;
    const char *standing; /* for a check, the severity that it found */
    Style style;
    IntList blockers;
} Outline;

typedef struct {
    Lead *lead;
    const Report *report;
    Page *page;
    TeamView team;
    MemberList members;
    LIST_OF(Outline) outlines; /* by id */
    size_t edges;
    size_t messages; /* how many are on the page so far */
} HtmlReport;

/* Returns NULL for a task that is not in the report. */
const Outline *html_outline(const HtmlReport *html, int64_t task);
/* Returns how many bytes each of this many texts may have, so that a browser can still open the page. */
size_t html_bytes_per_text(size_t texts);

/* Each of these writes one section to the page. */
bool html_findings(HtmlReport *html, GError **error);
bool html_timeline(HtmlReport *html, GError **error);
bool html_graph(HtmlReport *html, GError **error);
bool html_tasks(HtmlReport *html, GError **error);
/* Fills in the outlines. */
bool html_outline_tasks(HtmlReport *html, GError **error);
