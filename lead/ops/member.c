#include "lead/ops/member.h"

#include "base/clock.h"
#include "lead/compose/project/project.h"
#include "lead/compose/roles/resolver.h"
#include "lead/core/foreign_team.h"
#include "lead/ops/broker.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/host.h"
#include "schemas/codec/fields.h"
#include "schemas/grants.h"
#include "schemas/names.h"
#include "schemas/terms.h"

/* Long enough for two starts of five minutes, and a worktree's setup. */
#define SPAWN_TIMEOUT (13 * MINUTE)

static bool build_member_spec(Lead *lead, const SpawnRequest *request, MemberSpec *spec, GError **error)
{
    Trust trust = lead_trust(lead);
    Preferences preferences;
    if (!settings_load(request->flags, &trust, &preferences, lead->arena, error))
        return false;
    MemberSettings settings = member_settings_complete(
        member_settings_over(request->overrides, &preferences.flags.member), &preferences.all.member);
    RoleResolver *resolver = role_resolver_new(&trust, &preferences.all, lead->arena, error);
    if (!resolver)
        return false;
    resolver->by_hand = true;
    if (!member_settings_check(&settings, error) || !role_resolver_fill(resolver, &settings, error) ||
        !role_resolver_finish(resolver, &settings, error))
        return false;
    *spec = member_settings_spec(request->name, &settings, lead->arena);
    GRANTS_ADD(spec, preferences.flags.team.grants, lead->arena);
    GRANTS_ADD(spec, request->grants, lead->arena);
    spec->manual = request->manual;
    if (spec->manual && !preferences.flags.member.hosts.len)
        spec->hosts = (TextList){0};
    if (!agent_require(spec, error) ||
        (!agent_is_shell(spec->agent) && !trust_require_for_agents(&trust, error)))
        return false;
    lead_notes(lead, resolver->notes);
    return true;
}

static bool check_trust(Lead *lead, const SettingsLayer *flags, const char *directory, const Codebase *code,
                        GError **error)
{
    Trust trust = lead_trust(lead);
    Preferences preferences;
    if (!settings_load(flags, &trust, &preferences, lead->arena, error))
        return false;
    /* build_member_spec has checked only the folder where this command runs. */
    trust.repository = repository_find(directory, lead->arena);
    return (g_str_equal(directory, lead->directory) || trust_require_for_agents(&trust, error)) &&
           project_require_trust(code, &trust, lead->arena, error);
}

/* A team that is made by hand starts from the commit that is checked out when it first needs one. */
static bool set_codebase(Lead *lead, const SettingsLayer *flags, const TeamView *team, GError **error)
{
    Project project;
    if (team->charter.code)
        return true;
    if (!team_check_not_foreign(team, "give it a repository", error) ||
        !project_examine(team->charter.directory, team->charter.base, &project, lead->arena, error) ||
        !project_check_portable(&project, error) || !filters_check(&project, error) ||
        !check_trust(lead, flags, team->charter.directory, &project.code, error) ||
        !branches_find_earlier_base(lead, &project.code, error))
        return false;
    if (project_count_uncommitted(&project))
        lead_note(lead, "worktrees start from commit %.12s, without your uncommitted changes",
                  project.code.base);
    const char *gaps = project_describe_gaps(&project);
    if (gaps)
        lead_note(lead, "%s", gaps);
    return ask_codebase_set(lead, &(CodebaseSet){&project.code}, NULL, error);
}

/* The codebase is read from the repository and a model chooses none of it, so the person's key may set it. */
static bool ensure_codebase(Lead *lead, const SettingsLayer *flags, const TeamView *team, GError **error)
{
    g_auto(Person) person = person_begin(lead);
    return set_codebase(lead->is_model ? &person : lead, flags, team, error);
}

