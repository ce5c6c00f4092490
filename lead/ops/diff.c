#include "lead/ops/diff.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text_list.h"
#include "lead/core/foreign_team.h"
#include "lead/ops/code/branches.h"
#include "schemas/codec/json.h"
#include "schemas/duties.h"

#define ANSWER_TIMEOUT (30 * SECOND)

/* What a diff is made from. */
typedef struct {
    DiffJob job;
    WorktreeDiff live; /* if it has a `diff`, that replaces the parcels of its task */
    const char *title;
    TextList notes;
} DiffSources;

/*
 * Lists the parcels of the last merge and of the work accepted since. `is_merged` is true if no work has been
 * accepted since.
 */
static bool list_result_parcels(Lead *lead, IntList *ids, bool *is_merged, GError **error)
{
    ParcelList parcels = {0};
    if (!lead_collect(lead, OP_LIST_PARCELS, &(ListParcels){0}, &parcels, error))
        return false;
    *is_merged = true;
    for (size_t i = parcels.len; i--;) {
        const Parcel *parcel = &parcels.items[i];
        Task task;
        if (!parcel->accepted)
            continue;
        if (parcel->kind == PARCEL_MERGED) {
            *LIST_PUSH(lead->arena, ids) = parcel->id;
            break;
        }
        if (!ask_task_get(lead, &(TaskGet){parcel->task}, &task, error))
            return false;
        /* An entry of a contest counts only once it has won. */
        if (!task_passes_on_commits(&task))
            continue;
        *LIST_PUSH(lead->arena, ids) = parcel->id;
        *is_merged = false;
    }
    return true;
}

static bool select_result_sources(Lead *lead, const TeamView *team, DiffSources *sources, GError **error)
{
    bool is_merged;
    if (!list_result_parcels(lead, &sources->job.parcels, &is_merged, error))
        return false;
    sources->job.merged = true;
    sources->title = arena_printf(lead->arena, "The %s of team %s",
                                  is_merged && sources->job.parcels.len ? "result" : "completed work",
                                  team->team.spec.name);
    if (!is_merged)
        *LIST_PUSH(lead->arena, &sources->notes) = "Some of this work has not been merged yet.";
    if (team->team.counts.in_progress)
        *LIST_PUSH(lead->arena, &sources->notes) =
            arena_printf(lead->arena, "Tasks are still running; `%s` shows a member's work so far.",
                         lead_hint(lead, "diff MEMBER"));
    return true;
}

static bool options_are_equal(const DiffOptions *one, const DiffOptions *other)
{
    g_autoptr(json_t) first = json_encode(&DIFF_OPTIONS_TYPE, one),
                      second = json_encode(&DIFF_OPTIONS_TYPE, other);
    return json_equal(first, second);
}

/* If the member's shim does not answer, the diff has only the work that was saved, and a note says so. */
static bool read_worktree(Lead *lead, const Member *member, DiffSources *sources, GError **error)
{
    const MemberSpec *spec = &member->spec;
    const DiffOptions *options = &sources->job.options;
    WorktreeDiff *live = &sources->live;
    g_autoptr(GError) cause = NULL;
    if (!member->key || !spec->worktree || spec->read_only || spec->merges)
        return true;
    /*
     * The shim answers only the latest request for a diff, so this asks again if it gets another reader's
     * answer.
     */
    do {
        DiffWish wish;
        if (!ask_diff_ask(lead, &(DiffAsk){*options, spec->name}, &wish, error))
            return false;
        if (lead_ask(lead, OP_DIFF_GET, &(DiffGet){spec->name, wish.serial}, live, ANSWER_TIMEOUT, &cause))
            continue;
        if (error_code(cause) != ERROR_TIMEOUT)
            return fail_with(error, &cause);
        *live = (WorktreeDiff){.error = "its host did not answer"};
    } while (live->diff && !options_are_equal(&live->wish->options, options));
    if (live->error)
        *LIST_PUSH(lead->arena, &sources->notes) = arena_printf(
            lead->arena, "This is only the work that was saved, as the worktree of %s cannot be read: %s",
            spec->name, live->error);
    return true;
}

/* A parcel has all the work of its task so far, so only each task's last parcel counts. */
static bool select_last_parcel_of_each_task(Lead *lead, const char *member, int64_t task,
                                            DiffSources *sources, GError **error)
{
    ParcelList parcels = {0};
    if (!lead_collect(lead, OP_LIST_PARCELS, &(ListParcels){0}, &parcels, error))
        return false;
    g_autoptr(GHashTable) completed = g_hash_table_new(NULL, NULL), seen = g_hash_table_new(NULL, NULL);
    if (sources->live.diff)
        g_hash_table_add(seen, GINT_TO_POINTER(sources->live.task));
    LIST_EACH (parcel, parcels)
        if (parcel->accepted)
            g_hash_table_add(completed, GINT_TO_POINTER(parcel->task));
    for (size_t i = parcels.len; i--;) {
        const Parcel *parcel = &parcels.items[i];
        void *key = GINT_TO_POINTER(parcel->task);
        bool is_wanted = task ? parcel->task == task : g_strcmp0(parcel->member, member) == 0;
        /* Changes made after a task has completed belong to the member's diff, but not to the task's. */
        bool is_outdated = task && !parcel->accepted && g_hash_table_contains(completed, key);
        if (!is_wanted || !parcel->commit || is_outdated || !g_hash_table_add(seen, key))
            continue;
        *LIST_PUSH(lead->arena, &sources->job.parcels) = parcel->id;
        if (parcel->kind == PARCEL_MERGED) {
            sources->job.merged = true;
            return true;
        }
        if (!parcel->accepted)
            *LIST_PUSH(lead->arena, &sources->notes) =
                parcel->task
                    ? arena_printf(lead->arena, "Task %" PRId64 " has unfinished work.", parcel->task)
                    : "Some of this work was done outside any task.";
    }
    return true;
}

