/* Turns a master plan into a member for each sub-plan, and a task for each open phase. */
#include <string.h>

#include "base/text.h"
#include "base/text_list.h"
#include "client/builtin.h"
#include "client/user_input.h"
#include "lead/plans/importers.h"
#include "lead/plans/master.h"
#include "lead/plans/plan_team.h"

enum {
    BYTES_PER_TOKEN = 4,
    MAX_SUB_PLANS = 1000, /* in one run */
    /* Each briefing repeats the vision, and each task its sub-plan's files. */
    MAX_REPEATED_BYTES = 8 * LIMIT_FILE_BYTES,
};

typedef struct {
    PlanTeam plan_team;
    const MasterPlan *plan;
    const char *vision;
    GHashTable *by_id;
    GHashTable *chosen; /* ids; all if empty */
    size_t repeated_bytes;
} Importer;

static const char *phase_key(const SubPlan *sub_plan, const PlanPhase *phase, Arena *arena)
{
    return arena_printf(arena, "%s.%td", sub_plan->id, phase - sub_plan->phases.items + 1);
}

static bool is_chosen(const Importer *importer, const SubPlan *sub_plan)
{
    return !g_hash_table_size(importer->chosen) || g_hash_table_contains(importer->chosen, sub_plan->id);
}

static const PlanPhase *last_open_phase(const SubPlan *sub_plan)
{
    for (size_t i = sub_plan->phases.len; i--;)
        if (!sub_plan->phases.items[i].done)
            return &sub_plan->phases.items[i];
    return NULL;
}

static int sub_plan_line(const SubPlan *sub_plan)
{
    PieceList pieces = sub_plan->schedule.len ? sub_plan->schedule
                       : sub_plan->files.len  ? sub_plan->files
                                              : sub_plan->inventory;
    return pieces.items[0]->line;
}

static bool choose_sub_plans(Importer *importer, GError **error)
{
    Arena *arena = importer->plan_team.arena;
    LIST_EACH (sub_plan, importer->plan->sub_plans)
        g_hash_table_insert(importer->by_id, (void *)(*sub_plan)->id, *sub_plan);
    const Preferences *preferences = &importer->plan_team.draft->preferences;
    TextList wanted = user_list(preferences->all.run.sub_plan, arena);
    if (preferences->flags.run.sub_plan.len && !wanted.len)
        return fail(error, ERROR_INVALID, "--sub-plan names no sub-plan; leave it out for all of them");
    LIST_EACH (word, wanted) {
        const char *id = sub_plan_id(*word, arena);
        if (id && g_hash_table_contains(importer->by_id, id)) {
            g_hash_table_add(importer->chosen, (void *)id);
            continue;
        }
        g_autoptr(GString) known = g_string_new(NULL);
        LIST_EACH (sub_plan, importer->plan->sub_plans)
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*sub_plan)->id);
        return fail(error, ERROR_INVALID, "--sub-plan: %s has no sub-plan '%s'; it has %.400s",
                    importer->plan->markdown.file, *word, known->str);
    }
    return true;
}

static const char *excerpt(const Importer *importer, PieceList pieces)
{
    return pieces.len ? markdown_excerpt(&importer->plan->markdown, pieces) : "(The plan lists none.)";
}

static bool count_repeated(Importer *importer, const SubPlan *sub_plan, size_t size, GError **error)
{
    importer->repeated_bytes += size;
    return importer->repeated_bytes <= MAX_REPEATED_BYTES ||
           fail(error, ERROR_LIMIT,
                "%s:%d: the briefings are over the limit of %d MiB; pick some with --sub-plan",
                importer->plan->markdown.file, sub_plan_line(sub_plan), MAX_REPEATED_BYTES >> 20);
}

static const char *compose_briefing(Importer *importer, const SubPlan *sub_plan, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    const char *inventory = excerpt(importer, sub_plan->inventory),
               *files = excerpt(importer, sub_plan->files), *phases = excerpt(importer, sub_plan->schedule);
    size_t size = strlen(importer->vision) + strlen(inventory) + strlen(files) + strlen(phases);
    const char *tokens = arena_printf(plan_team->arena, "%zu", size / BYTES_PER_TOKEN + 1),
               *plan_tokens = arena_printf(plan_team->arena, "%zu",
                                           importer->plan->markdown.text.size / BYTES_PER_TOKEN + 1);
    if (!count_repeated(importer, sub_plan, size, error))
        return NULL;
    plan_team_explain(plan_team, "%s has a member, briefed with about %s of the %s tokens of %s",
                      sub_plan->id, tokens, plan_tokens, plan_team->origin.path);
    return plan_team_render_text(plan_team, "sub-plan",
                                 VALUES("id", sub_plan->id, "size", tokens, "whole", plan_tokens, "path",
                                        plan_team->origin.path, "vision", importer->vision, "inventory",
                                        inventory, "files", files, "phases", phases),
                                 sub_plan_line(sub_plan), error);
}

