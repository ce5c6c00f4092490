/* The report for a terminal. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lead/report/finding.h"
#include "lead/report/formats.h"
#include "lead/report/summary.h"

enum {
    EVIDENCE_LINES = 20,
    EVIDENCE_LINE_BYTES = 400,
    MESSAGE_BYTES = 1000,
};

static void print_evidence(const Screen *screen, const Report *report, const Finding *finding)
{
    g_auto(GStrv) lines = g_strsplit(finding->evidence, "\n", EVIDENCE_LINES + 1);
    guint count = g_strv_length(lines);
    bool cut = count > EVIDENCE_LINES;
    for (guint i = 0; i < MIN(count, EVIDENCE_LINES); i++) {
        g_autofree char *line = text_clip(g_strchomp(lines[i]), EVIDENCE_LINE_BYTES);
        cut |= !g_str_equal(line, lines[i]);
        screen_quote(screen, line);
    }
    if (cut)
        printf("  all of it: lead task get %" PRId64 " --team %s\n", finding->task, report->team);
}

/* "log /var/log/x" is just "log" before a message that names the file. */
static char *check_title(const Finding *finding)
{
    const char *item = strchr(finding->check, ' ');
    bool repeated = item && g_str_has_prefix(finding->message, item + 1);
    return repeated ? g_strndup(finding->check, (size_t)(item - finding->check)) : g_strdup(finding->check);
}

static void print_finding(const Screen *screen, const Report *report, const Finding *finding, bool with_host)
{
    g_autofree char *severity = g_ascii_strup(severity_name(finding->severity), -1);
    g_autofree char *message = text_clip(finding->message, MESSAGE_BYTES);
    g_autofree char *check = check_title(finding);
    screen_put(screen, severity_style(finding->severity), severity);
    putchar(' ');
    screen_say(screen, "%s%s%s: %s", check, with_host ? " on " : "", with_host ? finding->host : "", message);
    print_evidence(screen, report, finding);
    putchar('\n');
}

/* One host leaves room for the messages. */
static void print_one_host(const Screen *screen, FindingList findings)
{
    g_autofree char *host = text_for_line(findings.items[0].host);
    const Column columns[] = {
        {"CHECK", .elastic = true}, {.title = host}, {"MESSAGE", .elastic = true, .wraps = true}, {0}};
    g_autoptr(Table) table = table_new(screen, columns);
    LIST_EACH (finding, findings) {
        table_cell(table, STYLE_PLAIN, finding->check);
        table_cell(table, severity_style(finding->severity), severity_name(finding->severity));
        table_cell(table, finding->severity == SEVERITY_SKIPPED ? STYLE_FAINT : STYLE_PLAIN,
                   finding->message);
    }
    table_print(table);
}

static void print_grid(const Screen *screen, const Grid *grid, Arena *arena)
{
    Column *columns = arena_alloc(arena, (grid->checks.len + 2) * sizeof *columns);
    columns[0].title = "HOST";
    for (size_t i = 0; i < grid->checks.len; i++)
        columns[i + 1] = (Column){arena_take(arena, text_for_line(grid->checks.items[i])), .elastic = true};
    g_autoptr(Table) table = table_new(screen, columns);
    const Severity *cell = grid->cells;
    LIST_EACH (host, grid->hosts) {
        table_cell(table, STYLE_PLAIN, *host);
        for (size_t i = 0; i < grid->checks.len; i++, cell++)
            table_cell(table, severity_style(*cell), severity_name(*cell));
    }
    table_print(table);
}

static void print_findings(const Screen *screen, const Report *report, Arena *arena)
{
    Grid grid = findings_grid(report->findings, arena);
    LIST_EACH (finding, report->findings)
        if (finding_is_notable(finding))
            print_finding(screen, report, finding, grid.hosts.len > 1);
    if (grid.hosts.len == 1)
        print_one_host(screen, report->findings);
    else
        print_grid(screen, &grid, arena);
    putchar('\n');
}

void report_print_text(const Screen *screen, const Report *report)
{
    g_autoptr(Arena) arena = arena_new();
    if (report->findings.len)
        print_findings(screen, report, arena);
    Summary summary = summarise(report, arena);
    LIST_EACH (line, summary) {
        screen_put(screen, line->style, arena_printf(arena, "%s:", line->label));
        printf("%s%s%s%s\n", *line->text ? " " : "", line->text, line->command ? " " : "",
               line->command ? line->command : "");
    }
}
