/* Looking at tasks. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/paths.h"
#include "client/blob.h"
#include "client/identity.h"
#include "lead/cli/flags.h"
#include "lead/core/lead.h"
#include "lead/render/records.h"
#include "schemas/names.h"

typedef struct {
    Listing *listing;
    const char *owner;
    bool stuck, blocked;
} Selection;

static bool list_if_selected(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    const Selection *only = data;
    const Task *task = item;
    if ((!only->owner || name_equal(only->owner, task->owner)) && (!only->stuck || task->stuck) &&
        (!only->blocked || (task->blocked_by.len && !task->stuck)))
        listing_add(only->listing, task);
    return true;
}

static bool run_list(Invocation *cli, GError **error)
{
    const char *status = flag_text(cli, "status");
    g_autoptr(Listing) listing = listing_new(&cli->screen, &TASK_FORMAT);
    Selection only = {
        .listing = listing,
        .owner = flag_text(cli, "owner"),
        .stuck = status && g_ascii_strcasecmp(status, "stuck") == 0,
        .blocked = status && g_ascii_strcasecmp(status, "blocked") == 0,
    };
    ListTasks request = {.brief = !cli->screen.json};
    if (only.stuck || only.blocked)
        request.status = TASK_PENDING;
    else if (!flag_field(cli, "status", &LIST_TASKS_TYPE, "status", &request, error))
        return false;
    if (only.owner && !ask_member_get(cli->lead, &(MemberGet){.name = only.owner}, NULL, error))
        return false;
    if (!lead_visit(cli->lead, OP_LIST_TASKS, &request, list_if_selected, &only, error))
        return false;
    listing_end(listing, status || only.owner ? "No such tasks."
                                              : arena_printf(cli->arena, "No tasks. `%s` adds one.",
                                                             lead_hint(cli->lead, "task add SUBJECT")));
    return true;
}

/* For a terminal the blob goes through a file, because a chunk may end in the middle of a character. */
static bool print_blob(Invocation *cli, const char *hash, GError **error)
{
    if (!cli->screen.width)
        return blob_download(cli->lead->client, hash, STDOUT_FILENO, error);
    FILE *copy = tmpfile();
    if (!copy)
        return fail_errno(error, ERROR_FAILED, "cannot make a temporary file");
    bool whole = blob_download(cli->lead->client, hash, fileno(copy), error);
    rewind(copy);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; whole && (size = getline(&line, &capacity, copy)) > 0;) {
        g_autofree char *valid = g_utf8_make_valid(line, size);
        screen_content(&cli->screen, valid);
    }
    fclose(copy);
    return whole;
}

static bool print_output(Invocation *cli, const Task *task, GError **error)
{
    if (task->end.output)
        return print_blob(cli, task->end.output, error);
    if (!task->end.result && (task->status == TASK_PENDING || task->status == TASK_IN_PROGRESS))
        return fail(error, ERROR_CONFLICT, "task %" PRId64 " has no output yet; `%s` waits for it",
                    task->identity.id, lead_hint(cli->lead, "wait %" PRId64, task->identity.id));
    screen_content(&cli->screen, task->end.result ? task->end.result : "");
    return true;
}

static bool run_get(Invocation *cli, GError **error)
{
    TaskGet request = {0};
    TeamView team;
    Task task;
    if (flag_is_set(cli, "output") && cli->screen.json)
        return fail(error, ERROR_INVALID,
                    "--output is not JSON; with --json, read `result` or `output_file`");
    if (!id_parse(invocation_word(cli, 0), &request.task, error) || !lead_get_team(cli->lead, &team, error) ||
        !ask_task_get(cli->lead, &request, &task, error))
        return false;
    if (flag_is_set(cli, "output"))
        return print_output(cli, &task, error);

    const char *file = NULL;
    if (task.end.output && !home_has_joined(cli->lead->home))
        file = arena_take(cli->arena,
                          g_utf8_make_valid(arena_printf(cli->arena, "%s/" HOME_BLOBS "/%" PRId64 "/%s",
                                                         cli->lead->home, team.team.id, task.end.output),
                                            -1));
    if (cli->screen.json) {
        json_t *json = json_encode(&TASK_TYPE, &task);
        json_object_set_new(json, "output_file", file ? json_string(file) : json_null());
        screen_document(&cli->screen, json);
    } else {
        task_print(&cli->screen, &task, file);
    }
    return true;
}

const Command TASK_READ_COMMANDS[] = {
    {
        .name = "task list",
        .alias = "tasks",
        .summary = "List the team's tasks",
        .example = "lead task list --status failed",
        .groups = {OPTIONS(
            {"status", "STATUS",
             "Only pending, in_progress, completed, failed, cancelled or deferred ones; or the "
             "pending ones that are stuck, or blocked",
             0},
            {"owner", "NAME", "Only this member's", 0})},
        .run = run_list,
    },
    {
        .name = "task get",
        .arguments = "ID",
        .min_words = 1,
        .max_words = 1,
        .summary = "Show a task and its result",
        .details = "The result holds the head and tail of long output. The whole of it is kept as a file.",
        .example = "lead task get 3\nlead task get 3 --output | less",
        .groups = {OPTIONS({"output", NULL, "Print its whole output and nothing else", 0})},
        .run = run_get,
    },
    {0},
};
