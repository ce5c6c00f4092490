#include "lead/founding.h"

#include "client/local_host.h"
#include "lead/run/follow.h"
#include "lead/work.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"

static bool check_tasks(Invocation *lead, const TeamCreate *request, GError **error)
{
    TeamView future = {.team.spec = request->spec, .charter = request->charter};
    LIST_EACH (member, request->members)
        future.team.agents_write |=
            member->agent != AGENT_SHELL && member->sandbox != SANDBOX_NONE && !member->read_only;
    return work_check_new_tasks(lead, &future, request->tasks, error);
}

static bool submit(Invocation *lead, const TeamCreate *request, Daemon *host, TeamView *team, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (ask_team_create(lead, request, team, &refusal))
        return true;
    /* The team may exist although no answer came. Its host then finds out for itself. */
    if (error_code(refusal) != ERROR_UNREACHABLE && error_code(refusal) != ERROR_OUTCOME_UNKNOWN)
        local_host_discard(lead->home, request->host_key, host);
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static bool await_host(Daemon *host, const TeamView *team, GError **error)
{
    if (local_host_await(host, error))
        return true;
    g_prefix_error(error, "team %s was created, and `lead attach` tries again, but ", team->team.spec.name);
    return false;
}

bool found_team(Invocation *lead, TeamCreate *request, bool followed, TeamView *team, GError **error)
{
    if (!g_utf8_validate(request->charter.directory, -1, NULL))
        return fail(error, ERROR_INVALID, "the path of this directory is not UTF-8 text; rename it");
    KeyPair keys;
    if (!name_check_new(request->spec.name, error) || !check_tasks(lead, request, error) ||
        !invocation_client(lead, error) || !local_host_prepare(lead->home, &keys, error))
        return false;
    request->host_key = arena_text(lead->arena, keys.public);
    request->host_name = arena_take(lead->arena, g_utf8_make_valid(g_get_host_name(), -1));

    Daemon daemon, *host = request->members.len ? &daemon : NULL;
    if (host && !local_host_start(lead->home, keys.public, host, error)) {
        local_host_discard(lead->home, keys.public, NULL);
        return false;
    }
    if (followed)
        follow_hold_signals();
    if (!submit(lead, request, host, team, error))
        return false;
    invocation_pin_team(lead, team->team.id);
    return !host || await_host(host, team, error);
}

bool found_member(Invocation *lead, const MemberSpec *spec, Member *member, GError **error)
{
    TeamView team;
    if (!name_check_new_member(spec->name, error) || !record_check(&MEMBER_SPEC_TYPE, spec, error) ||
        !invocation_team(lead, &team, error))
        return false;
    if (team.team.state != TEAM_ARCHIVED && !local_host_ensure(lead->home, team.host_key, error))
        return false;
    if (!ask_member_spawn(lead, &(MemberSpawn){*spec}, member, error) ||
        !ask_member_get(lead, &(MemberGet){spec->name, MILESTONE_STARTED}, member, error))
        return false;
    return !member_has_ended(member) || fail(error, ERROR_FAILED, "%s did not start: %s", spec->name,
                                             member->reason ? member->reason : "it was stopped");
}
