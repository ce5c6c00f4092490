#include "broker/rules/teams/archive.h"

#include "base/text.h"
#include "base/text_list.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/invitation.h"
#include "broker/rules/members/member.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/tasks/task_add.h"
#include "broker/rules/teams/stop.h"
#include "broker/rules/teams/team.h"
#include "schemas/grants.h"

static bool check_archived(const Context *ctx, const char *advice, GError **error)
{
    return ctx->team->state == TEAM_ARCHIVED ||
           fail(error, ERROR_CONFLICT, "team %s is live; %s", ctx->team->spec.name, advice);
}

static void reopen_if_undone(Context *ctx, Task *task)
{
    if (task->status == TASK_FAILED || task->status == TASK_DEFERRED ||
        (task->status == TASK_CANCELLED && task->swept))
        task_reopen(ctx, task);
}

void archive_visit_to_reopen(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    reopen_if_undone(ctx, task_get(ctx, key_last_number(row)));
}

static void reopen_tasks(Context *ctx)
{
    static const TaskStatus STATUSES[] = {TASK_FAILED, TASK_DEFERRED, TASK_CANCELLED};
    for (size_t i = 0; i < G_N_ELEMENTS(STATUSES); i++)
        walk_rows(ctx, WALK_REOPEN, tasks_with_status(ctx, STATUSES[i]).prefix, 0);
    /* The rest of a resume arranges merges and reviews, so the notable tasks cannot wait for a later slice.
     */
    if (slice_is_cut_short(ctx) && (ctx->team->spec.one_run || ctx->team->has_code))
        NOTABLE_EACH (task, ctx)
            reopen_if_undone(ctx, task);
}

bool team_reopen(Context *ctx, const char *host_key, const char *host_name, GError **error)
{
    Team *team = ctx->team;
    if (!check_archived(ctx, "`lead attach` follows it", error) ||
        !broker_check_member_limit(ctx, team->members, error))
        return false;
    record_remove(ctx, host_get(ctx, team->host));
    if (!host_add_local(ctx, host_key, host_name, error))
        return false;
    team->state = TEAM_RUNNING;
    team->outcome = OUTCOME_RUNNING;
    team->stopping.stop = STOP_UNSET;
    team->timed_out = team->stopping.forced = false;
    team->ended_at = 0;
    team->merging_after = OUTCOME_UNSET;
    /* Forget a failed upload of the base, so that the upload is tried again. */
    if (team->code.base_parcel && !parcel_get(ctx, team->code.base_parcel)->commit)
        team->code.base_parcel = 0;
    team_set_live(ctx, true);
    event_add(ctx, (Event){.type = EVENT_TEAM_RESUMED});
    approval_withdraw_for(ctx, LEAD_ID, QUESTION_PULL);

    /* A manual member needs a new token, which only a spawn gives. */
    for (int64_t id = 1; id <= team->members; id++)
        if (!member_get(ctx, id)->spec.manual)
            member_revive(ctx, member_get(ctx, id));
    ctx->pending.review_lanes = true;
    return true;
}

/*
 * New gates need a new task. Otherwise the report would say that the result had passed gates that never ran
 * on it.
 */
static bool check_new_gates(Context *ctx, const TeamResume *request, GError **error)
{
    const Team *team = ctx->team;
    return !request->gates.len || request->tasks.len || request->comments.len || !team->spec.one_run ||
           team->outcome != OUTCOME_COMPLETED ||
           fail(error, ERROR_CONFLICT,
                "run %s has completed, so other gates would not run; give it a task too", team->spec.name);
}

static void amend_charter(Context *ctx, const TeamResume *request)
{
    Charter *charter = team_charter(ctx);
    if (request->gates.len)
        charter->gates = (TextList){0};
    LIST_EACH (gate, request->gates)
        if (!text_is_empty(*gate))
            *LIST_PUSH(ctx->arena, &charter->gates) = *gate;
    if (request->setup)
        charter->setup = *request->setup ? request->setup : NULL;
    charter->writable = text_list_union(charter->writable, request->sandbox_writable, ctx->arena);
    GRANTS_ADD(charter, request->grants, ctx->arena);
    record_changed(ctx, charter);
}

static bool reopen_with_tasks(Context *ctx, const TeamResume *request, GError **error)
{
    if (!request->host_name)
        return fail(error, ERROR_INVALID, "a new host needs a `host_name`");
    if (!check_new_gates(ctx, request, error) || !grants_check(request->grants, error) ||
        !team_reopen(ctx, request->host_key, request->host_name, error))
        return false;
    amend_charter(ctx, request);
    reopen_tasks(ctx);
    return true;
}

