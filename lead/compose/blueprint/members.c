/*
 * A blueprint's members and pools. --member overrides other flags, which override the blueprint, which
 * overrides the settings.
 */
#include <string.h>

#include "base/error.h"
#include "base/suggest.h"
#include "base/template.h"
#include "base/text.h"
#include "client/user_input.h"
#include "lead/compose/blueprint/compiler.h"
#include "lead/compose/blueprint/overrides.h"
#include "schemas/codec/fields.h"
#include "schemas/grants.h"
#include "schemas/names.h"
#include "schemas/protocol.h"

static DeclaredMember *find_declared(const Compiler *compiler, const char *name, GError **error)
{
    g_autofree char *folded = name_fold(name);
    DeclaredMember *declared = g_hash_table_lookup(compiler->declared_by_name, folded);
    if (declared)
        return declared;
    Suggestion nearest = {.typed = name};
    LIST_EACH (known, compiler->declared_members)
        suggestion_consider(&nearest, known->written->identity.name);
    g_autofree char *hint = suggestion_phrase(&nearest);
    error_set(error, ERROR_INVALID, "the blueprint has no member '%.80s'%s", name, hint);
    return NULL;
}

DeclaredMember *members_find(const Compiler *compiler, const char *const *name, GError **error)
{
    DeclaredMember *declared = find_declared(compiler, *name, error);
    if (!declared)
        blame(compiler, name, NULL, error);
    return declared;
}

static void add_plan_judge(Compiler *compiler)
{
    const char *criteria = compiler->input.preferences->all.run.plan_criteria;
    bool has_agents = false;
    LIST_EACH (declared, compiler->declared_members)
        has_agents |= !agent_is_shell(declared->written->settings.agent) && !declared->written->on_request;
    if (text_is_empty(criteria) || !has_agents)
        return;
    BlueprintMember *judge = ARENA_NEW(compiler->arena, BlueprintMember);
    g_autofree char *literal = template_escape(criteria);
    *judge = (BlueprintMember){
        .identity.name = compiler->request->spec.plan_judge = PLAN_JUDGE,
        .settings = {.role = PLAN_JUDGE,
                     .read_only = true,
                     .prompt = arena_printf(compiler->arena, "The criteria for every plan:\n\n%s", literal)}};
    *LIST_PUSH(compiler->arena, &compiler->declared_members) =
        (DeclaredMember){.written = judge, .member = *judge};
}

/* --plan-criteria would have no effect if no member had to plan. */
static void require_plans(const Compiler *compiler)
{
    bool anyone_plans = !compiler->input.preferences->flags.run.plan_criteria;
    LIST_EACH (declared, compiler->declared_members)
        anyone_plans |= declared->member.settings.plan;
    LIST_EACH (task, compiler->input.blueprint->tasks)
        anyone_plans |= task->plan;
    LIST_EACH (declared, compiler->declared_members)
        if (!anyone_plans && !agent_is_shell(declared->member.settings.agent))
            declared->member.settings.plan = !declared->member.settings.read_only;
}

static bool declare_members(Compiler *compiler, GError **error)
{
    LIST_EACH (member, compiler->input.blueprint->members)
        *LIST_PUSH(compiler->arena, &compiler->declared_members) =
            (DeclaredMember){.written = member, .member = *member};
    add_plan_judge(compiler);
    LIST_EACH (declared, compiler->declared_members) {
        const BlueprintMember *written = declared->written;
        BlueprintMember *member = &declared->member;
        if (!name_check_for_member(written->identity.name, error))
            return blame(compiler, written, NULL, error);
        if (!g_hash_table_insert(compiler->declared_by_name, name_fold(written->identity.name), declared))
            return refuse_at(compiler, written, NULL, error,
                             "'%s' is given twice; names match without regard to case",
                             written->identity.name);
        if (!vars_render(compiler, &written->settings.model, &member->settings.model, error) ||
            !vars_render(compiler, &written->settings.prompt, &member->settings.prompt, error) ||
            !vars_render(compiler, &written->dir, &member->dir, error))
            return false;
    }
    return true;
}

