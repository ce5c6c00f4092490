/* Adding many tasks from a file. */
#include "lead/compose/blueprint/import.h"

#include <inttypes.h>

#include "client/user_input.h"
#include "lead/cli/invocation.h"
#include "lead/core/paging.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"

static bool print_tasks(Invocation *cli, const TasksAdded *added, GError **error)
{
    g_autoptr(Listing) listing = listing_new(&cli->screen, &TASK_FORMAT);
    int64_t last = added->first + added->count - 1;
    for (int64_t after = added->first - 1; after < last;) {
        g_autoptr(Arena) arena = arena_new();
        TaskPage page;
        if (!call_list_tasks(cli->lead->client, &(ListTasks){.after = after}, &page, arena, error))
            return false;
        LIST_EACH (task, page.tasks)
            if (task->identity.id <= last)
                listing_add(listing, task);
        after = page.cursor ? page.cursor : last;
    }
    listing_end(listing, NULL);
    return true;
}

static bool run_import(Invocation *cli, GError **error)
{
    const char *path = invocation_word(cli, 0);
    Bytes text;
    TeamView team;
    MemberList members = {0};
    TaskAdd request = {0};
    TasksAdded added;
    if (!user_file_or_input(path, LIMIT_FRAME_BYTES, &text, cli->arena, error) ||
        !lead_get_team(cli->lead, &team, error) ||
        !paging_collect(cli->lead, OP_LIST_MEMBERS, &(ListMembers){0}, &members, error) ||
        !import_read(g_str_equal(path, "-") ? "standard input" : path, text, members, &request.tasks,
                     cli->arena, error) ||
        !lead_add_tasks(cli->lead, &request, &added, error))
        return false;
    if (added.count == 1)
        screen_say(&cli->screen, "Added task %" PRId64 ".", added.first);
    else
        screen_say(&cli->screen, "Added %" PRId64 " tasks: %" PRId64 " to %" PRId64 ".", added.count,
                   added.first, added.first + added.count - 1);
    return !cli->screen.json || print_tasks(cli, &added, error);
}

const Command IMPORT_COMMANDS[] = {
    {
        .name = "task import",
        .arguments = "FILE",
        .min_words = 1,
        .max_words = 1,
        .summary = "Add the tasks of a JSON Lines file, all or none",
        .details =
            "Each line is an object with `subject`, and optionally `key`, `after` and `after_end` (keys of "
            "this file), `description`, `command`, `owner`, `role`, `hosts`, `paths`, `priority`, "
            "`attempts`, `retries`, `timeout` and `metadata`. FILE may be `-`, for standard input.",
        .example = "lead task import tasks.jsonl",
        .run = run_import,
    },
    {0},
};
