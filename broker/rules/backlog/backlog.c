#include "broker/rules/backlog/backlog.h"

#include "base/text.h"
#include "base/text_list.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/members/budget.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/teams/stop.h"
#include "schemas/budget.h"

enum {
    REASON_BYTES = 1000,
};

/* A backlog is stored only once it has changed. */
static Backlog *backlog_at(Context *ctx, int64_t id)
{
    return record_ensure(ctx, KEY(NO_TEAM, TABLE_BACKLOGS, id), &BACKLOG_TYPE);
}

static void backlog_changed(Context *ctx, int64_t id)
{
    Backlog *backlog = backlog_at(ctx, id);
    backlog->id = id;
    backlog->revision++;
    record_changed(ctx, backlog);
    notify(ctx, TOPIC_BACKLOG, id);
}

static BacklogItem *item_at(Context *ctx, int64_t backlog, int64_t id)
{
    return record_need(ctx, KEY(NO_TEAM, TABLE_ITEMS, backlog, id), &BACKLOG_ITEM_TYPE);
}

static BacklogItem *item_find(Context *ctx, int64_t backlog, int64_t id, GError **error)
{
    if (id >= 1 && id <= backlog_at(ctx, backlog)->items)
        return item_at(ctx, backlog, id);
    error_set(error, ERROR_NOT_FOUND,
              "this repository's backlog has no item %" PRId64 "; `lead backlog list` shows the items", id);
    return NULL;
}

static bool is_open(ItemState state)
{
    return state == BACKLOG_QUEUED || state == BACKLOG_RUNNING || state == BACKLOG_LANDING;
}

static void item_changed(Context *ctx, int64_t backlog, BacklogItem *item)
{
    Key key = KEY(NO_TEAM, TABLE_OPEN_ITEMS, backlog, item->id);
    if (is_open(item->state) || item->unreported)
        store_put_number(ctx->store, key, 0);
    else
        store_delete(ctx->store, key);
    backlog_changed(ctx, backlog);
    item->revision = backlog_at(ctx, backlog)->revision;
    record_changed(ctx, item);
}

static void set_item_state(Context *ctx, int64_t backlog, BacklogItem *item, ItemState state,
                           const char *reason)
{
    backlog_at(ctx, backlog)->open += is_open(state) - is_open(item->state);
    item->state = state;
    item->reason = reason;
    item->work = (ItemWork){0};
    item->blocked = item->changed_nothing = false;
    item->ended_at = is_open(state) ? 0 : ctx->command->now;
    item->unreported = item->spec.issue.set && (state == BACKLOG_LANDED || state == BACKLOG_FAILED);
    item_changed(ctx, backlog, item);
}

static bool blocks_dependents(const BacklogItem *item)
{
    return item->state != BACKLOG_LANDED && !item->changed_nothing;
}

static const char *format_cost(Context *ctx, ItemUsage usage)
{
    return usage.micro_usd ? arena_take(ctx->arena, money_format(usage.micro_usd)) : NULL;
}

static BacklogItem item_view(Context *ctx, int64_t backlog, const BacklogItem *item)
{
    BacklogItem view = *item;
    view.cost = format_cost(ctx, item->usage);
    LIST_EACH (id, item->after) {
        const BacklogItem *earlier = item->state == BACKLOG_QUEUED ? item_at(ctx, backlog, *id) : NULL;
        if (!earlier || !blocks_dependents(earlier))
            continue;
        *LIST_PUSH(ctx->arena, &view.waits_for) = *id;
        if (!view.stuck)
            view.reason = arena_printf(ctx->arena, "it waits for item %" PRId64 ", which is %s", *id,
                                       enum_name(&ITEM_STATE_TYPE, earlier->state));
        if (earlier->state == BACKLOG_FAILED)
            view.reason = arena_printf(ctx->arena, "it waits for item %" PRId64 ", which failed", *id);
        view.stuck |= !is_open(earlier->state);
    }
    return view;
}

static Backlog backlog_view(Context *ctx, int64_t id)
{
    Backlog view = *backlog_at(ctx, id);
    view.id = id;
    view.cost = format_cost(ctx, view.usage);
    view.allowance = record_find(ctx, budget_common_key(id), &ALLOWANCE_TYPE);
    return view;
}

HANDLER(backlog_get, BacklogGet, Backlog)
{
    int64_t id = text_hash(request->repository);
    if (request->seen.set && request->seen.value == backlog_at(ctx, id)->revision)
        return wait_for(ctx, TOPIC_BACKLOG, id);
    *reply = backlog_view(ctx, id);
    return true;
}

