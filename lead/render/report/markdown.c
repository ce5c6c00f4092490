/* The report as GitHub-flavoured Markdown, short enough for a pull request. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lead/ops/finding.h"
#include "lead/render/records.h"
#include "lead/render/report/formats.h"
#include "lead/render/report/gate.h"
#include "lead/render/report/overview.h"
#include "lead/render/report/summary.h"
#include "lead/render/width.h"

#define WORD_JOINER "&#8288;"

enum {
    ROWS = 50,
    CELL_BYTES = 160,
    GOAL_BYTES = 2000,
    ANSWER_COLUMNS = 100,
};

void markdown_put_text(const char *text)
{
    g_autofree char *line = text_for_line(text);
    for (const char *at = line; *at; at++) {
        bool inside_word = *at == '_' && at > line && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        if (strchr("\\`*_[]<>|&~#$", *at) && !inside_word)
            putchar('\\');
        putchar(*at);
        /* GitHub would notify whoever has that name, and heeds no backslash there. */
        if (*at == '@' && g_ascii_isalnum(at[1]) && (at == line || !g_ascii_isalnum(at[-1])))
            printf(WORD_JOINER);
    }
}

static void put_cell(const char *text)
{
    putchar(' ');
    markdown_put_text(text ? text : "");
    printf(" |");
}

