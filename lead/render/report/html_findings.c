/* The HTML report's findings: the headlines, a table of hosts and checks, and all that each host found. */
#include "lead/ops/finding.h"
#include "lead/render/report/html.h"
#include "lead/render/report/overview.h"
#include "lead/render/width.h"

enum {
    MAX_HEADLINES = 20,
    MAX_SIMILAR_HEADLINES = 3,
    MAX_GRID_CELLS = 20000,
    HEADLINE_EVIDENCE_BYTES = 2000,
    TITLE_COLUMNS = 24,
};

typedef LIST_OF(const Finding *) Findings;

static void put_headlines(Page *page, FindingList findings, Arena *arena)
{
    HeadlineList headlines = findings_headlines(findings, arena);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    size_t shown = 0;
    LIST_EACH (headline, headlines) {
        const Finding *first = headline->first;
        /* One check that complains everywhere must not crowd out the others. */
        char *kind = arena_printf(arena, "%d %s", first->severity, first->check);
        size_t alike = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, kind)) + 1;
        g_hash_table_insert(counts, kind, GSIZE_TO_POINTER(alike));
        if (alike > MAX_SIMILAR_HEADLINES || shown == MAX_HEADLINES)
            continue;
        shown++;
        PAGE_PUT(page, "finding", "tone", page_css_class(severity_style(first->severity)), "severity",
                 severity_name(first->severity), "title",
                 headline->checks > 1 ? page_text(page, "%zu checks", headline->checks) : first->check,
                 "remark",
                 page_text(page, "on %s%s", hosts_describe(headline->hosts, arena),
                           headline_change(headline, arena)),
                 "text", page_excerpt(page, first->message, HEADLINE_EVIDENCE_BYTES), "evidence",
                 headline->with_evidence ? page_excerpt(page, first->evidence, HEADLINE_EVIDENCE_BYTES) : "");
    }
    if (headlines.len > shown)
        PAGE_PUT(page, "note", "text",
                 page_text(page, "%zu more are under their hosts.", headlines.len - shown));
}

static void put_grid(Page *page, const FindingGrid *grid)
{
    PAGE_PUT(page, "table", "kind", "grid");
    PAGE_PUT(page, "table-title", "kind", "", "text", "Host");
    LIST_EACH (check, grid->columns)
        PAGE_PUT(page, "table-title", "kind", "", "text",
                 page_adopt_text(page, text_fit(*check, TITLE_COLUMNS)));
    const FindingCell *cell = grid->cells;
    bool any_changed = false;
    LIST_EACH (host, grid->hosts) {
        PAGE_PUT(page, "grid-host", "place", page_number(page, host - grid->hosts.items), "host", *host);
        for (size_t i = 0; i < grid->columns.len; i++, cell++) {
            any_changed |= cell->changed;
            PAGE_PUT(page, "table-cell", "kind", page_css_class(severity_style(cell->severity)), "text",
                     cell->severity
                         ? page_text(page, "%s%s", severity_name(cell->severity), cell->changed ? "*" : "")
                         : "");
        }
    }
    PAGE_PUT(page, "table-end");
    if (any_changed)
        PAGE_PUT(page, "note", "text", "* changed since the last audit");
}

static char *count_severities(Findings findings)
{
    GString *text = g_string_new(NULL);
    for (size_t first = 0, end = 0; first < findings.len; first = end) {
        Severity severity = findings.items[first]->severity;
        while (end < findings.len && findings.items[end]->severity == severity)
            end++;
        g_string_append_printf(text, "%s%zu %s", first ? ", " : "", end - first, severity_name(severity));
    }
    return g_string_free(text, FALSE);
}

static void put_host(const HtmlReport *html, int64_t host_index, Findings findings, bool is_expanded,
                     Arena *arena)
{
    Page *page = html->page;
    const Finding *worst = findings.items[0];
    size_t max_bytes = html_bytes_per_text(html->report->findings.len);
    PAGE_PUT(page, "host", "open", is_expanded ? "open" : "", "tone",
             page_css_class(severity_style(worst->severity)), "severity", severity_name(worst->severity),
             "host", worst->host, "counts", page_adopt_text(page, count_severities(findings)), "place",
             page_number(page, host_index));
    LIST_EACH (item, findings) {
        const Finding *finding = *item;
        PAGE_PUT(page, "host-check", "tone", page_css_class(severity_style(finding->severity)), "severity",
                 severity_name(finding->severity), "check", finding->check, "message",
                 page_text(page, "%s%s", page_excerpt(page, finding->message, max_bytes),
                           finding_change(finding, arena)),
                 "evidence", page_excerpt(page, finding->evidence, max_bytes));
    }
    PAGE_PUT(page, "host-end");
}

bool html_findings(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    FindingList findings = html->report->findings;
    FindingGrid grid = findings_grid(findings, arena);
    g_autoptr(GHashTable) by_host = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (host, grid.hosts)
        g_hash_table_insert(by_host, (void *)*host, ARENA_NEW(arena, Findings));
    LIST_EACH (finding, findings) {
        Findings *host_findings = g_hash_table_lookup(by_host, finding->host);
        *LIST_PUSH(arena, host_findings) = finding;
    }

    if (grid.hosts.len > 1) {
        put_headlines(html->page, findings, arena);
        PAGE_PUT(html->page, "heading", "text", "By host");
        if (grid.hosts.len * grid.columns.len <= MAX_GRID_CELLS)
            put_grid(html->page, &grid);
    }
    LIST_EACH (host, grid.hosts)
        put_host(html, host - grid.hosts.items, *(Findings *)g_hash_table_lookup(by_host, *host),
                 grid.hosts.len == 1, arena);
    return true;
}
