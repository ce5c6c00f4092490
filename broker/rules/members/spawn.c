#include "broker/rules/members/spawn.h"

#include "broker/rules/core/handlers.h"
#include "broker/rules/members/fallback.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/invitation.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"
#include "schemas/budget.h"
#include "schemas/duties.h"
#include "schemas/grants.h"
#include "schemas/names.h"
#include "schemas/runtime.h"

bool member_check_spec(Context *ctx, const MemberSpec *spec, GError **error)
{
    bool is_shell = agent_is_shell(spec->agent);
    if (agent_needs_argv(spec->agent) && (!spec->argv.len || !*spec->argv.items[0]))
        return fail(error, ERROR_INVALID, "%s: a %s agent needs a program, after `--`", spec->name,
                    spec->agent);
    if (is_shell && spec->argv.len)
        return fail(error, ERROR_INVALID, "%s: a shell member takes no program; it runs its tasks' commands",
                    spec->name);
    if (is_shell && spec->plan)
        return fail(error, ERROR_INVALID, "%s: a shell member cannot make plans", spec->name);
    if (spec->manual && (spec->hosts.len || spec->runtime == RUNTIME_TMUX))
        return fail(error, ERROR_INVALID, "%s: a manual member runs wherever you start it", spec->name);
    if (spec->worktree && (!ctx->team->has_code || spec->dir))
        return fail(error, ERROR_INVALID, "%s: a worktree needs the team's repository, and no `dir`",
                    spec->name);
    return name_check_for_member(spec->name, error) && fallback_check_spec(spec, error) &&
           grants_check(GRANTS_OF(spec), error) &&
           runtime_check(spec->runtime, spec->sandbox, &spec->container, error) &&
           budget_check_member(&ctx->team->spec, spec, error) && hosts_check(ctx, spec->hosts, error);
}

static Member *add_member(Context *ctx, const char *name)
{
    int64_t id = ++ctx->team->members;
    Member *member = record_ensure(ctx, TEAM_KEY(ctx, TABLE_MEMBERS, id), &MEMBER_TYPE);
    member->id = id;
    store_put_number(ctx->store, member_name_key(ctx->team->id, name), id);
    root_get(ctx)->live_members++;
    record_changed(ctx, root_get(ctx));
    return member;
}

Member *member_declare(Context *ctx, const MemberSpec *spec, GError **error)
{
    if (!member_check_spec(ctx, spec, error))
        return NULL;
    int64_t same_name_id = store_get_number(ctx->store, member_name_key(ctx->team->id, spec->name));
    if (!same_name_id && !broker_check_member_limit(ctx, 1, error))
        return NULL;
    Member *member = same_name_id ? member_get(ctx, same_name_id) : add_member(ctx, spec->name);
    if (same_name_id && !member_has_ended(member)) {
        error_set(error, ERROR_CONFLICT, "team %s already has a member named %s", ctx->team->spec.name,
                  member->spec.name);
        return NULL;
    }
    member->spec = *spec;
    member->switching.first_agent = NULL;
    member->switching.handover_due = false;
    ctx->pending.by_role = NULL;
    member->spec.sandbox = member_sandbox(spec);
    if (spec->leads)
        ctx->team->deputy = member->id;
    if (!ctx->team->agents_write && !agent_is_shell(spec->agent) && member->spec.sandbox != SANDBOX_NONE &&
        !spec->read_only) {
        ctx->team->agents_write = true;
        /* The other members' gates and hooks now run in a sandbox, which an old host may not support. */
        ctx->pending.review_lanes = ctx->pending.reconsider = true;
    }
    if (!ctx->team->remote && selector_matches_joined_host(ctx, spec->hosts)) {
        ctx->team->remote = true;
        hosts_adjust_lease(ctx);
    }
    if (spec->worktree && (spec->manual || selector_matches_joined_host(ctx, spec->hosts))) {
        ctx->team->code.needs_base = true;
        host_changed(ctx, host_get(ctx, ctx->team->host));
    }
    member_event(ctx, member, EVENT_MEMBER_ADDED, spec->role);
    member_revive(ctx, member);
    return member;
}