HANDLER(backlog_update, BacklogUpdate, Backlog)
{
    int64_t id = text_hash(request->repository);
    MergeQueue *queue = &backlog_at(ctx, id)->queue;
    if (request->queue) {
        if (request->queue->version != queue->version)
            return fail(error, ERROR_CONFLICT, "another command has changed the merge queue");
        *queue = *request->queue;
        queue->version++;
    }
    const char *budget = text_is_empty(request->budget) ? NULL : request->budget;
    if (budget && !budget_parse(budget, &(Budget){0}, error))
        return false;
    Allowance *allowance = record_ensure(ctx, budget_common_key(id), &ALLOWANCE_TYPE);
    if (request->budget)
        *allowance = (Allowance){.declared = budget, .granted = budget};
    if (request->ends_count)
        allowance->declared = NULL;
    record_changed(ctx, allowance);
    backlog_changed(ctx, id);
    *reply = backlog_view(ctx, id);
    return true;
}

static Key source_key(int64_t backlog, const char *source)
{
    return key_with_hash(KEY(NO_TEAM, TABLE_ITEM_SOURCES, backlog), source);
}

/* An item may wait only for items with lower ids, so there can be no cycle. */
static void add_item(Context *ctx, int64_t backlog, const NewItem *given)
{
    int64_t id = ++backlog_at(ctx, backlog)->items;
    BacklogItem *item = record_ensure(ctx, KEY(NO_TEAM, TABLE_ITEMS, backlog, id), &BACKLOG_ITEM_TYPE);
    *item = (BacklogItem){.spec = given->spec, .id = id, .created_at = ctx->command->now};
    LIST_EACH (source, given->needs) {
        int64_t earlier = store_get_number(ctx->store, source_key(backlog, *source));
        if (earlier)
            *LIST_PUSH(ctx->arena, &item->after) = earlier;
    }
    if (given->spec.source)
        store_put_number(ctx->store, source_key(backlog, given->spec.source), id);
    set_item_state(ctx, backlog, item, BACKLOG_QUEUED, NULL);
}

static bool check_open_item_limit(Context *ctx, int64_t backlog, GError **error)
{
    return backlog_at(ctx, backlog)->open < LIMIT_OPEN_ITEMS ||
           fail(error, ERROR_LIMIT, "a backlog is limited to %d items that have not ended",
                (int)LIMIT_OPEN_ITEMS);
}

HANDLER(item_add, ItemAdd, ItemsAdded)
{
    int64_t backlog = text_hash(request->repository);
    TextList *labels = &backlog_at(ctx, backlog)->labels;
    if (request->label && !text_list_has(*labels, request->label)) {
        *labels = text_list_concat(ctx->arena, *labels, (TextList){(const char *[]){request->label}, 1, 1});
        backlog_changed(ctx, backlog);
    }
    LIST_EACH (given, request->items) {
        if (given->spec.source && store_get_number(ctx->store, source_key(backlog, given->spec.source))) {
            reply->known++;
            continue;
        }
        if (!check_open_item_limit(ctx, backlog, error))
            return false;
        add_item(ctx, backlog, given);
        if (!reply->count++)
            reply->first = backlog_at(ctx, backlog)->items;
    }
    return true;
}

HANDLER(list_items, ListItems, ItemPage)
{
    Page page = {0};
    int64_t backlog = text_hash(request->repository);
    Key items = KEY(NO_TEAM, request->open ? TABLE_OPEN_ITEMS : TABLE_ITEMS, backlog);
    SCAN_EACH (scan, ctx->store, scan_after(items, key_with_number(items, request->after))) {
        if ((reply->more = page_is_full(&page)))
            break;
        BacklogItem *view = LIST_PUSH(ctx->arena, &reply->items);
        *view = item_view(ctx, backlog, item_at(ctx, backlog, key_last_number(&scan.key)));
        if (request->brief)
            view->spec.text = NULL;
        page_add(&page, &BACKLOG_ITEM_TYPE, view);
    }
    return true;
}

HANDLER(item_get, ItemGet, BacklogItem)
{
    int64_t backlog = text_hash(request->repository);
    const BacklogItem *item = item_find(ctx, backlog, request->id, error);
    if (item)
        *reply = item_view(ctx, backlog, item);
    return item != NULL;
}

static bool fail_for_state(const BacklogItem *item, const char *consequence, GError **error)
{
    bool is_past_tense = item->state == BACKLOG_LANDED || item->state == BACKLOG_FAILED;
    return fail(error, ERROR_CONFLICT, "item %" PRId64 " %s %s, so %s", item->id,
                is_past_tense ? "has" : "is", enum_name(&ITEM_STATE_TYPE, item->state), consequence);
}

