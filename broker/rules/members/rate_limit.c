#include "broker/rules/members/rate_limit.h"

#include "base/clock.h"
#include "base/text_list.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/fallback.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"
#include "schemas/tiers.h"

#define FIRST_WAIT (2 * SECOND)
/*
 * A limit that holds for longer than this is called lasting. A lasting limit is retried at this interval,
 * because it may be lifted early.
 */
#define LONGEST_WAIT (5 * MINUTE)

enum {
    /*
     * The most limits of one account, and the most models of one limit. Shims report both, so the lists need
     * a bound.
     */
    MAX_SCOPES = 32,
};

/*
 * Returns a hash of the member's agent, host and program. Returns 0 if the member has not been placed and
 * could start on several hosts.
 */
static int64_t account_of(Context *ctx, const Member *member)
{
    const char *host = member->host_id ? member->host : only_host_name_for(ctx, member);
    bool names_program = agent_needs_argv(member->spec.agent);
    return host ? text_hash(arena_printf(ctx->arena, "%s\n%s\n%s", context_fold_name(ctx, member->spec.agent),
                                         host, names_program ? member->spec.argv.items[0] : ""))
                : 0;
}

static Key account_key(Context *ctx, int64_t account)
{
    return TEAM_KEY(ctx, TABLE_BACK_OFFS, account);
}

static BackOff *back_off_find(Context *ctx, const Member *member)
{
    if (!ctx->team->met_limit || !agent_converses(member->spec.agent))
        return NULL;
    return record_find(ctx, account_key(ctx, account_of(ctx, member)), &BACK_OFF_TYPE);
}

static bool covers_model(const RateLimit *limit, const char *model)
{
    return !limit->models.len || text_list_has(limit->models, model ? model : "") ||
           model_is_in_family(model, limit->family);
}

const RateLimit *rate_limit_for(Context *ctx, const Member *member)
{
    const BackOff *back_off = back_off_find(ctx, member);
    if (!back_off || !back_off->deadline)
        return NULL;
    const char *model = member_next_model(ctx, member);
    const RateLimit *found = NULL;
    LIST_EACH (limit, back_off->limits)
        if (limit->holds && limit->prober != member->id && covers_model(limit, model) &&
            !(found && found->lasts))
            found = limit;
    return found;
}

static void account_changed(Context *ctx, int64_t account, BackOff *back_off)
{
    int64_t wait = 0;
    LIST_EACH (limit, back_off->limits) {
        int64_t left = MAX(limit->next_try - ctx->command->clock, 1);
        if (limit->holds && (!wait || left < wait))
            wait = left;
    }
    timer_move(ctx, TIMER_RATE_LIMIT, account, &back_off->deadline, wait);
    record_changed(ctx, back_off);
    team_touch(ctx);
}

static bool is_same_limit(const RateLimit *limit, const TurnEnd *end)
{
    if (!end->limits_model || !limit->models.len)
        return !end->limits_model && !limit->models.len;
    return end->model_family ? g_strcmp0(limit->family, end->model_family) == 0
                             : !limit->family && covers_model(limit, end->model);
}

/* This also copies the list, so the caller may change it in place without changing the store's cache. */
static void drop_old_limits(Context *ctx, BackOff *back_off)
{
    RateLimitList kept = {0};
    LIST_EACH (limit, back_off->limits)
        if (limit->holds || ctx->command->clock < MAX(limit->next_try, limit->reset) + LONGEST_WAIT)
            *LIST_PUSH(ctx->arena, &kept) = *limit;
    back_off->limits = kept;
}

static RateLimit *find_or_add_limit(Context *ctx, BackOff *back_off, const TurnEnd *end)
{
    drop_old_limits(ctx, back_off);
    RateLimit *found = NULL;
    LIST_EACH (limit, back_off->limits)
        if (is_same_limit(limit, end))
            found = limit;
    if (!found && back_off->limits.len == MAX_SCOPES) {
        found = back_off->limits.items;
        *found = (RateLimit){.family = end->model_family};
    } else if (!found) {
        found = LIST_PUSH(ctx->arena, &back_off->limits);
        found->family = end->model_family;
    }
    const char *model = end->model ? end->model : "";
    /* A full list is emptied to keep it bounded. */
    if (found->models.len == MAX_SCOPES)
        found->models = (TextList){0};
    if (end->limits_model)
        found->models = text_list_union(found->models, (TextList){&model, 1, 1}, ctx->arena);
    return found;
}

