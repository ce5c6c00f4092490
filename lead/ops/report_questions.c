#include "lead/ops/report_questions.h"

#include "base/regex.h"
#include "schemas/names.h"

/* A model often puts the line in a list, or makes its start bold. */
#define ASSUMPTION_PATTERN "^[ \\t>*_-]*" ASSUMPTION_MARK "[ \\t*_]*(\\S.*)"

static const char *find_assumptions(const char *result, Arena *arena)
{
    g_autoptr(GRegex) pattern = regex_cached(ASSUMPTION_PATTERN, G_REGEX_MULTILINE | G_REGEX_CASELESS);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GString) found = g_string_new(NULL);
    for (g_regex_match(pattern, result ? result : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *line = g_strchomp(g_match_info_fetch(match, 1));
        g_string_append_printf(found, "%s%s", found->len ? "\n" : "", line);
    }
    return found->len ? arena_text(arena, found->str) : NULL;
}

static bool report_covers_question(const Report *report, const Approval *question)
{
    LIST_EACH (task, report->chosen)
        if (*task == question->task)
            return true;
    return !report->chosen.len;
}

bool report_add_questions(Lead *lead, Report *report, GError **error)
{
    ApprovalList asked = {0};
    if (!lead_collect(lead, OP_LIST_APPROVALS, &(ListApprovals){.all = true, .kind = APPROVAL_KIND_QUESTION},
                      &asked, error))
        return false;
    LIST_EACH (question, asked) {
        Task task = {0};
        if (question->kind != APPROVAL_KIND_QUESTION || !report_covers_question(report, question))
            continue;
        if (question->task && !ask_task_get(lead, &(TaskGet){question->task}, &task, error))
            return false;
        const char *assumed = find_assumptions(task.end.result, lead->arena);
        *LIST_PUSH(lead->arena, &report->questions) = (AskedQuestion){
            question->id, question->from, question->task, question->text, question->feedback, assumed};
    }
    return true;
}
