#include "broker/rules/audit/audit.h"

#include "broker/rules/audit/history.h"
#include "broker/rules/audit/silence.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/placement.h"
#include "schemas/names.h"
#include "schemas/severity.h"

/* A check flaps once it has changed five times in ten runs, and until it has been steady for three. */
enum {
    RECENT_RUNS = (1 << 10) - 1,
    STEADY_RUNS = (1 << 3) - 1,
    FLAPPING_CHANGES = 5,
};

/* A limited lead has schedules of its own, so that its audits cannot use up another lead's news. */
static const char *schedule_of_team(Context *ctx)
{
    const char *schedule = team_charter(ctx)->audit.schedule;
    schedule = schedule ? schedule : SCHEDULE_MANUAL;
    return ctx->team->owner ? arena_printf(ctx->arena, "%s.%s", ctx->team->creator, schedule) : schedule;
}

static Key check_key(int64_t id)
{
    return KEY(NO_TEAM, TABLE_CHECKS, id);
}

static int64_t check_id(Context *ctx, const Task *task)
{
    return text_hash(arena_printf(ctx->arena, "%s\n%s\n%s", context_fold_name(ctx, schedule_of_team(ctx)),
                                  context_fold_name(ctx, task->host), task->spec.check));
}

/* Version 0.2 had one memory for all audits. Both default schedules start from it. */
static const CheckMemory *inherited_memory(Context *ctx, const Task *task)
{
    CheckMemory *memory = ARENA_NEW(ctx->arena, CheckMemory);
    if (!name_equal(schedule_of_team(ctx), SCHEDULE_CRON) &&
        !name_equal(schedule_of_team(ctx), SCHEDULE_MANUAL))
        return memory;
    const char *host = context_fold_name(ctx, task->host), *check = task->spec.check;
    Pair cursor;
    store_get(ctx->store, key_with_hash(key_with_hash(KEY(NO_TEAM, TABLE_CURSORS), host), check), &PAIR_TYPE,
              &cursor, ctx->arena);
    memory->cursor = cursor.value;
    memory->severity = (Severity)store_get_number(
        ctx->store, key_with_hash(key_with_hash(KEY(NO_TEAM, TABLE_SEVERITIES), host), check));
    return memory;
}

/* An audit whose report nobody saw is passed over, so its news is found and told again. */
static const CheckMemory *starting_memory(Context *ctx, const Task *task, const LastCheck *state)
{
    if (!state->after)
        return inherited_memory(ctx, task);
    return state->reported && (state->team != ctx->team->id || team_charter(ctx)->audit.awaits_report)
               ? state->after
               : state->before;
}

const char *audit_load_cursor(Context *ctx, const Task *task)
{
    return starting_memory(ctx, task, record_ensure(ctx, check_key(check_id(ctx, task)), &LAST_CHECK_TYPE))
        ->cursor;
}

/*
 * The host of a pool's task that was never claimed. Returns NULL unless the pool can run on exactly one host.
 */
static const char *host_of_pool(Context *ctx, const char *pool)
{
    for (int64_t id = 1; pool && id <= ctx->team->members; id++) {
        const Member *member = member_get(ctx, id);
        if (g_strcmp0(member->spec.pool, pool) == 0)
            return only_host_name_for(ctx, member);
    }
    return NULL;
}

/* A check that leaves a cursor reports each error once. Such a finding is always news, and never recovers. */
static bool found_new_errors(const Task *task)
{
    Severity severity = task_severity(task);
    return task->audit.cursor && (severity == SEVERITY_WARNING || severity == SEVERITY_CRITICAL);
}

/* A check of several logs is `unknown` if one of them is. Its cursor then tells of the others' new errors. */
static bool hides_warning(const Task *task)
{
    return task_severity(task) == SEVERITY_UNKNOWN && task->audit.cursor &&
           g_str_has_prefix(task->audit.cursor, "new-errors;");
}