static int64_t back_off_delay(int64_t strikes)
{
    int64_t wait = FIRST_WAIT;
    while (strikes-- > 0 && wait < LONGEST_WAIT)
        wait *= 2;
    return MIN(wait, LONGEST_WAIT);
}

static const char *describe_limit(Context *ctx, const RateLimit *limit, const TurnEnd *end, int64_t wait)
{
    const char *scope = !limit->models.len ? ""
                        : limit->family    ? limit->family
                        : end->model       ? end->model
                                           : "the default model";
    const char *until = arena_take(ctx->arena, time_format(ctx->command->now + wait));
    bool has_end = !limit->lasts || end->retry_after > LONGEST_WAIT;
    return arena_printf(ctx->arena, "a rate limit%s%s%s%s: %s", *scope ? " on " : "", scope,
                        has_end ? ", until " : "", has_end ? until : "", end->rate_limit);
}

const char *rate_limit_describe(Context *ctx, const RateLimit *limit)
{
    return limit->lasts ? arena_printf(ctx->arena, "%s (tried again every %s, or now with `lead lift`)",
                                       limit->reason, context_format_duration(ctx, LONGEST_WAIT))
                        : limit->reason;
}

static const char *waiting_member_names(Context *ctx, const RateLimit *limit)
{
    TextList names = {0};
    for (int64_t id = 1; id <= ctx->team->members && names.len < MAX_SCOPES; id++) {
        const Member *member = member_get(ctx, id);
        if (member->hold == HOLD_RATE_LIMIT && rate_limit_for(ctx, member) == limit)
            *LIST_PUSH(ctx->arena, &names) = member->spec.name;
    }
    return names.len ? text_list_join(ctx->arena, names) : NULL;
}

/* Extends the wait for a limit that has ended a turn. Returns whether the lead should be told. */
static bool extend_wait(Context *ctx, RateLimit *limit, const TurnEnd *end)
{
    int64_t clock = ctx->command->clock;
    bool is_new_try = !limit->holds || limit->prober, was_lasting = limit->lasts, is_first = !limit->strikes;
    /*
     * Members whose turns were under way when the wait began report the same limit, which must not extend the
     * wait.
     */
    if (!is_new_try && MAX(limit->next_try, limit->reset) + FIRST_WAIT >= clock + end->retry_after)
        return false;
    /*
     * If the vendor's reset time has passed and the limit still holds, back off as if no time had been given.
     */
    int64_t shortest_wait = is_new_try && limit->reset <= clock ? back_off_delay(limit->strikes) : FIRST_WAIT;
    int64_t wait = MAX(end->retry_after, shortest_wait);
    limit->waited = MIN(limit->waited + (is_new_try ? wait : 0), LONGEST_DURATION);
    limit->lasts |= MAX(limit->waited, wait) > LONGEST_WAIT;
    limit->strikes += is_new_try;
    limit->holds = true;
    limit->prober = 0;
    limit->reset = end->retry_after ? clock + end->retry_after : 0;
    limit->next_try = clock + MIN(limit->lasts && !end->retry_after ? LONGEST_WAIT : wait, LONGEST_WAIT);
    limit->reason = describe_limit(ctx, limit, end, wait);
    if (!was_lasting)
        member_event(ctx, ctx->self, EVENT_RATE_LIMITED, limit->reason);
    return is_first || limit->lasts != was_lasting;
}

