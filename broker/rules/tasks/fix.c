#include "broker/rules/tasks/fix.h"

#include "base/text.h"
#include "broker/rules/tasks/followup.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/tasks/task_add.h"
#include "schemas/duties.h"
#include "schemas/names.h"

enum {
    /* Further remarks for the same member go in another task, so that none is cut. */
    FULL_DESCRIPTION_BYTES = LIMIT_TEXT_BYTES / 2,
};

const Task *work_find(Context *ctx, int64_t id)
{
    const Task *task = id >= 1 && id <= ctx->team->counts.tasks ? task_get(ctx, id) : NULL;
    const Member *member =
        task && task_passes_on_commits(task) && task->owner ? member_find(ctx, task->owner, NULL) : NULL;
    bool can_write = member && !agent_is_shell(member->spec.agent) && member_writes_code(&member->spec) &&
                     !member_has_ended(member);
    return can_write ? task : NULL;
}

static const Task *origin_of(Context *ctx, const Task *work)
{
    return work->fix.origin ? task_get(ctx, work->fix.origin) : work;
}

static const Task *work_of_parcel(Context *ctx, int64_t id, bool with_tests)
{
    const Parcel *parcel = parcel_get(ctx, id);
    const Task *work = parcel->accepted && !parcel->copy_of ? work_find(ctx, parcel->task) : NULL;
    return work && (with_tests || !origin_of(ctx, work)->spec.retest) ? work : NULL;
}

const Task *work_latest(Context *ctx, IntList parcels)
{
    int64_t latest = 0;
    LIST_EACH (id, parcels)
        if (*id > latest && work_of_parcel(ctx, *id, false))
            latest = *id;
    for (int with_tests = 0; with_tests <= 1; with_tests++)
        for (int64_t id = ctx->team->code.parcels; id && !latest; id--)
            latest = work_of_parcel(ctx, id, with_tests) ? id : 0;
    return latest ? work_of_parcel(ctx, latest, true) : NULL;
}

void work_continue(Context *ctx, Task *task, const Task *work)
{
    const Task *origin = origin_of(ctx, work);
    if (!task->fix.origin)
        task->fix.origin = origin->identity.id;
    record_changed(ctx, task);
    task_index_if_notable(ctx, task);
    graph_share_inputs(ctx, task->identity.id, origin);
    graph_try_link(ctx, task->identity.id, origin, EDGE_AFTER_END);
}

const char *fix_quote(Context *ctx, const char *heading, const char *text)
{
    const char *clipped = arena_take(ctx->arena, text_clip(text ? text : "", LIMIT_COMMENT_BYTES));
    return arena_printf(ctx->arena, "%s\n%s", arena_take(ctx->arena, text_for_line(heading)),
                        g_strchomp(arena_take(ctx->arena, text_quote(clipped, "> "))));
}

/*
 * A remark with no known author goes to the author of another remark, so that no further agent is started for
 * it.
 */
static const Task *default_work(Context *ctx, const FixOrder *order, FixRemarkList remarks)
{
    LIST_EACH (remark, remarks)
        if (work_find(ctx, remark->work))
            return work_find(ctx, remark->work);
    return work_latest(ctx, order->cause ? order->cause->code.sources : (IntList){0});
}

/* Two tasks of one member would otherwise start from the same commit, and might conflict. */
static void wait_for_earlier_fixes(Context *ctx, const Task *fix)
{
    IntList open = tasks_open_notable(ctx);
    LIST_EACH (id, open) {
        const Task *other = task_get(ctx, *id);
        if (*id < fix->identity.id && other->fix.origin && other->assignee_id == fix->assignee_id)
            graph_try_link(ctx, fix->identity.id, other, EDGE_AFTER_END);
    }
}

