#include "lead/render/report/summary.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lead/ops/finding.h"
#include "lead/render/records.h"
#include "lead/render/report/overview.h"
#include "schemas/network.h"
#include "schemas/protocol.h"

enum {
    GATE_BYTES = 60,
    CONCERN_BYTES = 120,
    NAMED_FILES = 4,
    NAMED_WARNINGS = 20,
    QUESTION_BYTES = 300,
    NAMED_QUESTIONS = 10,
    MAX_LINES = 6,
};

typedef struct {
    const Report *report;
    Arena *arena;
    Summary lines;
    GString *text; /* of the line that is being written */
} Writer;

static void end_line(Writer *writer, const char *label, Style style, const char *command)
{
    const char *text = arena_take(writer->arena, text_for_line(writer->text->str));
    *LIST_PUSH(writer->arena, &writer->lines) = (SummaryLine){label, style, text, command};
    g_string_truncate(writer->text, 0);
}

static void add_count(Writer *writer, int64_t count, const char *noun)
{
    g_string_append(writer->text, arena_take(writer->arena, count_describe(count, noun)));
}

static void add_severities(Writer *writer)
{
    FindingList findings = writer->report->findings;
    add_count(writer, (int64_t)findings.len, "check");
    for (size_t first = 0, end = 0; first < findings.len; first = end) {
        Severity severity = findings.items[first].severity;
        while (end < findings.len && findings.items[end].severity == severity)
            end++;
        g_string_append_printf(writer->text, "%s %zu %s", first ? "," : ":", end - first,
                               severity_name(severity));
    }
    size_t changed = 0, silenced = 0;
    LIST_EACH (finding, findings) {
        changed += finding->changed;
        silenced += finding->silenced;
    }
    if (silenced)
        g_string_append_printf(writer->text, "; %zu silenced", silenced);
    if (changed)
        g_string_append_printf(writer->text, "; %zu changed since the last audit", changed);
}

static void write_outcome(Writer *writer)
{
    static const struct {
        const char *label;
        Style style;
    } OUTCOMES[] = {
        [OUTCOME_RUNNING] = {"Running", STYLE_ACTIVE},
        [OUTCOME_COMPLETED] = {"Completed", STYLE_GOOD},
        [OUTCOME_FAILED] = {"Failed", STYLE_BAD},
        [OUTCOME_CANCELLED] = {"Cancelled", STYLE_WARNING},
    };
    const Report *report = writer->report;
    g_string_append(writer->text, report->team);
    if (report->state == TEAM_ARCHIVED)
        g_string_append_printf(
            writer->text, ", after %s",
            arena_take(writer->arena, span_describe(report->ended_at - report->created_at)));
    if (!report->findings.len || (int64_t)report->findings.len != report->counts->tasks)
        g_string_append_printf(writer->text, "; tasks: %s",
                               arena_take(writer->arena, task_counts_describe(report->counts)));
    if (report->findings.len) {
        g_string_append(writer->text, "; ");
        add_severities(writer);
    }
    bool expired = report->timed_out && report->outcome == OUTCOME_CANCELLED;
    end_line(writer, expired ? "Timed out" : OUTCOMES[report->outcome].label, OUTCOMES[report->outcome].style,
             NULL);
}

static void write_problems(Writer *writer, const char *label, Style style, ProblemList problems, int64_t more)
{
    if (!problems.len)
        return;
    LIST_EACH (problem, problems)
        g_string_append_printf(writer->text, "%stask %" PRId64 " (%s): %s",
                               problem == problems.items ? "" : "; ", problem->task, problem->subject,
                               problem->cause);
    if (more)
        g_string_append_printf(writer->text, "; and %" PRId64 " more", more);
    end_line(writer, label, style, NULL);
}

static void write_review(Writer *writer)
{
    const Report *report = writer->report;
    ReviewFindingList findings = report->review_findings;
    if (!report->verdict && !report->unreviewed)
        return;
    g_string_append(writer->text, report->verdict ? enum_name(&VERDICT_TYPE, report->verdict)
                                                  : "no verdict, which is no approval");
    for (size_t first = 0, end = 0; first < findings.len; first = end) {
        while (end < findings.len && findings.items[end].severity == findings.items[first].severity)
            end++;
        g_string_append_printf(writer->text, "%s %zu %s", first ? "," : "; findings:", end - first,
                               enum_name(&RANK_TYPE, findings.items[first].severity));
    }
    if (findings.len && !report->answers.len)
        g_string_append_printf(
            writer->text, "; %s",
            arena_take(writer->arena,
                       text_clip(review_finding_describe(findings.items, writer->arena), CONCERN_BYTES)));
    end_line(writer, "Review", report->verdict == VERDICT_APPROVE ? STYLE_GOOD : STYLE_BAD, NULL);
}