static bool await_start(Lead *lead, const char *name, int64_t timeout, Member *member, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (lead_ask(lead, OP_MEMBER_GET, &(MemberGet){name, MILESTONE_STARTED}, member, timeout, &cause))
        return true;
    if (error_code(cause) == ERROR_TIMEOUT)
        return fail(
            error, ERROR_TIMEOUT,
            "%s is not ready after %s, and goes on starting. `%s` shows what it has said; `%s` ends it", name,
            arena_take(lead->arena, duration_format(timeout)), lead_hint(lead, "logs %s", name),
            lead_hint(lead, "shutdown %s --force", name));
    return fail_with(error, &cause);
}

bool lead_spawn(Lead *lead, const SpawnRequest *request, Spawned *spawned, GError **error)
{
    TeamView team;
    MemberSpec *spec = &spawned->spec;
    Member *member = &spawned->member;
    *spawned = (Spawned){0};
    if (!build_member_spec(lead, request, spec, error) ||
        (request->manual &&
         !lead_issue_token(lead, GUEST_WORKER, request->address, &spawned->issued, error)) ||
        !name_check_for_member(spec->name, error) || !record_check(&MEMBER_SPEC_TYPE, spec, error) ||
        !lead_get_team(lead, &team, error) ||
        (spec->worktree && !ensure_codebase(lead, request->flags, &team, error)) ||
        !lead_ensure_host(lead, &team, error) ||
        !ask_member_spawn(lead, &(MemberSpawn){*spec, spawned->issued.invitation.key}, member, error))
        return false;
    if (request->returns_at_once)
        return true;
    /*
     * A team's host is watched only if the team has members, so the team is fetched again now that it has
     * one.
     */
    if (!lead_get_team(lead, &team, error) ||
        !await_start(lead, spec->name,
                     request->timeout ? request->timeout : SPAWN_TIMEOUT + team.team.spec.start_timeout,
                     member, error))
        return false;
    return !member_has_ended(member) || fail(error, ERROR_FAILED, "%s did not start: %s", spec->name,
                                             member->reason ? member->reason : "it was stopped");
}

bool lead_shut_down(Lead *lead, const MemberShutdown *request, Member *member, GError **error)
{
    TeamView team;
    if (!lead_get_team(lead, &team, error) || !ask_member_shutdown(lead, request, member, error))
        return false;
    /* Starting the host earlier would start the member. If the host fails, the member's lease runs out. */
    if (!member_has_ended(member))
        lead_revive_host(lead, &team, NULL);
    return true;
}

bool lead_await_shutdown(Lead *lead, Member *member, int64_t timeout, GError **error)
{
    const char *name = member->spec.name;
    if (!lead_ask(lead, OP_MEMBER_GET, &(MemberGet){name, MILESTONE_ANSWERED}, member, timeout, error)) {
        g_prefix_error(error, "%s was asked to exit, and has not yet: ", name);
        return false;
    }
    if (!member_has_ended(member))
        return fail(error, ERROR_CONFLICT, "%s refused to shut down: %s\n`%s` ends it anyway", name,
                    member->reason ? member->reason : "it gave no reason",
                    lead_hint(lead, "shutdown %s --force", name));
    return !member->spec.worktree || branches_announce(lead, error);
}

bool lead_interrupt(Lead *lead, const InterruptTool *request, Member *member, GError **error)
{
    return ask_member_interrupt(lead, &(MemberInterrupt){.name = request->name}, member, error);
}

bool lead_allow_network(Lead *lead, const NetworkAllow *request, TeamView *team, GError **error)
{
    HostPage page;
    if (!ask_network_allow(lead, request, team, error))
        return false;
    /* A team that has ended has no hosts to ask about. */
    if (!ask_list_hosts(lead, &(ListHosts){0}, &page, NULL))
        return true;
    LIST_EACH (host, page.hosts)
        LIST_EACH (grant, request->hosts)
            if (!host->team && host->workers &&
                !terms_allowed_network(&host->terms, (TextList){grant, 1, 1}, lead->arena).len)
                lead_note(lead, "%s stays refused on the host %s, which needs --allow-network for it", *grant,
                          host->name);
    return true;
}
