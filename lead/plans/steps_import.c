/* Turns the open steps of any plan into tasks for a pool of implementers. */
#include "base/text.h"
#include "base/text_list.h"
#include "lead/plans/importers.h"
#include "lead/plans/origin.h"
#include "lead/plans/plan_team.h"

#define IMPLEMENTER "implementer"

enum {
    CONTEXT_BYTES = 32768,
    DOCUMENT_BYTES = 262144,
};

/* The text is copied, because a worktree lacks a plan that is not committed. */
static const char *compose_briefing(PlanTeam *plan_team, const char *wording, const char *text, size_t limit,
                                    GError **error)
{
    g_autofree char *clipped = text_clip(*text ? text : "(There is no more.)", limit);
    if (strlen(text) > limit)
        plan_team_explain(plan_team, "The briefing has only the first %zu KiB of the plan's text",
                          limit >> 10);
    return plan_team_render_text(plan_team, wording, VALUES("path", plan_team->origin.path, "text", clipped),
                                 1, error);
}

static const char *goal_of(const PlanTeam *plan_team, const Plan *plan)
{
    return text_is_empty(plan->title) ? plan_team->origin.path : plan->title;
}

/* The blueprint stays as it is, so its architect splits the work. */
static bool brief_blueprint(const Plan *plan, RunDraft *draft, Arena *arena, GError **error)
{
    PlanTeam plan_team;
    plan_team_open(&plan_team, draft, plan->file, arena);
    text_list_append(arena, &draft->reasons, plan->notes);
    const char *briefing = compose_briefing(&plan_team, "document", plan->context, DOCUMENT_BYTES, error);
    if (!briefing)
        return false;
    LIST_EACH (member, plan_team.blueprint->members)
        if (member->settings.role)
            plan_team_brief(&plan_team, member, briefing);
    if (plan_team_find_role(plan_team.blueprint, "architect"))
        plan_team_explain(&plan_team, "The architect splits it into tasks");
    if (text_is_empty(draft->input.goal))
        draft->input.goal = goal_of(&plan_team, plan);
    origin_store(&plan_team.origin, plan_team.blueprint, arena);
    return true;
}

typedef struct {
    const char *task; /* its key */
    size_t round;     /* how many steps must run before it, one after another */
} Placed;

/* Returns how many steps can run side by side, or 0 on failure. */
static int64_t add_tasks(PlanTeam *plan_team, const Plan *plan, GError **error)
{
    Arena *arena = plan_team->arena;
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree int64_t *widths = g_new0(int64_t, plan->steps.len);
    int64_t widest = 0;
    LIST_EACH (step, plan->steps) {
        if (!plan_step_is_open(step))
            continue;
        Placed *placed = ARENA_NEW(arena, Placed);
        placed->task = arena_printf(arena, KEY_STEP "%zu", plan_team->blueprint->tasks.len + 1);
        g_hash_table_insert(by_key, (void *)step->key, placed);
        BlueprintTask *task = plan_team_add_task(plan_team, placed->task, step->title, step->line);
        task->member = IMPLEMENTER;
        task->prompt =
            plan_team_render_text(plan_team, "outline-step", VALUES("step", step->body), step->line, error);
        if (!task->prompt)
            return 0;
        LIST_EACH (key, step->after) {
            const Placed *other = g_hash_table_lookup(by_key, *key);
            *LIST_PUSH(arena, &task->links.after) = other->task;
            placed->round = MAX(placed->round, other->round + 1);
        }
        widths[placed->round]++;
        widest = MAX(widest, widths[placed->round]);
    }
    if (!widest)
        error_set(error, ERROR_INVALID, "there is nothing to do. %s%s%s", plan->notes.items[0],
                  plan->notes.len > 1 ? " " : "", plan->notes.len > 1 ? plan->notes.items[1] : "");
    return widest;
}

bool steps_import(const Plan *plan, RunDraft *draft, Arena *arena, GError **error)
{
    if (!plan->steps.len)
        return brief_blueprint(plan, draft, arena, error);
    PlanTeam plan_team;
    if (!plan_team_begin(&plan_team, draft, plan->file, arena, error))
        return false;
    text_list_append(arena, &draft->reasons, plan->notes);
    const char *briefing = compose_briefing(&plan_team, "outline", plan->context, CONTEXT_BYTES, error);
    int64_t width = briefing ? add_tasks(&plan_team, plan, error) : 0;
    if (!width)
        return false;
    BlueprintMember *pool = LIST_PUSH(arena, &plan_team.blueprint->members);
    *pool = plan_team.engineer;
    pool->identity.name = IMPLEMENTER;
    pool->count = MIN(width, LIMIT_HOST_WORKERS);
    plan_team_brief(&plan_team, pool, briefing);
    return plan_team_end(&plan_team, goal_of(&plan_team, plan), error);
}

const char *steps_context(const Plan *plan, RunDraft *draft, Arena *arena, GError **error)
{
    PlanTeam plan_team;
    plan_team_open(&plan_team, draft, plan->file, arena);
    g_autoptr(GString) text = g_string_new(NULL);
    LIST_EACH (step, plan->steps)
        g_string_append_printf(text, "- [%c] %s\n", step->done ? 'x' : ' ', step->title);
    g_string_append_printf(text, "\n%s", plan->context);
    plan_team_explain(&plan_team,
                      "Members are briefed with %s. Its steps do not become tasks in a session: `lead run "
                      "implement --plan-file` carries them out",
                      plan_team.origin.path);
    return compose_briefing(&plan_team, "session-outline", text->str, CONTEXT_BYTES, error);
}
