#include "lead/compose/choose/classify.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lead/cli/preferences.h"
#include "lead/cli/question.h"
#include "lead/compose/choose/keywords.h"
#include "lead/plans/plans.h"
#include "schemas/codec/fields.h"
#include "schemas/protocol.h"

#define TYPE_CHOICES "research, implementation, review or hybrid"
/* src/build.c and deploy/ say where, not what; review/fix is two words. */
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

static GoalType type_of(KeywordMatches matches, bool has_hosts)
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

/* "'Fixing' (implementation) and 'check' (review)" */
static const char *describe(KeywordMatches matches, Arena *arena)
{
    GString *text = g_string_new(NULL);
    LIST_EACH (match, matches)
        g_string_append_printf(text, "%s%s (%s)", text->len ? " and " : "", keywords_quote(match, arena),
                               match->group->name);
    return arena_take(arena, g_string_free(text, FALSE));
}

static bool ask_type(Invocation *lead, RunDraft *draft, const char *evidence, GError **error)
{
    static const Choice CHOICES[] = {
        {"1", "research"}, {"2", "implementation"}, {"3", "review"}, {"4", "hybrid"}, {"n", "no"}, {0},
    };
    if (!user_can_be_asked())
        return fail(error, ERROR_INVALID,
                    "it is not clear what kind of work this is: %s; say so with --type " TYPE_CHOICES,
                    evidence);
    screen_note("it is not clear what kind of work this is: %s", evidence);
    fputs("\n  1  research        Answer a question, and change nothing\n"
          "  2  implementation  Change the code\n"
          "  3  review          Judge changes that are made already\n"
          "  4  hybrid          Research first, then change the code\n\n",
          stderr);
    const Choice *choice = answer_choose("Which is it? [1-4, or Enter to cancel]", CHOICES);
    int type;
    if (!enum_parse(&GOAL_TYPE_TYPE, choice->word, &type, NULL))
        return fail(error, ERROR_FORBIDDEN, "no type was chosen, and nothing was created");
    draft->type = type;
    run_draft_explain(lead, draft, "The type is %s: you chose it.", choice->word);
    return true;
}

static bool read_goal(Invocation *lead, RunDraft *draft, bool has_hosts, GError **error)
{
    Arena *arena = lead->arena;
    Keywords keywords;
    if (!keywords_load(&keywords, arena, error))
        return false;
    const char *goal = draft->input.goal, *title = plans_active_milestone(lead, draft);
    KeywordMatches own = match_prose(&keywords, goal, arena);
    KeywordMatches titled = match_prose(&keywords, title ? title : "", arena);
    const char *evidence =
        arena_printf(arena, "the goal has %s", own.len ? describe(own, arena) : "no keyword of a type");
    draft->type = type_of(own, has_hosts);
    /* A milestone must not turn a request to look into one to write. */
    if (titled.len && draft->type != GOAL_REVIEW) {
        draft->type =
            type_of(match_prose(&keywords, arena_printf(arena, "%s\n%s", goal, title), arena), has_hosts);
        evidence = arena_printf(arena, "%s, and the title of the active AA-MA milestone has %s", evidence,
                                describe(titled, arena));
    }
    if (!draft->type)
        return ask_type(lead, draft, evidence, error);
    run_draft_explain(lead, draft, "The type is %s: %s.", type_name(draft->type), evidence);
    return true;
}

bool classify_goal(Invocation *lead, RunDraft *draft, GError **error)
{
    bool has_hosts = draft->preferences.flags.member.hosts.len, has_plan = plans_are_asked_for(draft);
    if (text_is_empty(draft->input.goal) && !has_plan)
        return fail(error, ERROR_INVALID,
                    "launch needs a goal; say what you want, as in: lead launch 'Fix the login time-out'");
    if (draft->type) {
        run_draft_explain(lead, draft, "The type is %s: %s says so.", type_name(draft->type),
                          draft->preferences.flags.run.type ? "--type" : "the setting `type`");
    } else if (has_plan) {
        draft->type = GOAL_IMPLEMENTATION;
        run_draft_explain(lead, draft, "The type is implementation: there is a plan to carry out.");
    } else if (!read_goal(lead, draft, has_hosts, error)) {
        return false;
    }
    draft->is_classified = true;
    if (draft->type != GOAL_REVIEW || !has_hosts)
        return run_draft_choose(lead, BLUEPRINTS[draft->type], draft, error);
    run_draft_explain(lead, draft, "A review with --hosts is an audit of those hosts.");
    return run_draft_choose(lead, "audit", draft, error);
}