static void add_gate(Writer *writer, const char *before, const GateResult *gate)
{
    g_string_append_printf(writer->text, "%s '%s'", before,
                           arena_take(writer->arena, text_clip(gate->command, GATE_BYTES)));
    if (gate->fails_on_base)
        g_string_append(writer->text, " (which fails on the base commit)");
}

static bool write_merged_tests(Writer *writer)
{
    GateResultList gates = writer->report->gates;
    LIST_EACH (gate, gates) {
        if (gate->merged != GATE_STATUS_FAILED)
            continue;
        add_gate(writer, "the merged result FAILED", gate);
        end_line(writer, "Tests", STYLE_BAD, NULL);
        return true;
    }
    if (!gates.len || !gates.items[0].merged)
        return false;
    LIST_EACH (gate, gates)
        add_gate(writer, gate == gates.items ? "the merged result passed" : ",", gate);
    end_line(writer, "Tests", STYLE_GOOD, NULL);
    return true;
}

static void write_tests(Writer *writer)
{
    const Report *report = writer->report;
    int64_t passed = report->gates.len ? report->gates.items[0].passed : 0;
    if (write_merged_tests(writer))
        return;
    if (report->refused) {
        add_count(writer, report->refused, "writing task");
        LIST_EACH (gate, report->gates)
            add_gate(writer, gate == report->gates.items ? " did NOT PASS" : ",", gate);
        end_line(writer, "Tests", STYLE_BAD, NULL);
        return;
    }
    if (!passed && !report->untested)
        return;
    if (report->untested && !report->gates.len) {
        g_string_append(writer->text, "NOT TESTED: agents could write, and the team has no --gate");
    } else if (report->untested) {
        g_string_append(writer->text, "NOT TESTED: ");
        add_count(writer, report->untested, "writing task");
        g_string_append_printf(writer->text, " ended without passing the gates%s", passed ? "; " : "");
    }
    if (passed) {
        add_count(writer, passed, "writing task");
        LIST_EACH (gate, report->gates)
            add_gate(writer, gate == report->gates.items ? " passed" : ",", gate);
    }
    end_line(writer, "Tests", report->untested ? STYLE_WARNING : STYLE_GOOD, NULL);
}

static void add_names(Writer *writer, TextList names, size_t max_names, int64_t more)
{
    for (size_t i = 0; i < MIN(names.len, max_names); i++)
        g_string_append_printf(writer->text, "%s%s", i ? ", " : "", names.items[i]);
    more += (int64_t)(names.len - MIN(names.len, max_names));
    if (more)
        g_string_append_printf(writer->text, " and %" PRId64 " more", more);
}

static void write_branch(Writer *writer)
{
    const Report *report = writer->report;
    if (!report->commit && !report->changed_nothing && !report->saved.len && !report->undelivered)
        return;
    if (report->branch) {
        g_string_append_printf(writer->text, "%s changes ", report->branch);
        add_count(writer, (int64_t)report->files.len + report->more_files, "file");
        g_string_append(writer->text, report->files.len ? ": " : "");
        add_names(writer, report->files, NAMED_FILES, report->more_files);
    } else {
        g_string_append(writer->text, report->changed_nothing && !report->commit
                                          ? "none, as no task changed a file"
                                          : "none");
    }
    if (report->conflicts) {
        g_string_append(writer->text, "; ");
        add_count(writer, report->conflicts, "merge conflict");
        g_string_append(writer->text, " resolved");
    }
    g_string_append(writer->text, report->saved.len ? "; saved, not merged: " : "");
    add_names(writer, report->saved, NAMED_FILES, 0);
    if (report->undelivered)
        g_string_append_printf(writer->text, "; not in your repository yet: %s", report->undelivered);
    end_line(writer, "Branch", report->branch && !report->undelivered ? STYLE_GOOD : STYLE_WARNING, NULL);
}

static void write_refused_hosts(Writer *writer)
{
    const Report *report = writer->report;
    if (!report->refused_hosts.len)
        return;
    add_names(writer, report->refused_hosts, SIZE_MAX, 0);
    g_string_append(writer->text,
                    " (by the sandbox). Pass what you trust to --sandbox-network, or for this team:");
    end_line(writer, "Refused", STYLE_WARNING,
             arena_printf(writer->arena, "lead allow %s --team %s",
                          network_grants_join(report->refused_hosts, writer->arena), report->team));
}

