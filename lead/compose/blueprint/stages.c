#include "lead/compose/blueprint/stages.h"

#include "lead/compose/blueprint/compiler.h"
#include "schemas/names.h"

#define APPEND(arena, to, from)                                                                              \
    LIST_EACH (item, from)                                                                                   \
    *LIST_PUSH(arena, &(to)) = *item

static TextList ends_of(BlueprintTaskList tasks, Arena *arena)
{
    g_autoptr(GHashTable) awaited = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (task, tasks) {
        LIST_EACH (key, task->links.after)
            g_hash_table_add(awaited, (void *)*key);
        LIST_EACH (key, task->links.after_end)
            g_hash_table_add(awaited, (void *)*key);
    }
    TextList ends = {0};
    LIST_EACH (task, tasks)
        if (!g_hash_table_contains(awaited, task->links.key))
            *LIST_PUSH(arena, &ends) = task->links.key;
    return ends;
}

/* Members of one stage keep their names even if those clash, so that the compiler can report the clash. */
static void add_members(Blueprint *whole, BlueprintMemberList members, Arena *arena)
{
    size_t earlier = whole->members.len;
    LIST_EACH (member, members) {
        size_t at = 0;
        while (at < earlier && !name_equal(whole->members.items[at].identity.name, member->identity.name))
            at++;
        *(at < earlier ? &whole->members.items[at] : LIST_PUSH(arena, &whole->members)) = *member;
    }
}

static void add_stage(Blueprint *whole, const Blueprint *stage, Arena *arena)
{
    TextList ends = ends_of(whole->tasks, arena);
    add_members(whole, stage->members, arena);
    LIST_EACH (task, stage->tasks) {
        BlueprintTask *added = LIST_PUSH(arena, &whole->tasks);
        *added = *task;
        if (!task->links.after.len && !task->links.after_end.len)
            added->links.after = ends;
    }
    LIST_EACH (var, stage->vars)
        pairs_set(&whole->vars, var->name, var->value, arena);
    LIST_EACH (file, stage->scratchpad)
        pairs_set(&whole->scratchpad, file->name, file->value, arena);
    APPEND(arena, whole->patterns, stage->patterns);
    APPEND(arena, whole->hooks, stage->hooks);
    APPEND(arena, whole->gates, stage->gates);
    whole->added_checks = stage->added_checks ? stage->added_checks : whole->added_checks;
    whole->type = stage->type ? stage->type : whole->type;
    whole->setup = stage->setup ? stage->setup : whole->setup;
    whole->on_failure = stage->on_failure ? stage->on_failure : whole->on_failure;
    whole->needs_goal |= stage->needs_goal;
    whole->reviews_changes |= stage->reviews_changes;
}

void stages_join(Stages stages, Blueprint *blueprint, Arena *arena)
{
    Blueprint whole = {.name = blueprint->name, .description = blueprint->description};
    LIST_EACH (stage, stages)
        add_stage(&whole, stage, arena);
    add_stage(&whole, blueprint, arena);
    *blueprint = whole;
}
