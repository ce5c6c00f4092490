/* Limited leads (P8), labels, roll-outs, and the claim of a command that outlasts a lease (P7). */
#include "broker/rules/core/identity.h"
#include "tests/sim/checks.h"

/* The identity of the person behind the request; zeroed if there is none. */
static Identity person_of(const Change *change)
{
    Identity identity = {0};
    for (const char *key = change->packet->call->actor->key; key; key = identity.patron)
        if (!store_get(change->store, identity_key(key), &IDENTITY_TYPE, &identity, change->world->arena))
            return (Identity){0};
    return identity;
}

bool change_is_by_limited_lead(const Change *change)
{
    return change->packet->call->actor && person_of(change).hosts.len;
}

void check_lead_limits(const Change *change)
{
    Op op = change->packet->call->op;
    if (change->packet->call->actor->kind != CALLER_LEAD)
        return;
    Identity person = person_of(change);
    REQUIRE(change->world, !person.read_only || !OPS[op].writes, "P8: a read-only lead was granted %s",
            OPS[op].name);
    if (!person.hosts.len)
        return;
    const TeamRecords *team = team_in(change->before, change->packet->call->team);
    bool is_its_own =
        OPS[op].scope == SCOPE_NO_TEAM
            ? !OPS[op].writes || op == OP_TEAM_CREATE || op == OP_MODEL_ADMIT || op == OP_REHEARSE
            : !team || change->applied->team != team->team.id || g_strcmp0(team->team.owner, person.key) == 0;
    REQUIRE(change->world, is_its_own, "P8: a lead with some hosts was granted %s outside its teams",
            OPS[op].name);
}

static void check_placement(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    LIST_EACH (member, after->members) {
        const Member *old = member_in(before, member->id);
        bool is_placed_now = !old || old->host_id != member->host_id;
        LIST_EACH (host, after->hosts)
            if (host->id == member->host_id && !host->team &&
                (is_placed_now || member->scheduling.roster == ROSTER_IDLE))
                REQUIRE(change->world, is_selected(after, member, host),
                        "P8: %s can get work on a host that is not selected for it", member->spec.name);
    }
}

static void check_lapse(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const Call *call = change->packet->call;
    const LeaseLapse *lapse = call->op == OP_LEASE_LAPSE ? call->request : NULL;
    const Member *silent = lapse ? member_with_key(before, lapse->key) : NULL;
    if (!silent || !silent->claim.task)
        return;
    const Task *old = task_in(before, silent->claim.task), *task = task_in(after, silent->claim.task);
    bool cannot_move =
        old->spec.command && !old->spec.check && old->tries.losses == old->spec.max_attempts - 1;
    bool is_kept = task->holder == silent->id && task->fence == old->fence;
    REQUIRE(change->world, !is_kept || cannot_move, "P6: task %" PRId64 " stays with a silent worker",
            old->identity.id);
    REQUIRE(change->world,
            is_kept || !cannot_move || silent->claim.silence_end || silent->lifecycle != LIFE_RUNNING,
            "P7: the command of task %" PRId64 " lost its claim, although it cannot move", old->identity.id);
    REQUIRE(change->world,
            !is_kept || !silent->claim.silence_end ||
                member_in(after, silent->id)->claim.silence_end == silent->claim.silence_end,
            "P6: the wait for the silent worker of task %" PRId64 " never ends", old->identity.id);
}

static int64_t failures_before(const TeamRecords *team, const Task *task)
{
    int64_t last_blocker = 0, failures = 0;
    LIST_EACH (edge, team->edges)
        if (edge->task == task->identity.id)
            last_blocker = MAX(last_blocker, edge->blocker);
    LIST_EACH (other, team->tasks)
        failures += other->status == TASK_FAILED && other->identity.id <= last_blocker;
    return failures;
}

static void check_rollout(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    LIST_EACH (task, after->tasks) {
        const Task *old = task_in(before, task->identity.id);
        if (old && task->spec.max_failures.set && task->scheduling.queued && !old->scheduling.queued)
            REQUIRE(change->world,
                    MIN(failures_before(before, task), failures_before(after, task)) <=
                        task->spec.max_failures.value,
                    "task %" PRId64 " is ready, although its roll-out has failed", task->identity.id);
    }
}

void check_server_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    check_placement(change, before, after);
    check_lapse(change, before, after);
    check_rollout(change, before, after);
}
