#include "schemas/duties.h"

#include "schemas/grants.h"
#include "schemas/names.h"
#include "schemas/runtime.h"

static bool is_name_taken(MemberSpecList members, const char *name)
{
    LIST_EACH (member, members)
        if (name_equal(member->name, name) && !member->merges)
            return true;
    return false;
}

MemberSpec merge_member_for(MemberSpecList members, Arena *arena)
{
    MemberSpec merger = {
        .name = "merge", .agent = AGENT_SHELL, .worktree = true, .merges = true, .on_call = true};
    const MemberSpec *writer = NULL;
    bool any_local = false;
    LIST_EACH (member, members) {
        if (!member_writes_code(member))
            continue;
        /* The first writing agent is preferred to any shell member. */
        if (!writer || (agent_is_shell(writer->agent) && !agent_is_shell(member->agent)))
            writer = member;
        GRANTS_ADD(&merger, GRANTS_OF(member), arena);
        any_local |= !member->hosts.len;
    }
    for (int number = 2; is_name_taken(members, merger.name); number++)
        merger.name = arena_printf(arena, "merge-%d", number);
    if (!writer)
        return merger;
    merger.sandbox = member_sandbox(writer);
    merger.container = writer->container;
    merger.runtime = writer->runtime == RUNTIME_CONTAINER ? RUNTIME_CONTAINER : RUNTIME_UNSET;
    merger.hosts = any_local ? (TextList){0} : writer->hosts;
    return merger;
}
