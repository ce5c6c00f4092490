#include "lead/plans/write_back.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

#include "base/files.h"
#include "base/text.h"
#include "client/model/pager.h"
#include "lead/plans/aama_log.h"
#include "lead/plans/origin.h"

#define HOME_CURSORS "write-back"

struct WriteBack {
    Lead *lead;
    TeamView team;
    PlanOrigin origin;
    AamaLog aama_log;
    Pager *events;
    guint idle;
    bool has_new_events;
};

static const PlanPart *find_part(const WriteBack *write_back, const char *key, const char *prefix)
{
    LIST_EACH (part, write_back->origin.parts)
        if (key && g_str_has_prefix(key, prefix) && !g_strcmp0(key + strlen(prefix), part->id))
            return part;
    return NULL;
}

/* Finds out whether the task has work that the team's last merge lacks. */
static bool check_merge(Lead *lead, StepResult *result, GError **error)
{
    ParcelList parcels = {0};
    if (!lead_collect(lead, OP_LIST_PARCELS, &(ListParcels){0}, &parcels, error))
        return false;
    int64_t work = 0;
    LIST_EACH (parcel, parcels) {
        if (parcel->accepted && parcel->kind == PARCEL_WORK && parcel->task == result->task)
            work = parcel->id;
        LIST_EACH (id, parcel->needs)
            work = parcel->accepted && parcel->kind == PARCEL_MERGED && *id == work ? 0 : work;
    }
    result->awaits_merge = work != 0;
    return true;
}

/*
 * If a step has a gate, the gate's task has the next id after the step's task. `result->part` stays NULL if
 * there is nothing to write back.
 */
static bool read_step_result(WriteBack *write_back, int64_t id, StepResult *result, GError **error)
{
    Lead *lead = write_back->lead;
    Task task, step_task;
    *result = (StepResult){0};
    if (!ask_task_get(lead, &(TaskGet){.task = id}, &task, error))
        return false;
    const PlanPart *gated = find_part(write_back, task.spec.key, KEY_STEP_GATE);
    const PlanPart *part = gated ? gated : find_part(write_back, task.spec.key, KEY_STEP);
    step_task = task;
    if (!part || task.creator || task.parent || task.status == TASK_PENDING ||
        task.status == TASK_IN_PROGRESS || (task.status == TASK_COMPLETED && part->gated && !gated))
        return true;
    if (gated && !ask_task_get(lead, &(TaskGet){.task = id - 1}, &step_task, error))
        return false;
    *result = (StepResult){
        .part = part,
        .status = STEP_UNKNOWN,
        .ending = arena_take(lead->arena, g_ascii_strup(enum_name(&TASK_STATUS_TYPE, task.status), -1)),
        .task = step_task.identity.id,
        .at = task.ended_at ? task.ended_at : task.created_at,
    };
    if (task.status == TASK_COMPLETED) {
        result->status = STEP_COMPLETE;
        result->ending = step_status_name(STEP_COMPLETE);
        result->report = step_task.end.result ? step_task.end.result : "";
        result->commit = step_task.commit;
    } else if (task.status == TASK_FAILED) {
        result->status = STEP_BLOCKED;
        result->report = arena_printf(lead->arena, "Failed: %s", task.end.error ? task.end.error : "");
    }
    return !result->commit || check_merge(lead, result, error);
}

static void set_held(AamaLog *aama_log, int64_t task, bool is_held)
{
    IntList held = {0};
    LIST_EACH (id, aama_log->cursor.held)
        if (*id != task)
            *LIST_PUSH(aama_log->arena, &held) = *id;
    if (is_held)
        *LIST_PUSH(aama_log->arena, &held) = task;
    aama_log->cursor.held = held;
}

/* Writes the task as it is now, and not as it was at the event, so that a replay has the same result. */
static bool record_task(WriteBack *write_back, int64_t id, GError **error)
{
    StepResult result;
    int held_at;
    if (!read_step_result(write_back, id, &result, error))
        return false;
    if (!result.part)
        return true;
    if (!aama_log_settle(&write_back->aama_log, &result, false, &held_at, error))
        return false;
    set_held(&write_back->aama_log, id, held_at || result.awaits_merge);
    return aama_log_append(&write_back->aama_log, &result, error);
}