static bool read_locks(Importer *importer, const SubPlan *sub_plan, TextList *locks, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (path, sub_plan->paths) {
        if (!g_hash_table_add(seen, (void *)path->text))
            continue;
        plan_team_lock(&importer->plan_team, path->text, path->line, locks);
        if (locks->len > LIMIT_REQUEST_PATHS)
            return fail(error, ERROR_LIMIT, "%s:%d: the files of %s are over the limit of %d; list folders",
                        importer->plan->markdown.file, path->line, sub_plan->id, (int)LIMIT_REQUEST_PATHS);
        if (!count_repeated(importer, sub_plan, strlen(path->text) * sub_plan->phases.len, error))
            return false;
    }
    return true;
}

static TextList first_blockers(Importer *importer, const SubPlan *sub_plan)
{
    PlanTeam *plan_team = &importer->plan_team;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    TextList keys = {0};
    LIST_EACH (need, sub_plan->needs) {
        const SubPlan *other = g_hash_table_lookup(importer->by_id, need->text);
        const PlanPhase *last =
            other != sub_plan && g_hash_table_add(seen, (void *)other->id) ? last_open_phase(other) : NULL;
        if (last && is_chosen(importer, other))
            *LIST_PUSH(plan_team->arena, &keys) = phase_key(other, last, plan_team->arena);
        else if (last)
            plan_team_explain(plan_team, "%s depends on %s, which has open phases and is not in this run",
                              sub_plan->id, other->id);
    }
    return keys;
}

static bool add_phases(Importer *importer, const SubPlan *sub_plan, BlueprintMember *member, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    Arena *arena = plan_team->arena;
    TextList locks = {0}, after = first_blockers(importer, sub_plan);
    const char *shared_model = NULL;
    if (!read_locks(importer, sub_plan, &locks, error))
        return false;
    LIST_EACH (phase, sub_plan->phases) {
        int line = phase->pieces.items[0]->line;
        if (phase->done)
            continue;
        BlueprintTask *task =
            plan_team_add_task(plan_team, phase_key(sub_plan, phase, arena),
                               arena_printf(arena, "%s: %s", sub_plan->id, phase->title), line);
        task->member = sub_plan->id;
        task->terms.paths = locks;
        task->links.after = after;
        task->prompt = plan_team_render_text(
            plan_team, "phase", VALUES("id", sub_plan->id, "phase", excerpt(importer, phase->pieces)), line,
            error);
        if (!task->prompt)
            return false;
        plan_team_choose_model(plan_team, task, phase->title, phase->model ? phase->model : sub_plan->model);
        bool uses_shared_model = task->model && !phase->model;
        shared_model =
            uses_shared_model && (!shared_model || g_str_equal(shared_model, task->model)) ? task->model : "";
        after = (TextList){0};
        *LIST_PUSH(arena, &after) = task->links.key;
    }
    /*
     * If all phases share a model, the member gets it too, so that its other turns need no change of model.
     */
    if (!text_is_empty(shared_model))
        member->settings.model = shared_model;
    return true;
}

static bool add_sub_plan(Importer *importer, const SubPlan *sub_plan, GError **error)
{
    PlanTeam *plan_team = &importer->plan_team;
    if (!last_open_phase(sub_plan)) {
        plan_team_explain(plan_team, "%s has no member: %s", sub_plan->id,
                          sub_plan->phases.len ? "all its phases are ticked" : "section N gives it no phase");
        return true;
    }
    if (plan_team->blueprint->members.len == MAX_SUB_PLANS)
        return fail(error, ERROR_LIMIT, "%s:%d: a run is limited to %d sub-plans; pick some with --sub-plan",
                    importer->plan->markdown.file, sub_plan_line(sub_plan), MAX_SUB_PLANS);
    BlueprintMember *member = LIST_PUSH(plan_team->arena, &plan_team->blueprint->members);
    *member = plan_team->engineer;
    member->identity.name = sub_plan->id;
    const char *briefing = compose_briefing(importer, sub_plan, error);
    if (!briefing)
        return false;
    plan_team_brief(plan_team, member, briefing);
    *LIST_PUSH(plan_team->arena, &plan_team->origin.parts) = (PlanPart){.id = sub_plan->id,
                                                                        .title = sub_plan->title,
                                                                        .gate_score = sub_plan->gate_score,
                                                                        .wave = sub_plan->wave};
    return add_phases(importer, sub_plan, member, error);
}