static bool apply_member_override(Compiler *compiler, const Pair *change, bool must_match, GError **error)
{
    const char *dot = strrchr(change->name, '.');
    if (!dot)
        return fail(error, ERROR_INVALID, "write it as NAME.FIELD=VALUE");
    char *name = arena_copy(compiler->arena, change->name, (size_t)(dot - change->name));
    const char *key = dot + 1;
    /* The key may be written as in a file, `sandbox.env`, but a member's name may have dots too. */
    if (g_str_has_suffix(name, ".sandbox") && !find_declared(compiler, name, NULL)) {
        *strrchr(name, '.') = '\0';
        key = arena_printf(compiler->arena, "sandbox_%s", key);
    }
    DeclaredMember *declared = find_declared(compiler, name, must_match ? error : NULL);
    if (!declared)
        return !must_match;
    const Field *field = override_find_field(key, error);
    return field && override_field(&declared->member, field, change->value ? change->value : "",
                                   compiler->arena, error);
}

static bool apply_member_overrides(Compiler *compiler, PairList changes, bool must_match, GError **error)
{
    LIST_EACH (change, changes) {
        if (!apply_member_override(compiler, change, must_match, error)) {
            g_prefix_error(error, "--member %.80s: ", change->name);
            return false;
        }
    }
    return true;
}

static bool blame_member(const Compiler *compiler, const DeclaredMember *declared, GError **error)
{
    g_prefix_error(error, "%s: ", declared->written->identity.name);
    return blame(compiler, declared->written, NULL, error);
}

static bool configure_members(Compiler *compiler, GError **error)
{
    const Preferences *preferences = compiler->input.preferences;
    RoleResolver *resolver = compiler->input.resolver;
    /*
     * The changes are applied twice: first so that a changed agent gets the right defaults, and again so that
     * no default overrides them.
     */
    if (!apply_member_overrides(compiler, preferences->flags.run.member, true, error) ||
        !apply_member_overrides(compiler, preferences->all.run.member, false, error))
        return false;
    LIST_EACH (declared, compiler->declared_members) {
        MemberSettings *settings = &declared->member.settings;
        const MemberSettings *flags = &preferences->flags.member;
        declared->is_absent = declared->member.on_request && !override_names_agent(flags);
        if (declared->is_absent)
            continue;
        TextList blueprint_hosts = settings->hosts;
        *settings = member_settings_complete(override_with_flags(settings, *flags, compiler->arena),
                                             &preferences->all.member);
        /* --hosts names the hosts that the other members examine, and not where this member runs. */
        if (declared->member.on_request)
            settings->hosts = blueprint_hosts;
        if (resolver && !role_resolver_fill(resolver, settings, error))
            return blame_member(compiler, declared, error);
        settings->plan &= !settings->read_only;
    }
    if (!apply_member_overrides(compiler, preferences->all.run.member, false, error))
        return false;
    LIST_EACH (declared, compiler->declared_members)
        if (!declared->is_absent &&
            (!contest_choose_agents(compiler, declared, error) ||
             !member_settings_check(&declared->member.settings, error) ||
             (resolver && !role_resolver_finish(resolver, &declared->member.settings, error))))
            return blame_member(compiler, declared, error);
    require_plans(compiler);
    return true;
}

/* A member's plain tasks share one worker. Each item of a fan-out, and each added check, can use its own. */
static bool size_pool(Compiler *compiler, const DeclaredMember *declared, MemberHost *member_host,
                      GError **error)
{
    const Blueprint *blueprint = compiler->input.blueprint;
    size_t plain_workers = 0, parallel_tasks = 0;
    member_host_enter(compiler, member_host);
    LIST_EACH (task, blueprint->tasks) {
        ItemList items = {0};
        if (!task->member || find_declared(compiler, task->member, NULL) != declared)
            continue;
        if (task->for_each && !vars_items(compiler, task, &items, error))
            return false;
        plain_workers |= !task->for_each;
        parallel_tasks = task->one_each ? MAX(parallel_tasks, items.len) : parallel_tasks + items.len;
    }
    member_host_enter(compiler, NULL);
    if (blueprint->added_checks && find_declared(compiler, blueprint->added_checks->member, NULL) == declared)
        parallel_tasks += member_host->checks.len;
    member_host->size = MAX(MIN(plain_workers + parallel_tasks, (size_t)declared->member.max_count),
                            (size_t)MAX(declared->member.count, 1));
    return true;
}

