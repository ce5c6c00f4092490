#include "broker/rules/audit/audit.h"

#include "broker/rules/members/placement.h"
#include "schemas/severity.h"

static Key last_audit_key(Context *ctx, Table table, const Task *task)
{
    return key_with_hash(key_with_hash(KEY(NO_TEAM, table), context_fold_name(ctx, task->host)),
                         task->spec.check);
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

/* Whether a completed check found something that fails the run. A failed check fails the run anyway. */
static bool raises_alarm(Context *ctx, const Task *task)
{
    if (task->status != TASK_COMPLETED)
        return false;
    const Charter *charter = team_charter(ctx);
    Maybe code = task->end.exit_code;
    return !code.set || (code.value == CHECK_WARNING ? charter->fail_on == FAIL_ON_WARNING
                                                     : code.value && code.value != CHECK_SKIPPED);
}

void audit_note_result(Context *ctx, Task *task)
{
    if (!task->spec.check || !task_has_ended(task))
        return;
    ctx->team->alarms += raises_alarm(ctx, task);
    if (!task->host)
        task->host = host_of_pool(ctx, task->spec.role);
    /* A check that the user cut short says nothing about its host. */
    if (!task->host || task->status == TASK_CANCELLED || task->status == TASK_DEFERRED)
        return;
    Key key = last_audit_key(ctx, TABLE_SEVERITIES, task);
    if (!task->audit.compared)
        task->audit.previous = (Severity)store_get_number(ctx->store, key);
    task->audit.compared = true;
    store_put_number(ctx->store, key, task_severity(task));
}

const char *audit_load_cursor(Context *ctx, const Task *task)
{
    return ((Pair *)record_ensure(ctx, last_audit_key(ctx, TABLE_CURSORS, task), &PAIR_TYPE))->value;
}

void audit_save_cursor(Context *ctx, const Task *task, const char *cursor)
{
    store_put(ctx->store, last_audit_key(ctx, TABLE_CURSORS, task), &PAIR_TYPE,
              &(Pair){task->spec.check, cursor});
}
