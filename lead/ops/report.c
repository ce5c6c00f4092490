#include "lead/ops/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lead/ops/finding.h"
#include "lead/ops/report_code.h"
#include "lead/ops/report_questions.h"
#include "schemas/budget.h"
#include "schemas/names.h"

enum {
    MAX_NAMED_PROBLEMS = 3,
    SUBJECT_BYTES = 60,
    CAUSE_BYTES = 160,
    OUTPUT_TAIL_BYTES = 400,
};

typedef struct {
    Lead *lead;
    Report *report;
    CodeSection *section;
    TaskCounts *counts;
    int64_t last_task;           /* a later task was added after the moment that is reported */
    GHashTable *writers;         /* the names of the agents that may write */
    GHashTable *members;         /* maps each name to the member's agent, model, sandbox and runtime */
    GHashTable *counted_workers; /* the "MEMBER HOST" pairs that `dispatch` already counts */
    int64_t writer_tasks_ended, writer_tasks_completed;
    int64_t completed_by_writers; /* excludes tasks that the lead completed by hand, skipping the gates */
    int64_t micro_usd;
    bool has_root_cause;
    int64_t excused_checks; /* those that failed or are stuck, and do not fail the run */
} ReportBuilder;

static bool visit_tasks(Lead *lead, IntList chosen, bool brief, Visit visit, void *data, GError **error)
{
    if (!chosen.len)
        return lead_visit(lead, OP_LIST_TASKS, &(ListTasks){.brief = brief}, visit, data, error);
    LIST_EACH (id, chosen) {
        g_autoptr(Arena) arena = arena_new();
        Task task;
        if (!call_task_get(lead->client, &(TaskGet){*id}, &task, arena, error) || !visit(data, &task, error))
            return false;
    }
    return true;
}

bool report_visit_tasks(Lead *lead, const Report *report, Visit visit, void *data, GError **error)
{
    return visit_tasks(lead, report->chosen, false, visit, data, error);
}

/* A member that has moved counts once on each host. */
static void add_worker(ReportBuilder *builder, const char *name, const char *host)
{
    const MemberSpec *spec = g_hash_table_lookup(builder->members, name);
    if (!spec || !g_hash_table_add(builder->counted_workers, g_strconcat(name, " ", host, NULL)))
        return;
    Arena *arena = builder->lead->arena;
    DispatchList *dispatch = &builder->report->dispatch;
    const char *runtime = enum_name(&RUNTIME_KIND_TYPE, spec->runtime ? (int)spec->runtime : RUNTIME_PROCESS);
    LIST_EACH (group, *dispatch) {
        if (agent_is(group->agent, spec->agent) && group->sandbox == spec->sandbox &&
            g_str_equal(group->runtime, runtime) && g_str_equal(group->host, host)) {
            group->workers++;
            return;
        }
    }
    *LIST_PUSH(arena, dispatch) =
        (Dispatch){1, arena_text(arena, spec->agent), runtime, spec->sandbox, arena_text(arena, host)};
}

static void add_shares(Report *report, const Member *member, Arena *arena)
{
    const char *name = arena_text(arena, member->spec.name);
    LIST_EACH (change, member->switching.switches)
        *LIST_PUSH(arena, &report->shares) =
            (Share){name, arena_text(arena, change->from), .began = change->task, .until = change->at};
    *LIST_PUSH(arena, &report->shares) = (Share){name, .agent = arena_text(arena, member->spec.agent)};
}

static void add_to_share(Report *report, const Task *task, Arena *arena)
{
    LIST_EACH (share, report->shares) {
        if (name_equal(share->member, task->owner) && (!share->until || task->ended_at <= share->until)) {
            *LIST_PUSH(arena, &share->completed) = task->identity.id;
            return;
        }
    }
}

