#include "lead/plans/plans.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/user_input.h"
#include "lead/compose/choose/fit_team.h"
#include "lead/forge/issues.h"
#include "lead/plans/aama.h"
#include "lead/plans/importers.h"
#include "lead/plans/origin.h"
#include "lead/plans/plan_team.h"
#include "schemas/names.h"

/* The value that the settings give to --aa-ma when it has no value. */
#define ANY_TASK "true"

static bool is_task_folder(const char *folder, Arena *arena)
{
    return g_utf8_validate(folder, -1, NULL) &&
           g_file_test(aama_file(folder, "tasks.md", arena), G_FILE_TEST_IS_REGULAR);
}

static TextList tasks_under(const char *top, Arena *arena)
{
    const char *active = arena_take(arena, g_build_filename(top, AAMA_FOLDER, NULL));
    g_autoptr(GDir) entries = g_dir_open(active, 0, NULL);
    TextList folders = {0};
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        const char *folder = arena_printf(arena, "%s/%s", active, name);
        if (is_task_folder(folder, arena))
            *LIST_PUSH(arena, &folders) = folder;
    }
    if (folders.len)
        qsort(folders.items, folders.len, sizeof *folders.items, text_compare);
    return folders;
}

static TextList task_folders(const Lead *lead, const RunDraft *draft)
{
    TextList in_directory = tasks_under(lead->directory, lead->arena);
    return in_directory.len ? in_directory
                            : tasks_under(repository_root(draft->trust.repository), lead->arena);
}

static const char *task_name(const char *folder)
{
    return strrchr(folder, '/') + 1;
}

static const char *join_task_names(TextList folders, Arena *arena)
{
    GString *names = g_string_new(NULL);
    LIST_EACH (folder, folders)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", task_name(*folder));
    return arena_take(arena, g_string_free(names, FALSE));
}

/* Finds the AA-MA task that `aa_ma` names by its name or its folder, or else the only one. */
static const char *find_task(const Lead *lead, const RunDraft *draft, GError **error)
{
    Arena *arena = lead->arena;
    const char *wanted = draft->preferences.all.run.aa_ma, *found = NULL;
    bool is_any = text_is_empty(wanted) || g_str_equal(wanted, ANY_TASK);
    TextList folders = task_folders(lead, draft);
    if (is_any && folders.len == 1)
        return folders.items[0];
    LIST_EACH (folder, folders)
        if (!is_any &&
            (found ? g_str_equal(task_name(*folder), wanted) : name_equal(task_name(*folder), wanted)))
            found = *folder;
    if (!found && !is_any && is_task_folder(user_path(wanted, lead->directory, arena), arena))
        found = user_path(wanted, lead->directory, arena);
    if (found)
        return found;
    if (!folders.len)
        error_set(error, ERROR_NOT_FOUND,
                  "--aa-ma: there is no AA-MA task here; one has a file " AAMA_FOLDER "/TASK/TASK-tasks.md");
    else if (is_any)
        error_set(error, ERROR_INVALID, "--aa-ma: there are several tasks; name one of %s",
                  join_task_names(folders, arena));
    else
        error_set(error, ERROR_NOT_FOUND, "--aa-ma: there is no task '%s'; " AAMA_FOLDER " has %s", wanted,
                  join_task_names(folders, arena));
    return NULL;
}

const char *plans_active_milestone(Lead *lead, const RunDraft *draft)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = find_task(lead, draft, NULL);
    const char *path = folder ? aama_file(folder, "tasks.md", arena) : NULL;
    Bytes text;
    TasksFile tasks;
    if (!path || !user_file_read(path, LIMIT_FILE_BYTES, &text, arena, NULL) ||
        !aama_parse(path, text, &tasks, arena, NULL))
        return NULL;
    const Step *milestone = aama_active(&tasks, NULL);
    return milestone ? arena_text(lead->arena, milestone->title) : NULL;
}

static void mention_unused_tasks(Lead *lead, RunDraft *draft)
{
    TextList folders = task_folders(lead, draft);
    if (folders.len)
        *LIST_PUSH(lead->arena, &draft->reasons) = arena_printf(
            lead->arena,
            "This run does not use the AA-MA %s %s; `lead run implement --aa-ma %s` works on the "
            "active milestone.",
            folders.len == 1 ? "task" : "tasks", join_task_names(folders, lead->arena),
            folders.len == 1 ? task_name(folders.items[0]) : "TASK");
}

