/*
 * Turns an AA-MA task's active milestone into tasks: one for each open step, then the acceptance review and
 * the gate.
 */
#include "base/text.h"
#include "client/user_input.h"
#include "lead/plans/aama_agenda.h"
#include "lead/plans/aama_unmerged.h"
#include "lead/plans/importers.h"
#include "lead/plans/origin.h"
#include "lead/plans/phrases.h"
#include "lead/plans/plan_team.h"

#define IMPLEMENTER "implementer"
#define REVIEWER "reviewer"

enum {
    PLAN_APPROVAL_COMPLEXITY = 80,
    BACKGROUND_BYTES = 32768, /* of each file in a briefing */
};

typedef struct {
    PlanTeam plan_team;
    TasksFile tasks;
    Agenda agenda;
    BlueprintMember reviewer;
    GHashTable *last_keys; /* by step: the task that ends it */
    TextList final_keys;   /* what the milestone's next task waits for */
} Importer;

const char *aama_file(const char *folder, const char *suffix, Arena *arena)
{
    g_autofree char *task = g_path_get_basename(folder);
    return arena_printf(arena, "%s/%s-%s", folder, task, suffix);
}

/*
 * The file is copied into the briefing, because `.claude` is often not committed and so a worktree may lack
 * it.
 */
static const char *read_background_file(const char *folder, const char *suffix, Arena *arena, GError **error)
{
    const char *path = aama_file(folder, suffix, arena);
    Bytes text;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return "(There is none.)";
    if (!user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error))
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text.data, -1), *clipped = text_clip(valid, BACKGROUND_BYTES);
    g_autoptr(GString) plain = g_string_new(clipped + text_bom_size(clipped, SIZE_MAX));
    g_string_replace(plain, "\r\n", "\n", 0);
    return g_strstrip(arena_text(arena, plain->str));
}

/* Code after the Result Log is a record of what was done, and not an instruction. */
static const char *step_excerpt(const Importer *importer, const Step *step)
{
    PieceList pieces = step->pieces, log = step->fields[STEP_RESULT_LOG].pieces;
    while (log.len && pieces.items[pieces.len - 1]->kind == BLOCK_VERBATIM &&
           pieces.items[pieces.len - 1]->line > log.items[0]->line)
        pieces.len--;
    return markdown_excerpt(&importer->tasks.markdown, pieces);
}

static const char *criteria_of(const Importer *importer, const Step *step)
{
    const char *text = step_field_text(&step->fields[STEP_CRITERIA], importer->plan_team.arena);
    text = *text ? text : markdown_excerpt(&importer->tasks.markdown, step->criteria);
    return phrase_is_nothing(text) ? NULL : text;
}

static const char *title_of(const Step *step, Arena *arena)
{
    return arena_printf(arena, "%s %s%s%s", step->milestone ? "Step" : "Milestone", step->number,
                        *step->title ? ": " : "", step->title);
}

static bool add_gate(Importer *importer, const Step *step, const char *key, TextList after, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    const char *title = title_of(step, plan_team->arena), *criteria = criteria_of(importer, step);
    BlueprintTask *task = plan_team_add_task(
        plan_team, key, arena_printf(plan_team->arena, "Hard gate of %s", title), step_line(step));
    task->links.after = after;
    task->gate =
        plan_team_render_text(plan_team, "gate", VALUES("what", title, "criteria", criteria ? criteria : ""),
                              step_line(step), error);
    plan_team_explain(plan_team, "%s needs your approval: its gate is HARD", title);
    return task->gate != NULL;
}

static void add_locks(PlanTeam *plan_team, const StepField *files, BlueprintTask *task)
{
    LIST_EACH (piece, files->pieces) {
        TextList paths = {0};
        phrase_add_paths(piece == files->pieces.items ? files->value : (*piece)->text, (*piece)->codes,
                         &paths, plan_team->arena);
        LIST_EACH (path, paths)
            plan_team_lock(plan_team, *path, (*piece)->line, &task->terms.paths);
    }
}