static bool add_member_to_report(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    ReportBuilder *builder = data;
    const Member *member = item;
    Report *report = builder->report;
    if (member->spec.merges)
        return true;
    MemberSpec *how_it_runs = ARENA_NEW(builder->lead->arena, MemberSpec);
    *how_it_runs = (MemberSpec){
        .agent = arena_text(builder->lead->arena, member->spec.agent),
        .model = member->spec.model ? arena_text(builder->lead->arena, member->spec.model) : NULL,
        .sandbox = member->spec.sandbox,
        .runtime = member->spec.runtime};
    g_hash_table_insert(builder->members, arena_text(builder->lead->arena, member->spec.name), how_it_runs);
    if (member->switching.switches.len)
        add_shares(report, member, builder->lead->arena);
    if (member->host && member->ran)
        add_worker(builder, member->spec.name, member->host);
    if (member->tokens.set)
        report->tokens = some(report->tokens.value + member->tokens.value);
    if (member->micro_usd.set) {
        builder->micro_usd += member->micro_usd.value;
        report->cost = arena_take(builder->lead->arena, money_format(builder->micro_usd));
    }
    if (!agent_is_shell(member->spec.agent) && !member->spec.read_only) {
        g_hash_table_add(builder->writers, g_strdup(member->spec.name));
        builder->completed_by_writers += member->tasks_done;
    }
    return true;
}

static void count_task(TaskCounts *counts, const Task *task)
{
    counts->tasks++;
    counts->pending += task->status == TASK_PENDING;
    counts->stuck += task->status == TASK_PENDING && task->stuck;
    counts->in_progress += task->status == TASK_IN_PROGRESS;
    counts->completed += task->status == TASK_COMPLETED;
    counts->failed += task->status == TASK_FAILED;
    counts->cancelled += task->status == TASK_CANCELLED;
    counts->deferred += task->status == TASK_DEFERRED;
}

static const char *clipped_line(const char *text, size_t max_bytes, Arena *arena)
{
    g_autofree char *line = text_for_line(text);
    return arena_take(arena, text_clip(line, max_bytes));
}

/* An exit status alone explains little, and a program's last line is most often its complaint. */
static char *failure_cause(const Task *task)
{
    g_autofree char *output = g_strchomp(g_strdup(task->end.result ? task->end.result : ""));
    const char *last = strrchr(output, '\n') ? strrchr(output, '\n') + 1 : output;
    const char *cause = task->end.error;
    if (text_is_empty(cause))
        return g_strdup(*last ? last : "no cause was given");
    return strstr(cause, last) ? g_strdup(cause) : g_strconcat(cause, ": ", last, NULL);
}

/*
 * The reason why a member is down ends with its agent's last output. That tail is kept, because the report
 * shows it nowhere else.
 */
static const char *root_cause_line(const char *cause, Arena *arena)
{
    const char *line = arena_take(arena, text_for_line(cause));
    if (strlen(line) <= CAUSE_BYTES + OUTPUT_TAIL_BYTES)
        return line;
    return arena_printf(arena, "%s%s", clipped_line(line, CAUSE_BYTES, arena),
                        text_tail(line, OUTPUT_TAIL_BYTES));
}

static void add_problem(ProblemList *problems, const Task *task, bool is_root_cause, Arena *arena)
{
    g_autofree char *cause = !task->stuck ? failure_cause(task) : g_strdup(task->stuck);
    *LIST_PUSH(arena, problems) =
        (Problem){task->identity.id, clipped_line(task->spec.subject, SUBJECT_BYTES, arena),
                  is_root_cause ? root_cause_line(cause, arena) : clipped_line(cause, CAUSE_BYTES, arena)};
}

static bool add_problem_to_report(ReportBuilder *builder, const Task *task, GError **error)
{
    Report *report = builder->report;
    bool failed = !task->stuck;
    ProblemList *problems = failed ? &report->failed : &report->stuck;
    /* A stuck task with no blocker is the root cause. The other tasks are stuck only because of it. */
    bool is_root_cause = !failed && !task->blocked_by.len && !builder->has_root_cause;
    builder->has_root_cause |= is_root_cause;
    if (is_root_cause) {
        report->more_stuck += (int64_t)problems->len;
        problems->len = 0;
    }
    if (problems->len == MAX_NAMED_PROBLEMS) {
        ++*(failed ? &report->more_failed : &report->more_stuck);
        return true;
    }
    Task full, shown = *task;
    if (!ask_task_get(builder->lead, &(TaskGet){task->identity.id}, &full, error))
        return false;
    shown.end.result = full.end.result;
    add_problem(problems, &shown, is_root_cause, builder->lead->arena);
    return true;
}