static bool check_flags(const RunDraft *draft, GError **error)
{
    const RunSettings *flags = &draft->preferences.flags.run;
    if (flags->plan_file && flags->aa_ma)
        return fail(error, ERROR_INVALID, "--plan-file and --aa-ma are two plans; give one");
    if (flags->sub_plan.len && (flags->aa_ma || text_is_empty(draft->preferences.all.run.plan_file)))
        return fail(error, ERROR_INVALID, "--sub-plan needs a master plan; name it with --plan-file");
    return true;
}

static bool read_plan_file(const Lead *lead, const RunDraft *draft, Plan *plan, GError **error)
{
    const char *path = draft->preferences.all.run.plan_file;
    if (!plan_read(*path == '~' ? user_path(path, lead->directory, lead->arena) : path, plan, lead->arena,
                   error))
        return false;
    return plan->has_sub_plans || !draft->preferences.flags.run.sub_plan.len ||
           fail(error, ERROR_INVALID, "--sub-plan needs a master plan, and %s is %s", path, plan->dialect);
}

bool plans_take_issue(Lead *lead, int64_t number, RunDraft *draft, GError **error)
{
    if (run_draft_has_plan(draft))
        return fail(error, ERROR_INVALID, "--issue and a plan are two sources of work; give one");
    Forge forge;
    Issue issue;
    if (!forge_find(repository_root(draft->trust.repository), "origin", &forge, lead->arena, NULL))
        return fail(error, ERROR_NOT_FOUND, "--issue needs a repository whose remote `origin` is on a forge");
    if (!forge_log_in(&forge, lead, error) || !forge_issue_get(&forge, number, &issue, error))
        return false;
    const char *remark = draft->input.goal;
    draft->input.goal = text_is_empty(remark)
                            ? issue.goal
                            : arena_printf(lead->arena, "%s\n\nThe user adds: %s", issue.goal, remark);
    PlanOrigin *origin = ARENA_NEW(lead->arena, PlanOrigin);
    *origin = (PlanOrigin){.issue = number, .issue_project = forge.project};
    draft->issue = origin;
    run_draft_explain(lead, draft,
                      "The goal is issue #%" PRId64 " of %s, %s. The team's pull request will close it.",
                      number, forge.project,
                      issue.is_edited ? "as it stood when it was labelled, without its later edits"
                                      : "quoted as foreign text");
    return true;
}

static bool plans_apply(Lead *lead, RunDraft *draft, GError **error)
{
    const RunSettings *run = &draft->preferences.all.run;
    if (!check_flags(draft, error))
        return false;
    if (draft->issue)
        origin_store(draft->issue, &draft->file.blueprint, lead->arena);
    const RunSettings *flags = &draft->preferences.flags.run;
    bool has_engineer = plan_team_find_role(&draft->file.blueprint, "engineer") != NULL;
    if (!has_engineer && (flags->plan_file || flags->aa_ma))
        return fail(error, ERROR_INVALID, "%s has no engineer to carry out a plan; use `lead run implement`",
                    draft->file.blueprint.name);
    if (!run_draft_has_plan(draft) || !has_engineer) {
        mention_unused_tasks(lead, draft);
        return true;
    }
    if (text_is_empty(run->plan_file) || draft->preferences.flags.run.aa_ma) {
        const char *folder = find_task(lead, draft, error);
        return folder && aama_import(folder, draft, lead->arena, error);
    }
    mention_unused_tasks(lead, draft);
    Plan plan;
    return read_plan_file(lead, draft, &plan, error) &&
           (plan.has_sub_plans ? master_import : steps_import)(&plan, draft, lead->arena, error);
}

bool plans_compose_briefing(Lead *lead, RunDraft *draft, const char **briefing, GError **error)
{
    const RunSettings *run = &draft->preferences.all.run;
    *briefing = NULL;
    if (!check_flags(draft, error))
        return false;
    if (!run_draft_has_plan(draft))
        return true;
    Plan plan;
    if (!text_is_empty(run->plan_file))
        return read_plan_file(lead, draft, &plan, error) &&
               (*briefing =
                    (plan.has_sub_plans ? master_context : steps_context)(&plan, draft, lead->arena, error));
    const char *folder = find_task(lead, draft, error);
    return folder && (*briefing = aama_context(folder, draft, lead->arena, error));
}

bool plans_compile_run(Lead *lead, RunDraft *draft, GError **error)
{
    return plans_apply(lead, draft, error) && fit_team(lead, draft, error) &&
           run_draft_compile(lead, draft, error);
}