static bool add_step(Importer *importer, const AgendaItem *item, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    Arena *arena = plan_team->arena;
    const Step *step = item->step;
    const char *key = arena_printf(arena, KEY_STEP "%s", step->number);
    const char *last_key = g_hash_table_lookup(importer->last_keys, step);
    BlueprintTask *task = plan_team_add_task(plan_team, key, title_of(step, arena), step_line(step));
    task->member = IMPLEMENTER;
    task->prompt = plan_team_render_text(plan_team, "step", VALUES("step", step_excerpt(importer, step)),
                                         step_line(step), error);
    if (!task->prompt)
        return false;
    LIST_EACH (other, item->after)
        *LIST_PUSH(arena, &task->links.after) = g_hash_table_lookup(importer->last_keys, *other);
    add_locks(plan_team, &step->fields[STEP_FILES], task);
    const char *model = phrase_strip_marks(step->fields[STEP_MODEL].value, arena);
    plan_team_choose_model(plan_team, task, step->title, phrase_is_nothing(model) ? NULL : model);
    task->plan = item->complexity >= PLAN_APPROVAL_COMPLEXITY;
    if (task->plan)
        plan_team_explain(plan_team, "%s needs plan approval: its complexity is %d%%", key, item->complexity);
    *LIST_PUSH(arena, &plan_team->origin.parts) =
        (PlanPart){.id = step->number, .digest = step_digest(&importer->tasks, step), .gated = item->gated};
    *LIST_PUSH(arena, &importer->final_keys) = last_key;
    TextList step_keys = {0};
    *LIST_PUSH(arena, &step_keys) = key;
    return !item->gated || add_gate(importer, step, last_key, step_keys, error);
}

static bool add_steps(Importer *importer, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    LIST_EACH (item, importer->agenda.items)
        g_hash_table_insert(importer->last_keys, (void *)item->step,
                            arena_printf(plan_team->arena, "%s%s", item->gated ? KEY_STEP_GATE : KEY_STEP,
                                         item->step->number));
    plan_team->origin.finishes = true;
    LIST_EACH (item, importer->agenda.items) {
        if (item->left_out) {
            plan_team_explain(plan_team, "Step %s is left out, so the milestone stays open: %s",
                              item->step->number, item->left_out);
            plan_team->origin.finishes = false;
        } else if (!add_step(importer, item, error)) {
            return false;
        }
    }
    return true;
}

static bool add_acceptance(Importer *importer, const char *briefing, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    Arena *arena = plan_team->arena;
    const Step *milestone = importer->agenda.milestone;
    g_autoptr(GString) steps = g_string_new(NULL);
    LIST_EACH (step, milestone->steps)
        if (criteria_of(importer, *step) && (*step)->status != STEP_SKIPPED)
            g_string_append_printf(steps, "%s\n\n", step_excerpt(importer, *step));
    if (!steps->len && !criteria_of(importer, milestone))
        return true;
    importer->reviewer.identity.name = REVIEWER;
    plan_team_brief(plan_team, &importer->reviewer, briefing);
    importer->reviewer.workspace = plan_team->engineer.workspace;
    importer->reviewer.count = importer->reviewer.max_count = 0;
    *LIST_PUSH(arena, &plan_team->blueprint->members) = importer->reviewer;
    BlueprintTask *task = plan_team_add_task(
        plan_team, KEY_ACCEPTANCE,
        arena_printf(arena, "Check the acceptance criteria of milestone %s", milestone->number),
        step_line(milestone));
    task->member = REVIEWER;
    task->links.after = importer->final_keys;
    static const BlueprintVerdict VERDICT = {.fixer = IMPLEMENTER};
    task->review = &VERDICT;
    task->prompt = plan_team_render_text(
        plan_team, "acceptance",
        VALUES("number", milestone->number, "steps", steps->len ? g_strchomp(steps->str) : "(None has any.)"),
        step_line(milestone), error);
    importer->final_keys = (TextList){0};
    *LIST_PUSH(arena, &importer->final_keys) = KEY_ACCEPTANCE;
    return task->prompt != NULL;
}

static const char *compose_briefing(const PlanTeam *plan_team, const char *wording, const Step *milestone,
                                    const char *text, GError **error)
{
    const PlanOrigin *origin = &plan_team->origin;
    const char *plan = read_background_file(origin->folder, "plan.md", plan_team->arena, error);
    const char *reference =
        plan ? read_background_file(origin->folder, "reference.md", plan_team->arena, error) : NULL;
    return reference ? plan_team_render_text(plan_team, wording,
                                             VALUES("task", origin->task, "folder",
                                                    plan_team_show_path(plan_team, origin->folder),
                                                    "milestone", text, "plan", plan, "reference", reference),
                                             step_line(milestone), error)
                     : NULL;
}