void rate_limit_hit(Context *ctx, const TurnEnd *end)
{
    const Member *self = ctx->self;
    const char *agent = self->spec.agent;
    int64_t account = account_of(ctx, self);
    BackOff *back_off = record_ensure(ctx, account_key(ctx, account), &BACK_OFF_TYPE);
    RateLimit *limit = find_or_add_limit(ctx, back_off, end);
    bool should_tell_lead = extend_wait(ctx, limit, end);
    ctx->team->met_limit = true;
    account_changed(ctx, account, back_off);
    member_holds_update(ctx);
    const char *names = should_tell_lead ? waiting_member_names(ctx, limit) : NULL;
    if (names)
        mail_notify_lead(ctx, arena_printf(ctx->arena, "%s (%s on %s) must wait for %s", names, agent,
                                           self->host, rate_limit_describe(ctx, limit)));
}

void rate_limit_note_success(Context *ctx, bool whole_turn)
{
    const Member *self = ctx->self;
    BackOff *back_off = back_off_find(ctx, self);
    if (!back_off || !back_off->limits.len)
        return;
    drop_old_limits(ctx, back_off);
    bool was_probing = false;
    LIST_EACH (limit, back_off->limits) {
        /*
         * Only the prober's success ends a wait, because another member's request may have begun before the
         * wait did.
         */
        if (limit->holds ? limit->prober != self->id : !covers_model(limit, member_next_model(ctx, self)))
            continue;
        was_probing |= limit->holds;
        limit->strikes = whole_turn || limit->lasts ? 0 : limit->strikes;
        limit->holds = limit->lasts = false;
        limit->waited = limit->reset = limit->prober = 0;
    }
    account_changed(ctx, account_of(ctx, self), back_off);
    if (was_probing)
        member_holds_update(ctx);
}

/*
 * Chooses the prober, which is the one member that tests whether the limit is over. It is a member that waits
 * for this limit and has a turn to take. Returns 0 if there is none.
 */
static int64_t choose_prober(Context *ctx, const RateLimit *limit)
{
    for (int64_t id = 1; id <= ctx->team->members; id++) {
        const Member *member = member_get(ctx, id);
        if (member->hold == HOLD_RATE_LIMIT && !member_is_leaving(member) &&
            (claim_needs_turn(&member->claim) || mailbox_get(ctx, id)->direct) &&
            rate_limit_for(ctx, member) == limit)
            return id;
    }
    return 0;
}

void rate_limits_expire(Context *ctx, int64_t account)
{
    BackOff *back_off = record_need(ctx, account_key(ctx, account), &BACK_OFF_TYPE);
    drop_old_limits(ctx, back_off);
    LIST_EACH (limit, back_off->limits) {
        if (!limit->holds || limit->next_try > ctx->command->clock)
            continue;
        /* If the last prober has not been refused by now, the limit is over. */
        limit->prober = limit->lasts && !limit->prober ? choose_prober(ctx, limit) : 0;
        limit->holds = limit->prober != 0;
        limit->next_try = ctx->command->clock + (limit->holds ? LONGEST_WAIT : 0);
    }
    account_changed(ctx, account, back_off);
    member_holds_update(ctx);
}

static Scan scan_accounts(Context *ctx)
{
    return scan_all(TEAM_KEY(ctx, TABLE_BACK_OFFS));
}

bool rate_limits_remain(Context *ctx)
{
    SCAN_EACH (scan, ctx->store, scan_accounts(ctx))
        if (((BackOff *)record_need(ctx, scan.key, &BACK_OFF_TYPE))->deadline)
            return true;
    return false;
}

void rate_limits_clear(Context *ctx)
{
    SCAN_EACH (scan, ctx->store, scan_accounts(ctx)) {
        BackOff *back_off = record_need(ctx, scan.key, &BACK_OFF_TYPE);
        back_off->limits = (RateLimitList){0};
        account_changed(ctx, key_last_number(&scan.key), back_off);
    }
}

HANDLER(limits_lift, LimitsLift, MemberPage)
{
    for (int64_t id = 1; id <= ctx->team->members && reply->members.len < LIMIT_PAGE_ITEMS; id++) {
        const Member *member = member_get(ctx, id);
        if (member->hold != HOLD_RATE_LIMIT)
            continue;
        *LIST_PUSH(ctx->arena, &reply->members) = *member;
        reply->members.items[reply->members.len - 1].spec.prompt = NULL;
    }
    rate_limits_clear(ctx);
    member_holds_update(ctx);
    return true;
}
