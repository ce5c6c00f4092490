#include "broker/rules/access/access.h"

#include "base/suggest.h"
#include "base/text_list.h"
#include "broker/rules/access/actor.h"
#include "broker/rules/access/model_lead.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"

enum {
    MAX_LISTED_TEAMS = 10,
    MAX_TEAMS_TO_SUGGEST_FROM = 1000,
};

/* Lists the names of the teams whose ids are the last numbers of the keys with this prefix. */
static const char *list_team_names(Context *ctx, Key prefix)
{
    const char *names = "";
    int count = 0;
    SCAN_EACH (scan, ctx->store, scan_all(prefix)) {
        const Team *team = team_get(ctx, key_last_number(&scan.key));
        if (!caller_may_use(ctx, team))
            continue;
        if (count++ == MAX_LISTED_TEAMS)
            return arena_printf(ctx->arena, "%s and more", names);
        names = arena_printf(ctx->arena, "%s%s%s", names, *names ? ", " : "", team->spec.name);
    }
    return names;
}

static bool find_by_name(Context *ctx, const char *name, int64_t *id, GError **error)
{
    *id = store_get_number(ctx->store, team_name_key(ctx, name));
    if (*id)
        return true;
    Suggestion nearest = {.typed = name};
    Key teams = KEY(NO_TEAM, TABLE_TEAMS);
    int64_t last_skipped_id = MAX(root_get(ctx)->teams - MAX_TEAMS_TO_SUGGEST_FROM, 0);
    SCAN_EACH (scan, ctx->store, scan_after(teams, key_with_number(teams, last_skipped_id)))
        suggestion_consider(&nearest, team_get(ctx, key_last_number(&scan.key))->spec.name);
    return fail(error, ERROR_NOT_FOUND, "there is no team named '%.80s'%s", name,
                nearest.best ? arena_take(ctx->arena, suggestion_phrase(&nearest))
                             : "; `lead team list` shows them");
}

/* A limited lead can name any directory, and its team must not become the one that another lead means there.
 */
static bool may_be_implied(Context *ctx, const Scan *scan)
{
    const char *owner = team_get(ctx, key_last_number(&scan->key))->owner;
    return g_strcmp0(owner, ctx->caller.hosts.len ? caller_person_key(ctx) : NULL) == 0;
}

/* Finds the directory's only live team or, if it has none, its newest archived team. `*id` may stay 0. */
static bool find_in_directory(Context *ctx, const char *directory, int64_t *id, GError **error)
{
    int64_t directory_hash = text_hash(directory);
    SCAN_EACH (scan, ctx->store, scan_all(KEY(NO_TEAM, TABLE_LIVE, directory_hash))) {
        if (!may_be_implied(ctx, &scan))
            continue;
        if (*id)
            return fail(error, ERROR_CONFLICT,
                        "several teams are live in this directory: %s; choose with --team",
                        list_team_names(ctx, scan.prefix));
        *id = key_last_number(&scan.key);
    }
    if (*id)
        return true;
    SCAN_EACH (scan, ctx->store, scan_all(KEY(NO_TEAM, TABLE_PLACES, directory_hash)))
        if (may_be_implied(ctx, &scan))
            *id = key_last_number(&scan.key);
    return true;
}

static bool find_by_directory(Context *ctx, const TeamChoice *choice, int64_t *id, GError **error)
{
    char *folder = arena_text(ctx->arena, choice->directory ? choice->directory : "");
    for (;;) {
        if (!find_in_directory(ctx, folder, id, error))
            return false;
        if (*id)
            return true;
        char *slash = strrchr(folder, '/');
        if (!choice->top || !slash || (size_t)(slash - folder) < strlen(choice->top))
            break;
        *slash = '\0';
    }
    const char *live_names = list_team_names(ctx, KEY(NO_TEAM, TABLE_LIVE));
    if (*live_names)
        return fail(error, ERROR_NOT_FOUND, "no team was made in this directory; choose with --team: %s",
                    live_names);
    return fail(
        error, ERROR_NOT_FOUND,
        "no team was made in this directory; `lead run BLUEPRINT` or `lead team create NAME` makes one");
}

static bool enter_chosen_team(Context *ctx, const TeamChoice *choice, TeamScope scope, GError **error)
{
    int64_t id = choice->team_id;
    if (id && !rules_know_team(ctx->store, id))
        return fail(error, ERROR_NOT_FOUND, "the team has been purged");
    if (!id && !(choice->team ? find_by_name(ctx, choice->team, &id, error)
                              : find_by_directory(ctx, choice, &id, error)))
        return false;
    team_enter(ctx, id);
    const char *name = ctx->team->spec.name;
    if (!caller_may_use(ctx, ctx->team))
        return fail(error, ERROR_FORBIDDEN,
                    "team %s is another lead's, and a lead that is limited to some hosts has only its own",
                    name);
    return scope == SCOPE_ANY_TEAM || ctx->team->state != TEAM_ARCHIVED ||
           fail(error, ERROR_CONFLICT, "team %s is archived; `lead resume --team %s` reopens it", name, name);
}

