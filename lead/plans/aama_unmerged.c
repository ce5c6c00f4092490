#include "lead/plans/aama_unmerged.h"

#include "lead/compose/project/project.h"
#include "lead/core/describe.h"
#include "schemas/names.h"

/* Matches the end that write-back gives to an entry of a Result Log. */
#define SOURCE_PATTERN "\\(team\\s([^\\s,()]++),\\stask\\s[0-9]++,\\scommit\\s([0-9a-f]{12})\\)"

enum {
    COMMIT_CHARS = 12,
    SHOWN_STEPS = 5,
};

typedef struct {
    const Step *step;
    const char *team, *commit;
} Delivery;

typedef LIST_OF(Delivery) DeliveryList;

typedef struct {
    const char *team;
    TextList steps;
} Lack;

/* A step that ran again has several entries, of which the last counts. */
static Delivery last_delivery(const Step *step, GRegex *source, Arena *arena)
{
    Delivery delivery = {.step = step};
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(source, step_field_text(&step->fields[STEP_RESULT_LOG], arena), 0, &match);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        delivery.team = arena_take(arena, g_match_info_fetch(match, 1));
        delivery.commit = arena_take(arena, g_match_info_fetch(match, 2));
    }
    return delivery;
}

static DeliveryList find_deliveries(const TasksFile *tasks, Arena *arena)
{
    g_autoptr(GRegex) source = g_regex_new(SOURCE_PATTERN, G_REGEX_RAW, 0, NULL);
    DeliveryList deliveries = {0};
    LIST_EACH (milestone, tasks->milestones)
        LIST_EACH (step, (*milestone)->steps) {
            Delivery delivery =
                (*step)->status == STEP_COMPLETE ? last_delivery(*step, source, arena) : (Delivery){0};
            if (delivery.commit && name_check(delivery.team, NULL))
                *LIST_PUSH(arena, &deliveries) = delivery;
        }
    return deliveries;
}

/* The short names of the commits that `git rev-list` gives for those that the repository has. */
static GHashTable *list_commits(const Project *project, DeliveryList deliveries, const char *const *words)
{
    Arena *arena = project->git.arena;
    g_autoptr(GString) input = g_string_new(NULL);
    LIST_EACH (delivery, deliveries)
        g_string_append_printf(input, "%s\n", delivery->commit);
    GitOutput output;
    if (!git_call(&project->git, &(GitCall){words, .input = input->str}, &output, NULL))
        return NULL;
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    TextList lines = git_lines(output.text, arena);
    LIST_EACH (line, lines)
        g_hash_table_add(names, arena_printf(arena, "%.*s", COMMIT_CHARS, *line));
    return names;
}

static void explain(PlanTeam *plan_team, const Codebase *code, const Lack *lack)
{
    Arena *arena = plan_team->arena;
    bool is_one = lack->steps.len == 1;
    plan_team_explain(
        plan_team,
        "%s %s %s COMPLETE, but %s lacks %s commit%s, so this team would start without that work. "
        "Unless you squashed or rebased it, first run `lead merge --team %s --into %s`",
        is_one ? "Step" : "Steps", arena_take(arena, texts_describe(lack->steps, ", ", SHOWN_STEPS)),
        is_one ? "is" : "are", code->branch ? code->branch : "the base", is_one ? "its" : "their",
        is_one ? "" : "s", lack->team, code->branch ? code->branch : "BRANCH");
}

void aama_explain_unmerged(PlanTeam *plan_team, const TasksFile *tasks, const Step *active)
{
    const RunDraft *draft = plan_team->draft;
    g_autoptr(Arena) arena = arena_new();
    DeliveryList deliveries = find_deliveries(tasks, arena);
    Project project;
    if (!deliveries.len ||
        !project_examine(draft->input.directory, draft->preferences.all.team.base, &project, arena, NULL))
        return;
    g_autoptr(GHashTable) present =
        list_commits(&project, deliveries, GIT_WORDS("rev-list", "--ignore-missing", "--no-walk", "--stdin"));
    g_autoptr(GHashTable) ahead = list_commits(
        &project, deliveries,
        GIT_WORDS("rev-list", "--ignore-missing", "--stdin", arena_printf(arena, "^%s", project.code.base)));
    if (!present || !ahead)
        return;
    g_autoptr(GHashTable) by_team = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_OF(Lack *) lacks = {0};
    LIST_EACH (delivery, deliveries) {
        /*
         * A failed run has brought no commit to this repository, and an old milestone's commits may have been
         * pruned.
         */
        if (g_hash_table_contains(present, delivery->commit) ? !g_hash_table_contains(ahead, delivery->commit)
                                                             : delivery->step->milestone != active)
            continue;
        Lack *lack = g_hash_table_lookup(by_team, delivery->team);
        if (!lack) {
            lack = *LIST_PUSH(arena, &lacks) = ARENA_NEW(arena, Lack);
            lack->team = delivery->team;
            g_hash_table_insert(by_team, (void *)lack->team, lack);
        }
        *LIST_PUSH(arena, &lack->steps) = delivery->step->number;
    }
    LIST_EACH (lack, lacks)
        explain(plan_team, &project.code, *lack);
}
