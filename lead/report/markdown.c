/* The report as GitHub-flavoured Markdown. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lead/report/finding.h"
#include "lead/report/formats.h"
#include "lead/report/overview.h"
#include "lead/report/summary.h"

/* Only for the inside of a line: what would start a block at its beginning is left as it is. */
static void put_escaped(const char *text)
{
    g_autofree char *line = text_for_line(text);
    for (const char *at = line; *at; at++) {
        bool inside_word = *at == '_' && at > line && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        if (strchr("\\`*_[]<>|&~#$", *at) && !inside_word)
            putchar('\\');
        putchar(*at);
    }
}

static void put_cell(const char *text)
{
    putchar(' ');
    put_escaped(text ? text : "");
    printf(" |");
}

static void print_finding(const Finding *finding, Arena *arena)
{
    printf("**%s** ", severity_name(finding->severity));
    g_autofree char *title = g_strdup_printf("%s on %s%s: %s", finding->check, finding->host,
                                             finding_change(finding, arena), finding->message);
    put_escaped(title);
    printf("\n\n");
    if (*finding->evidence) {
        /* Unlike a fence, indentation cannot be closed by what it holds. */
        g_autofree char *block = text_quote(finding->evidence, "    ");
        printf("%s\n\n", block);
    }
}

static void print_one_host(FindingList findings, Arena *arena)
{
    printf("| Check |");
    put_cell(findings.items[0].host);
    printf(" Message |\n|---|---|---|\n");
    LIST_EACH (finding, findings) {
        putchar('|');
        put_cell(finding->check);
        put_cell(
            arena_printf(arena, "%s%s", severity_name(finding->severity), finding_change(finding, arena)));
        put_cell(finding->message);
        putchar('\n');
    }
}

static void print_grid(const Grid *grid)
{
    printf("| Host |");
    LIST_EACH (check, grid->columns)
        put_cell(*check);
    printf("\n|");
    for (size_t i = 0; i <= grid->columns.len; i++)
        printf("---|");
    const GridCell *cell = grid->cells;
    LIST_EACH (host, grid->hosts) {
        printf("\n|");
        put_cell(*host);
        for (size_t i = 0; i < grid->columns.len; i++, cell++)
            printf(" %s%s |", cell->severity ? severity_name(cell->severity) : "",
                   cell->changed ? " (changed)" : "");
    }
    putchar('\n');
}

static void print_findings(FindingList findings, Arena *arena)
{
    printf("## Findings\n\n");
    LIST_EACH (finding, findings)
        if (finding_is_news(finding))
            print_finding(finding, arena);
    Grid grid = findings_grid(findings, arena);
    if (grid.hosts.len == 1)
        print_one_host(findings, arena);
    else
        print_grid(&grid);
    printf("\n## Summary\n\n");
}

void report_print_markdown(const Report *report)
{
    g_autoptr(Arena) arena = arena_new();
    printf("# ");
    put_escaped(report->team);
    printf("\n\n");
    if (report->findings.len)
        print_findings(report->findings, arena);
    Summary summary = summarise(report, arena);
    LIST_EACH (line, summary) {
        printf("- **%s:**%s", line->label, *line->text ? " " : "");
        put_escaped(line->text);
        if (line->command)
            printf(" `%s`", line->command);
        putchar('\n');
    }
}