static bool check_running(const Context *ctx, GError **error)
{
    return ctx->team->state == TEAM_RUNNING ||
           fail(error, ERROR_CONFLICT, "team %s is %s", ctx->team->spec.name,
                enum_name(&TEAM_STATE_TYPE, ctx->team->state));
}

static bool check_recipient(Context *ctx, const TeamResume *request, GError **error)
{
    if (!request->to || !task_check_assignee(ctx, request->to, NULL, error))
        return !request->to;
    const Member *member = member_find(ctx, request->to, NULL);
    if (member_has_ended(member))
        return fail(error, ERROR_CONFLICT, "%s has stopped; choose another member", member->spec.name);
    return !member->spec.read_only || !request->comments.len ||
           fail(error, ERROR_INVALID, "%s cannot write, so it cannot act on comments", member->spec.name);
}

HANDLER(team_resume, TeamResume, TeamView)
{
    Team *team = ctx->team;
    int64_t first = team->counts.tasks + 1;
    /* In these cases the code below needs all the new tasks, so they cannot be left for later slices. */
    if (ctx->command->staged && ctx->command->staged->count &&
        (request->to || request->comments.len || team->spec.one_run))
        ctx->work_limit = INT64_MAX;
    if (!(request->host_key ? reopen_with_tasks(ctx, request, error) : check_running(ctx, error)) ||
        !check_recipient(ctx, request, error) || !tasks_add(ctx, request->tasks, error))
        return false;
    for (int64_t id = first; request->to && id <= team->counts.tasks; id++)
        if (!task_assign(ctx, task_get(ctx, id), request->to, error))
            return false;
    if (!ctx->hooks->team_resumed(ctx, request, first, error))
        return false;
    team_settle(ctx);
    *reply = team_view(ctx, team);
    return true;
}

void archive_visit_to_delete(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    store_delete(ctx->store, *row);
}

void archive_visit_to_erase(Context *ctx, G_GNUC_UNUSED const Key *row, G_GNUC_UNUSED int64_t subject)
{
    Team *team = ctx->team;
    /*
     * A team is purged to make room, so its pages must be reusable at once. Under a quota, writes that wait
     * in the journal might otherwise never fit.
     */
    store_reuse_freed_pages(ctx->store);
    store_delete(ctx->store, team_name_key(ctx, team->spec.name));
    store_delete(ctx->store, KEY(NO_TEAM, TABLE_PLACES, team->place, team->id));
    record_remove(ctx, host_get(ctx, team->host));
    record_remove(ctx, team);
    notify(ctx, TOPIC_WHOLE_TEAM, 0);
    team_list_changed(ctx);
    ctx->applied->effects.purged = team->id;
}

HANDLER(team_purge, TeamPurge, TeamView)
{
    if (!check_archived(ctx, "only an archived team can be purged, so `lead stop` it first", error))
        return false;
    *reply = team_view(ctx, ctx->team);
    walk_rows(ctx, WALK_DELETE, KEY(ctx->team->id), 0);
    walk_rows(ctx, WALK_ERASE_TEAM, KEY(NO_TEAM, TABLE_TEAMS, ctx->team->id), 0);
    return true;
}

HANDLER(epoch_begin, EpochBegin, Admitted)
{
    Root *root = root_get(ctx);
    root->epoch++;
    record_changed(ctx, root);
    *reply = guests_revoke_again(ctx, request->revoked);
    invitations_withdraw_all(ctx, "this token is void, as the store was restored from a backup");
    /* A host may have seen later revisions than the backup has, so each revision jumps far ahead. */
    SCAN_EACH (scan, ctx->store, joined_hosts_scan()) {
        Host *host = host_get(ctx, key_last_number(&scan.key));
        host->revision += ctx->command->now;
        host_changed(ctx, host);
    }
    SCAN_EACH (scan, ctx->store, live_teams_scan()) {
        team_enter(ctx, key_last_number(&scan.key));
        /* The members must be asked to stop before they lose their shims, and a restore holds nobody up. */
        ctx->work_limit = INT64_MAX;
        stop_begin(ctx, STOP_NOW, true);
        for (int64_t id = 1; id <= ctx->team->members; id++) {
            Member *member = member_get(ctx, id);
            if (member->host_id)
                member_lose_shim(ctx, member, "the store was restored from a backup");
        }
    }
    return true;
}