static bool add_check_to_report(ReportBuilder *builder, int64_t id, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Task task;
    if (!call_task_get(builder->lead->client, &(TaskGet){id}, &task, arena, error))
        return false;
    Report *report = builder->report;
    Finding finding = finding_of(&task, builder->lead->arena);
    builder->excused_checks += finding.excused && task.status != TASK_COMPLETED;
    if (!finding.host)
        finding.host = report->dispatch.len == 1 ? report->dispatch.items[0].host : LOCAL_HOST;
    *LIST_PUSH(builder->lead->arena, &report->findings) = finding;
    return true;
}

static Placing placing_of(const Task *entry)
{
    if (entry->status == TASK_COMPLETED)
        return entry->won ? PLACING_WON : entry->commit ? PLACING_PASSED : PLACING_UNCHANGED;
    return entry->stuck || (entry->end.error && !entry->swept) ? PLACING_FAILED : PLACING_WORKING;
}

static void add_entry(ReportBuilder *builder, const Task *task)
{
    Arena *arena = builder->lead->arena;
    const MemberSpec *author = task->owner ? g_hash_table_lookup(builder->members, task->owner) : NULL;
    ContestEntry *entry = LIST_PUSH(arena, &builder->report->entries);
    *entry = (ContestEntry){.task = task->identity.id, .placing = placing_of(task)};
    if (entry->placing == PLACING_FAILED)
        entry->error = clipped_line(task->stuck ? task->stuck : task->end.error, CAUSE_BYTES, arena);
    if (!author)
        return;
    entry->member = arena_text(arena, task->owner);
    entry->agent = author->agent;
    entry->model = author->model;
}

/* The tasks come without their results, which are fetched only where they are shown. */
static bool add_task_to_report(void *data, const void *item, GError **error)
{
    ReportBuilder *builder = data;
    const Task *task = item;
    if (task->identity.id > builder->last_task)
        return true;
    count_task(builder->counts, task);
    if (task->started_at && task->status != TASK_PENDING && task->owner && task->host)
        add_worker(builder, task->owner, task->host);
    if (task->started_at && task->status == TASK_COMPLETED && task->owner)
        add_to_share(builder->report, task, builder->lead->arena);
    if (task->spec.competes)
        add_entry(builder, task);
    if (task->spec.picks_one && task->status == TASK_COMPLETED)
        LIST_EACH (entry, builder->report->entries)
            entry->placing = entry->placing == PLACING_PASSED ? PLACING_LOST : entry->placing;
    if (!code_section_add_task(builder->section, task, error))
        return false;
    /* The task has failed repeatedly, and the lead has been asked what to do. */
    if (task->question && task->end.error)
        return add_problem_to_report(builder, task, error);
    if (!task_has_ended(task))
        return true;
    if (task->started_at && task->owner && g_hash_table_contains(builder->writers, task->owner)) {
        builder->writer_tasks_ended++;
        builder->writer_tasks_completed += task->status == TASK_COMPLETED;
    }
    if (task->spec.check)
        return add_check_to_report(builder, task->identity.id, error);
    return (task->status != TASK_FAILED && !task->stuck) || add_problem_to_report(builder, task, error);
}

static void count_gate_passes(const ReportBuilder *builder)
{
    int64_t passed =
        builder->report->gates.len ? MIN(builder->writer_tasks_completed, builder->completed_by_writers) : 0;
    LIST_EACH (gate, builder->report->gates)
        gate->passed = passed;
    builder->report->untested = builder->writer_tasks_ended - passed;
}

static bool findings_fail(FindingList findings, FailOn threshold)
{
    LIST_EACH (finding, findings)
        if (severity_is_problem(finding->severity, threshold) && !finding->excused)
            return true;
    return false;
}

static Outcome decide_outcome(const ReportBuilder *builder, const TeamView *view, const ReportScope *scope)
{
    const Report *report = builder->report;
    const Team *team = &view->team;
    const TaskCounts *counts = report->counts;
    bool covers_all_tasks = !scope->tasks.len;
    if (team->state != TEAM_ARCHIVED && !scope->settled)
        return OUTCOME_RUNNING;
    if (covers_all_tasks && team->outcome == OUTCOME_CANCELLED)
        return OUTCOME_CANCELLED;
    if (counts->failed + counts->stuck > builder->excused_checks || report->objected ||
        findings_fail(report->findings, view->charter.fail_on))
        return OUTCOME_FAILED;
    /* A cancelled task does not spoil the outcome, unless the report is about chosen tasks. */
    int64_t excused = builder->excused_checks + (covers_all_tasks ? counts->cancelled : 0);
    return counts->completed + excused == counts->tasks ? OUTCOME_COMPLETED : OUTCOME_CANCELLED;
}