static bool record_answer(WriteBack *write_back, const Event *event, GError **error)
{
    ApprovalPage page;
    Task task;
    if (!ask_list_approvals(write_back->lead, &(ListApprovals){.after = event->approval - 1, .all = true},
                            &page, error))
        return false;
    const Approval *approval = page.approvals.len ? page.approvals.items : NULL;
    if (!approval || !approval->task || approval->kind == APPROVAL_KIND_PERMISSION)
        return true;
    if (!ask_task_get(write_back->lead, &(TaskGet){.task = approval->task}, &task, error))
        return false;
    const char *decision = arena_printf(
        write_back->aama_log.arena, "%s %s%s%s (%s)", enum_name(&APPROVAL_KIND_TYPE, approval->kind),
        enum_name(&APPROVAL_STATE_TYPE, approval->state), text_is_empty(approval->feedback) ? "" : ": ",
        approval->feedback ? approval->feedback : "", task.spec.subject);
    return aama_log_decision(&write_back->aama_log,
                             aama_log_name(&write_back->aama_log, write_back->origin.milestone), decision,
                             event->at, error);
}

static bool is_task_end(const Event *event)
{
    return event->type == EVENT_TASK_COMPLETED || event->type == EVENT_TASK_FAILED ||
           event->type == EVENT_TASK_CANCELLED || event->type == EVENT_TASK_DEFERRED;
}

static bool is_approval_answer(const Event *event)
{
    return event->type == EVENT_APPROVAL_APPROVED || event->type == EVENT_APPROVAL_REJECTED;
}

static bool record_events(WriteBack *write_back, GError **error)
{
    WriteBackCursor *cursor = &write_back->aama_log.cursor;
    g_autoptr(Pager) pager =
        pager_new(write_back->lead->client, OP_FEED_READ, &(FeedRead){FEED_EVENTS, .after = cursor->after});
    for (const Feed *feed; (feed = pager_next_page(pager));) {
        LIST_EACH (event, feed->events) {
            if ((is_task_end(event) && !record_task(write_back, event->task, error)) ||
                (is_approval_answer(event) && !record_answer(write_back, event, error)))
                return false;
            cursor->after = event->seq;
            if ((is_task_end(event) || is_approval_answer(event)) &&
                !aama_log_save_cursor(&write_back->aama_log, error))
                return false;
        }
    }
    return pager_check(pager, error);
}

/* Sets `*must_ask` if the user must still be asked. */
static bool settle_or_ask(WriteBack *write_back, const StepResult *result, bool *must_ask, GError **error)
{
    AamaLog *aama_log = &write_back->aama_log;
    const char *name = aama_log_name(aama_log, result->part), *status = step_status_name(result->status);
    int line;
    *must_ask = false;
    if (!aama_log_settle(aama_log, result, false, &line, error))
        return false;
    if (line == HELD_UNFIT)
        lead_note(write_back->lead,
                  "%s in %s is not marked %s, as that would change how the lines around it read; mark it "
                  "yourself",
                  name, write_back->origin.path, status);
    if (line == HELD_GONE)
        lead_note(write_back->lead, "%s is no longer in %s, so it is not marked %s", name,
                  write_back->origin.path, status);
    if (line <= 0)
        return true;
    const char *conflict = arena_printf(aama_log->arena, "%s:%d: %s %s", write_back->origin.path, line, name,
                                        result->report ? "was changed during the run"
                                                       : "was changed during the run, or has an open step");
    if (write_back->lead->frontend.confirm)
        return !write_back->lead->frontend.confirm(
                   arena_printf(aama_log->arena, "%s. Mark it %s all the same?", conflict, status)) ||
               aama_log_settle(aama_log, result, true, &line, error);
    lead_note(write_back->lead, "%s, so it is not marked %s; `lead result --team %s` on a terminal asks you",
              conflict, status, write_back->team.team.spec.name);
    *must_ask = true;
    return true;
}

static bool ask_about_held(WriteBack *write_back, GError **error)
{
    IntList held = write_back->aama_log.cursor.held;
    LIST_EACH (id, held) {
        StepResult result;
        bool must_ask = false;
        if (!read_step_result(write_back, *id, &result, error) ||
            (result.part && !result.awaits_merge && !settle_or_ask(write_back, &result, &must_ask, error)))
            return false;
        if (result.awaits_merge && write_back->team.team.state == TEAM_ARCHIVED)
            lead_note(write_back->lead,
                      "%s is not marked COMPLETE until its work is merged, as by `lead merge --team %s`",
                      aama_log_name(&write_back->aama_log, result.part), write_back->team.team.spec.name);
        set_held(&write_back->aama_log, *id, must_ask || result.awaits_merge);
        if (!aama_log_save_cursor(&write_back->aama_log, error))
            return false;
    }
    return true;
}

