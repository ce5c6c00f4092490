#include "lead/ops/report_code.h"

#include <string.h>

#include "client/step.h"
#include "lead/ops/code/branches.h"
#include "schemas/codec/fields.h"

struct CodeSection {
    Lead *lead;
    Report *report;
    TaskList reviews;
    GHashTable *parents, *replaced;
};

CodeSection *code_section_new(Lead *lead, Report *report)
{
    CodeSection *section = g_new(CodeSection, 1);
    *section = (CodeSection){lead, report, .parents = g_hash_table_new(NULL, NULL),
                             .replaced = g_hash_table_new(NULL, NULL)};
    return section;
}

void code_section_free(CodeSection *section)
{
    g_hash_table_destroy(section->parents);
    g_hash_table_destroy(section->replaced);
    g_free(section);
}

static bool error_names_gate(const Task *task, const GateResult *gate, Arena *arena)
{
    return task->end.error && strstr(task->end.error, check_title("gate", gate->command, arena));
}

/* Gates run in order, and stop at the first one that fails. */
static void record_merge(const CodeSection *section, const Task *task)
{
    GateResultList gates = section->report->gates;
    size_t failed = 0;
    while (failed < gates.len && !error_names_gate(task, &gates.items[failed], section->lead->arena))
        failed++;
    if (!task->commit && (task->status != TASK_FAILED || failed == gates.len)) {
        section->report->changed_nothing |= task->status == TASK_COMPLETED;
        return;
    }
    for (size_t i = 0; i < gates.len; i++)
        gates.items[i].merged = i < failed    ? GATE_STATUS_PASSED
                                : i == failed ? GATE_STATUS_FAILED
                                              : GATE_STATUS_UNSET;
}

/*
 * A later round of review replaces the earlier one. In a store of release 0.3, the earlier one is known only
 * as its grandparent: the earlier review led to a fix, and the fix led to this review.
 */
static void record_review(CodeSection *section, const Task *task)
{
    Task *kept = LIST_PUSH(section->lead->arena, &section->reviews);
    *kept = (Task){.identity = task->identity,
                   .end = {.verdict = task->end.verdict, .findings = task->end.findings}};
    record_detach(&TASK_TYPE, kept, section->lead->arena);
    g_hash_table_add(section->replaced,
                     task->fix.repeats
                         ? GINT_TO_POINTER(task->fix.repeats)
                         : g_hash_table_lookup(section->parents, GINT_TO_POINTER(task->parent)));
    section->report->objected |= task->objects;
}

bool code_section_add_task(CodeSection *section, const Task *task, GError **error)
{
    Report *report = section->report;
    Arena *arena = section->lead->arena;
    int64_t id = task->identity.id;
    if (task->parent)
        g_hash_table_insert(section->parents, GINT_TO_POINTER(id), GINT_TO_POINTER(task->parent));
    if (task->spec.duty == DUTY_MERGE)
        record_merge(section, task);
    if (task->status != TASK_COMPLETED) {
        bool is_refused = false;
        LIST_EACH (gate, report->gates)
            is_refused |= !task->spec.duty && error_names_gate(task, gate, arena);
        report->refused += is_refused;
        return true;
    }
    if (task->spec.duty == DUTY_BASELINE)
        LIST_EACH (gate, report->gates)
            gate->fails_on_base = error_names_gate(task, gate, arena);
    report->conflicts += task->spec.duty == DUTY_RESOLVE;
    if (!task->judged && (task->spec.review || task->end.verdict))
        record_review(section, task);
    Task full;
    if (!task->spec.reports)
        return true;
    if (!ask_task_get(section->lead, &(TaskGet){id}, &full, error))
        return false;
    *LIST_PUSH(arena, &report->answers) = (Answer){id, full.spec.subject, full.end.result};
    return true;
}

static void conclude_reviews(const CodeSection *section)
{
    static const int VERDICT_WEIGHT[] = {
        [VERDICT_APPROVE] = 1, [VERDICT_NEEDS_DISCUSSION] = 2, [VERDICT_REQUEST_CHANGES] = 3};
    Report *report = section->report;
    for (Rank rank = RANK_CRITICAL; rank <= RANK_INFO; rank++) {
        LIST_EACH (review, section->reviews) {
            if (g_hash_table_contains(section->replaced, GINT_TO_POINTER(review->identity.id)))
                continue;
            if (VERDICT_WEIGHT[review->end.verdict] > VERDICT_WEIGHT[report->verdict])
                report->verdict = review->end.verdict;
            report->unreviewed += rank == RANK_CRITICAL && !review->end.verdict;
            LIST_EACH (finding, review->end.findings)
                if (finding->severity == rank)
                    *LIST_PUSH(section->lead->arena, &report->review_findings) = *finding;
        }
    }
    if (report->unreviewed && report->verdict == VERDICT_APPROVE)
        report->verdict = VERDICT_UNSET;
}

/* Lists the files that were left out of commits, except those that a later task added to the result. */
static void note_left_out(const CodeSection *section, const Branches *branches)
{
    Report *report = section->report;
    Arena *arena = section->lead->arena;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    if (branches->result)
        LIST_EACH (file, branches->result->files)
            g_hash_table_add(seen, (void *)*file);
    LIST_EACH (parcel, branches->parcels) {
        LIST_EACH (file, parcel->left_out)
            if (g_hash_table_add(seen, (void *)*file))
                *LIST_PUSH(arena, &report->left_out) = *file;
        if (parcel->kept_in && g_hash_table_add(seen, (void *)parcel->kept_in))
            *LIST_PUSH(arena, &report->left_out_in) = parcel->kept_in;
    }
}

bool code_section_finish(CodeSection *section, const TeamView *team, GError **error)
{
    Report *report = section->report;
    Branches branches;
    conclude_reviews(section);
    if (!branches_update(section->lead, team, &branches, error))
        return false;
    report->saved = branches.saved;
    report->undelivered = branches.delivery_error;
    note_left_out(section, &branches);
    if (!branches.result)
        return true;
    report->base = branches.result->new_base ? branches.result->new_base : team->charter.code->base;
    report->changed_settings = branches.result->settings;
    report->into = team->charter.code->branch;
    report->branch = branches.result->branch;
    report->commit = branches.result->commit;
    report->files = branches.result->files;
    report->more_files = branches.result->more_files;
    return true;
}
