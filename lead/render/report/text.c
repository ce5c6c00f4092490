/* The report for a terminal. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lead/ops/finding.h"
#include "lead/render/records.h"
#include "lead/render/report/formats.h"
#include "lead/render/report/overview.h"
#include "lead/render/report/summary.h"
#include "lead/render/width.h"

enum {
    EVIDENCE_LINES = 20,
    EVIDENCE_LINE_BYTES = 400,
    MESSAGE_BYTES = 1000,
    COLUMN_GAP = 2,
    MAX_TITLE_COLUMNS = 20,
    MAX_CELL_COLUMNS = 5,
    PIPED_COLUMNS = 120,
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
        fprintf(screen->out, "  all of it: lead task get %" PRId64 " --team %s\n", finding->task,
                report->team);
}

/* Shortens a check such as "log /var/log/x" to "log" if the message already names the file. */
static char *check_title(const Finding *finding)
{
    const char *item = strchr(finding->check, ' ');
    bool repeated = item && g_str_has_prefix(finding->message, item + 1);
    return repeated ? g_strndup(finding->check, (size_t)(item - finding->check)) : g_strdup(finding->check);
}

static void print_headline(const Screen *screen, const Report *report, const Headline *headline,
                           bool with_hosts, Arena *arena)
{
    const Finding *finding = headline->first;
    g_autofree char *severity = g_ascii_strup(severity_name(finding->severity), -1);
    g_autofree char *message = text_clip(finding->message, MESSAGE_BYTES);
    g_autofree char *check =
        headline->checks > 1 ? g_strdup_printf("%zu checks", headline->checks) : check_title(finding);
    screen_put(screen, severity_style(finding->severity), severity);
    fputc(' ', screen->out);
    screen_say(screen, "%s%s%s%s: %s", check, with_hosts ? " on " : "",
               with_hosts ? hosts_describe(headline->hosts, arena) : "", headline_change(headline, arena),
               message);
    if (headline->with_evidence)
        print_evidence(screen, report, finding);
}

/* With only one host, the table has room for the messages. */
static void print_one_host(const Screen *screen, FindingList findings, Arena *arena)
{
    g_autofree char *host = text_for_line(findings.items[0].host);
    const Column columns[] = {
        {"CHECK", .elastic = true}, {.title = host}, {"MESSAGE", .elastic = true, .wraps = true}, {0}};
    g_autoptr(Table) table = table_new(screen, columns);
    LIST_EACH (finding, findings) {
        table_cell(table, STYLE_PLAIN, finding->check);
        table_cellf(table, severity_style(finding->severity), "%s%s", severity_name(finding->severity),
                    finding_change(finding, arena));
        table_cell(table, finding->severity == SEVERITY_SKIPPED ? STYLE_FAINT : STYLE_PLAIN,
                   finding->message);
    }
    table_print(table);
}

/* Prints as many columns from `first` on as fit side by side, and returns the index of the next. */
static size_t print_grid_columns(const Screen *screen, const FindingGrid *grid, size_t first, Arena *arena)
{
    static const char *const SIGNS[] = {
        [SEVERITY_UNSET] = "",       [SEVERITY_CRITICAL] = "CRIT", [SEVERITY_UNKNOWN] = "?",
        [SEVERITY_WARNING] = "WARN", [SEVERITY_OK] = "ok",         [SEVERITY_SKIPPED] = "-",
    };
    Column *columns = arena_alloc(arena, (grid->columns.len + 2) * sizeof *columns);
    columns[0].title = "HOST";
    size_t width = text_width(columns[0].title), end = first;
    LIST_EACH (host, grid->hosts)
        width = MAX(width, text_width(*host));
    for (; end < grid->columns.len; end++) {
        g_autofree char *line = text_for_line(grid->columns.items[end]);
        const char *title = arena_take(arena, text_fit(line, MAX_TITLE_COLUMNS));
        width += COLUMN_GAP + MAX(text_width(title), MAX_CELL_COLUMNS);
        if (end > first && width > (screen->width ? screen->width : PIPED_COLUMNS))
            break;
        columns[end - first + 1].title = title;
    }
    g_autoptr(Table) table = table_new(screen, columns);
    for (size_t row = 0; row < grid->hosts.len; row++) {
        table_cell(table, STYLE_PLAIN, grid->hosts.items[row]);
        for (size_t i = first; i < end; i++) {
            const FindingCell *cell = &grid->cells[row * grid->columns.len + i];
            table_cellf(table, severity_style(cell->severity), "%s%s", SIGNS[cell->severity],
                        cell->changed ? "*" : "");
        }
    }
    table_print(table);
    fputc('\n', screen->out);
    return end;
}

static void print_findings(const Screen *screen, const Report *report, Arena *arena)
{
    FindingGrid grid = findings_grid(report->findings, arena);
    HeadlineList headlines = findings_headlines(report->findings, arena);
    LIST_EACH (headline, headlines) {
        print_headline(screen, report, headline, grid.hosts.len > 1, arena);
        if (headline == &headlines.items[headlines.len - 1] || headline->with_evidence ||
            headline[1].with_evidence)
            fputc('\n', screen->out);
    }
    if (grid.hosts.len == 1) {
        print_one_host(screen, report->findings, arena);
    } else {
        for (size_t column = 0; column < grid.columns.len;)
            column = print_grid_columns(screen, &grid, column, arena);
        screen_put(screen, STYLE_FAINT, "? unknown   - skipped   * changed since the last audit");
        fputc('\n', screen->out);
    }
    fputc('\n', screen->out);
}

static void print_answers(const Screen *screen, const Report *report, Arena *arena)
{
    LIST_EACH (answer, report->answers) {
        screen_put(screen, STYLE_STRONG, arena_take(arena, text_for_line(answer->subject)));
        fputc('\n', screen->out);
        screen_quote(screen, g_strchomp(arena_text(arena, answer->text ? answer->text : "")));
        fputc('\n', screen->out);
    }
    LIST_EACH (finding, report->review_findings) {
        screen_put(screen, finding->severity <= RANK_IMPORTANT ? STYLE_BAD : STYLE_WARNING,
                   arena_take(arena, g_ascii_strup(enum_name(&RANK_TYPE, finding->severity), -1)));
        fprintf(screen->out, " %s\n",
                arena_take(arena, text_for_line(review_finding_describe(finding, arena))));
    }
    if (report->review_findings.len)
        fputc('\n', screen->out);
}

static void print_merged_files(const Screen *screen, const Report *report, Arena *arena)
{
    if (!report->gained.len) {
        screen_say(screen, "%s already has the work of team %s.", report->merged_into, report->team);
    } else {
        screen_say(screen, "%s now has the work of team %s, which changes %s:", report->merged_into,
                   report->team, arena_take(arena, count_describe((int64_t)report->gained.len, "file")));
    }
    LIST_EACH (file, report->gained)
        fprintf(screen->out, "  %s\n", arena_take(arena, text_for_line(*file)));
    fputc('\n', screen->out);
}

void report_print_text(const Screen *screen, const Report *report)
{
    g_autoptr(Arena) arena = arena_new();
    if (report->findings.len)
        print_findings(screen, report, arena);
    if (report->answers.len)
        print_answers(screen, report, arena);
    if (report->merged_into)
        print_merged_files(screen, report, arena);
    Summary summary = report_summarise(report, arena);
    LIST_EACH (line, summary) {
        screen_put(screen, line->style, arena_printf(arena, "%s:", line->label));
        fprintf(screen->out, "%s%s%s%s\n", *line->text ? " " : "", line->text, line->command ? " " : "",
                line->command ? line->command : "");
    }
}
