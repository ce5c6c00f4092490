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
} StepCommit;

typedef LIST_OF(StepCommit) StepCommitList;

typedef struct {
    const char *team;
    TextList steps;
} UnmergedSteps;

/* A step that ran again has several entries, of which the last counts. */
static StepCommit last_step_commit(const Step *step, GRegex *source, Arena *arena)
{
    StepCommit step_commit = {.step = step};
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(source, step_field_text(&step->fields[STEP_RESULT_LOG], arena), 0, &match);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        step_commit.team = arena_take(arena, g_match_info_fetch(match, 1));
        step_commit.commit = arena_take(arena, g_match_info_fetch(match, 2));
    }
    return step_commit;
}

static StepCommitList find_step_commits(const TasksFile *tasks, Arena *arena)
{
    g_autoptr(GRegex) source = g_regex_new(SOURCE_PATTERN, G_REGEX_RAW, 0, NULL);
    StepCommitList step_commits = {0};
    LIST_EACH (milestone, tasks->milestones)
        LIST_EACH (step, (*milestone)->steps) {
            StepCommit step_commit =
                (*step)->status == STEP_COMPLETE ? last_step_commit(*step, source, arena) : (StepCommit){0};
            if (step_commit.commit && name_check(step_commit.team, NULL))
                *LIST_PUSH(arena, &step_commits) = step_commit;
        }
    return step_commits;
}

/* Runs `git rev-list` on the steps' commits, and returns the set of short ids that it prints. */
static GHashTable *list_commits(const Project *project, StepCommitList step_commits, const char *const *words)
{
    Arena *arena = project->git.arena;
    g_autoptr(GString) input = g_string_new(NULL);
    LIST_EACH (step_commit, step_commits)
        g_string_append_printf(input, "%s\n", step_commit->commit);
    GitOutput output;
    if (!git_call(&project->git, &(GitCall){words, .input = input->str}, &output, NULL))
        return NULL;
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    TextList lines = git_lines(output.text, arena);
    LIST_EACH (line, lines)
        g_hash_table_add(names, arena_printf(arena, "%.*s", COMMIT_CHARS, *line));
    return names;
}

static void explain_unmerged_steps(PlanTeam *plan_team, const Codebase *code, const UnmergedSteps *unmerged)
{
    Arena *arena = plan_team->arena;
    bool is_one = unmerged->steps.len == 1;
    plan_team_explain(
        plan_team,
        "%s %s %s COMPLETE, but %s lacks %s commit%s, so this team would start without that work. "
        "Unless you squashed or rebased it, first run `lead merge --team %s --into %s`",
        is_one ? "Step" : "Steps", arena_take(arena, texts_describe(unmerged->steps, ", ", SHOWN_STEPS)),
        is_one ? "is" : "are", code->branch ? code->branch : "the base", is_one ? "its" : "their",
        is_one ? "" : "s", unmerged->team, code->branch ? code->branch : "BRANCH");
}

void aama_explain_unmerged(PlanTeam *plan_team, const TasksFile *tasks, const Step *active)
{
    const RunDraft *draft = plan_team->draft;
    g_autoptr(Arena) arena = arena_new();
    StepCommitList step_commits = find_step_commits(tasks, arena);
    Project project;
    if (!step_commits.len ||
        !project_examine(draft->input.directory, draft->preferences.all.team.base, &project, arena, NULL))
        return;
    g_autoptr(GHashTable) present = list_commits(
        &project, step_commits, GIT_WORDS("rev-list", "--ignore-missing", "--no-walk", "--stdin"));
    g_autoptr(GHashTable) not_in_base = list_commits(
        &project, step_commits,
        GIT_WORDS("rev-list", "--ignore-missing", "--stdin", arena_printf(arena, "^%s", project.code.base)));
    if (!present || !not_in_base)
        return;
    g_autoptr(GHashTable) by_team = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_OF(UnmergedSteps *) unmerged_by_team = {0};
    LIST_EACH (step_commit, step_commits) {
        /*
         * A missing commit is reported only for the active milestone, where it means that a run failed before
         * it brought the commit here. An old milestone's commits may simply have been pruned.
         */
        if (g_hash_table_contains(present, step_commit->commit)
                ? !g_hash_table_contains(not_in_base, step_commit->commit)
                : step_commit->step->milestone != active)
            continue;
        UnmergedSteps *unmerged = g_hash_table_lookup(by_team, step_commit->team);
        if (!unmerged) {
            unmerged = *LIST_PUSH(arena, &unmerged_by_team) = ARENA_NEW(arena, UnmergedSteps);
            unmerged->team = step_commit->team;
            g_hash_table_insert(by_team, (void *)unmerged->team, unmerged);
        }
        *LIST_PUSH(arena, &unmerged->steps) = step_commit->step->number;
    }
    LIST_EACH (unmerged, unmerged_by_team)
        explain_unmerged_steps(plan_team, &project.code, *unmerged);
}
