/*
 * The tasks of a large request are stored in parts before the request is applied, so that the request can be
 * finished after a crash. An upload is loose until a team takes it: see tasks_add.
 */
#include "broker/rules/core/handlers.h"
#include "broker/rules/tasks/task_add.h"

enum {
    /* A walk cannot stop in the middle of a row, so a row is a small share of a slice. */
    ROWS_PER_SLICE = 128,
};

static void put_part(Context *ctx, const UploadPut *request, size_t offset, const StagedPart *part)
{
    store_put(ctx->store, KEY(NO_TEAM, TABLE_STAGED, request->upload, request->position + (int64_t)offset),
              &STAGED_PART_TYPE, part);
}

HANDLER(upload_put, UploadPut, Nothing)
{
    NewTaskList tasks = request->part.tasks;
    StagedEdgeList edges = request->part.edges;
    LIST_EACH (task, tasks)
        if (!task_check_alone(ctx, &task->spec, error))
            return task_blame(&task->spec, error);
    size_t step = (size_t)MAX(command_budget(ctx->command) / ROWS_PER_SLICE, 1);
    for (size_t i = 0; i < tasks.len; i += step)
        put_part(ctx, request, i, &(StagedPart){.tasks = {tasks.items + i, MIN(step, tasks.len - i), 0}});
    for (size_t i = 0; i < edges.len; i += step)
        put_part(ctx, request, tasks.len + i,
                 &(StagedPart){.edges = {edges.items + i, MIN(step, edges.len - i), 0}});
    store_put_number(ctx->store, KEY(NO_TEAM, TABLE_LOOSE_UPLOADS, request->upload), 0);
    return true;
}

HANDLER(upload_drop, UploadDrop, Nothing)
{
    Key marker = KEY(NO_TEAM, TABLE_LOOSE_UPLOADS, request->upload);
    if (!store_has_any(ctx->store, marker))
        return true;
    /* The rows are large, so a slice deletes only a few of them. */
    Scan scan = scan_all(KEY(NO_TEAM, TABLE_STAGED, request->upload));
    for (int rows = 0; scan_next(ctx->store, &scan); rows++) {
        if (rows == ROWS_PER_SLICE)
            return true;
        store_delete(ctx->store, scan.key);
    }
    store_delete(ctx->store, marker);
    return true;
}
