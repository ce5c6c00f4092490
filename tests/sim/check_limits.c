/*
 * A rate limit holds only the members that it covers, and never for ever. A fallback costs a member nothing.
 */
#include "base/text_list.h"
#include "tests/sim/checks.h"

static bool has_timer(const Change *change, const TeamRecords *team)
{
    LIST_EACH (timer, change->after->timers)
        if (timer->kind == TIMER_RATE_LIMIT && timer->team == team->team.id)
            return true;
    return false;
}

static void check_new_hold(const Change *change, const TeamRecords *after, const Member *member)
{
    const TurnEnd *end = change_request(change, after, OP_TURN_END);
    const Member *worker = end && end->rate_limit ? change_worker(change, NULL) : NULL;
    /* A task or a start may bring a member under an earlier limit. */
    if (!worker || member->id == worker->id || member->claim.task || member->lifecycle != LIFE_RUNNING)
        return;
    REQUIRE(change->world,
            agent_is(member->spec.agent, worker->spec.agent) && g_str_equal(member->host, worker->host) &&
                (!end->limits_model || g_strcmp0(member->spec.model, end->model) == 0),
            "%s waits for a limit that does not cover it", member->spec.name);
}

static void check_switch(const Change *change, const TeamRecords *before, const TeamRecords *after,
                         const Member *member)
{
    const Member *old = member_in(before, member->id);
    const char *name = member->spec.name;
    bool was_listed = false;
    LIST_EACH (next, old->spec.fallback)
        was_listed |= agent_is(next->agent, member->spec.agent);
    REQUIRE(change->world, was_listed && member->spec.fallback.len < old->spec.fallback.len,
            "P8: %s fell back to an agent that nobody gave it", name);
    LIST_EACH (host, after->hosts)
        REQUIRE(change->world,
                host->id != member->host_id || host->team ||
                    text_list_has(host->terms.agents, member->spec.agent),
                "P8: %s fell back to an agent that its host does not allow", name);
    REQUIRE(change->world, member->renewals > old->renewals && after->team.messages > before->team.messages,
            "%s fell back, and its shim or the lead is not told", name);
    const TurnEnd *end = change_request(change, after, OP_TURN_END);
    if (end && end->outcome == TURN_POSTPONED && old->claim.task)
        REQUIRE(change->world,
                member->claim.fence == old->claim.fence &&
                    task_in(after, old->claim.task)->attempts == task_in(before, old->claim.task)->attempts,
                "%s lost its claim or an attempt when it fell back", name);
}

void check_limit_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    LIST_EACH (member, after->members) {
        const Member *old = member_in(before, member->id);
        bool is_held = member->hold == HOLD_RATE_LIMIT;
        REQUIRE(change->world, !is_held || has_timer(change, after), "P5: %s waits for a limit for ever",
                member->spec.name);
        REQUIRE(change->world, !is_held || !change_request(change, after, OP_LIMITS_LIFT),
                "%s waits for a limit that was lifted", member->spec.name);
        /* A merge brings back the members that a person had given. */
        size_t given = old && !change_request(change, after, OP_MEMBER_SPAWN) ? old->spec.fallback.len : 0;
        if (!old || is_gone(old))
            REQUIRE(change->world,
                    change_is_by_person(change) || is_gone(member) || member->spec.fallback.len <= given,
                    "P8: no person gave %s its fallback", member->spec.name);
        else if (!agent_is(member->spec.agent, old->spec.agent) ||
                 member->spec.fallback.len != old->spec.fallback.len)
            check_switch(change, before, after, member);
        else if (is_held && !old->hold)
            check_new_hold(change, after, member);
    }
}