static bool add_team(Importer *importer, const char *briefing, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    const Step *milestone = importer->agenda.milestone;
    if (!add_steps(importer, error))
        return false;
    BlueprintMember *pool = LIST_PUSH(plan_team->arena, &plan_team->blueprint->members);
    *pool = plan_team->engineer;
    pool->identity.name = IMPLEMENTER;
    plan_team_brief(plan_team, pool, briefing);
    pool->count = CLAMP((int64_t)plan_team->origin.parts.len, 1, LIMIT_HOST_WORKERS);
    if (plan_team->origin.finishes &&
        (!add_acceptance(importer, briefing, error) ||
         (importer->agenda.gated &&
          !add_gate(importer, milestone, KEY_MILESTONE_GATE, importer->final_keys, error))))
        return false;
    return plan_team->blueprint->tasks.len ||
           markdown_refuse(
               &importer->tasks.markdown, step_line(milestone), error,
               "milestone %s has no step that can be done; add one or set one to PENDING, or make "
               "another milestone ACTIVE",
               milestone->number);
}

static bool read_tasks(const char *folder, TasksFile *tasks, Arena *arena, GError **error)
{
    const char *path = aama_file(folder, "tasks.md", arena);
    Bytes text;
    return user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error) &&
           aama_parse(path, text, tasks, arena, error);
}

bool aama_import(const char *folder, RunDraft *draft, Arena *arena, GError **error)
{
    g_autoptr(GHashTable) last_keys = g_hash_table_new(NULL, NULL);
    const BlueprintMember *reviewer = plan_team_find_role(&draft->file.blueprint, "reviewer");
    Importer importer = {.last_keys = last_keys,
                         .reviewer = reviewer ? *reviewer : (BlueprintMember){.settings.role = "reviewer"}};
    PlanTeam *plan_team = &importer.plan_team;
    if (!read_tasks(folder, &importer.tasks, arena, error) ||
        !agenda_make(&importer.tasks, &importer.agenda, arena, error) ||
        !plan_team_begin(plan_team, draft, importer.tasks.markdown.file, arena, error))
        return false;
    const Step *milestone = importer.agenda.milestone;
    PlanOrigin *origin = &plan_team->origin;
    origin->folder = folder;
    origin->task = arena_take(arena, g_path_get_basename(folder));
    PlanPart *milestone_part = ARENA_NEW(arena, PlanPart);
    origin->milestone = milestone_part;
    *milestone_part = (PlanPart){.id = milestone->number,
                                 .title = milestone->title,
                                 .digest = step_digest(&importer.tasks, milestone)};
    plan_team_explain(plan_team, "The work is %s of the AA-MA task %s, and its results are written to %s",
                      title_of(milestone, arena), origin->task, origin->path);
    const char *shown_folder = plan_team_show_path(plan_team, folder);
    aama_explain_unmerged(plan_team, &importer.tasks, milestone);
    const char *briefing =
        compose_briefing(plan_team, "milestone", milestone, step_excerpt(&importer, milestone), error);
    draft->input.trailer = arena_printf(arena, "[AA-MA Plan] %s %s", origin->task, shown_folder);
    return briefing && add_team(&importer, briefing, error) &&
           plan_team_end(plan_team,
                         arena_printf(arena, "%s: %s", origin->task,
                                      *milestone->title ? milestone->title : title_of(milestone, arena)),
                         error);
}

const char *aama_context(const char *folder, RunDraft *draft, Arena *arena, GError **error)
{
    Importer importer = {0};
    PlanTeam *plan_team = &importer.plan_team;
    const Step *milestone =
        read_tasks(folder, &importer.tasks, arena, error) ? aama_active(&importer.tasks, error) : NULL;
    if (!milestone)
        return NULL;
    plan_team_open(plan_team, draft, importer.tasks.markdown.file, arena);
    plan_team->origin.folder = folder;
    plan_team->origin.task = arena_take(arena, g_path_get_basename(folder));
    g_autoptr(GString) text = g_string_new(step_excerpt(&importer, milestone));
    LIST_EACH (step, milestone->steps)
        g_string_append_printf(text, "\n\n%s", step_excerpt(&importer, *step));
    plan_team_explain(
        plan_team,
        "Members are briefed with %s of the AA-MA task %s. Its steps do not become tasks in a session, and "
        "nothing is written back: `lead run implement --aa-ma` does both",
        title_of(milestone, arena), plan_team->origin.task);
    aama_explain_unmerged(plan_team, &importer.tasks, milestone);
    return compose_briefing(plan_team, "session-milestone", milestone, text->str, error);
}