static bool identify_caller(Context *ctx, GError **error)
{
    if (!ctx->command->key) {
        ctx->caller.caller = CALLER_BROKER;
        return true;
    }
    const Identity *identity = identity_find(ctx, ctx->command->key);
    if (!identity || identity->revoked)
        return fail(error, ERROR_REVOKED, "%s", identity ? identity->revoked : UNKNOWN_KEY_MESSAGE);
    ctx->caller = *identity;
    /* A model has the limits of the person who admitted it. */
    const Identity *patron = identity->patron ? identity_find(ctx, identity->patron) : NULL;
    if (patron) {
        ctx->caller.read_only = patron->read_only;
        ctx->caller.hosts = patron->hosts;
    }
    return true;
}

static bool check_lead_limits(const Context *ctx, const OpType *op, GError **error)
{
    if (ctx->caller.read_only && !op->open_to_read_only)
        return fail(error, ERROR_FORBIDDEN,
                    "this lead was invited with --read-only, so it may not ask for %s", op->name);
    return !ctx->caller.hosts.len || op->open_to_some_hosts ||
           fail(error, ERROR_FORBIDDEN, "this lead is limited to the hosts %s, so it may not ask for %s",
                text_list_join(ctx->arena, ctx->caller.hosts), op->name);
}

/* A host may upload for a team if it is the team's local host, or has had one of its worktrees. */
static bool host_may_upload(Context *ctx, int64_t host)
{
    return ctx->team->has_code &&
           (host == ctx->team->host || store_has_any(ctx->store, TEAM_KEY(ctx, TABLE_WORKTREE_HOSTS, host)));
}

/* A host chooses a team only by id, so that no refusal reveals a team's name to it. */
static bool enter_as_host(Context *ctx, GError **error)
{
    int64_t team = ctx->command->request.choice.team_id;
    if (!team || !rules_know_team(ctx->store, team))
        return fail(error, ERROR_NOT_FOUND, "the team has been purged");
    team_enter(ctx, team);
    return host_may_upload(ctx, ctx->caller.host) ||
           fail(error, ERROR_FORBIDDEN, "this host has had no worktree of that team");
}

/* These requests would tell an isolated member of the others, or leave something for them to find. */
static bool is_closed_to_isolated(Op op)
{
    return op == OP_LIST_MEMBERS || op == OP_LOCK_TAKE || op == OP_STATE_PUT || op == OP_TASK_ADD;
}

bool access_check(Context *ctx, const OpType *op, GError **error)
{
    if (!identify_caller(ctx, error) || !check_lead_limits(ctx, op, error))
        return false;
    if (op->writes)
        ctx->actor = actor_name(ctx, &ctx->caller);
    if (deputy_enter_as_lead(ctx, (Op)(op - OPS)))
        return true;
    if (!caller_may(op->callers, ctx->caller.caller))
        return fail(error, ERROR_FORBIDDEN, "a %s's key may not ask for %s",
                    enum_name(&CALLER_TYPE, ctx->caller.caller), op->name);
    if (op->scope == SCOPE_NO_TEAM)
        return true;
    if (ctx->caller.caller == CALLER_HOST)
        return enter_as_host(ctx, error);
    if (ctx->caller.caller != CALLER_WORKER)
        return enter_chosen_team(ctx, &ctx->command->request.choice, op->scope, error);
    team_enter(ctx, ctx->caller.team);
    ctx->self = member_get(ctx, ctx->caller.member);
    return !ctx->self->spec.isolated || !is_closed_to_isolated((Op)(op - OPS)) ||
           fail(error, ERROR_FORBIDDEN,
                "you work alone, so you cannot list members, lock paths, write the scratchpad or add tasks");
}

HANDLER(lead_admit, LeadAdmit, Nothing)
{
    Root *root = root_get(ctx);
    TextList before = text_list_concat(ctx->arena, root->other_leads,
                                       (TextList){&root->lead_key, root->lead_key != NULL, 1});
    TextList after =
        text_list_concat(ctx->arena, request->others, (TextList){(const char **)&request->key, 1, 1});
    root->lead_key = request->key;
    root->other_leads = request->others;
    record_changed(ctx, root);
    LIST_EACH (key, before)
        if (!text_list_has(after, *key))
            identity_forget(ctx, *key);
    LIST_EACH (key, after)
        if (!text_list_has(before, *key) &&
            !identity_add(ctx, &(Identity){.key = *key, .caller = CALLER_LEAD}, error))
            return false;
    return true;
}
