/* The report as GitHub-flavoured Markdown, short enough for a pull request. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lead/ops/finding.h"
#include "lead/render/records.h"
#include "lead/render/report/formats.h"
#include "lead/render/report/markdown_text.h"
#include "lead/render/report/overview.h"
#include "lead/render/report/summary.h"
#include "lead/render/width.h"

enum {
    MAX_ROWS = 50,
    CELL_BYTES = 160,
    GOAL_BYTES = 2000,
    ANSWER_COLUMNS = 100,
};

static void put_cell(FILE *out, const char *text)
{
    fputc(' ', out);
    markdown_put_text(out, text ? text : "");
    fprintf(out, " |");
}

static void print_finding(FILE *out, const Finding *finding, Arena *arena)
{
    fprintf(out, "**%s** ", severity_name(finding->severity));
    g_autofree char *title = g_strdup_printf("%s on %s%s: %s", finding->check, finding->host,
                                             finding_change(finding, arena), finding->message);
    markdown_put_text(out, title);
    fprintf(out, "\n\n");
    if (*finding->evidence) {
        /* The block is indented, because evidence could contain text that closes a fence. */
        g_autofree char *block = text_quote(finding->evidence, "    ");
        fprintf(out, "%s\n\n", block);
    }
}

static void print_one_host(FILE *out, FindingList findings, Arena *arena)
{
    fprintf(out, "| Check |");
    put_cell(out, findings.items[0].host);
    fprintf(out, " Message |\n|---|---|---|\n");
    LIST_EACH (finding, findings) {
        fputc('|', out);
        put_cell(out, finding->check);
        put_cell(out, arena_printf(arena, "%s%s", severity_name(finding->severity),
                                   finding_change(finding, arena)));
        put_cell(out, finding->message);
        fputc('\n', out);
    }
}

static void print_grid(FILE *out, const FindingGrid *grid)
{
    fprintf(out, "| Host |");
    LIST_EACH (check, grid->columns)
        put_cell(out, *check);
    fprintf(out, "\n|");
    for (size_t i = 0; i <= grid->columns.len; i++)
        fprintf(out, "---|");
    const FindingCell *cell = grid->cells;
    LIST_EACH (host, grid->hosts) {
        fprintf(out, "\n|");
        put_cell(out, *host);
        for (size_t i = 0; i < grid->columns.len; i++, cell++)
            fprintf(out, " %s%s |", cell->severity ? severity_name(cell->severity) : "",
                    cell->changed ? " (changed)" : "");
    }
    fputc('\n', out);
}

static void print_findings(FILE *out, FindingList findings, Arena *arena)
{
    fprintf(out, "\n## Findings\n\n");
    LIST_EACH (finding, findings)
        if (finding_is_or_was_notable(finding))
            print_finding(out, finding, arena);
    FindingGrid grid = findings_grid(findings, arena);
    if (grid.hosts.len == 1)
        print_one_host(out, findings, arena);
    else
        print_grid(out, &grid);
}

static void print_summary(FILE *out, const Report *report, Arena *arena)
{
    if (!text_is_empty(report->goal)) {
        fprintf(out, "**Goal:** ");
        markdown_put_text(out, arena_take(arena, text_clip(report->goal, GOAL_BYTES)));
        fprintf(out, "\n\n");
    }
    Summary summary = report_summarise(report, arena);
    LIST_EACH (line, summary) {
        if (!report_line_is_shared(report, line))
            continue;
        fprintf(out, "- **%s:**%s", line->label, *line->text ? " " : "");
        markdown_put_text(out, line->text);
        if (line->command) {
            fputc(' ', out);
            markdown_put_code(out, line->command);
        }
        fputc('\n', out);
    }
    if (report->tokens.set)
        fprintf(out, "- **Spend:** %" PRId64 " tokens%s%s\n", report->tokens.value, report->cost ? ", " : "",
                report->cost ? report->cost : "");
}

static void print_review(FILE *out, const Report *report, Arena *arena)
{
    fprintf(out, "\n## Review\n");
    if (report->verdict)
        fprintf(out, "\nVerdict: **%s**\n",
                g_strdelimit(arena_text(arena, enum_name(&VERDICT_TYPE, report->verdict)), "_", ' '));
    LIST_EACH (finding, report->review_findings) {
        fprintf(out, "%s- **%s** ", finding == report->review_findings.items ? "\n" : "",
                enum_name(&RANK_TYPE, finding->severity));
        if (!text_is_empty(finding->file)) {
            markdown_put_code(out, finding->line.set ? arena_printf(arena, "%s:%" PRId64, finding->file,
                                                                    finding->line.value)
                                                     : finding->file);
            fputc(' ', out);
        }
        markdown_put_text(out, finding->text);
        fputc('\n', out);
    }
}

