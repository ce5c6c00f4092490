#include "lead/ops/backlog/sources.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "client/builtin.h"
#include "client/user_input.h"
#include "lead/forge/issues.h"
#include "lead/ops/backlog/items.h"
#include "lead/plans/steps.h"

#define PLAN_HEADING "\n\n## About the plan\n\n"

enum {
    MAX_CONTEXT_BYTES = 30000,
};

/* A plan in the repository is named from the root, so its name is the same in every folder and worktree. */
static const char *canonical_plan_name(const Lead *lead, const char *path)
{
    Arena *arena = lead->arena;
    const char *absolute = user_path(path, lead->directory, arena);
    g_autofree char *real = realpath(absolute, NULL);
    const char *top = arena_printf(arena, "%s/", repository_root(repository_find(lead->directory, arena)));
    const char *name = real ? real : absolute;
    return arena_take(arena, g_utf8_make_valid(g_str_has_prefix(name, top) ? name + strlen(top) : name, -1));
}

static bool add_step(const Plan *plan, const PlanStep *step, const char *name, NewItemList *items,
                     Arena *arena, GError **error)
{
    const char *context = arena_take(arena, text_clip(plan->context ? plan->context : "", MAX_CONTEXT_BYTES));
    const char *values[] = {"path", name, "context", context, NULL};
    const char *plan_description = builtin_render("backlog", "step", values, arena, error);
    if (!plan_description)
        return false;
    const char *step_text =
        g_strchomp(arena_printf(arena, "%s\n\n%s", step->title, step->body ? step->body : ""));
    NewItem *item = LIST_PUSH(arena, items);
    item->spec = (ItemSpec){.title = step->title,
                            .text = arena_printf(arena, "%s" PLAN_HEADING "%s", step_text, plan_description),
                            .source = arena_printf(arena, "%s#%s", name, step->key)};
    LIST_EACH (key, step->after)
        *LIST_PUSH(arena, &item->needs) = arena_printf(arena, "%s#%s", name, *key);
    return strlen(item->spec.text) <= LIMIT_ITEM_BYTES ||
           fail(error, ERROR_LIMIT, "%s:%d: this step is over the limit of %d bytes for an item; split it",
                name, step->line, (int)LIMIT_ITEM_BYTES);
}

const char *item_text_without_plan(const ItemSpec *spec, Arena *arena)
{
    const char *end = spec->text && spec->source ? strstr(spec->text, PLAN_HEADING) : NULL;
    return end ? arena_copy(arena, spec->text, (size_t)(end - spec->text)) : spec->text;
}

bool lead_backlog_add_plan(Lead *lead, const char *path, ItemsAdded *added, GError **error)
{
    Arena *arena = lead->arena;
    Plan plan;
    ItemAdd request = {0};
    if (!plan_read(path, &plan, arena, error))
        return false;
    lead_notes(lead, plan.notes);
    const char *name = canonical_plan_name(lead, path);
    const char *title = plan.title ? arena_printf(arena, "Implement %s (%s)", plan.title, name)
                                   : arena_printf(arena, "Implement %s", name);
    if (!plan.steps.len)
        LIST_PUSH(arena, &request.items)->spec =
            (ItemSpec){title, arena_printf(arena, "%s\n\n%s", title, plan.context), .source = name};
    LIST_EACH (step, plan.steps)
        if (plan_step_is_open(step) && !add_step(&plan, step, name, &request.items, arena, error))
            return false;
    return backlog_add_items(lead, request, added, error);
}

static bool open_forge(Lead *lead, const char *remote, bool may_wait, Forge *forge, GError **error)
{
    const char *top = repository_main_worktree(lead->directory, lead->arena);
    return forge_find(top, remote ? remote : "origin", forge, lead->arena, error) &&
           forge_log_in(forge, may_wait ? lead : NULL, error);
}

bool lead_backlog_add_issues(Lead *lead, const IssueSource *source, ItemsAdded *added, TextList *skipped,
                             GError **error)
{
    Arena *arena = lead->arena;
    Forge forge;
    BacklogItemList items = {0};
    IntList known = {0};
    IssueList issues;
    if (!lead_backlog_list(lead, &(Backlog){0}, &items, error) ||
        !open_forge(lead, source->remote, source->may_wait, &forge, error))
        return false;
    LIST_EACH (item, items)
        if (item->spec.issue.set && g_strcmp0(item->spec.project, forge.project) == 0)
            *LIST_PUSH(arena, &known) = item->spec.issue.value;
    if (!forge_issues_labelled(&forge, source->label, known, &issues, error))
        return false;
    ItemAdd request = {.label = source->label};
    LIST_EACH (issue, issues) {
        if (issue->skipped)
            *LIST_PUSH(arena, skipped) = issue->skipped;
        else
            LIST_PUSH(arena, &request.items)->spec = (ItemSpec){
                issue->title, issue->goal, issue->url, some(issue->number), forge.remote, forge.project};
    }
    return backlog_add_items(lead, request, added, error);
}

/* An issue may be public, so the comment omits the reason for a failure, which may quote a gate's output. */
static const char *describe_result(const BacklogItem *item, const char *target, Arena *arena)
{
    if (item->pr)
        return arena_printf(arena, "squadbus has opened a pull request for this issue: %s", item->pr);
    if (item->state == BACKLOG_LANDED)
        return arena_printf(arena, "squadbus has landed the work for this issue as commit %s%s%s%s.",
                            item->commit, target ? " on `" : "", target ? target : "", target ? "`" : "");
    return arena_printf(arena, "squadbus %s. It is item %" PRId64 " in `lead backlog list`, which says why.",
                        item->changed_nothing ? "found nothing to change for this issue"
                                              : "could not finish the work for this issue",
                        item->id);
}

bool backlog_comment_on_issue(Lead *lead, const BacklogItem *item, const char *target, GError **error)
{
    Forge forge;
    const char *key = arena_printf(lead->arena, "backlog %" PRId64 " %" PRId64, item->id, item->ended_at);
    if (!open_forge(lead, item->spec.remote, false, &forge, error))
        return false;
    /* If the remote now leads elsewhere, the number would mean another issue. */
    return g_strcmp0(forge.project, item->spec.project) != 0 ||
           forge_issue_comment_once(&forge, item->spec.issue.value, key,
                                    describe_result(item, target, lead->arena), error);
}