static bool size_pools(Compiler *compiler, GError **error)
{
    LIST_EACH (declared, compiler->declared_members) {
        LIST_EACH (member_host, declared->member_hosts) {
            member_host->size = (size_t)MAX(declared->member.count, 1);
            if (declared->member.max_count && !size_pool(compiler, declared, member_host, error))
                return false;
        }
    }
    return true;
}

/* The agent is replaced by a placeholder, because a blueprint can be checked with no agent installed. */
static bool check_spec(MemberSpec spec, GError **error)
{
    spec.agent = AGENT_COMMAND;
    return record_check(&MEMBER_SPEC_TYPE, &spec, error);
}

/* The first member of a pool that grows with its work has the same name, however large the pool is. */
const char *members_name_in_pool(const DeclaredMember *declared, const MemberHost *member_host, size_t number,
                                 Arena *arena)
{
    const char *name = declared->member.identity.name;
    bool is_numbered = number > 1 || declared->member.count > 1;
    return member_name_on_host(declared, member_host,
                               is_numbered ? arena_printf(arena, "%s-%zu", name, number) : name, arena);
}

/* `number` counts from 1. */
static bool make_spec(const Compiler *compiler, const DeclaredMember *declared, const MemberHost *member_host,
                      size_t number, MemberSpec *spec, GError **error)
{
    Arena *arena = compiler->arena;
    const BlueprintMember *member = &declared->member;
    const char *name = member->identity.name;
    const MemberSettings *settings =
        declared->agents.len ? &declared->agents.items[number - 1] : &member->settings;
    *spec = member_settings_spec(members_name_in_pool(declared, member_host, number, arena), settings, arena);
    Grants grants = member->grants;
    if (!sandbox_lists_read(&GRANTS_TYPE, &grants, compiler->input.directory, arena, error))
        return false;
    GRANTS_ADD(spec, grants, arena);
    spec->model = text_is_empty(spec->model) ? NULL : spec->model;
    spec->pool = member_host->size > 1 ? member_name_on_host(declared, member_host, name, arena) : NULL;
    /* These two are decided after the pool's agents. */
    spec->plan = member->settings.plan;
    spec->worktree = member->settings.worktree;
    spec->isolated = member->isolated && !compiler->input.is_session;
    spec->on_call = name_equal(name, compiler->request->spec.plan_judge);
    if (member_host->has_host_suffix)
        spec->hosts = user_list((TextList){(const char **)&member_host->host, 1, 1}, arena);
    if (!text_is_empty(member->dir))
        spec->dir =
            member_host->is_local ? user_path(member->dir, compiler->input.directory, arena) : member->dir;
    return check_spec(*spec, error);
}

static bool add_members(Compiler *compiler, const DeclaredMember *declared, const MemberHost *member_host,
                        GHashTable *used_names, GError **error)
{
    if (compiler->request->members.len + member_host->size > LIMIT_BROKER_WORKERS)
        return fail(error, ERROR_LIMIT, "the members are over the limit of %d", (int)LIMIT_BROKER_WORKERS);
    for (size_t number = 1; number <= member_host->size; number++) {
        MemberSpec spec;
        if (!make_spec(compiler, declared, member_host, number, &spec, error) ||
            !growth_add_record(compiler, &MEMBER_SPEC_TYPE, &spec, error))
            return false;
        if (!g_hash_table_add(used_names, name_fold(spec.name)))
            return fail(error, ERROR_INVALID, "'%s' names both a member and one of a pool; rename one",
                        spec.name);
        *LIST_PUSH(compiler->arena, &compiler->request->members) = spec;
    }
    return true;
}

