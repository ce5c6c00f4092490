#include "lead/plans/plan_team.h"

#include <string.h>

#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"
#include "lead/compose/blueprint/graph.h"
#include "lead/plans/origin.h"
#include "schemas/globs.h"
#include "schemas/names.h"

#define DEFAULT_TIER "sonnet"

enum {
    SUBJECT_BYTES = 300,
};

static const char *escape_template(const PlanTeam *plan_team, const char *text)
{
    return arena_take(plan_team->arena, template_escape(text));
}

const BlueprintMember *plan_team_find_role(const Blueprint *blueprint, const char *role)
{
    LIST_EACH (member, blueprint->members)
        if (member->settings.role && name_equal(member->settings.role, role))
            return member;
    return NULL;
}

void plan_team_open(PlanTeam *plan_team, RunDraft *draft, const char *file, Arena *arena)
{
    *plan_team = (PlanTeam){
        .draft = draft,
        .blueprint = &draft->file.blueprint,
        .pinned = draft->preferences.all.member.model,
        .file = file,
        .arena = arena,
    };
    plan_team->origin.path = plan_team_show_path(plan_team, file);
}

bool plan_team_begin(PlanTeam *plan_team, RunDraft *draft, const char *file, Arena *arena, GError **error)
{
    plan_team_open(plan_team, draft, file, arena);
    Blueprint *blueprint = plan_team->blueprint;
    plan_team->engineer = *plan_team_find_role(blueprint, "engineer");
    plan_team->engineer.count = plan_team->engineer.max_count = 0;
    *blueprint = (Blueprint){
        .name = blueprint->name,
        .description = blueprint->description,
        .type = GOAL_IMPLEMENTATION,
        .vars = blueprint->vars,
        .patterns = blueprint->patterns,
        /* A built-in blueprint's scratchpad describes its own tasks, which the plan replaces. */
        .scratchpad = draft->file.entry.source == ORIGIN_BUILTIN ? (PairList){0} : blueprint->scratchpad,
        .hooks = blueprint->hooks,
        .gates = blueprint->gates,
        .setup = blueprint->setup,
        .on_failure = blueprint->on_failure,
    };
    draft->input.source = NULL;
    return keywords_load(&plan_team->keywords, arena, error);
}

void plan_team_brief(const PlanTeam *plan_team, BlueprintMember *member, const char *briefing)
{
    const char *member_prompt = member->settings.prompt;
    member->settings.prompt =
        member_prompt ? arena_printf(plan_team->arena, "%s\n\n%s", member_prompt, briefing) : briefing;
}

static bool check_graph(const PlanTeam *plan_team, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    GraphNodeList nodes = {0};
    NewTaskList tasks = {0};
    LIST_EACH (task, plan_team->blueprint->tasks) {
        *LIST_PUSH(arena, &nodes) = (GraphNode){&task->links, tasks.len, 1};
        LIST_PUSH(arena, &tasks);
    }
    GraphFault fault;
    if (graph_link(nodes, tasks, &fault, arena, error))
        return true;
    g_prefix_error(error, "%s:%d: ", plan_team->file, (int)plan_team->lines.items[fault.node]);
    return false;
}

bool plan_team_end(PlanTeam *plan_team, const char *goal, GError **error)
{
    CompileInput *input = &plan_team->draft->input;
    input->goal = text_is_empty(input->goal) ? goal : input->goal;
    origin_store(&plan_team->origin, plan_team->blueprint, plan_team->arena);
    return check_graph(plan_team, error);
}

void plan_team_explain(PlanTeam *plan_team, const char *format, ...)
{
    g_autofree char *reason = FORMAT_VARARGS(format);
    *LIST_PUSH(plan_team->arena, &plan_team->draft->reasons) = arena_printf(plan_team->arena, "%s.", reason);
}

const char *plan_team_show_path(const PlanTeam *plan_team, const char *path)
{
    const RunDraft *draft = plan_team->draft;
    const char *root = repository_root(draft->trust.repository);
    path = arena_take(plan_team->arena, g_canonicalize_filename(path, draft->input.directory));
    return g_str_has_prefix(path, root) && path[strlen(root)] == '/' ? path + strlen(root) + 1 : path;
}

const char *plan_team_render_text(const PlanTeam *plan_team, const char *name, const char *const *values,
                                  int line, GError **error)
{
    const char *text = builtin_render("plans", name, values, plan_team->arena, error);
    if (text && strlen(text) > LIMIT_TEXT_BYTES) {
        error_set(error, ERROR_LIMIT, "%s:%d: this makes a prompt over the limit of %d MiB; split it",
                  plan_team->file, line, (int)(LIMIT_TEXT_BYTES >> 20));
        return NULL;
    }
    return text ? g_strchomp(arena_take(plan_team->arena, template_escape(text))) : NULL;
}

BlueprintTask *plan_team_add_task(PlanTeam *plan_team, const char *key, const char *subject, int line)
{
    g_autofree char *clipped = text_clip(subject, SUBJECT_BYTES);
    BlueprintTask *task = LIST_PUSH(plan_team->arena, &plan_team->blueprint->tasks);
    task->links.key = key;
    task->subject = escape_template(plan_team, clipped);
    *LIST_PUSH(plan_team->arena, &plan_team->lines) = line;
    return task;
}

/* Whether the user chose a model for this member, as with --member sp1.model=opus. */
static bool has_chosen_model(const PlanTeam *plan_team, const char *member)
{
    g_autofree char *field = g_strconcat(member, ".model", NULL);
    LIST_EACH (change, plan_team->draft->preferences.all.run.member)
        if (name_equal(change->name, field))
            return true;
    return !text_is_empty(plan_team->pinned);
}

void plan_team_choose_model(PlanTeam *plan_team, BlueprintTask *task, const char *title,
                            const char *plan_model)
{
    const char *key = task->links.key;
    if (!text_is_empty(plan_model)) {
        task->model = escape_template(plan_team, plan_model);
        plan_team_explain(plan_team, "%s uses %s: the plan says so", key, plan_model);
        return;
    }
    if (has_chosen_model(plan_team, task->member)) {
        plan_team_explain(plan_team, "%s uses the model that you set for %s", key, task->member);
        return;
    }
    g_autoptr(Arena) scratch = arena_new();
    KeywordMatches matches = keywords_match(plan_team->keywords.tiers, title, scratch);
    const KeywordMatch *highest = matches.len ? &matches.items[matches.len - 1] : NULL;
    task->model = highest ? highest->group->name : DEFAULT_TIER;
    plan_team_explain(plan_team, "%s uses %s: its title has %s", key, task->model,
                      highest ? keywords_quote(highest, scratch) : "no keyword of a tier");
}

void plan_team_lock(PlanTeam *plan_team, const char *path, int line, TextList *paths)
{
    if (strlen(path) <= LIMIT_LINE_BYTES && *path != '~' && glob_check(path, NULL))
        *LIST_PUSH(plan_team->arena, paths) = escape_template(plan_team, path);
    else
        plan_team_explain(plan_team, "%s:%d: '%s' is not locked: it is not a path within the repository",
                          plan_team->file, line,
                          arena_take(plan_team->arena, text_clip(path, SUBJECT_BYTES)));
}
