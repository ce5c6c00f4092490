/* The input as a plan of any dialect and as an AA-MA tasks file: imported, compiled, and written back to. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "lead/plans/aama_edit.h"
#include "lead/plans/importers.h"
#include "tests/fuzz/fuzz.h"

#define ENTRY "It was done. (task 1)"

enum {
    SETTLED_STEPS = 3,
};

static char *folder;

static void remove_folder(void)
{
    tree_remove(folder, NULL);
}

typedef bool (*Importer)(const char *path, RunDraft *draft, Arena *arena, GError **error);

static void import(Importer importer, const char *path, Arena *arena)
{
    RunDraft draft = {.trust.repository = repository_find(folder, arena), .file.blueprint.name = "fuzzed"};
    draft.input = (CompileInput){&draft.file.blueprint, .directory = folder,
                                 .preferences = &draft.preferences, .sees_repository = false};
    LIST_PUSH(arena, &draft.file.blueprint.members)->settings.role = "engineer";
    GError *error = NULL;
    Compiled compiled;
    if (is_taken(importer(path, &draft, arena, &error), &error) &&
        is_taken(blueprint_compile(&draft.input, &compiled, arena, &error), &error))
        assert_travels(&TEAM_CREATE_TYPE, &compiled.request, arena);
}

/* Keys are unique, and an open step waits only for open steps that come before it. */
static void assert_ordered(const Plan *plan)
{
    g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (step, plan->steps) {
        g_assert(*step->key && !step->key[strspn(step->key, G_CSET_a_2_z G_CSET_DIGITS ".-")]);
        g_assert(g_utf8_validate(step->title, -1, NULL) && g_utf8_validate(step->body, -1, NULL));
        LIST_EACH (key, step->after) {
            const PlanStep *other = g_hash_table_lookup(earlier, *key);
            g_assert(other && !other->done && (step->left_out || !other->left_out));
        }
        g_assert(g_hash_table_insert(earlier, (void *)step->key, step));
    }
}

static bool import_file(const char *path, RunDraft *draft, Arena *arena, GError **error)
{
    Plan plan;
    if (!plan_read(path, &plan, arena, error))
        return false;
    assert_ordered(&plan);
    /* A document leaves the blueprint its own tasks. */
    *LIST_PUSH(arena, &draft->file.blueprint.tasks) = (BlueprintTask){.links.key = "work", .prompt = "Go."};
    draft->file.blueprint.members.items[0].identity.name = "engineer";
    return (plan.has_sub_plans ? master_import : steps_import)(&plan, draft, arena, error);
}

static void assert_others_stay(const TasksFile *before, const TasksFile *after, const Step *settled)
{
    g_assert_cmpuint(before->milestones.len, ==, after->milestones.len);
    for (size_t m = 0; m < before->milestones.len; m++) {
        const Step *was = before->milestones.items[m], *is = after->milestones.items[m];
        g_assert(was == settled || was->status == is->status);
        g_assert_cmpuint(was->steps.len, ==, is->steps.len);
        for (size_t s = 0; s < was->steps.len; s++)
            g_assert(was->steps.items[s] == settled ||
                     was->steps.items[s]->status == is->steps.items[s]->status);
    }
}

/* The step must read as settled afterwards, or each write-back would add to it again. */
static void settle(const TasksFile *tasks, const Step *step, Arena *arena)
{
    bool is_milestone = !step->milestone;
    const char *entry = is_milestone ? NULL : ENTRY;
    if (aama_find(tasks, step->number, is_milestone) != step)
        return;
    g_assert(step_digest(tasks, step));
    Span text = aama_settle(tasks, step, STEP_COMPLETE, entry, arena);
    if (!text.data)
        return;
    TasksFile revised;
    GError *error = NULL;
    aama_parse("tasks.md", (Bytes){text.data, text.size}, &revised, arena, &error);
    g_assert_no_error(error);
    assert_others_stay(tasks, &revised, step);
    g_assert(aama_is_settled(aama_find(&revised, step->number, is_milestone), STEP_COMPLETE, entry));
}

static void write_back(Bytes text, Arena *arena)
{
    Span log = log_append((Span){text.data, text.size}, "## Title\nline", true, arena);
    g_assert_cmpuint(log_append(log, "## Title\nline", true, arena).size, ==, log.size);
    g_assert(!strpbrk(log_words(text.data, arena), "\r\n"));

    TasksFile tasks;
    if (!aama_parse("tasks.md", text, &tasks, arena, NULL) || !tasks.milestones.len)
        return;
    const Step *milestone = tasks.milestones.items[text.size % tasks.milestones.len];
    settle(&tasks, milestone, arena);
    for (size_t i = 0; i < MIN(milestone->steps.len, SETTLED_STEPS); i++)
        settle(&tasks, milestone->steps.items[i], arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    GError *error = NULL;
    if (!folder) {
        folder = g_dir_make_tmp("squadbus-fuzz-XXXXXX", &error);
        g_assert_no_error(error);
        atexit(remove_folder);
    }
    Bytes text = {arena_copy(arena, data, size), size};
    const char *path = aama_file(folder, "tasks.md", arena);
    g_file_set_contents_full(path, text.data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, &error);
    g_assert_no_error(error);
    import(import_file, path, arena);
    import(aama_import, folder, arena);
    write_back(text, arena);
    return 0;
}