/* Tasks ask for a pool as if it were a role, so a member outside the pool with that role would take them. */
static bool check_role(const Compiler *compiler, const DeclaredMember *declared, GError **error)
{
    const char *role = declared->member.settings.role;
    const DeclaredMember *pool = role ? find_declared(compiler, role, NULL) : NULL;
    return !pool || pool == declared || pool->member_hosts.items[0].size == 1 ||
           fail(error, ERROR_INVALID, "its role '%s' is also the name of a pool; rename the pool", role);
}

static void note_unused_agent(const Compiler *compiler)
{
    const MemberSettings *flags = &compiler->input.preferences->flags.member;
    LIST_EACH (declared, compiler->declared_members)
        if (!declared->is_absent && !agent_is_shell(declared->member.settings.agent))
            return;
    if (flags->argv.len || flags->model || (flags->agent && !agent_is_shell(flags->agent)))
        *LIST_PUSH(compiler->arena, compiler->notes) =
            "no agent is used: all members of this blueprint are `shell`";
}

static bool check_agents_flag(const Compiler *compiler, GError **error)
{
    LIST_EACH (declared, compiler->declared_members)
        if (declared->member.each_agent)
            return true;
    return !compiler->input.preferences->flags.run.agents.len ||
           fail(error, ERROR_INVALID,
                "--agents: %s has no member with `each_agent`; use `lead run contest`, or --agent for one "
                "agent",
                compiler->input.blueprint->name);
}

bool members_compile(Compiler *compiler, GError **error)
{
    if (!declare_members(compiler, error) || !check_agents_flag(compiler, error) ||
        !configure_members(compiler, error) || !member_hosts_compile(compiler, error) ||
        !size_pools(compiler, error) || !workspaces_compile(compiler, error))
        return false;
    note_unused_agent(compiler);
    g_autoptr(GHashTable) used_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (declared, compiler->declared_members) {
        if (!check_role(compiler, declared, error))
            return blame_member(compiler, declared, error);
        LIST_EACH (member_host, declared->member_hosts)
            if (!declared->is_absent && !add_members(compiler, declared, member_host, used_names, error))
                return blame_member(compiler, declared, error);
    }
    return true;
}

#define LEAD_AGENT_NAME "lead-agent"
#define LEAD_ROLE "lead"

static bool make_lead_settings(const Compiler *compiler, MemberSettings *lead, GError **error)
{
    const Settings *settings = &compiler->input.preferences->all;
    MemberSettings defaults = settings->member;
    defaults.prompt = NULL;
    defaults.plan = false;
    defaults.hosts = (TextList){0};
    /* The default model may be one that only the workers' agent knows. */
    if (!agent_is(defaults.agent, settings->run.lead))
        defaults.model = NULL;
    *lead = member_settings_complete(
        (MemberSettings){.agent = settings->run.lead, .role = LEAD_ROLE, .read_only = true}, &defaults);
    if (agent_is_shell(lead->agent))
        return fail(error, ERROR_INVALID, "a `shell` member reads no messages; name an agent");
    LIST_EACH (member, compiler->request->members)
        if (name_equal(member->name, LEAD_AGENT_NAME))
            return fail(error, ERROR_INVALID,
                        "the blueprint has a member named " LEAD_AGENT_NAME "; rename it");
    RoleResolver *resolver = compiler->input.resolver;
    return member_settings_check(lead, error) && (!resolver || (role_resolver_fill(resolver, lead, error) &&
                                                                role_resolver_finish(resolver, lead, error)));
}

/* As a member, the lead agent runs under the host, so the run does not depend on the `lead` process. */
bool members_add_lead(Compiler *compiler, GError **error)
{
    MemberSettings settings;
    if (!compiler->input.preferences->all.run.lead)
        return true;
    if (!members_have_agents(compiler->request->members)) {
        if (compiler->input.preferences->flags.run.lead)
            *LIST_PUSH(compiler->arena, compiler->notes) =
                "no lead agent is started: `shell` members ask nothing";
        return true;
    }
    if (!make_lead_settings(compiler, &settings, error)) {
        g_prefix_error(error, "--lead: ");
        return false;
    }
    MemberSpec spec = member_settings_spec(LEAD_AGENT_NAME, &settings, compiler->arena);
    spec.leads = true;
    *LIST_PUSH(compiler->arena, &compiler->request->members) = spec;
    return true;
}
