#include "broker/rules/members/placement.h"

#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text_list.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/invitation.h"
#include "schemas/levels.h"
#include "schemas/names.h"
#include "schemas/selector.h"
#include "schemas/terms.h"

#define ALL_HOSTS "all"

/* An empty selector matches every host. A name that a joined host has never means the lead's machine. */
static bool host_matches(Context *ctx, const Host *host, TextList selector)
{
    if (!selector.len || host->state == HOST_REVOKED)
        return !selector.len;
    return host_is_joined(host)
               ? selector_matches(selector, host)
               : selector_matches_local(selector, host_named(ctx, host->name) ? NULL : host->name);
}

/* Whether the lead that created the current team, or without a team the caller, may use the host. */
static bool is_within_limit(Context *ctx, const Host *host)
{
    return !host_is_joined(host) ||
           host_matches(ctx, host, ctx->team ? ctx->team->host_limit : ctx->caller.hosts);
}

bool host_is_selected_for(Context *ctx, const Host *host, const Member *member)
{
    return !host_is_joined(host) ||
           (host_matches(ctx, host, member->spec.hosts) && is_within_limit(ctx, host));
}

bool selector_can_match_several(TextList selector)
{
    return selector.len > 1 || (selector.len && !selector_is_name(*selector.items));
}

/* Ignores any limit. Names are looked up, so that a member for each of many hosts needs no scan. */
static HostChoices match_joined_hosts(Context *ctx, TextList selector)
{
    HostChoices hosts = {0};
    bool has_only_names = true;
    LIST_EACH (item, selector)
        has_only_names &= selector_is_name(*item);
    if (!has_only_names) {
        SCAN_EACH (scan, ctx->store, joined_hosts_scan())
            if (host_matches(ctx, host_get(ctx, key_last_number(&scan.key)), selector))
                *LIST_PUSH(ctx->arena, &hosts) = host_get(ctx, key_last_number(&scan.key));
        return hosts;
    }
    GHashTable *seen = selector.len > 1 ? context_new_set(ctx) : NULL;
    LIST_EACH (name, selector) {
        Host *host = host_named(ctx, *name);
        if (host && (!seen || g_hash_table_add(seen, host)))
            *LIST_PUSH(ctx->arena, &hosts) = host;
    }
    return hosts;
}

/* Without a current team, only joined hosts match. */
static HostChoices select_hosts(Context *ctx, TextList selector)
{
    HostChoices hosts = {0}, joined = match_joined_hosts(ctx, selector);
    Host *local = ctx->team ? host_get(ctx, ctx->team->host) : NULL;
    if (local && host_matches(ctx, local, selector))
        *LIST_PUSH(ctx->arena, &hosts) = local;
    LIST_EACH (host, joined)
        if (is_within_limit(ctx, *host))
            *LIST_PUSH(ctx->arena, &hosts) = *host;
    return hosts;
}

static bool refuse_term(Context *ctx, const char *term, GError **error)
{
    Suggestion nearest = {.typed = term};
    SCAN_EACH (scan, ctx->store, joined_hosts_scan()) {
        const Host *host = host_get(ctx, key_last_number(&scan.key));
        if (host->state == HOST_REVOKED && name_equal(host->name, term))
            return fail(error, ERROR_NOT_FOUND, "the host %s was revoked", host->name);
        suggestion_consider(&nearest, host->name);
        LIST_EACH (label, host->labels)
            suggestion_consider(&nearest, arena_printf(ctx->arena, "%s=%s", label->name, label->value));
    }
    if (!root_get(ctx)->joined_hosts)
        return fail(error, ERROR_NOT_FOUND,
                    "no host matches '%.80s': none has joined; `lead host invite NAME` adds one", term);
    return fail(error, ERROR_NOT_FOUND, "no host matches '%.80s'%s", term,
                nearest.best ? arena_take(ctx->arena, suggestion_phrase(&nearest))
                             : "; `lead host list` shows them");
}

static bool selects_any(Context *ctx, TextList selector)
{
    return selector_matches_local(selector, NULL) || select_hosts(ctx, selector).len;
}

