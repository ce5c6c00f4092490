#include "lead/ops/backlog/sources.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "client/builtin.h"
#include "client/user_input.h"
#include "lead/forge/issues.h"
#include "lead/ops/backlog/items.h"
#include "lead/plans/steps.h"

enum {
    CONTEXT_BYTES = 30000,
};

/* A plan has one name from every folder and worktree of the repository. */
static const char *name_plan(const Lead *lead, const char *path)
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
    const char *context = arena_take(arena, text_clip(plan->context ? plan->context : "", CONTEXT_BYTES));
    const char *values[] = {"title", step->title, "path", name, "step", step->body, "context", context, NULL};
    NewItem *item = LIST_PUSH(arena, items);
    item->spec = (ItemSpec){.title = step->title,
                            .text = builtin_render("backlog", "step", values, arena, error),
                            .source = arena_printf(arena, "%s#%s", name, step->key)};
    LIST_EACH (key, step->after)
        *LIST_PUSH(arena, &item->needs) = arena_printf(arena, "%s#%s", name, *key);
    return item->spec.text &&
           (strlen(item->spec.text) <= LIMIT_ITEM_BYTES ||
            fail(error, ERROR_LIMIT, "%s:%d: this step is over the limit of %d bytes for an item; split it",
                 name, step->line, (int)LIMIT_ITEM_BYTES));
}

bool lead_backlog_add_plan(Lead *lead, const char *path, ItemsAdded *added, GError **error)
{
    Arena *arena = lead->arena;
    Plan plan;
    ItemAdd request = {.repository = backlog_repository(lead, error)};
    if (!request.repository || !plan_read(path, &plan, arena, error))
        return false;
    lead_notes(lead, plan.notes);
    const char *name = name_plan(lead, path);
    const char *title = arena_printf(arena, "Implement %s", plan.title ? plan.title : name);
    if (!plan.steps.len)
        LIST_PUSH(arena, &request.items)->spec =
            (ItemSpec){title, arena_printf(arena, "%s\n\n%s", title, plan.context), .source = name};
    LIST_EACH (step, plan.steps)
        if (plan_step_is_open(step) && !add_step(&plan, step, name, &request.items, arena, error))
            return false;
    return ask_item_add(lead, &request, added, error);
}

static bool open_forge(Lead *lead, const char *remote, bool may_wait, Forge *forge, GError **error)
{
    const char *repository = backlog_repository(lead, error);
    return repository && forge_find(repository, remote ? remote : "origin", forge, lead->arena, error) &&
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
    if (!open_forge(lead, source->remote, source->may_wait, &forge, error) ||
        !lead_backlog_list(lead, &(Backlog){0}, &items, error))
        return false;
    LIST_EACH (item, items)
        if (item->spec.issue.set && g_strcmp0(item->spec.project, forge.project) == 0)
            *LIST_PUSH(arena, &known) = item->spec.issue.value;
    if (!forge_issues_labelled(&forge, source->label, known, &issues, error))
        return false;
    ItemAdd request = {.repository = forge.root, .label = source->label};
    LIST_EACH (issue, issues) {
        if (issue->skipped)
            *LIST_PUSH(arena, skipped) = issue->skipped;
        else
            LIST_PUSH(arena, &request.items)->spec = (ItemSpec){
                issue->title, issue->goal, issue->url, some(issue->number), forge.remote, forge.project};
    }
    return ask_item_add(lead, &request, added, error);
}

/* An issue may be public, so the comment leaves out the reason for a failure, which may quote a gate's
 * output. */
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