static void add_share(Writer *writer, const Share *share)
{
    TextList tasks = {0};
    LIST_EACH (task, share->completed)
        *LIST_PUSH(writer->arena, &tasks) = arena_printf(writer->arena, "%" PRId64, *task);
    g_string_append(writer->text, share->agent);
    if (tasks.len) {
        g_string_append(writer->text, tasks.len > 1 ? " did tasks " : " did task ");
        add_names(writer, tasks, NAMED_WARNINGS, 0);
    }
    if (share->began)
        g_string_append_printf(writer->text, "%s began task %" PRId64, tasks.len ? " and" : "", share->began);
    else if (!tasks.len)
        g_string_append(writer->text, " completed no task");
}

/* A share is what one agent did for a member that used a fallback. The member's last share has no `until`. */
static void write_shares(Writer *writer)
{
    LIST_EACH (share, writer->report->shares) {
        if (!writer->text->len)
            g_string_append_printf(writer->text, "%s: ", share->member);
        add_share(writer, share);
        if (share->until)
            g_string_append(writer->text, "; ");
        else
            end_line(writer, "Fallback", STYLE_WARNING, NULL);
    }
}

static void write_entries(Writer *writer)
{
    static const char *const STANDINGS[] = {
        [PLACING_WORKING] = "is not finished",
        [PLACING_PASSED] = "is not judged yet",
        [PLACING_WON] = "won",
        [PLACING_LOST] = "lost",
        [PLACING_FAILED] = "failed",
        [PLACING_UNCHANGED] = "changed nothing",
    };
    LIST_EACH (entry, writer->report->entries) {
        if (entry->member)
            g_string_printf(writer->text, "%s (%s%s%s) ", entry->member, entry->agent,
                            entry->model ? ", " : "", entry->model ? entry->model : "");
        g_string_append(writer->text, STANDINGS[entry->placing]);
        if (entry->error)
            g_string_append_printf(writer->text, ": %s", entry->error);
        end_line(writer, arena_printf(writer->arena, "Entry %" PRId64, entry->task),
                 entry->placing == PLACING_WON ? STYLE_GOOD
                 : entry->error                ? STYLE_WARNING
                                               : STYLE_STRONG,
                 NULL);
    }
}

static void add_excerpt(Writer *writer, const char *before, const char *text)
{
    if (text)
        g_string_append_printf(writer->text, "%s\"%s\"", before,
                               arena_take(writer->arena, text_clip(text, QUESTION_BYTES)));
}

static void write_questions(Writer *writer, bool answered)
{
    const char *label = answered ? "Answered" : "Unanswered";
    Style style = answered ? STYLE_STRONG : STYLE_WARNING;
    size_t count = 0;
    LIST_EACH (question, writer->report->questions) {
        if ((question->answer != NULL) != answered || ++count > NAMED_QUESTIONS)
            continue;
        g_string_append_printf(writer->text, "question %" PRId64 " from %s", question->id, question->from);
        add_excerpt(writer, ": ", question->text);
        add_excerpt(writer, "; the answer: ", question->answer);
        add_excerpt(writer, "; its task assumed: ", question->assumed);
        end_line(writer, label, style, NULL);
    }
    if (count <= NAMED_QUESTIONS)
        return;
    g_string_append_printf(writer->text, "%zu more:", count - NAMED_QUESTIONS);
    end_line(writer, label, style,
             arena_printf(writer->arena, "lead approvals --all --team %s", writer->report->team));
}

/* Entries, questions and warnings do not count towards MAX_LINES, and go before the last line. */
static void write_warnings(Writer *writer)
{
    const Report *report = writer->report;
    SummaryLine next = writer->lines.items[--writer->lines.len];
    write_entries(writer);
    write_questions(writer, true);
    write_questions(writer, false);
    write_shares(writer);
    if (report->changed_settings.len) {
        g_string_append(writer->text, "the work changes what agents may run; read it before you merge: ");
        add_names(writer, report->changed_settings, NAMED_WARNINGS, 0);
        end_line(writer, "Settings", STYLE_WARNING, NULL);
    }
    if (report->left_out.len) {
        add_names(writer, report->left_out, NAMED_WARNINGS, 0);
        g_string_append(writer->text, " (secrets, dependencies or large binaries that no agent added)");
        end_line(writer, "Left out", STYLE_WARNING, NULL);
    }
    if (report->left_out_in.len) {
        add_names(writer, report->left_out_in, NAMED_FILES, 0);
        end_line(writer, LABEL_KEPT, STYLE_STRONG, NULL);
    }
    write_refused_hosts(writer);
    *LIST_PUSH(writer->arena, &writer->lines) = next;
}

static bool has_same_setup(const Dispatch *a, const Dispatch *b)
{
    return agent_is(a->agent, b->agent) && a->sandbox == b->sandbox && g_str_equal(a->runtime, b->runtime);
}

