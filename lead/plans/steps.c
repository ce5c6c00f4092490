#include "lead/plans/steps.h"

#include <string.h>

#include "client/builtin.h"
#include "client/user_input.h"
#include "lead/plans/entries.h"
#include "lead/plans/master.h"
#include "lead/plans/phrases.h"

enum {
    BYTES_FOR_EACH_ADDED = 50,
};

/* Each sub-plan is a group, and its phases are the steps. */
static void add_sub_plans(PlanReader *reader, const MasterPlan *master)
{
    Arena *arena = reader->arena;
    const Markdown *markdown = &master->markdown;
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    reader->plan->dialect = "a master plan";
    reader->plan->title = master->title;
    reader->plan->context = markdown_excerpt(markdown, master->vision);
    LIST_EACH (sub_plan, master->sub_plans) {
        PlanEntry *group = plan_reader_add(reader, (*sub_plan)->id, 0);
        group->is_group = true;
        g_hash_table_insert(groups, (void *)(*sub_plan)->id, group);
    }
    LIST_EACH (each, master->sub_plans) {
        const SubPlan *sub_plan = *each;
        PlanEntry *group = g_hash_table_lookup(groups, sub_plan->id), *previous = NULL;
        const char *rows =
            plan_shared_text(arena_printf(arena, "%s\n\n%s", markdown_excerpt(markdown, sub_plan->inventory),
                                          markdown_excerpt(markdown, sub_plan->files)),
                             arena);
        LIST_EACH (need, sub_plan->needs)
            *LIST_PUSH(arena, &group->needs) = g_hash_table_lookup(groups, need->text);
        LIST_EACH (phase, sub_plan->phases) {
            PlanEntry *entry =
                plan_reader_add(reader, arena_printf(arena, "%s: %s", sub_plan->id, phase->title),
                                phase->pieces.items[0]->line);
            entry->identity = entry->title;
            entry->body = arena_printf(arena, "%s\n\n%s", markdown_excerpt(markdown, phase->pieces), rows);
            entry->state = phase->done ? PLAN_STATE_DONE : PLAN_STATE_OPEN;
            entry->parent = group;
            entry->is_free = true;
            if (previous)
                *LIST_PUSH(arena, &entry->needs) = previous;
            previous = phase->done ? previous : entry;
        }
    }
    if (master->stray_line)
        plan_reader_note(
            reader, master->stray_line,
            "this row names no sub-plan, so it does not become a task, nor does any other such row");
}

static bool read_entries(PlanReader *reader, Bytes text, const char *tag, GError **error)
{
    if (tracker_is_json(text))
        return tracker_read(reader, text, tag, error);
    MasterPlan master;
    if (!master_parse(reader->file, text, &master, reader->arena, error))
        return false;
    reader->plan->has_sub_plans = master.sub_plans.len;
    if (master.sub_plans.len)
        add_sub_plans(reader, &master);
    else
        outline_read(reader, &master.markdown);
    return true;
}

/* Kiro may mark dozens of tasks as optional, so steps that are left out for the same reason share a note. */
static void report_left_out(PlanReader *reader)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (step, reader->plan->steps)
        if (step->left_out)
            g_hash_table_insert(
                counts, (void *)step->left_out,
                GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, step->left_out)) + 1));
    LIST_EACH (step, reader->plan->steps) {
        void *count = NULL;
        if (!step->left_out || !g_hash_table_steal_extended(counts, step->left_out, NULL, &count))
            continue;
        int more = GPOINTER_TO_INT(count) - 1;
        plan_reader_note(reader, step->line, "'%s' is left out: %s%s", step->title, step->left_out,
                         more ? arena_printf(reader->arena, ". The same goes for %d more", more) : "");
    }
}

static void summarise(PlanReader *reader)
{
    Plan *plan = reader->plan;
    size_t open = 0, done = 0;
    LIST_EACH (step, plan->steps) {
        open += plan_step_is_open(step);
        done += step->done;
    }
    report_left_out(reader);
    size_t left_out = plan->steps.len - open - done;
    LIST_PUSH(reader->arena, &plan->notes);
    memmove(plan->notes.items + 1, plan->notes.items, (plan->notes.len - 1) * sizeof *plan->notes.items);
    plan->notes.items[0] =
        plan->steps.len
            ? arena_printf(reader->arena, "%s is read as %s: %zu %s open and %zu done%s.", reader->file,
                           plan->dialect, open, open == 1 ? "step is" : "steps are", done,
                           left_out ? arena_printf(reader->arena, ", with %zu left out", left_out) : "")
            : arena_printf(reader->arena, "%s lists no steps, so it is taken as one piece of work.",
                           reader->file);
}

/* Editors leave a stray byte here and there. A file with many has another encoding, and is refused later. */
static void replace_stray_bytes(PlanReader *reader)
{
    Bytes *text = &reader->plan->text;
    if (text->size > LIMIT_FILE_BYTES || g_utf8_validate_len(text->data, text->size, NULL))
        return;
    const char *valid = arena_take(reader->arena, g_utf8_make_valid(text->data, (gssize)text->size));
    if (strlen(valid) > text->size + text->size / BYTES_FOR_EACH_ADDED)
        return;
    *text = (Bytes){valid, strlen(valid)};
    plan_reader_note(reader, 0, "a few of its bytes are not UTF-8, and are read as \uFFFD");
}

static bool parse_tag(const char *file, Bytes text, const char *tag, Plan *plan, Arena *arena, GError **error)
{
    *plan = (Plan){.file = file, .text = user_text_as_utf8(text, arena)};
    g_autoptr(GPtrArray) states = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    PlanReader reader = {file, plan, .states = states, .arena = arena};
    if (!builtin_decode(&PLAN_DIALECTS_TYPE, "plans/dialects.yaml", &reader.dialects, arena, error))
        return false;
    LIST_EACH (state, reader.dialects.states)
        g_ptr_array_add(states, phrase_new(state->words));
    replace_stray_bytes(&reader);
    if (!read_entries(&reader, plan->text, tag, error) || !entries_order(&reader, error))
        return false;
    if (!plan->steps.len && !*plan->context)
        return fail(error, ERROR_INVALID, "%s: there is nothing to do: the plan is empty", file);
    summarise(&reader);
    return true;
}

bool plan_parse(const char *file, Bytes text, Plan *plan, Arena *arena, GError **error)
{
    return parse_tag(file, text, NULL, plan, arena, error);
}

bool plan_read(const char *path, Plan *plan, Arena *arena, GError **error)
{
    const char *mark = g_file_test(path, G_FILE_TEST_EXISTS) ? NULL : strstr(path, ".json#");
    const char *tag = mark ? mark + strlen(".json#") : NULL;
    const char *file = tag ? arena_copy(arena, path, (size_t)(tag - 1 - path)) : path;
    Bytes text;
    return user_file_read(file, LIMIT_FILE_BYTES, &text, arena, error) &&
           parse_tag(file, text, tag, plan, arena, error);
}