static void print_names(FILE *out, TextList names, int64_t more)
{
    for (size_t i = 0; i < MIN(names.len, MAX_ROWS); i++) {
        fprintf(out, "%s- ", i ? "" : "\n");
        markdown_put_code(out, names.items[i]);
        fputc('\n', out);
    }
    more += (int64_t)(names.len - MIN(names.len, MAX_ROWS));
    if (more)
        fprintf(out, "- and %" PRId64 " more\n", more);
}

static void print_changes(FILE *out, const Report *report)
{
    fprintf(out, "\n## Changes\n");
    if (report->branch) {
        fprintf(out, "\nOn ");
        markdown_put_code(out, report->branch);
        fprintf(out, "%s\n", report->files.len ? ":" : ".");
    }
    print_names(out, report->files, report->more_files);
    if (report->saved.len)
        fprintf(out, "\nSaved, and not merged:\n");
    print_names(out, report->saved, 0);
}

static void print_gates(FILE *out, const Report *report, Arena *arena)
{
    fprintf(out, "\n## Gates\n\n");
    LIST_EACH (gate, report->gates) {
        GateStanding standing = gate_standing(gate, arena);
        fprintf(out, "- [%c] ", standing.style == STYLE_GOOD ? 'x' : ' ');
        markdown_put_code(out, gate->command);
        fprintf(out, ": %s %s\n", standing.word, standing.detail);
    }
}

/* The answer is a code block, so that it is not read as Markdown. Such a block does not wrap by itself. */
static void print_answer(FILE *out, const Answer *answer)
{
    fprintf(out, "\n## ");
    markdown_put_text(out, answer->subject);
    fprintf(out, "\n\n");
    g_autofree char *text = text_for_terminal(answer->text ? answer->text : "");
    for (char *rest = g_strchomp(text), *line; (line = strsep(&rest, "\n"));) {
        do {
            size_t size = text_first_line(line, ANSWER_COLUMNS);
            fprintf(out, "    %.*s\n", (int)size, line);
            line += size + (line[size] == ' ');
        } while (*line);
    }
}

/* If there are too many tasks for the table, those that did not complete get rows first. */
typedef struct {
    FILE *out;
    int64_t rows, room_for_completed, left_out;
} TaskTable;

static bool print_task(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    TaskTable *table = data;
    FILE *out = table->out;
    const Task *task = item;
    bool completed = task->status == TASK_COMPLETED;
    if (task->spec.check)
        return true;
    if (table->rows == MAX_ROWS || (completed && table->room_for_completed-- <= 0)) {
        table->left_out++;
        return true;
    }
    if (!table->rows++)
        fprintf(out, "\n## Tasks\n\n| Id | Task | Status | Worker | Result |\n|--:|---|---|---|---|\n");
    Style style;
    const char *result = task->stuck ? task->stuck : task->end.error ? task->end.error : task->end.result;
    g_autofree char *subject = text_clip(task->spec.subject, CELL_BYTES);
    g_autofree char *excerpt = text_clip(result ? result : "", CELL_BYTES);
    fprintf(out, "| %" PRId64 " |", task->identity.id);
    put_cell(out, subject);
    put_cell(out, task_standing(task, &style));
    put_cell(out, task->owner);
    put_cell(out, excerpt);
    fputc('\n', out);
    return true;
}

static bool print_tasks(FILE *out, Lead *lead, const Report *report, GError **error)
{
    TaskTable table = {out,
                       .room_for_completed = MAX_ROWS - (report->counts->tasks - report->counts->completed)};
    if (!report_visit_tasks(lead, report, print_task, &table, error))
        return false;
    if (table.left_out)
        fprintf(out, "\nAnd %" PRId64 " more.\n", table.left_out);
    return true;
}

bool report_print_markdown(FILE *out, Lead *lead, const Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    fprintf(out, "# ");
    markdown_put_text(out, report->team);
    fprintf(out, "\n\n");
    print_summary(out, report, arena);
    LIST_EACH (answer, report->answers)
        print_answer(out, answer);
    if (report->verdict || report->review_findings.len)
        print_review(out, report, arena);
    if (report->findings.len)
        print_findings(out, report->findings, arena);
    if (report->branch || report->files.len || report->saved.len)
        print_changes(out, report);
    if (report->gates.len)
        print_gates(out, report, arena);
    return print_tasks(out, lead, report, error);
}
