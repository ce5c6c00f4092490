#include "worker-shim/worker/authors.h"

#include <string.h>

#include "base/text.h"
#include "schemas/codec/json.h"

bool authors_wanted_for_failure(const Shim *shim)
{
    return shim->worktree.name && shim->assignment->task && shim->assignment->task->spec.retest;
}

Step *authors_start(Shim *shim, const TaskResult *end, StepEnded ended, void *data)
{
    g_autoptr(Arena) arena = arena_new();
    CodeJob job = {0};
    /* Models write a finding's path in many ways, so it is searched for as in any other text. */
    LIST_EACH (finding, end->findings)
        LIST_PUSH(arena, &job.remarks)->text =
            text_is_empty(finding->file)
                ? finding->text
                : arena_printf(arena, "%s:%" G_GINT64_FORMAT, finding->file, finding->line.value);
    if (!job.remarks.len)
        LIST_PUSH(arena, &job.remarks)->text = end->result;
    return step_start_code(shim, "authors", job, NULL, ended, data);
}

void authors_read(Shim *shim, StepResult result, const char *output, TaskResult *end, Arena *arena)
{
    FoundAuthors found;
    if (result != STEP_PASSED ||
        !json_parse_record(&FOUND_AUTHORS_TYPE, output, strlen(output), &found, arena, NULL)) {
        transcript_note(shim->transcript, arena_printf(arena, "Cannot tell who wrote the lines: %s", output));
        return;
    }
    /* Each finding gets one author, or 0 if none is known. A result with no findings gets all its authors. */
    LIST_EACH (remark, found.remarks) {
        if (end->findings.len)
            *LIST_PUSH(arena, &end->authors) = remark->authors.len ? remark->authors.items[0] : 0;
        else
            end->authors = remark->authors;
    }
    end->authors.len = MIN(end->authors.len, LIMIT_PAGE_ITEMS);
}
