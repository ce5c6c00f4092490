#include "lead/compose/choose/classify.h"

#include "base/text.h"
#include "lead/compose/choose/keywords.h"

#define TYPE_CHOICES "research, implementation, review or hybrid"
/* Paths such as src/build.c and deploy/ are not keywords. But review/fix is two words, and not a path. */
#define PATH_PATTERN "(?<!\\S)(?=\\S*?(?:\\w\\.\\w|/\\S*?/|/(?!\\w)))\\S+"

static const char *const BLUEPRINTS[] = {
    [GOAL_RESEARCH] = "research",
    [GOAL_IMPLEMENTATION] = "implement",
    [GOAL_REVIEW] = "review",
    [GOAL_HYBRID] = "hybrid",
};

static const char *type_name(GoalType type)
{
    return enum_name(&GOAL_TYPE_TYPE, type);
}

static size_t count_words(KeywordMatches matches, GoalType type)
{
    const KeywordMatch *match = keywords_found(matches, type_name(type));
    return match ? match->words.len : 0;
}

static KeywordMatches match_prose(const Keywords *keywords, const char *text, Arena *arena)
{
    g_autoptr(GRegex) path = g_regex_new(PATH_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autofree char *prose = g_regex_replace_literal(path, text, -1, 0, " ", 0, NULL);
    return keywords_match(keywords->types, prose ? prose : text, arena);
}

static GoalType type_from_matches(KeywordMatches matches, bool has_hosts)
{
    size_t research = count_words(matches, GOAL_RESEARCH), review = count_words(matches, GOAL_REVIEW);
    size_t implementation = count_words(matches, GOAL_IMPLEMENTATION);
    if (count_words(matches, GOAL_HYBRID) || (research && implementation))
        return GOAL_HYBRID;
    if (implementation)
        return GOAL_IMPLEMENTATION;
    if (review > research || (review && has_hosts))
        return GOAL_REVIEW;
    return research > review ? GOAL_RESEARCH : GOAL_UNSET;
}

/* Returns text such as "'Fixing' (implementation) and 'check' (review)". */
static const char *describe_matches(KeywordMatches matches, Arena *arena)
{
    GString *text = g_string_new(NULL);
    LIST_EACH (match, matches)
        g_string_append_printf(text, "%s%s (%s)", text->len ? " and " : "", keywords_quote(match, arena),
                               match->group->name);
    return arena_take(arena, g_string_free(text, FALSE));
}

static bool ask_type(Lead *lead, RunDraft *draft, const char *evidence, GError **error)
{
    if (!lead->frontend.ask)
        return fail(error, ERROR_INVALID,
                    "it is not clear what kind of work this is: %s; say so with --type " TYPE_CHOICES,
                    evidence);
    lead_note(lead,
              "it is not clear what kind of work this is: %s\n\n"
              "  1  research        Answer a question, and change nothing\n"
              "  2  implementation  Change the code\n"
              "  3  review          Judge changes that are made already\n"
              "  4  hybrid          Research first, then change the code\n",
              evidence);
    static const GoalType NUMBERED[] = {GOAL_RESEARCH, GOAL_IMPLEMENTATION, GOAL_REVIEW, GOAL_HYBRID};
    while (!draft->type) {
        g_autofree char *typed = lead->frontend.ask("Which is it? [1-4, or Enter to cancel]");
        if (text_is_empty(typed) || !g_ascii_strcasecmp(typed, "n") || !g_ascii_strcasecmp(typed, "no"))
            return fail(error, ERROR_FORBIDDEN, "no type was chosen, and nothing was created");
        for (int i = 0; i < (int)G_N_ELEMENTS(NUMBERED); i++)
            if ((typed[0] == '1' + i && !typed[1]) || !g_ascii_strcasecmp(typed, type_name(NUMBERED[i])))
                draft->type = NUMBERED[i];
    }
    run_draft_explain(lead, draft, "The type is %s: you chose it.", type_name(draft->type));
    return true;
}

static bool infer_type(Lead *lead, RunDraft *draft, const char *title, bool has_hosts, GError **error)
{
    Arena *arena = lead->arena;
    Keywords keywords;
    if (!keywords_load(&keywords, arena, error))
        return false;
    const char *goal = draft->input.goal;
    KeywordMatches goal_matches = match_prose(&keywords, goal, arena);
    KeywordMatches title_matches = match_prose(&keywords, title ? title : "", arena);
    const char *evidence =
        arena_printf(arena, "the goal has %s",
                     goal_matches.len ? describe_matches(goal_matches, arena) : "no keyword of a type");
    draft->type = type_from_matches(goal_matches, has_hosts);
    /* A milestone's title must not turn a request for a review into one that changes code. */
    if (title_matches.len && draft->type != GOAL_REVIEW) {
        draft->type = type_from_matches(
            match_prose(&keywords, arena_printf(arena, "%s\n%s", goal, title), arena), has_hosts);
        evidence = arena_printf(arena, "%s, and the title of the active AA-MA milestone has %s", evidence,
                                describe_matches(title_matches, arena));
    }
    if (!draft->type)
        return ask_type(lead, draft, evidence, error);
    run_draft_explain(lead, draft, "The type is %s: %s.", type_name(draft->type), evidence);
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
