#include "lead/plans/aama_agenda.h"

#include <string.h>

#include "base/text.h"
#include "lead/plans/phrases.h"

#define KIND "(milestone|(?:sub[ _-]?)?(?:step|task)|m|)s?[\\s#-]*+m?"

enum {
    LONGEST_RANGE = 100,
    QUOTED_BYTES = 80,
    HIGH_COMPLEXITY = 80,
};

typedef struct {
    const TasksFile *tasks;
    Agenda *agenda;
    GRegex *reference, *range, *none, *remark, *hard_gate;
    GHashTable *milestones, *steps; /* by number; the place of each in its list */
    Arena *arena;
    bool has_step_links; /* a step of the milestone names another as its dependency */
} Planner;

typedef LIST_OF(const Step *) StepList;

static bool refuse_field(const Planner *planner, const StepField *field, const char *value,
                         const char *complaint, GError **error)
{
    g_autofree char *quoted = text_clip(value, QUOTED_BYTES);
    return markdown_refuse(&planner->tasks->markdown, field->pieces.items[0]->line, error, "'%s' %s", quoted,
                           complaint);
}

/* "Step 2" means a step of the same milestone, and a plain "2" means a milestone. */
static Step *const *resolve_reference(const Planner *planner, const Step *from, const char *kind,
                                      const char *written)
{
    const char *number = step_number(written, planner->arena);
    bool says_milestone = g_ascii_tolower(*kind) == 'm';
    if (strchr(number, '.') && !(says_milestone && kind[1]) && g_hash_table_contains(planner->steps, number))
        return g_hash_table_lookup(planner->steps, number);
    Step *const *step = NULL;
    if (*kind && !says_milestone && from->milestone)
        step = g_hash_table_lookup(planner->steps,
                                   arena_printf(planner->arena, "%s.%s", from->milestone->number, number));
    return step || (*kind && !says_milestone && from->milestone)
               ? step
               : g_hash_table_lookup(planner->milestones, number);
}

/* Returns false if the item names no step, milestone or range that the file has. */
static bool add_referenced_steps(const Planner *planner, const Step *from, const char *item,
                                 StepList *referenced)
{
    Arena *arena = planner->arena;
    const char *kind = phrase_find(planner->reference, item, 1, arena);
    if (!kind)
        return false;
    const char *range_end = phrase_find(planner->range, item, 1, arena);
    Step *const *first =
        resolve_reference(planner, from, kind, phrase_find(planner->reference, item, 2, arena));
    Step *const *last = range_end ? resolve_reference(planner, from, kind, range_end) : first;
    if (!first || !last || (*first)->milestone != (*last)->milestone || last < first ||
        last - first > LONGEST_RANGE)
        return false;
    for (; first <= last; first++)
        *LIST_PUSH(arena, referenced) = *first;
    return true;
}

static bool read_dependencies(Planner *planner, const Step *step, StepList *unfinished, GError **error)
{
    const StepField *field = &step->fields[STEP_DEPENDENCIES];
    TextList items = phrase_items(step_field_text(field, planner->arena), planner->arena);
    StepList referenced = {0};
    bool in_remark = false;
    LIST_EACH (item, items) {
        bool is_prose =
            in_remark ? !phrase_matches(planner->reference, *item) : phrase_matches(planner->none, *item);
        if (!is_prose && !add_referenced_steps(planner, step, *item, &referenced))
            return refuse_field(planner, field, *item,
                                "is an unknown dependency; name a step or milestone of this file", error);
        in_remark = (in_remark && is_prose) || phrase_matches(planner->remark, *item);
    }
    LIST_EACH (other, referenced) {
        planner->has_step_links |= step->milestone && (*other)->milestone == step->milestone;
        if (!step_is_done(*other) && *other != step->milestone)
            *LIST_PUSH(planner->arena, unfinished) = *other;
    }
    return true;
}

static bool begins_with(const char *text, const char *word)
{
    return !g_ascii_strncasecmp(text, word, strlen(word));
}