static bool has_name(GHashTable *names, const char *name)
{
    g_autofree char *folded = name ? name_fold(name) : NULL;
    return folded && g_hash_table_contains(names, folded);
}

/*
 * If a message started a member before its task did, the member would know only the team's goal, and might
 * begin to work on that.
 */
void members_await_tasks(Context *ctx, NewTaskList tasks)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) roles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (task, tasks) {
        if (task->spec.assignee)
            g_hash_table_add(names, name_fold(task->spec.assignee));
        else if (task->spec.role)
            g_hash_table_add(roles, name_fold(task->spec.role));
    }
    for (int64_t id = 1; id <= ctx->team->members; id++) {
        Member *member = member_get(ctx, id);
        const MemberSpec *spec = &member->spec;
        member->scheduling.awaits_task =
            !spec->leads &&
            (has_name(names, spec->name) || has_name(roles, spec->role) || has_name(roles, spec->pool));
        record_changed(ctx, member);
    }
}

/* The merger runs the setup and the gates on this member's work too. */
static void share_grants_with_merger(Context *ctx, const MemberSpec *spec)
{
    if (!member_writes_code(spec) || grants_are_empty(GRANTS_OF(spec)))
        return;
    for (int64_t id = 1; id <= ctx->team->members; id++) {
        Member *merger = member_get(ctx, id);
        if (!merger->spec.merges)
            continue;
        GRANTS_ADD(&merger->spec, GRANTS_OF(spec), ctx->arena);
        member_changed(ctx, merger);
    }
}

HANDLER(member_spawn, MemberSpawn, Member)
{
    if (ctx->team->state != TEAM_RUNNING)
        return fail(error, ERROR_CONFLICT, "team %s is stopping", ctx->team->spec.name);
    Member *member = member_declare(ctx, &request->spec, error);
    if (!member || (member->spec.manual && !invitation_add_for_member(ctx, member, request->key, error)))
        return false;
    share_grants_with_merger(ctx, &member->spec);
    member->scheduling.spawned = true;
    member_changed(ctx, member);
    team_settle(ctx);
    *reply = *member;
    return true;
}

static bool has_reached(const Member *member, Milestone milestone)
{
    if (milestone == MILESTONE_STARTED)
        return member->lifecycle != LIFE_STARTING && member->scheduling.roster != ROSTER_BACKING_OFF;
    if (milestone == MILESTONE_RELAYED)
        return !member->conversation.relay_due || member->lifecycle != LIFE_RUNNING || member->waiting_for;
    return milestone != MILESTONE_ANSWERED || !member_is_leaving(member);
}

HANDLER(member_get, MemberGet, Member)
{
    const Member *member = member_find(ctx, request->name, error);
    if (!member)
        return false;
    *reply = *member;
    return has_reached(member, request->until) || wait_for(ctx, TOPIC_MEMBER, member->id);
}

HANDLER(list_members, ListMembers, MemberPage)
{
    Page page = {0};
    for (int64_t id = request->after; id < ctx->team->members && !(reply->more = page_is_full(&page)); id++) {
        Member *member = LIST_PUSH(ctx->arena, &reply->members);
        *member = *member_get(ctx, id + 1);
        page_add(&page, &MEMBER_TYPE, member);
        member->spec.prompt = NULL;
    }
    return true;
}

HANDLER(member_interrupt, MemberInterrupt, Member)
{
    Member *member = member_find(ctx, request->name, error);
    if (!member)
        return false;
    if (member->scheduling.roster != ROSTER_WORKING)
        return fail(error, ERROR_CONFLICT, "%s is %s, so there is no turn to end", member->spec.name,
                    enum_name(&MEMBER_STATE_TYPE, member->state));
    member->interrupts++;
    member_event(ctx, member, EVENT_MEMBER_INTERRUPTED, NULL);
    member_changed(ctx, member);
    *reply = *member;
    return true;
}