/* A negated term must match too, because a misspelt `!env=prod` would select production. */
static bool check_terms(Context *ctx, TextList selector, GError **error)
{
    TextList terms = selector_terms(selector, ctx->arena);
    if (terms.len > LIMIT_PAGE_ITEMS)
        return fail(error, ERROR_LIMIT, "hosts are limited to %d names; use a label", (int)LIMIT_PAGE_ITEMS);
    LIST_EACH (term, terms)
        if (!match_joined_hosts(ctx, (TextList){term, 1, 1}).len && !selects_any(ctx, (TextList){term, 1, 1}))
            return refuse_term(ctx, *term, error);
    return true;
}

bool hosts_check(Context *ctx, TextList selector, GError **error)
{
    if (!selector.len)
        return true;
    if (!selector_check(selector, error) || !check_terms(ctx, selector, error))
        return false;
    LIST_EACH (text, selector) {
        TextList item = {text, 1, 1};
        if (selects_any(ctx, item))
            continue;
        if (!match_joined_hosts(ctx, item).len)
            return fail(error, ERROR_NOT_FOUND, "no host matches '%.200s'; `lead host list` shows them",
                        *text);
        return fail(error, ERROR_FORBIDDEN, "'%.200s' is outside the hosts that this lead may use: %s", *text,
                    text_list_join(ctx->arena, ctx->team ? ctx->team->host_limit : ctx->caller.hosts));
    }
    return true;
}

bool selector_matches_joined_host(Context *ctx, TextList selector)
{
    HostChoices hosts = select_hosts(ctx, selector);
    return hosts.len && host_is_joined(hosts.items[hosts.len - 1]);
}

/*
 * A team's own host is given members before it has reported its level. The host is assumed to be up to date,
 * and is checked when it launches a shim.
 */
static int64_t level_of(const Host *host)
{
    return host->level || host_is_joined(host) ? level_reported(host->level, host->version) : HOST_LEVEL;
}

static const char *why_too_old(Context *ctx, const Host *host, LevelNeed need)
{
    if (level_of(host) >= need.level)
        return NULL;
    if (host->team && !host->member)
        return arena_printf(ctx->arena,
                            "the team's local host on %s runs a squadbus that is too old for %s; upgrade it "
                            "there, then `lead stop` and `lead resume` start a new host",
                            host->name, need.what);
    return arena_printf(ctx->arena,
                        "the host %s runs a squadbus that is too old for %s; upgrade %s and start it again",
                        host->name, need.what, host->name);
}

const char *host_too_old_for(Context *ctx, const Host *host, const Member *member)
{
    const char *why = why_too_old(ctx, host, member_need(&member->spec));
    /*
     * A manual member that reports no release is the user's own program, so squadbus's sandbox does not apply
     * to it.
     */
    if (why || (host->member && !host->version))
        return why;
    return why_too_old(ctx, host, sandbox_need(ctx->team, team_charter(ctx), &member->spec));
}

const char *host_refusal(Context *ctx, const Host *host, const Member *member)
{
    const char *refusal = host_is_joined(host)
                              ? terms_refusal(&host->terms, team_charter(ctx), &member->spec, ctx->arena)
                              : NULL;
    return refusal ? arena_printf(ctx->arena, "the host %s %s", host->name, refusal) : NULL;
}

bool host_suits(Context *ctx, const Host *host, const Lane *lane)
{
    return host_matches(ctx, host, lane->hosts) && (lane->check || !host->terms.audit_only);
}

static const char *why_unsuited(Context *ctx, const Host *host, const Member *member, const Lane *lane)
{
    if (!lane || host_suits(ctx, host, lane))
        return NULL;
    if (!host_matches(ctx, host, lane->hosts))
        return arena_printf(ctx->arena, "%s runs on %s, where the task may not run", member->spec.name,
                            host->name);
    return arena_printf(ctx->arena, "the host %s runs only audits (--audit-only)", host->name);
}

static const char *why_unavailable(Context *ctx, const Host *host, const Member *member)
{
    if (host->state == HOST_DRAINING)
        return arena_printf(ctx->arena, "the host %s is draining", host->name);
    if (host->state != HOST_ONLINE && host_is_joined(host))
        return arena_printf(ctx->arena, "the host %s is offline", host->name);
    if (host->state != HOST_ONLINE)
        return arena_printf(
            ctx->arena,
            "the host %s has sent no beat for %s; `lead attach` restarts it, or `lead resume` "
            "if the team has ended",
            host->name, context_format_duration(ctx, ctx->team->spec.lease));
    /* The release is checked first, because a refusal could name a flag that an old host does not have. */
    const char *too_old = host_too_old_for(ctx, host, member);
    return too_old ? too_old : host_refusal(ctx, host, member);
}

