/*
 * The gates and setup that are detected for a run, and the tasks that run them on the base and on the merged
 * result.
 */
#include "lead/compose/blueprint/compiler.h"
#include "lead/compose/project/project_kind.h"
#include "schemas/duties.h"

static bool offer_gate(const Compiler *compiler, GError **error)
{
    Charter *charter = &compiler->request->charter;
    ProjectKind kind;
    bool is_given = compiler->job.preferences->all.team.gate.len > 0;
    /*
     * An empty --gate declines the detected gate, and a blueprint that has its own gates also has its own
     * setup.
     */
    if (is_given != (charter->gates.len > 0) || !compiler->project)
        return true;
    if (!project_recognise(compiler->project, &kind, error))
        return false;
    if (kind.setup && !charter->setup && !compiler->job.preferences->all.team.setup) {
        charter->setup = kind.setup;
        compiler_explain(compiler, arena_printf(compiler->arena,
                                                "A checkout has no dependencies until `%s` has run there; "
                                                "--setup names another command, and --setup '' turns it off.",
                                                kind.setup));
    }
    if (is_given)
        return true;
    if (!kind.gate) {
        compiler_explain(compiler,
                         "No test command was found, so the result will be NOT TESTED; --gate names one.");
        return true;
    }
    *LIST_PUSH(compiler->arena, &charter->gates) = kind.gate;
    compiler_explain(
        compiler,
        arena_printf(compiler->arena,
                     "The gate `%s` comes from %s; --gate names another, and --gate '' turns it off.",
                     kind.gate, kind.file));
    return true;
}

bool workspaces_add_merge(Compiler *compiler, GError **error)
{
    TeamCreate *request = compiler->request;
    Arena *arena = compiler->arena;
    if (!compiler->merges)
        return true;
    if (!offer_gate(compiler, error))
        return false;
    MemberSpec merger = merger_of(request->members, arena);
    *LIST_PUSH(arena, &request->members) = merger;
    size_t count = request->tasks.len;
    NewTask merge = {.spec = duty_task(DUTY_MERGE, merger.name)};
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(arena, &merge.blockers) = (Edge){.index = (int64_t)i};
    *LIST_PUSH(arena, &request->tasks) = merge;
    if (!request->charter.gates.len && !request->charter.setup)
        return true;
    for (size_t i = 0; i < count; i++)
        if (!request->tasks.items[i].blockers.len)
            *LIST_PUSH(arena, &request->tasks.items[i].blockers) = (Edge){.index = (int64_t)count + 1};
    LIST_PUSH(arena, &request->tasks)->spec = duty_task(DUTY_BASELINE, merger.name);
    return true;
}