static Task *add_fix(Context *ctx, const FixOrder *order, const char *member, GError **error)
{
    NewTask template = order->template;
    const Task *cause = order->cause;
    bool follows_review = cause && cause->status == TASK_COMPLETED;
    template.spec.assignee = member;
    template.spec.subject = arena_take(ctx->arena, text_clip(template.spec.subject, LIMIT_LINE_BYTES));
    if (follows_review ? !followup_attach(ctx, cause, template, EDGE_AFTER, error)
                       : !task_add_derived(ctx, template, error))
        return NULL;
    Task *fix = task_get(ctx, ctx->team->counts.tasks);
    fix->fix.cause = cause ? cause->identity.id : 0;
    /* The next round of a review is added with its fixes. Any other fix still needs a review and a merge. */
    fix->code.unplanned = !follows_review && ctx->team->spec.one_run && ctx->team->has_code;
    if (cause && !follows_review) {
        graph_link(ctx, cause->identity.id, fix, EDGE_AFTER_END);
        graph_share_inputs(ctx, fix->identity.id, cause);
        fix->code.target = cause->code.target;
    }
    wait_for_earlier_fixes(ctx, fix);
    return fix;
}

static Task *find_fix_with_room(Context *ctx, int64_t first_new_id, const char *member)
{
    for (int64_t id = ctx->team->counts.tasks; id >= first_new_id; id--) {
        Task *fix = task_get(ctx, id);
        if (!member || name_equal(fix->spec.assignee, member))
            return strlen(fix->spec.description) < FULL_DESCRIPTION_BYTES ? fix : NULL;
    }
    return NULL;
}

bool fixes_add(Context *ctx, const FixOrder *order, FixRemarkList remarks, GError **error)
{
    const TaskSpec *template_spec = &order->template.spec;
    const Task *fallback = default_work(ctx, order, remarks);
    int64_t first_new_id = ctx->team->counts.tasks + 1;
    LIST_EACH (remark, remarks) {
        const Task *work = work_find(ctx, remark->work) ? work_find(ctx, remark->work) : fallback;
        const char *author = work ? work->owner : remark->member;
        const char *member =
            template_spec->assignee || template_spec->role ? template_spec->assignee : author;
        if (!member && !template_spec->role)
            return fail(error, ERROR_CONFLICT,
                        "no member that can still write has completed any work; choose a member with --to");
        Task *fix = find_fix_with_room(ctx, first_new_id, member);
        if (!fix && !(fix = add_fix(ctx, order, member, error)))
            return false;
        const char *earlier_remarks = fix->spec.description;
        if (text_is_empty(earlier_remarks))
            fix->spec.description = remark->text;
        else if (!g_str_has_suffix(earlier_remarks, remark->text))
            fix->spec.description = arena_printf(ctx->arena, "%s\n\n%s", earlier_remarks, remark->text);
        if (work && !fix->fix.origin)
            fix->spec.paths = origin_of(ctx, work)->spec.paths;
        if (work)
            work_continue(ctx, fix, work);
        fix->fix.remarks++;
        remark->fix = fix->identity.id;
    }
    return true;
}

bool fixes_add_for_test(Context *ctx, Task *test)
{
    int64_t id = test->identity.id, first_new_id = ctx->team->counts.tasks + 1;
    const char *report = fix_quote(
        ctx,
        arena_printf(ctx->arena, "%s tested the work in task %" PRId64 ", and reports:", test->owner, id),
        text_is_empty(test->end.result) ? test->end.error : test->end.result);
    /* A report also names the failing tests, but the tester fixes its own tests without being asked. */
    FixRemarkList remarks = {0};
    LIST_EACH (author, test->end.authors)
        if (work_find(ctx, *author) && !name_equal(task_get(ctx, *author)->owner, test->owner))
            *LIST_PUSH(ctx->arena, &remarks) = (FixRemark){report, .work = *author};
    const Task *latest = work_latest(ctx, test->code.sources);
    if (!remarks.len && latest && !name_equal(latest->owner, test->owner))
        *LIST_PUSH(ctx->arena, &remarks) = (FixRemark){report, .work = latest->identity.id};
    FixOrder order = {
        .template.spec = {.subject = arena_printf(ctx->arena, "Fix what task %" PRId64 " found", id),
                          .escalates = test->spec.escalates},
        .cause = test};
    if (remarks.len)
        fixes_add(ctx, &order, remarks, NULL);
    return first_new_id <= ctx->team->counts.tasks;
}