/*
 * Writes how many workers have the same setup as `first`, and on which hosts. Returns false if an earlier
 * group already covered them.
 */
static bool add_workers(Writer *writer, const Dispatch *first)
{
    TextList hosts = {0};
    int64_t workers = 0;
    LIST_EACH (group, writer->report->dispatch) {
        if (!has_same_setup(group, first))
            continue;
        if (group < first)
            return false;
        workers += group->workers;
        *LIST_PUSH(writer->arena, &hosts) = group->host;
    }
    g_string_append(writer->text, writer->text->len ? "; " : "");
    add_count(writer, workers, arena_printf(writer->arena, "%s worker", first->agent));
    g_string_append_printf(writer->text, " on %s", hosts_describe(hosts, writer->arena));
    return true;
}

static void write_dispatch(Writer *writer)
{
    DispatchList dispatch = writer->report->dispatch;
    bool unconfined = false;
    LIST_EACH (group, dispatch) {
        if (!add_workers(writer, group))
            continue;
        g_string_append_printf(writer->text, " (%s", group->runtime);
        if (group->sandbox == SANDBOX_BUBBLEWRAP)
            g_string_append_printf(writer->text, ", in %s", enum_name(&SANDBOX_KIND_TYPE, group->sandbox));
        else if (group->sandbox == SANDBOX_NONE && !agent_is_shell(group->agent))
            g_string_append(writer->text, ", no sandbox");
        g_string_append_c(writer->text, ')');
        unconfined |= group->sandbox == SANDBOX_NONE && !agent_is_shell(group->agent);
    }
    if (!dispatch.len)
        g_string_append(writer->text, "none was started");
    if (unconfined)
        g_string_append(writer->text, "; without a sandbox, plan approval, read-only and the hiding of keys "
                                      "are not enforced");
    end_line(writer, "Workers", unconfined ? STYLE_WARNING : STYLE_STRONG, NULL);
}

static void write_next(Writer *writer)
{
    const Report *report = writer->report;
    if (report->approvals.len) {
        g_string_append(writer->text, "answer ");
        add_count(writer, (int64_t)report->approvals.len, "open approval");
        g_string_append_c(writer->text, ':');
    }
    end_line(writer, "Next", report->approvals.len ? STYLE_WARNING : STYLE_STRONG, report->next);
}

/*
 * The "Stuck" line is dropped first, as it follows from the cause or the review. Then the cause is merged
 * into the first line.
 */
static void shorten_to_max_lines(Writer *writer)
{
    Summary *summary = &writer->lines;
    while (summary->len > MAX_LINES) {
        SummaryLine *first = summary->items, *dropped = first + 1;
        if (writer->report->failed.len && g_str_equal(dropped[1].label, "Stuck"))
            dropped++;
        else if (writer->report->failed.len || !writer->report->objected)
            first->text = arena_printf(writer->arena, "%s; %s", first->text, dropped->text);
        memmove(dropped, dropped + 1, (size_t)(first + --summary->len - dropped) * sizeof *dropped);
    }
}

const char *review_finding_describe(const ReviewFinding *finding, Arena *arena)
{
    if (text_is_empty(finding->file))
        return finding->text;
    return finding->line.set
               ? arena_printf(arena, "%s:%" PRId64 ": %s", finding->file, finding->line.value, finding->text)
               : arena_printf(arena, "%s: %s", finding->file, finding->text);
}

Summary report_summarise(const Report *report, Arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Writer writer = {.report = report, .arena = arena, .text = text};
    write_outcome(&writer);
    write_problems(&writer, "Cause", STYLE_BAD, report->failed, report->more_failed);
    write_problems(&writer, "Stuck", STYLE_WARNING, report->stuck, report->more_stuck);
    write_review(&writer);
    write_tests(&writer);
    write_branch(&writer);
    write_dispatch(&writer);
    write_next(&writer);
    shorten_to_max_lines(&writer);
    write_warnings(&writer);
    return writer.lines;
}

GateStanding gate_standing(const GateResult *gate, Arena *arena)
{
    GateStanding standing = {STYLE_WARNING, "unconfirmed", "for lack of a writing task that passed it"};
    if (gate->merged == GATE_STATUS_FAILED)
        standing = (GateStanding){STYLE_BAD, "failed", "on the merged result"};
    else if (gate->merged)
        standing = (GateStanding){STYLE_GOOD, "passed", "on the merged result"};
    else if (gate->passed)
        standing = (GateStanding){
            STYLE_GOOD, "passed",
            arena_printf(arena, "in %s", arena_take(arena, count_describe(gate->passed, "writing task")))};
    if (gate->fails_on_base)
        standing.detail = arena_printf(arena, "%s; it fails on the base commit", standing.detail);
    return standing;
}