/* A stuck item stops waiting for the items that will not land. Any other item gets a new team. */
static bool retry_item(Context *ctx, int64_t backlog, BacklogItem *item, GError **error)
{
    if (item_view(ctx, backlog, item).stuck) {
        IntList after = {0};
        LIST_EACH (id, item->after)
            if (is_open(item_at(ctx, backlog, *id)->state) || !blocks_dependents(item_at(ctx, backlog, *id)))
                *LIST_PUSH(ctx->arena, &after) = *id;
        item->after = after;
        return true;
    }
    if (item->state != BACKLOG_FAILED && item->state != BACKLOG_CANCELLED)
        return fail_for_state(item, "there is nothing to retry", error);
    if (!check_open_item_limit(ctx, backlog, error))
        return false;
    item->earlier = (void *)arena_copy(ctx->arena, &item->usage, sizeof item->usage);
    item->team = NULL;
    item->team_id = item->returns = 0;
    set_item_state(ctx, backlog, item, BACKLOG_QUEUED, NULL);
    return true;
}

static void end_item(Context *ctx, int64_t backlog, BacklogItem *item, const ItemUpdate *request)
{
    bool has_live_team = item->state == BACKLOG_RUNNING;
    set_item_state(ctx, backlog, item, request->state, request->reason);
    item->changed_nothing = request->changed_nothing && request->state == BACKLOG_FAILED;
    if (request->state == BACKLOG_LANDED) {
        item->commit = request->commit;
        item->pr = request->pr;
    }
    if (has_live_team) {
        team_enter(ctx, item->team_id);
        stop_begin(ctx, STOP_CANCEL, true);
    }
}

/* Git says what has landed, so an item in any other state can become `landed`. */
static bool change_state(Context *ctx, int64_t backlog, BacklogItem *item, const ItemUpdate *request,
                         GError **error)
{
    if (request->state == BACKLOG_QUEUED)
        return retry_item(ctx, backlog, item, error);
    if (is_open(request->state))
        return fail(error, ERROR_INVALID, "only its team makes an item running or landing");
    /* A landed item gets a new commit when the user has amended or rebased the commits before it. */
    if (item->state == BACKLOG_LANDED && request->state == BACKLOG_LANDED && request->commit) {
        item->commit = request->commit;
        return true;
    }
    if (item->state == BACKLOG_LANDED || item->state == request->state)
        return fail_for_state(item, "it stays as it is", error);
    end_item(ctx, backlog, item, request);
    return true;
}

HANDLER(item_update, ItemUpdate, BacklogItem)
{
    int64_t backlog = text_hash(request->repository);
    BacklogItem *item = item_find(ctx, backlog, request->id, error);
    if (!item)
        return false;
    if (request->revision.set && request->revision.value != item->revision)
        return fail(error, ERROR_CONFLICT, "item %" PRId64 " has changed meanwhile", item->id);
    if (request->state && !change_state(ctx, backlog, item, request, error))
        return false;
    if (request->work.result && item->state != BACKLOG_LANDING)
        return fail_for_state(item, "it has no work to land", error);
    if (request->work.result)
        item->work = request->work;
    item->unreported &= !request->reported;
    item_changed(ctx, backlog, item);
    *reply = item_view(ctx, backlog, item);
    return true;
}

bool backlog_admit_team(Context *ctx, GError **error)
{
    const Team *team = ctx->team;
    int64_t id = team->spec.backlog;
    if (!id)
        return true;
    if (team->steward)
        return fail(error, ERROR_FORBIDDEN, "only a person may start the work of a backlog");
    /* A backlog's team with no item runs the gates of the merge queue. */
    if (!team->spec.item) {
        Backlog *backlog = backlog_at(ctx, id);
        if (backlog->queue.gate_team)
            return fail(error, ERROR_CONFLICT, "the merge queue is already running its gates");
        backlog->queue.gate_team = team->id;
        backlog->queue.version++;
        backlog->gate_runs++;
        backlog_changed(ctx, id);
        return true;
    }
    BacklogItem *item = item_find(ctx, id, team->spec.item, error);
    if (!item)
        return false;
    if (item->state != BACKLOG_QUEUED || item_view(ctx, id, item).waits_for.len)
        return fail_for_state(item, "it is not ready to start", error);
    item->team = team->spec.name;
    item->team_id = team->id;
    set_item_state(ctx, id, item, BACKLOG_RUNNING, NULL);
    return true;
}

