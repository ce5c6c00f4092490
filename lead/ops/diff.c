#include "lead/ops/diff.h"

#include <inttypes.h>

#include "base/text_list.h"
#include "lead/ops/code/branches.h"
#include "schemas/codec/json.h"

/* What a diff is made from. */
typedef struct {
    DiffJob job;
    const char *title;
    TextList notes;
} DiffSources;

/* Lists the last merge and the work that has been accepted since. Returns whether there is no such work. */
static bool list_result_parcels(ParcelList parcels, IntList *ids, Arena *arena)
{
    bool is_merged = true;
    LIST_EACH (parcel, parcels) {
        if (!parcel->accepted)
            continue;
        is_merged = parcel->kind == PARCEL_MERGED;
        if (is_merged)
            *ids = (IntList){0};
        *LIST_PUSH(arena, ids) = parcel->id;
    }
    return is_merged;
}

static void choose_result(Lead *lead, const TeamView *team, ParcelList parcels, DiffSources *sources)
{
    bool is_merged = list_result_parcels(parcels, &sources->job.parcels, lead->arena);
    sources->job.merged = true;
    sources->title = arena_printf(lead->arena, "The %s of team %s",
                                  is_merged && sources->job.parcels.len ? "result" : "completed work",
                                  team->team.spec.name);
    if (!is_merged)
        *LIST_PUSH(lead->arena, &sources->notes) = "Some of this work has not been merged yet.";
}

/* A parcel has all the work of its task so far, so only each task's last parcel counts. */
static void choose_last_of_each_task(Lead *lead, ParcelList parcels, const char *member, int64_t task,
                                     DiffSources *sources)
{
    g_autoptr(GHashTable) completed = g_hash_table_new(NULL, NULL), seen = g_hash_table_new(NULL, NULL);
    LIST_EACH (parcel, parcels)
        if (parcel->accepted)
            g_hash_table_add(completed, GINT_TO_POINTER(parcel->task));
    for (size_t i = parcels.len; i--;) {
        const Parcel *parcel = &parcels.items[i];
        void *key = GINT_TO_POINTER(parcel->task);
        bool is_wanted = task ? parcel->task == task : g_strcmp0(parcel->member, member) == 0;
        /* For a task that completed, later changes are no part of its work, although they are the member's.
         */
        bool is_outdated = task && !parcel->accepted && g_hash_table_contains(completed, key);
        if (!is_wanted || !parcel->commit || is_outdated || !g_hash_table_add(seen, key))
            continue;
        *LIST_PUSH(lead->arena, &sources->job.parcels) = parcel->id;
        if (parcel->kind == PARCEL_MERGED) {
            sources->job.merged = true;
            return;
        }
        if (!parcel->accepted)
            *LIST_PUSH(lead->arena, &sources->notes) =
                parcel->task
                    ? arena_printf(lead->arena, "Task %" PRId64 " has unfinished work.", parcel->task)
                    : "Some of this work was done outside any task.";
    }
}

static bool choose_task(Lead *lead, ParcelList parcels, int64_t id, DiffSources *sources, GError **error)
{
    Task task;
    if (!ask_task_get(lead, &(TaskGet){id}, &task, error))
        return false;
    sources->title = arena_printf(lead->arena, "Task %" PRId64 ": %s", id, task.spec.subject);
    choose_last_of_each_task(lead, parcels, NULL, id, sources);
    return true;
}

static bool choose_member(Lead *lead, ParcelList parcels, const char *name, DiffSources *sources,
                          GError **error)
{
    Member member;
    if (!ask_member_get(lead, &(MemberGet){.name = name}, &member, error))
        return false;
    if (!member.spec.worktree)
        return fail(error, ERROR_CONFLICT,
                    "%s has no worktree, so squadbus does not know what it has changed", member.spec.name);
    sources->title = arena_printf(lead->arena, "The work of %s", member.spec.name);
    choose_last_of_each_task(lead, parcels, member.spec.name, 0, sources);
    return true;
}

/* If the repository has gone, this machine's mirror may still have the base commit. */
static bool read_commits(Lead *lead, const TeamView *team, const char *step, CodeJob job,
                         const RecordType *type, void *record, GError **error)
{
    Project project;
    job.team = team->team.id;
    job.code = branches_find_repository(lead, team->charter.code, &project, NULL) ? &project.code
                                                                                  : team->charter.code;
    const char *output;
    return branches_run_step(lead, step, job, &output, error) &&
           json_parse_record(type, output, strlen(output), record, lead->arena, error);
}

bool lead_find_authors(Lead *lead, const TeamView *team, Remark *remark, GError **error)
{
    ParcelList parcels = {0};
    DiffJob result = {0};
    FoundAuthors found;
    if (!lead_collect(lead, OP_LIST_PARCELS, &(ListParcels){0}, &parcels, error))
        return false;
    list_result_parcels(parcels, &result.parcels, lead->arena);
    /* These add the user's own commits on the team's branch. */
    LIST_EACH (start, team->team.code.starts)
        *LIST_PUSH(lead->arena, &result.parcels) = *start;
    if (!read_commits(lead, team, "authors", (CodeJob){.diff = &result, .remarks = {remark, 1, 1}},
                      &FOUND_AUTHORS_TYPE, &found, error))
        return false;
    *remark = found.remarks.items[0];
    return true;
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
    ParcelList parcels = {0};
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
    if (!lead_collect(lead, OP_LIST_PARCELS, &(ListParcels){0}, &parcels, error) ||
        (request->member && !choose_member(lead, parcels, request->member, &sources, error)) ||
        (request->task && !choose_task(lead, parcels, request->task, &sources, error)))
        return false;
    if (!request->member && !request->task)
        choose_result(lead, &team, parcels, &sources);
    if (sources.job.parcels.len &&
        !read_commits(lead, &team, "diff", (CodeJob){.diff = &sources.job}, &DIFF_TYPE, diff, error))
        return false;
    diff->title = sources.title;
    diff->notes = text_list_concat(lead->arena, sources.notes, diff->notes);
    note_limits(diff, lead->arena);
    return true;
}
