#include "lead/compose/choose/classify.h"

#include "base/text.h"
#include "lead/compose/choose/intent.h"

static const char *const BLUEPRINTS[] = {
    [GOAL_RESEARCH] = "research", [GOAL_IMPLEMENTATION] = "implement",
    [GOAL_REVIEW] = "review",     [GOAL_HYBRID] = "hybrid",
    [GOAL_DEBUG] = "debug",
};

static const char *type_name(GoalType type)
{
    return enum_name(&GOAL_TYPE_TYPE, type);
}

static bool infer_type(Lead *lead, RunDraft *draft, const char *milestone, bool has_hosts, GError **error)
{
    Arena *arena = lead->arena;
    Keywords keywords;
    if (!keywords_load(&keywords, arena, error))
        return false;
    Intent goal = intent_read(&keywords, draft->input.goal, arena);
    Intent title = intent_read(&keywords, milestone ? milestone : "", arena);
    if (has_hosts && goal.weak_type == GOAL_REVIEW && goal.type != GOAL_IMPLEMENTATION)
        goal = (Intent){.type = GOAL_REVIEW, .evidence = "a check of hosts"};
    const char *evidence = arena_printf(arena, "the goal has %s", goal.type ? goal.evidence : "no keyword");
    draft->type = goal.type;
    /* A milestone's title must not turn a request for a review into one that changes code. */
    if (title.type && (!goal.type || (goal.type == GOAL_RESEARCH && title.change))) {
        draft->type = goal.type ? GOAL_HYBRID : title.type;
        evidence = arena_printf(arena, "%s, and the title of the active AA-MA milestone has %s", evidence,
                                title.evidence);
    }
    if (draft->type) {
        run_draft_explain(lead, draft, "The type is %s: %s.", type_name(draft->type), evidence);
        if (goal_type_only_reads(draft->type) && !has_hosts)
            run_draft_explain(lead, draft,
                              "This team changes no files. For a change, pass --type implementation.");
        return true;
    }
    draft->type = GOAL_IMPLEMENTATION;
    run_draft_explain(
        lead, draft,
        "The type is implementation, which is a guess: the goal does not say what kind of work it "
        "is. --type debug, research or review chooses another team.");
    return true;
}

bool classify_goal(Lead *lead, RunDraft *draft, const char *milestone, GError **error)
{
    bool has_hosts = draft->preferences.flags.member.hosts.len, has_plan = run_draft_has_plan(draft);
    if (text_is_empty(draft->input.goal) && !has_plan)
        return fail(error, ERROR_INVALID,
                    "launch needs a goal; say what you want, as in: lead launch 'Fix the login time-out'");
    if (draft->type) {
        run_draft_explain(lead, draft, "The type is %s: %s says so.", type_name(draft->type),
                          draft->preferences.flags.run.type ? "--type" : "the setting `type`");
    } else if (has_plan) {
        draft->type = GOAL_IMPLEMENTATION;
        run_draft_explain(lead, draft, "The type is implementation: there is a plan to carry out.");
    } else if (!infer_type(lead, draft, milestone, has_hosts, error)) {
        return false;
    }
    draft->is_classified = true;
    if (draft->type != GOAL_REVIEW || !has_hosts)
        return run_draft_choose(lead, BLUEPRINTS[draft->type], draft, error);
    run_draft_explain(lead, draft, "A review with --hosts is an audit of those hosts.");
    return run_draft_choose(lead, "audit", draft, error);
}