/* A misspelt value must not be taken for a soft gate. */
static bool read_gate(const Planner *planner, const Step *step, bool *gated, GError **error)
{
    const StepField *field = &step->fields[STEP_GATE];
    const char *value = phrase_strip_marks(field->value, planner->arena);
    while (*value && !g_unichar_isalnum(g_utf8_get_char(value)))
        value = g_utf8_next_char(value);
    *gated = begins_with(value, "hard");
    LIST_EACH (piece, step->pieces)
        *gated |= !field->pieces.len && phrase_matches(planner->hard_gate, (*piece)->text);
    return *gated || begins_with(value, "soft") || phrase_is_nothing(value) ||
           refuse_field(planner, field, value, "is not a gate; write HARD or SOFT", error);
}

static bool read_complexity(const Planner *planner, const Step *step, int *percent, GError **error)
{
    const StepField *field = &step->fields[STEP_COMPLEXITY];
    const char *value = phrase_strip_marks(field->value, planner->arena),
               *digits = strpbrk(value, G_CSET_DIGITS);
    char *end = NULL;
    double number = digits ? g_ascii_strtod(digits, &end) : 0;
    if (digits && *end == '/')
        number = number * 100 / MAX(g_ascii_strtod(end + 1, NULL), 1);
    else if (digits && number < 1 && !strchr(end, '%'))
        number *= 100;
    if (digits)
        *percent = (int)MIN(number, 100);
    else if (begins_with(value, "high") || begins_with(value, "low") || begins_with(value, "medium"))
        *percent = begins_with(value, "high") ? HIGH_COMPLEXITY : 0;
    else if (!phrase_is_nothing(value))
        return refuse_field(planner, field, value, "is not a complexity; write a percentage, as in 60%",
                            error);
    return true;
}

/* Fields in a table are not read, so a finished step would be done again, and a hard gate would be missed. */
static bool check_tables(const Planner *planner, const Step *step, GError **error)
{
    static const char *const NAMES[] = {
        [STEP_STATUS] = "Status", [STEP_DEPENDENCIES] = "Dependencies", [STEP_GATE] = "Gate"};
    LIST_EACH (piece, step->pieces)
        for (size_t i = 0; (*piece)->cells.len == 2 && i < G_N_ELEMENTS(NAMES); i++)
            if (NAMES[i] && !step->fields[STEP_STATUS].pieces.len &&
                !g_ascii_strcasecmp((*piece)->cells.items[0].text, NAMES[i]))
                return markdown_refuse(&planner->tasks->markdown, (*piece)->line, error,
                                       "a field in a table is not read; give it a line such as `- %s: ...`",
                                       NAMES[i]);
    return true;
}

static bool index_steps(Planner *planner, GError **error)
{
    LIST_EACH (milestone, planner->tasks->milestones) {
        if (!g_hash_table_contains(planner->milestones, (*milestone)->number))
            g_hash_table_insert(planner->milestones, (void *)(*milestone)->number, milestone);
        else if (*milestone == planner->agenda->milestone)
            return markdown_refuse(&planner->tasks->markdown, step_line(*milestone), error,
                                   "there is a milestone %s already; renumber one", (*milestone)->number);
        LIST_EACH (step, (*milestone)->steps) {
            if (!g_hash_table_contains(planner->steps, (*step)->number))
                g_hash_table_insert(planner->steps, (void *)(*step)->number, step);
            else if (*milestone == planner->agenda->milestone)
                return markdown_refuse(&planner->tasks->markdown, step_line(*step), error,
                                       "there is a step %s already; renumber one", (*step)->number);
        }
    }
    return true;
}

static const char *step_name(const Step *step, Arena *arena)
{
    return arena_printf(arena, "%s %s", step->milestone ? "step" : "milestone", step->number);
}

static bool add_item(Planner *planner, const Step *step, int complexity, GError **error)
{
    Arena *arena = planner->arena;
    const StepField *status = &step->fields[STEP_STATUS];
    if (step->status == STEP_UNKNOWN)
        return refuse_field(planner, status, status->value,
                            "is not a status; write PENDING, ACTIVE, IN_PROGRESS, COMPLETE, BLOCKED, SKIPPED "
                            "or DEFERRED",
                            error);
    AgendaItem *item = LIST_PUSH(arena, &planner->agenda->items);
    *item = (AgendaItem){.step = step, .complexity = complexity};
    StepList unfinished = {0};
    if (!check_tables(planner, step, error) || !read_dependencies(planner, step, &unfinished, error) ||
        !read_gate(planner, step, &item->gated, error) ||
        !read_complexity(planner, step, &item->complexity, error))
        return false;
    if (step->status == STEP_BLOCKED || step->status == STEP_DEFERRED)
        item->left_out = arena_printf(arena, "it is %s", step_status_name(step->status));
    LIST_EACH (other, unfinished) {
        if ((*other)->milestone == step->milestone)
            *LIST_PUSH(arena, &item->after) = *other;
        else if (!item->left_out)
            item->left_out = arena_printf(arena, "it depends on %s, which is %s", step_name(*other, arena),
                                          step_status_name((*other)->status));
    }
    return true;
}