static const char *quote_for_shell(const char *text, Arena *arena)
{
    return g_regex_match_simple("^[\\w./-]+$", text, 0, 0) ? text : arena_take(arena, g_shell_quote(text));
}

static const char *suggest_next_command(const Report *report, const Team *team, const ReportScope *scope,
                                        Arena *arena)
{
    bool live = team->state != TEAM_ARCHIVED;
    const ProblemList *problems = report->failed.len ? &report->failed : &report->stuck;
    if (scope->into && report->outcome == OUTCOME_COMPLETED)
        return live ? "stop" : "task list";
    if (report->approvals.len)
        return "approvals";
    if (report->outcome == OUTCOME_RUNNING)
        return team->spec.one_run ? "attach" : "status";
    if (!live && report->objected && report->saved.len && !report->failed.len)
        return "resume";
    if (problems->len && report->outcome == OUTCOME_FAILED)
        return arena_printf(arena, "task get %" PRId64, problems->items[0].task);
    if (report->branch && report->outcome == OUTCOME_COMPLETED)
        return arena_printf(arena, "merge --into %s",
                            report->into ? quote_for_shell(report->into, arena) : "BRANCH");
    bool cut_short = team->outcome == OUTCOME_CANCELLED && report->counts->cancelled;
    if (!live && (cut_short || report->counts->deferred || report->counts->failed))
        return "resume";
    if (report->findings.len || report->answers.len)
        return "result --format markdown";
    if (report->counts->tasks == 1)
        return arena_printf(arena, "task get %" PRId64, report->chosen.len ? report->chosen.items[0] : 1);
    return "task list";
}

bool report_compute(Lead *lead, const TeamView *team, const ReportScope *scope, Report *report,
                    GError **error)
{
    g_autoptr(GHashTable) writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) members = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) counted_workers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ReportBuilder builder = {.lead = lead,
                             .report = report,
                             .counts = ARENA_NEW(lead->arena, TaskCounts),
                             .last_task = team->team.counts.tasks,
                             .writers = writers,
                             .members = members,
                             .counted_workers = counted_workers};
    *report = (Report){
        .team = team->team.spec.name,
        .blueprint = team->charter.blueprint,
        .goal = team->charter.goal,
        .schedule = team->charter.audit.schedule,
        .state = team->team.state,
        .timed_out = team->team.timed_out,
        .created_at = team->team.created_at,
        .ended_at = team->team.ended_at,
        .counts = builder.counts,
        .chosen = scope->tasks,
        .merged_into = scope->into,
        .gained = scope->gained,
        .refused_hosts = team->team.refused,
    };
    LIST_EACH (gate, team->charter.gates)
        LIST_PUSH(lead->arena, &report->gates)->command = *gate;
    g_autoptr(CodeSection) section = builder.section = code_section_new(lead, report);
    if (!lead_visit(lead, OP_LIST_MEMBERS, &(ListMembers){0}, add_member_to_report, &builder, error) ||
        !visit_tasks(lead, scope->tasks, true, add_task_to_report, &builder, error) ||
        !lead_collect(lead, OP_LIST_APPROVALS, &(ListApprovals){0}, &report->approvals, error) ||
        (team->team.approvals && !report_add_questions(lead, report, error)) ||
        !code_section_finish(section, team, error))
        return false;

    findings_sort(&report->findings);
    count_gate_passes(&builder);
    report->outcome = decide_outcome(&builder, team, scope);
    report->next = arena_printf(lead->arena, "lead %s --team %s",
                                suggest_next_command(report, &team->team, scope, lead->arena), report->team);
    return true;
}

ExitStatus report_status(const Report *report)
{
    if (report->outcome == OUTCOME_RUNNING || (report->outcome == OUTCOME_COMPLETED && !report->undelivered))
        return STATUS_DONE;
    return report->timed_out ? STATUS_TIMEOUT : STATUS_FAILED;
}
