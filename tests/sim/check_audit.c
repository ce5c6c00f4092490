/* A problem that a check finds raises an alert, unless a silence covers it or the user has been told. */
#include "broker/rules/core/tables.h"
#include "schemas/severity.h"
#include "tests/sim/checks.h"

static bool is_silent_now(const Change *change)
{
    g_autoptr(Arena) arena = arena_new();
    SilencePage stored;
    store_get(change->store, KEY(NO_TEAM, TABLE_SILENCES), &SILENCE_PAGE_TYPE, &stored, arena);
    LIST_EACH (silence, stored.silences)
        if (silence->until > change->world->now + change->world->skew)
            return true;
    return false;
}

static void check_verdict(const Change *change, const Charter *charter, const Task *task)
{
    const TaskAudit *verdict = &task->audit;
    bool is_problem = severity_is_problem(task_severity(task), charter->fail_on);
    bool on_change = charter->audit.alert_on == ALERT_ON_CHANGE;
    REQUIRE(change->world, !verdict->silenced || is_silent_now(change), "a silence outlasted its end");
    REQUIRE(change->world, !verdict->silenced || !verdict->alert, "a silenced check raised an alert");
    REQUIRE(change->world, is_problem == (verdict->alert == ALERT_PROBLEM || verdict->excused),
            "a problem was neither told nor excused, or a healthy check was");
    REQUIRE(change->world, !verdict->excused || verdict->silenced || (on_change && verdict->previous),
            "a problem that nobody has been told of was excused");
    REQUIRE(change->world, verdict->alert != ALERT_RECOVERY || (on_change && verdict->previous),
            "a check recovered from nothing");
}

void check_audit_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    LIST_EACH (task, after->tasks) {
        const Task *old = task_in(before, task->identity.id);
        if (task->spec.check && task->host &&
            (task->status == TASK_COMPLETED || task->status == TASK_FAILED) &&
            (!old || old->status != task->status))
            check_verdict(change, &after->charter, task);
    }
}