/* A step with no Dependencies field waits for those before it, unless they are put off. */
static void keep_file_order(Agenda *agenda, Arena *arena)
{
    StepList earlier = {0};
    LIST_EACH (item, agenda->items) {
        if (item->step->status == STEP_DEFERRED)
            continue;
        if (!item->step->fields[STEP_DEPENDENCIES].pieces.len) {
            LIST_EACH (step, earlier)
                *LIST_PUSH(arena, &item->after) = *step;
            earlier.len = 0;
        }
        *LIST_PUSH(arena, &earlier) = item->step;
    }
}

/* A step that waits for an omitted step is omitted too. */
static void propagate_omissions(Agenda *agenda, Arena *arena)
{
    g_autoptr(GHashTable) waiters =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) omitted = g_ptr_array_new();
    LIST_EACH (item, agenda->items) {
        g_hash_table_insert(waiters, (void *)item->step, g_ptr_array_new());
        if (item->left_out)
            g_ptr_array_add(omitted, item);
    }
    LIST_EACH (item, agenda->items)
        LIST_EACH (other, item->after)
            g_ptr_array_add(g_hash_table_lookup(waiters, *other), item);
    for (guint next = 0; next < omitted->len; next++) {
        const Step *step = ((AgendaItem *)omitted->pdata[next])->step;
        const GPtrArray *waiting = g_hash_table_lookup(waiters, step);
        for (guint i = 0; i < waiting->len; i++) {
            AgendaItem *item = waiting->pdata[i];
            if (item->left_out)
                continue;
            item->left_out = arena_printf(arena, "it depends on step %s, which is left out", step->number);
            g_ptr_array_add(omitted, item);
        }
    }
}

bool agenda_make(const TasksFile *tasks, Agenda *agenda, Arena *arena, GError **error)
{
    const Step *milestone = aama_active(tasks, error);
    *agenda = (Agenda){.milestone = milestone};
    if (!milestone)
        return false;
    g_autoptr(GRegex) reference = phrase_new("^" ORNAMENT KIND STEP_NUMBER);
    g_autoptr(GRegex) range =
        phrase_new("^[^0-9]*+[0-9.a-z]++(?:\\s*+[–-]\\s*+| to | through )(?:[a-z -]*+)" STEP_NUMBER
                   "(?: (?:are )?(?:completed?|done))?\\W*+$");
    g_autoptr(GHashTable) milestones = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) steps = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GRegex) none = phrase_new("^" ORNAMENT "(?:none|n/a)[*_]*+(?:[.:]|\\s*+[—–-])");
    g_autoptr(GRegex) remark = phrase_new("(?:[—–.:]|\\s-)\\s++\\p{L}");
    g_autoptr(GRegex) hard_gate = phrase_new("\\bgate[*_]*+ ?:[^\\p{L}]{0,9}hard\\b");
    Planner planner = {tasks,  agenda,    reference,  range, none,
                       remark, hard_gate, milestones, steps, .arena = arena};
    StepList unfinished = {0};
    int complexity = 0;
    if (!index_steps(&planner, error) || !read_dependencies(&planner, milestone, &unfinished, error) ||
        !read_gate(&planner, milestone, &agenda->gated, error) ||
        !read_complexity(&planner, milestone, &complexity, error))
        return false;
    if (unfinished.len)
        return markdown_refuse(&tasks->markdown, milestone->fields[STEP_DEPENDENCIES].pieces.items[0]->line,
                               error, "milestone %s depends on %s, which is %s; finish that first",
                               milestone->number, step_name(unfinished.items[0], arena),
                               step_status_name(unfinished.items[0]->status));
    LIST_EACH (step, milestone->steps)
        if (!step_is_done(*step) && !add_item(&planner, *step, complexity, error))
            return false;
    if (!planner.has_step_links)
        keep_file_order(agenda, arena);
    propagate_omissions(agenda, arena);
    return true;
}