/* Prefers a host with room, then a host that runs more than audits, and then the least busy host. */
static int compare_hosts(const void *first, const void *second)
{
    const Host *a = *(Host *const *)first, *b = *(Host *const *)second;
    int64_t differences[] = {host_is_full(a) - host_is_full(b), a->terms.audit_only - b->terms.audit_only,
                             a->workers - b->workers, a->id - b->id};
    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static HostChoices candidate_hosts(Context *ctx, const Member *member)
{
    HostChoices hosts = {0};
    int64_t fixed_host_id = member->host_id ? member->host_id : member->own_host;
    if (fixed_host_id)
        *LIST_PUSH(ctx->arena, &hosts) = host_get(ctx, fixed_host_id);
    return fixed_host_id || member->spec.manual ? hosts : select_hosts(ctx, member->spec.hosts);
}

HostChoices hosts_for(Context *ctx, const Member *member, const Lane *lane, const char **reason)
{
    HostChoices candidates = candidate_hosts(ctx, member), hosts = {0};
    const char *why = member->spec.manual
                          ? "it starts when you run the command that `lead spawn --manual` printed"
                          : "the hosts that it may run on have all been revoked, or have left";
    bool suited_any = false;
    LIST_EACH (host, candidates) {
        const char *unsuited = why_unsuited(ctx, *host, member, lane);
        const char *refusal = unsuited || member->key ? unsuited : why_unavailable(ctx, *host, member);
        if (!refusal)
            *LIST_PUSH(ctx->arena, &hosts) = *host;
        else if (!suited_any)
            why = refusal;
        suited_any |= !unsuited;
    }
    if (hosts.len)
        qsort(hosts.items, hosts.len, sizeof(void *), compare_hosts);
    else if (reason)
        *reason = candidates.len < 2
                      ? why
                      : arena_printf(ctx->arena, "none of its %zu hosts will do: %s", candidates.len, why);
    return hosts;
}

Host *best_host_for(Context *ctx, const Member *member, const char **reason)
{
    HostChoices hosts = hosts_for(ctx, member, NULL, reason);
    return hosts.len ? hosts.items[0] : NULL;
}

const char *only_host_name_for(Context *ctx, const Member *member)
{
    HostChoices hosts = candidate_hosts(ctx, member);
    return hosts.len == 1 ? hosts.items[0]->name : NULL;
}

bool task_is_visible(Context *ctx, const Task *task)
{
    const Member *self = ctx->self;
    if (self && self->spec.isolated)
        return task->holder == self->id || task->assignee_id == self->id ||
               name_equal(task->owner, self->spec.name);
    const Host *host = self && self->host_id ? host_get(ctx, self->host_id) : NULL;
    if (!host || !host_is_joined(host) || task->holder == self->id || task->creator == self->id)
        return true;
    if (task->spec.command)
        return task->attempts ? name_equal(task->host, host->name) : task->assignee_id == self->id;
    return !agent_is_shell(self->spec.agent) && (task->creator || host_matches(ctx, host, task->spec.hosts));
}

static HostList copy_hosts(Context *ctx, HostChoices hosts)
{
    HostList copies = {0};
    LIST_EACH (host, hosts)
        *LIST_PUSH(ctx->arena, &copies) = **host;
    return copies;
}

HANDLER(list_hosts, ListHosts, HostPage)
{
    const char *terms[] = {LOCAL_HOST, ALL_HOSTS};
    reply->hosts = copy_hosts(ctx, select_hosts(ctx, (TextList){terms, 2, 2}));
    return true;
}

HANDLER(list_fleet, ListFleet, FleetPage)
{
    if (request->hosts.len) {
        reply->hosts = copy_hosts(ctx, select_hosts(ctx, request->hosts));
        return hosts_check(ctx, request->hosts, error);
    }
    SCAN_EACH (scan, ctx->store, joined_hosts_scan())
        if (is_within_limit(ctx, host_get(ctx, key_last_number(&scan.key))))
            *LIST_PUSH(ctx->arena, &reply->hosts) = *host_get(ctx, key_last_number(&scan.key));
    if (!ctx->caller.hosts.len)
        reply->invitations = invitations_list(ctx);
    return true;
}