/* Fills in the task's verdict, and returns what the next run starts from. */
static CheckMemory judge(const Charter *charter, const CheckMemory *before, Task *task)
{
    TaskAudit *verdict = &task->audit;
    Severity severity = task_severity(task);
    bool is_problem = severity_is_problem(severity, charter->fail_on);
    CheckMemory after = {.severity = severity,
                         .cursor = verdict->cursor ? verdict->cursor : before->cursor,
                         .problem = is_problem && !found_new_errors(task) ? severity : SEVERITY_UNSET};
    /* A log that had nothing new to judge has not recovered. */
    if (severity == SEVERITY_SKIPPED && verdict->cursor)
        after.problem = before->problem;
    after.changes = (before->changes * 2 + (after.problem != before->problem)) & RECENT_RUNS;
    verdict->previous = before->severity;
    verdict->flapping =
        __builtin_popcountll((uint64_t)after.changes) >= FLAPPING_CHANGES && (after.changes & STEADY_RUNS);

    /* While a check flaps, only a problem that is worse than the one already told is news. */
    bool is_worse = after.problem && (!before->alerted || after.problem < before->alerted);
    after.alerted = verdict->flapping && !is_worse ? before->alerted : after.problem;
    bool has_changed = after.alerted != before->alerted,
         on_change = charter->audit.alert_on == ALERT_ON_CHANGE;
    if (verdict->silenced) {
        /* A problem that outlasts its silence is then told as a new one. */
        after.alerted = SEVERITY_UNSET;
        verdict->alert = ALERT_UNSET;
    } else if (is_problem) {
        bool is_news = has_changed || !after.problem ||
                       (hides_warning(task) && severity_is_problem(SEVERITY_WARNING, charter->fail_on));
        verdict->alert = !on_change || is_news ? ALERT_PROBLEM : ALERT_UNSET;
    } else if (after.problem) {
        after.alerted = before->alerted;
    } else {
        verdict->alert = on_change && has_changed ? ALERT_RECOVERY : ALERT_UNSET;
    }
    verdict->excused = is_problem && !verdict->alert;
    return after;
}

static void remember_finding(Context *ctx, Task *task)
{
    const Charter *charter = team_charter(ctx);
    int64_t id = check_id(ctx, task);
    LastCheck *state = record_ensure(ctx, check_key(id), &LAST_CHECK_TYPE);
    const CheckMemory *before = starting_memory(ctx, task, state);
    CheckMemory *after = ARENA_NEW(ctx->arena, CheckMemory);
    task->audit.silenced = silence_covers(ctx, task->spec.check, task->host);
    *after = judge(charter, before, task);

    Severity last = state->after ? state->severity : before->severity;
    if (found_new_errors(task) || hides_warning(task) ||
        (after->severity != last && (last || after->severity != SEVERITY_SKIPPED)))
        history_add(ctx, task, schedule_of_team(ctx), last);
    *state = (LastCheck){.id = id,
                         .schedule = schedule_of_team(ctx),
                         .host = task->host,
                         .check = task->spec.check,
                         .severity = after->severity,
                         .at = ctx->command->now,
                         .team = ctx->team->id,
                         .joined = host_named(ctx, task->host) != NULL,
                         .reported = !charter->audit.awaits_report,
                         .before = before,
                         .after = after};
    record_changed(ctx, state);
}

void audit_note_result(Context *ctx, Task *task)
{
    if (!task->spec.check)
        return;
    task->audit = (TaskAudit){.cursor = task->status == TASK_COMPLETED ? task->audit.cursor : NULL};
    if (!task_has_ended(task))
        return;
    if (!task->host)
        task->host = host_of_pool(ctx, task->spec.role);
    /* A check that the user cut short says nothing about its host. */
    if (task->host && task->status != TASK_CANCELLED && task->status != TASK_DEFERRED)
        remember_finding(ctx, task);
    /* A check that failed or is stuck fails the run as any such task does, unless it is excused. */
    ctx->team->alarms += task->status == TASK_COMPLETED && !task->audit.excused &&
                         severity_is_problem(task_severity(task), team_charter(ctx)->fail_on);
    task->audit.cursor = NULL;
}

void audit_visit_to_acknowledge(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    const Task *task = task_get(ctx, key_last_number(row));
    LastCheck *state = task->spec.check && task->host
                           ? record_find(ctx, check_key(check_id(ctx, task)), &LAST_CHECK_TYPE)
                           : NULL;
    if (state && state->team == ctx->team->id && !state->reported) {
        state->reported = true;
        record_changed(ctx, state);
    }
}

HANDLER(audit_acknowledge, AuditAcknowledge, Nothing)
{
    walk_rows(ctx, WALK_ACKNOWLEDGE, TEAM_KEY(ctx, TABLE_TASKS), 0);
    return true;
}

HANDLER(list_checks, ListChecks, CheckPage)
{
    Page page = {0};
    SCAN_EACH (scan, ctx->store, scan_after(KEY(NO_TEAM, TABLE_CHECKS), check_key(request->after))) {
        if ((reply->more = page_is_full(&page)))
            break;
        LastCheck state;
        record_read(ctx, scan.key, &LAST_CHECK_TYPE, &state);
        if (state.joined && !host_named(ctx, state.host))
            continue;
        const Team *team = record_find(ctx, KEY(NO_TEAM, TABLE_TEAMS, state.team), &TEAM_TYPE);
        state.running = team && team->state != TEAM_ARCHIVED;
        state.silenced = silence_covers(ctx, state.check, state.host);
        state.before = state.after = NULL;
        *LIST_PUSH(ctx->arena, &reply->checks) = state;
        page_add(&page, &LAST_CHECK_TYPE, &state);
    }
    return true;
}
