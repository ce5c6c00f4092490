#include "lead/compose/blueprint/preview.h"

#include "base/paths.h"
#include "client/identity.h"
#include "lead/compose/blueprint/preview_sandbox.h"
#include "lead/core/host_selector.h"
#include "schemas/names.h"
#include "schemas/runtime.h"

static void file_under(GHashTable *index, const char *name, const MemberSpec *member)
{
    char *folded = name ? name_fold(name) : NULL;
    if (folded && !g_hash_table_contains(index, folded))
        g_hash_table_insert(index, folded, (void *)member);
    else
        g_free(folded);
}

/* `agents` has the first agent that each name, or each role and pool, stands for. Under "" is any. */
static const char *prompt_of(const TaskSpec *task, const char *owner, GHashTable *agents, Arena *arena)
{
    if (task->command || task->duty)
        return NULL;
    g_autofree char *folded = name_fold(owner ? owner : "");
    const MemberSpec *member = g_hash_table_lookup(agents, folded);
    return member && member->prompt ? arena_printf(arena, "%s\n\n%s", member->prompt, task->description)
                                    : task->description;
}

static const char *notice_for(MemberSpecList members)
{
    bool is_local = true;
    LIST_EACH (member, members)
        is_local &= hosts_are_local(member->hosts);
    g_autofree char *home = home_path();
    if (is_local || home_has_joined(home))
        return NULL;
    return "The broker is on this machine, so work on other hosts stops while it sleeps or is offline. "
           "`lead join` uses a broker on a server.";
}

DryRun preview_of(const TeamCreate *request, Arena *arena)
{
    DryRun preview = {.charter = request->charter,
                      .team = request->spec.name,
                      .budget = request->spec.budget,
                      .sandbox = preview_sandbox(request, arena),
                      .notice = notice_for(request->members)};
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_role = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (member, request->members) {
        if (!agent_is_shell(member->agent)) {
            file_under(by_name, member->name, member);
            file_under(by_role, member->role, member);
            file_under(by_role, member->pool, member);
            file_under(by_role, "", member);
        }
        MemberSpec *shown = LIST_PUSH(arena, &preview.members);
        *shown = *member;
        shown->sandbox = member_sandbox(member);
    }
    LIST_EACH (task, request->tasks) {
        PlannedTask *shown = LIST_PUSH(arena, &preview.tasks);
        shown->identity.id = (int64_t)preview.tasks.len;
        shown->spec = task->spec;
        shown->owner = task->spec.assignee ? task->spec.assignee : task->spec.role;
        shown->prompt = prompt_of(&task->spec, shown->owner, task->spec.assignee ? by_name : by_role, arena);
        LIST_EACH (edge, task->blockers)
            *LIST_PUSH(arena, edge->kind == EDGE_AFTER_END ? &shown->after_end : &shown->after) =
                edge->index + 1;
    }
    return preview;
}