static const char *clip_to_one_line(Context *ctx, const char *text)
{
    return arena_take(ctx->arena, text_for_line(arena_take(ctx->arena, text_clip(text, REASON_BYTES))));
}

static const char *explain_failure(Context *ctx)
{
    const Team *team = ctx->team;
    if (team->outcome == OUTCOME_CANCELLED)
        return team->timed_out ? "its team timed out" : "its team was stopped before it had finished";
    const TaskStatus statuses[] = {TASK_FAILED, TASK_PENDING};
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        SCAN_EACH (scan, ctx->store, tasks_with_status(ctx, statuses[i])) {
            const Task *task = task_get(ctx, key_last_number(&scan.key));
            const char *cause = task->stuck ? task->stuck : task->end.error;
            if (cause)
                return clip_to_one_line(ctx, arena_printf(ctx->arena, "%s: %s", task->spec.subject, cause));
        }
    }
    return "a review or a check of its team did not pass";
}

static const char *describe_first_open_approval(Context *ctx)
{
    Scan scan = scan_all(TEAM_KEY(ctx, TABLE_OPEN_APPROVALS));
    const Approval *approval =
        scan_next(ctx->store, &scan) ? approval_get(ctx, key_last_number(&scan.key)) : NULL;
    if (!approval || !approval->text)
        return "an approval is open";
    /* The text of a plan approval is only the plan, so the question is put in front of it. */
    return clip_to_one_line(ctx, approval->question == QUESTION_PLAN
                                     ? arena_printf(ctx->arena, "%s asks you to approve its plan: %s",
                                                    approval->from, approval->text)
                                     : approval->text);
}

static void update_item_usage(Context *ctx, int64_t id, BacklogItem *item)
{
    ItemUsage usage = item->earlier ? *item->earlier : (ItemUsage){0};
    for (int64_t member = 1; member <= ctx->team->members; member++) {
        usage.tokens += member_get(ctx, member)->tokens.value;
        usage.micro_usd += member_get(ctx, member)->micro_usd.value;
    }
    if (usage.tokens == item->usage.tokens && usage.micro_usd == item->usage.micro_usd)
        return;
    ItemUsage *total = &backlog_at(ctx, id)->usage;
    total->tokens += usage.tokens - item->usage.tokens;
    total->micro_usd += usage.micro_usd - item->usage.micro_usd;
    item->usage = usage;
    item_changed(ctx, id, item);
}

/* The item runs again when its team is reopened, whether by the merge queue or by `lead resume`. */
static void update_item_from_live_team(Context *ctx, int64_t id, BacklogItem *item)
{
    if (item->state == BACKLOG_LANDING ||
        (item->state == BACKLOG_FAILED && ctx->team->state == TEAM_RUNNING)) {
        const char *setback = item->work.setback;
        item->returns = item->state == BACKLOG_FAILED ? 0 : item->returns + (setback != NULL);
        set_item_state(ctx, id, item, BACKLOG_RUNNING,
                       setback ? clip_to_one_line(ctx, arena_printf(ctx->arena, "sent back, as %s", setback))
                               : NULL);
    }
    bool is_blocked =
        item->state == BACKLOG_RUNNING && (approvals_count(ctx, QUESTION_AGENT) || team_is_blocked(ctx));
    const char *question = is_blocked ? describe_first_open_approval(ctx) : NULL;
    if (is_blocked == item->blocked && (!is_blocked || !g_strcmp0(question, item->reason)))
        return;
    item->blocked = is_blocked;
    item->reason = question;
    item_changed(ctx, id, item);
}

void backlog_follow_team(Context *ctx)
{
    const Team *team = ctx->team;
    int64_t id = team->spec.backlog;
    if (id && !team->spec.item && team->state == TEAM_ARCHIVED)
        backlog_changed(ctx, id);
    BacklogItem *item = id && team->spec.item ? item_at(ctx, id, team->spec.item) : NULL;
    if (!item || item->team_id != team->id)
        return;
    update_item_usage(ctx, id, item);
    if (team->state != TEAM_ARCHIVED)
        update_item_from_live_team(ctx, id, item);
    else if (item->state == BACKLOG_RUNNING && team->outcome == OUTCOME_COMPLETED)
        set_item_state(ctx, id, item, BACKLOG_LANDING, NULL);
    else if (item->state == BACKLOG_RUNNING)
        set_item_state(ctx, id, item, BACKLOG_FAILED, explain_failure(ctx));
}