/* The milestone's steps, acceptance, gate and merge are all tasks, and every one must have completed. */
static bool close_milestone(WriteBack *write_back, GError **error)
{
    AamaLog *aama_log = &write_back->aama_log;
    const Team *team = &write_back->team.team;
    if (!write_back->origin.finishes || aama_log->cursor.closed || aama_log->cursor.held.len ||
        team->outcome != OUTCOME_COMPLETED || team->counts.completed != team->counts.tasks)
        return true;
    StepResult result = {write_back->origin.milestone, STEP_COMPLETE, step_status_name(STEP_COMPLETE),
                         .at = team->ended_at};
    bool must_ask;
    int line;
    if (!settle_or_ask(write_back, &result, &must_ask, error) ||
        !aama_log_settle(aama_log, &result, false, &line, error) ||
        (!line && !aama_log_append(aama_log, &result, error)))
        return false;
    aama_log->cursor.closed = !must_ask;
    return aama_log_save_cursor(aama_log, error);
}

/*
 * The folder is locked, because several leads may follow one team, and several teams may work on one AA-MA
 * task.
 */
static bool catch_up_now(WriteBack *write_back, bool is_final, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    write_back->aama_log.arena = arena;
    g_auto(Descriptor) folder = open(write_back->origin.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!aama_log_load_cursor(&write_back->aama_log, error))
        return false;
    /* The folder of a finished AA-MA task is often moved away, so it need not exist. */
    if (write_back->aama_log.cursor.closed)
        return true;
    if (folder < 0 || flock(folder, is_final ? LOCK_EX : LOCK_EX | LOCK_NB) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot open %s", write_back->origin.folder);
    return aama_log_load_cursor(&write_back->aama_log, error) &&
           (!is_final || ask_team_get(write_back->lead, &(TeamGet){0}, &write_back->team, error)) &&
           record_events(write_back, error) &&
           (!is_final || (ask_about_held(write_back, error) && close_milestone(write_back, error)));
}

/* What fails here is tried again with the next event, and reported at the end. */
static gboolean on_idle(void *data)
{
    WriteBack *write_back = data;
    write_back->has_new_events = false;
    catch_up_now(write_back, false, NULL);
    if (!write_back->has_new_events)
        write_back->idle = 0;
    return write_back->has_new_events;
}

/* A client's callback may not wait for the broker, so the work is left to an idle callback. */
static void on_events(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    WriteBack *write_back = data;
    const Feed *feed = page;
    if (!feed)
        return;
    LIST_EACH (event, feed->events)
        write_back->has_new_events |= is_task_end(event) || is_approval_answer(event);
    if (write_back->has_new_events && !write_back->idle)
        write_back->idle = g_idle_add(on_idle, write_back);
}

WriteBack *write_back_begin(Lead *lead, const TeamView *team)
{
    g_autoptr(GError) error = NULL;
    PlanOrigin origin;
    if (!origin_load(lead, team, &origin, &error))
        lead_note(lead, "%s", error->message);
    if (error || !origin.folder || !origin.milestone)
        return NULL;
    WriteBack *write_back = g_new(WriteBack, 1);
    *write_back = (WriteBack){.lead = lead, .team = *team, .origin = origin, .has_new_events = true};
    write_back->aama_log = (AamaLog){
        .origin = &write_back->origin,
        .team = team->team.spec.name,
        .cursor_path = arena_printf(lead->arena, "%s/" HOME_CURSORS "/%" PRId64 "-%" PRId64 ".json",
                                    lead->home, team->team.id, team->team.created_at),
    };
    write_back->idle = g_idle_add(on_idle, write_back);
    FeedRead from = {.stream = FEED_EVENTS, .after = team->team.events, .wait = true};
    write_back->events = pager_start(lead->client, OP_FEED_READ, &from, on_events, write_back);
    return write_back;
}

void write_back_end(WriteBack *write_back, bool catch_up)
{
    if (!write_back)
        return;
    pager_free(write_back->events);
    g_clear_handle_id(&write_back->idle, g_source_remove);
    g_autoptr(GError) error = NULL;
    if (catch_up && !catch_up_now(write_back, true, &error))
        lead_note(write_back->lead,
                  "the results are not all written to the AA-MA task %s: %s; `lead result --team %s` tries "
                  "again",
                  write_back->origin.task, error->message, write_back->team.team.spec.name);
    g_free(write_back);
}