static const char *goal_of(const Importer *importer)
{
    const PlanOrigin *origin = &importer->plan_team.origin;
    const PlanPart *only = origin->parts.len == 1 ? origin->parts.items : NULL;
    if (only && only->title)
        return arena_printf(importer->plan_team.arena, "%s: %s", only->id, only->title);
    return only ? only->id : text_is_empty(importer->plan->title) ? origin->path : importer->plan->title;
}

bool master_import(const Plan *source, RunDraft *draft, Arena *arena, GError **error)
{
    const char *path = source->file;
    MasterPlan plan;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    Importer importer = {.plan = &plan, .by_id = by_id, .chosen = chosen};
    if (!master_parse(path, source->text, &plan, arena, error) ||
        !plan_team_begin(&importer.plan_team, draft, path, arena, error) ||
        !choose_sub_plans(&importer, error))
        return false;
    text_list_append(arena, &draft->reasons, source->notes);
    importer.vision = excerpt(&importer, plan.vision);
    LIST_EACH (sub_plan, plan.sub_plans)
        if (is_chosen(&importer, *sub_plan) && !add_sub_plan(&importer, *sub_plan, error))
            return false;
    if (!importer.plan_team.origin.parts.len)
        return fail(error, ERROR_INVALID, "%s: there is nothing to do: section N has no open phase%s", path,
                    g_hash_table_size(chosen) ? " for those sub-plans" : "");
    return plan_team_end(&importer.plan_team, goal_of(&importer), error);
}

/* Adds all the rows of a chosen sub-plan. If no sub-plan was chosen, each gets just one line. */
static bool add_to_context(Importer *importer, const SubPlan *sub_plan, GString *parts, GError **error)
{
    const char *title = sub_plan->title ? sub_plan->title : "";
    if (!g_hash_table_size(importer->chosen)) {
        g_string_append_printf(parts, "- %s%s%s%s\n", sub_plan->id, *title ? ": " : "", title,
                               sub_plan->phases.len && !last_open_phase(sub_plan) ? " (done)" : "");
        return true;
    }
    const char *part = builtin_render(
        "plans", "session-sub-plan",
        VALUES("id", sub_plan->id, "inventory", excerpt(importer, sub_plan->inventory), "files",
               excerpt(importer, sub_plan->files), "phases", excerpt(importer, sub_plan->schedule)),
        importer->plan_team.arena, error);
    if (part)
        g_string_append_printf(parts, "%s\n", part);
    return part && count_repeated(importer, sub_plan, strlen(part), error);
}

const char *master_context(const Plan *source, RunDraft *draft, Arena *arena, GError **error)
{
    const char *path = source->file;
    MasterPlan plan;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) parts = g_string_new(NULL);
    Importer importer = {.plan = &plan, .by_id = by_id, .chosen = chosen};
    PlanTeam *plan_team = &importer.plan_team;
    if (!master_parse(path, source->text, &plan, arena, error))
        return NULL;
    plan_team_open(plan_team, draft, path, arena);
    if (!choose_sub_plans(&importer, error))
        return NULL;
    LIST_EACH (sub_plan, plan.sub_plans)
        if (is_chosen(&importer, *sub_plan) && !add_to_context(&importer, *sub_plan, parts, error))
            return NULL;
    plan_team_explain(plan_team,
                      "Members are briefed with the vision of %s, and %s. Its phases do not become tasks in "
                      "a session: `lead "
                      "run implement --plan-file` carries them out",
                      plan_team->origin.path,
                      g_hash_table_size(chosen) ? "the rows of what --sub-plan names"
                                                : "the titles of its sub-plans; --sub-plan adds their rows");
    return plan_team_render_text(plan_team, "session-plan",
                                 VALUES("path", plan_team->origin.path, "vision",
                                        excerpt(&importer, plan.vision), "parts", parts->str),
                                 1, error);
}