static bool select_task_sources(Lead *lead, int64_t id, DiffSources *sources, GError **error)
{
    Task task;
    if (!ask_task_get(lead, &(TaskGet){id}, &task, error))
        return false;
    sources->title = arena_printf(lead->arena, "Task %" PRId64 ": %s", id, task.spec.subject);
    Member holder;
    if (task.holder && (!ask_member_get(lead, &(MemberGet){.name = task.owner}, &holder, error) ||
                        !read_worktree(lead, &holder, sources, error)))
        return false;
    if (sources->live.task != id)
        sources->live.diff = NULL;
    return select_last_parcel_of_each_task(lead, NULL, id, sources, error);
}

static bool select_member_sources(Lead *lead, const char *name, DiffSources *sources, GError **error)
{
    Member member;
    if (!ask_member_get(lead, &(MemberGet){.name = name}, &member, error))
        return false;
    if (!member.spec.worktree)
        return fail(error, ERROR_CONFLICT,
                    "%s has no worktree, so squadbus does not know what it has changed", member.spec.name);
    sources->title = arena_printf(lead->arena, "The work of %s", member.spec.name);
    return read_worktree(lead, &member, sources, error) &&
           select_last_parcel_of_each_task(lead, member.spec.name, 0, sources, error);
}

/* If the repository has gone, this machine's mirror may still have the base commit. */
static bool run_code_step(Lead *lead, const TeamView *team, const char *step, CodeJob job,
                          const RecordType *type, void *record, GError **error)
{
    Project project;
    if (!team_check_not_foreign(team, "read its commits", error))
        return false;
    job.team = team->team.id;
    job.code = branches_find_repository(lead, team, &project, NULL) ? &project.code : team->charter.code;
    const char *output;
    return branches_run_step(lead, step, job, &output, error) &&
           json_parse_record(type, output, strlen(output), record, lead->arena, error);
}

bool lead_find_authors(Lead *lead, const TeamView *team, Remark *remark, GError **error)
{
    DiffJob result = {0};
    FoundAuthors found;
    if (!list_result_parcels(lead, &result.parcels, &(bool){false}, error))
        return false;
    /* These parcels add the commits that the user has made on the team's branch. */
    LIST_EACH (start, team->team.code.starts)
        *LIST_PUSH(lead->arena, &result.parcels) = *start;
    if (!run_code_step(lead, team, "authors", (CodeJob){.diff = &result, .remarks = {remark, 1, 1}},
                       &FOUND_AUTHORS_TYPE, &found, error))
        return false;
    *remark = found.remarks.items[0];
    return true;
}

static void append_diff(Diff *diff, const Diff *more, Arena *arena)
{
    LIST_EACH (file, more->files) {
        if (diff->files.len < LIMIT_DIFF_FILES)
            *LIST_PUSH(arena, &diff->files) = *file;
        else
            diff->more_files++;
    }
    diff->more_files += more->more_files;
    diff->added += more->added;
    diff->removed += more->removed;
    text_list_append(arena, &diff->notes, more->notes);
}

static void note_limits(Diff *diff, Arena *arena)
{
    size_t cut = 0;
    LIST_EACH (file, diff->files)
        cut += file->cut;
    if (cut)
        *LIST_PUSH(arena, &diff->notes) = arena_printf(
            arena, "Lines are missing from %zu file%s, as a diff shows %d KiB of a file and %d KiB in all.",
            cut, cut == 1 ? "" : "s", (int)(LIMIT_DIFF_FILE_BYTES >> 10), (int)(LIMIT_DIFF_BYTES >> 10));
    if (diff->more_files)
        *LIST_PUSH(arena, &diff->notes) = arena_printf(
            arena, "%" PRId64 " more files have changed. Name some paths to see them.", diff->more_files);
}

bool lead_diff(Lead *lead, const DiffTool *request, Diff *diff, GError **error)
{
    TeamView team;
    DiffSources sources = {.job.options = request->options};
    *diff = (Diff){0};
    if (request->member && request->task)
        return fail(error, ERROR_INVALID, "name either a member or a task, and not both");
    if (!lead_get_team(lead, &team, error))
        return false;
    if (!team.charter.code)
        return fail(error, ERROR_CONFLICT,
                    "team %s has no worktrees; it works in %s, where `git diff` shows its changes",
                    team.team.spec.name, team.charter.directory);
    bool has_sources = request->member ? select_member_sources(lead, request->member, &sources, error)
                       : request->task ? select_task_sources(lead, request->task, &sources, error)
                                       : select_result_sources(lead, &team, &sources, error);
    if (!has_sources ||
        (sources.job.parcels.len &&
         !run_code_step(lead, &team, "diff", (CodeJob){.diff = &sources.job}, &DIFF_TYPE, diff, error)))
        return false;
    if (sources.live.diff)
        append_diff(diff, sources.live.diff, lead->arena);
    diff->title = sources.title;
    diff->notes = text_list_concat(lead->arena, sources.notes, diff->notes);
    note_limits(diff, lead->arena);
    return true;
}