void markdown_put_code(const char *text)
{
    g_autofree char *line = text_for_line(text);
    size_t longest = 0;
    for (const char *at = line; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = MAX(longest, strspn(at, "`"));
    g_autofree char *ticks = g_strnfill(longest + 1, '`');
    printf("%s%s%s%s%s", ticks, longest ? " " : "", line, longest ? " " : "", ticks);
}

static void print_finding(const Finding *finding, Arena *arena)
{
    printf("**%s** ", severity_name(finding->severity));
    g_autofree char *title = g_strdup_printf("%s on %s%s: %s", finding->check, finding->host,
                                             finding_change(finding, arena), finding->message);
    markdown_put_text(title);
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
    printf("\n## Findings\n\n");
    LIST_EACH (finding, findings)
        if (finding_is_news(finding))
            print_finding(finding, arena);
    Grid grid = findings_grid(findings, arena);
    if (grid.hosts.len == 1)
        print_one_host(findings, arena);
    else
        print_grid(&grid);
}

static void print_summary(const Report *report, Arena *arena)
{
    if (!text_is_empty(report->goal)) {
        printf("**Goal:** ");
        markdown_put_text(arena_take(arena, text_clip(report->goal, GOAL_BYTES)));
        printf("\n\n");
    }
    Summary summary = summarise(report, arena);
    LIST_EACH (line, summary) {
        if (!report_line_travels(report, line))
            continue;
        printf("- **%s:**%s", line->label, *line->text ? " " : "");
        markdown_put_text(line->text);
        if (line->command) {
            putchar(' ');
            markdown_put_code(line->command);
        }
        putchar('\n');
    }
    if (report->tokens.set)
        printf("- **Spend:** %" PRId64 " tokens%s%s\n", report->tokens.value, report->cost ? ", " : "",
               report->cost ? report->cost : "");
}

static void print_review(const Report *report, Arena *arena)
{
    printf("\n## Review\n");
    if (report->verdict)
        printf("\nVerdict: **%s**\n",
               g_strdelimit(arena_text(arena, enum_name(&VERDICT_TYPE, report->verdict)), "_", ' '));
    LIST_EACH (finding, report->review_findings) {
        printf("%s- **%s** ", finding == report->review_findings.items ? "\n" : "",
               enum_name(&RANK_TYPE, finding->severity));
        if (!text_is_empty(finding->file)) {
            markdown_put_code(finding->line.set
                                  ? arena_printf(arena, "%s:%" PRId64, finding->file, finding->line.value)
                                  : finding->file);
            putchar(' ');
        }
        markdown_put_text(finding->text);
        putchar('\n');
    }
}

static void print_names(TextList names, int64_t more)
{
    for (size_t i = 0; i < MIN(names.len, ROWS); i++) {
        printf("%s- ", i ? "" : "\n");
        markdown_put_code(names.items[i]);
        putchar('\n');
    }
    more += (int64_t)(names.len - MIN(names.len, ROWS));
    if (more)
        printf("- and %" PRId64 " more\n", more);
}

static void print_changes(const Report *report)
{
    printf("\n## Changes\n");
    if (report->branch) {
        printf("\nOn ");
        markdown_put_code(report->branch);
        printf("%s\n", report->files.len ? ":" : ".");
    }
    print_names(report->files, report->more_files);
    if (report->saved.len)
        printf("\nSaved, and not merged:\n");
    print_names(report->saved, 0);
}

static void print_gates(const Report *report, Arena *arena)
{
    printf("\n## Gates\n\n");
    LIST_EACH (gate, report->gates) {
        GateStanding standing = gate_standing(gate, arena);
        printf("- [%c] ", standing.style == STYLE_GOOD ? 'x' : ' ');
        markdown_put_code(gate->command);
        printf(": %s %s\n", standing.word, standing.detail);
    }
}

/* As a code block, so that it stays text. Such a block does not wrap by itself. */
static void print_answer(const Answer *answer)
{
    printf("\n## ");
    markdown_put_text(answer->subject);
    printf("\n\n");
    g_autofree char *text = text_for_terminal(answer->text ? answer->text : "");
    for (char *rest = g_strchomp(text), *line; (line = strsep(&rest, "\n"));) {
        do {
            size_t size = text_first_line(line, ANSWER_COLUMNS);
            printf("    %.*s\n", (int)size, line);
            line += size + (line[size] == ' ');
        } while (*line);
    }
}

/* Tasks that did not complete have the first claim to a row. */
typedef struct {
    int64_t rows, room_for_completed, left_out;
} TaskTable;

static bool print_task(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    TaskTable *table = data;
    const Task *task = item;
    bool completed = task->status == TASK_COMPLETED;
    if (task->spec.check)
        return true;
    if (table->rows == ROWS || (completed && table->room_for_completed-- <= 0)) {
        table->left_out++;
        return true;
    }
    if (!table->rows++)
        printf("\n## Tasks\n\n| Id | Task | Status | Worker | Result |\n|--:|---|---|---|---|\n");
    Style style;
    const char *result = task->stuck ? task->stuck : task->end.error ? task->end.error : task->end.result;
    g_autofree char *subject = text_clip(task->spec.subject, CELL_BYTES);
    g_autofree char *gist = text_clip(result ? result : "", CELL_BYTES);
    printf("| %" PRId64 " |", task->identity.id);
    put_cell(subject);
    put_cell(task_standing(task, &style));
    put_cell(task->owner);
    put_cell(gist);
    putchar('\n');
    return true;
}

static bool print_tasks(Invocation *lead, const Report *report, GError **error)
{
    TaskTable table = {.room_for_completed = ROWS - (report->counts->tasks - report->counts->completed)};
    if (!report_visit_tasks(lead, report, print_task, &table, error))
        return false;
    if (table.left_out)
        printf("\nAnd %" PRId64 " more.\n", table.left_out);
    return true;
}

bool report_print_markdown(Invocation *lead, const Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    printf("# ");
    markdown_put_text(report->team);
    printf("\n\n");
    print_summary(report, arena);
    LIST_EACH (answer, report->answers)
        print_answer(answer);
    if (report->verdict || report->review_findings.len)
        print_review(report, arena);
    if (report->findings.len)
        print_findings(report->findings, arena);
    if (report->branch || report->files.len || report->saved.len)
        print_changes(report);
    if (report->gates.len)
        print_gates(report, arena);
    return print_tasks(lead, report, error);
}
