/* Listing, adding, importing and changing tasks. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/paths.h"
#include "client/blob.h"
#include "client/identity.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"

static bool run_list(Invocation *cli, GError **error)
{
    const char *status = flag_text(cli, "status");
    g_autoptr(Listing) listing = listing_new(&cli->screen, &TASK_FORMAT);
    const char *owner = flag_text(cli, "owner");
    bool stuck = status && g_ascii_strcasecmp(status, "stuck") == 0;
    bool blocked = status && g_ascii_strcasecmp(status, "blocked") == 0;
    ListTasks request = {.brief = !cli->screen.json};
    if (stuck || blocked)
        request.status = TASK_PENDING;
    else if (!flag_field(cli, "status", &LIST_TASKS_TYPE, "status", &request, error))
        return false;
    if (owner && !ask_member_get(cli->lead, &(MemberGet){.name = owner}, NULL, error))
        return false;
    g_autoptr(Pager) pager = lead_pager(cli->lead, OP_LIST_TASKS, &request, error);
    for (const Task *task; pager && (task = pager_next(pager));)
        if ((!owner || name_equal(owner, task->owner)) && (!stuck || task->stuck) &&
            (!blocked || (task->blocked_by.len && !task->stuck)))
            listing_add(listing, task);
    if (!pager || !pager_check(pager, error))
        return false;
    listing_end(listing, status || owner ? "No such tasks."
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
    bool downloaded = blob_download(cli->lead->client, hash, fileno(copy), error);
    rewind(copy);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; downloaded && (size = getline(&line, &capacity, copy)) > 0;) {
        g_autofree char *valid = g_utf8_make_valid(line, size);
        screen_content(&cli->screen, valid);
    }
    fclose(copy);
    return downloaded;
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

static bool read_blockers(Invocation *cli, const char *flag, EdgeKind kind, NewTask *task, GError **error)
{
    IntList ids = {0};
    if (!flag_ids(cli, flag, &ids, error))
        return false;
    LIST_EACH (id, ids)
        *LIST_PUSH(cli->arena, &task->blockers) = (Edge){.kind = kind, .task = *id};
    return true;
}

/* A subject that is piped in usually ends with a line break, which is removed. */
static bool read_subject(Invocation *cli, const char **subject, GError **error)
{
    if (!text_or_input(cli, subject, LIMIT_LINE_BYTES, error))
        return false;
    *subject = *subject ? g_strchomp(arena_text(cli->arena, *subject)) : NULL;
    return !*subject || **subject || fail(error, ERROR_INVALID, "the subject is empty");
}

static bool read_spec(Invocation *cli, TaskSpec *spec, GError **error)
{
    *spec = (TaskSpec){
        .subject = invocation_word(cli, 0),
        .description = flag_text(cli, "description"),
        .command = flag_text(cli, "command"),
        .hosts = flag_list(cli, "hosts"),
        .paths = flag_list(cli, "paths"),
    };
    if (!read_subject(cli, &spec->subject, error) ||
        !text_or_input(cli, &spec->description, LIMIT_TEXT_BYTES, error) ||
        !text_or_input(cli, &spec->command, LIMIT_COMMAND_BYTES, error))
        return false;
    if (spec->command && !*spec->command)
        return fail(error, ERROR_INVALID, "--command is empty");
    return flag_field(cli, "owner", &TASK_SPEC_TYPE, "assignee", spec, error) &&
           flag_field(cli, "role", &TASK_SPEC_TYPE, "role", spec, error) &&
           flag_field(cli, "priority", &TASK_SPEC_TYPE, "priority", spec, error) &&
           flag_field(cli, "attempts", &TASK_SPEC_TYPE, "max_attempts", spec, error) &&
           flag_duration(cli, "timeout", &spec->timeout, error) && record_check(&TASK_SPEC_TYPE, spec, error);
}

static bool run_add(Invocation *cli, GError **error)
{
    TaskAdd request = {0};
    NewTask *task = LIST_PUSH(cli->arena, &request.tasks);
    TasksAdded added;
    if (!read_spec(cli, &task->spec, error) || !read_blockers(cli, "after", EDGE_AFTER, task, error) ||
        !read_blockers(cli, "after-end", EDGE_AFTER_END, task, error) ||
        !lead_add_tasks(cli->lead, &request, &added, error))
        return false;
    task_print_outcome(&cli->screen, "Added", added.task);
    return true;
}

static bool update_task(Invocation *cli, TaskUpdate *request, const char *verb, GError **error)
{
    Task task;
    if (!id_parse(invocation_word(cli, 0), &request->task, error) ||
        !lead_update_task(cli->lead, request, &task, error))
        return false;
    task_print_outcome(&cli->screen, verb, &task);
    return true;
}

static const Option UPDATE_OPTIONS[] = {
    {"status", "STATUS", "pending, completed, failed, cancelled or deferred", 0},
    {"owner", "NAME", "The only member that may claim it; '' for anyone", 0},
    {"subject", "TEXT", "The new subject", 0},
    {"description", "TEXT", "The new description", 0},
    {"priority", "N", "Tasks with a higher priority run first", 0},
    {"after", "ID,...", "More tasks that must succeed before it", 0},
    {"blocks", "ID,...", "Tasks that must wait for it", 0},
    {"result", "TEXT", "With --status: the task's result", 0},
    {"winner", "ID", "With --status completed, for the judge of a contest: the entry that you pick", 0},
    {0},
};

static bool run_update(Invocation *cli, GError **error)
{
    const Option *option = UPDATE_OPTIONS;
    while (option->name && !flag_is_set(cli, option->name))
        option++;
    if (!option->name)
        return fail(error, ERROR_INVALID, "nothing to change; `lead help task update` lists what can be");
    TaskUpdate request = {
        .owner = flag_text(cli, "owner"),
        .subject = flag_text(cli, "subject"),
        .description = flag_text(cli, "description"),
        .end.result = flag_text(cli, "result"),
    };
    return flag_field(cli, "status", &TASK_UPDATE_TYPE, "status", &request, error) &&
           flag_field(cli, "priority", &TASK_UPDATE_TYPE, "priority", &request, error) &&
           flag_field(cli, "winner", &TASK_UPDATE_TYPE, "winner", &request, error) &&
           flag_ids(cli, "after", &request.add_blocked_by, error) &&
           flag_ids(cli, "blocks", &request.add_blocks, error) &&
           read_subject(cli, &request.subject, error) &&
           text_or_input(cli, &request.description, LIMIT_TEXT_BYTES, error) &&
           text_or_input(cli, &request.end.result, LIMIT_TEXT_BYTES, error) &&
           update_task(cli, &request, "Updated", error);
}

static bool run_retry(Invocation *cli, GError **error)
{
    return update_task(cli, &(TaskUpdate){.status = TASK_PENDING}, "Requeued", error);
}

static bool run_cancel(Invocation *cli, GError **error)
{
    return update_task(cli, &(TaskUpdate){.status = TASK_CANCELLED}, "Cancelled", error);
}

static bool run_defer(Invocation *cli, GError **error)
{
    return update_task(cli, &(TaskUpdate){.status = TASK_DEFERRED}, "Deferred", error);
}

static bool print_added(Invocation *cli, const TasksAdded *added, GError **error)
{
    g_autoptr(Listing) listing = listing_new(&cli->screen, &TASK_FORMAT);
    g_autoptr(Pager) tasks =
        pager_new(cli->lead->client, OP_LIST_TASKS, &(ListTasks){.after = added->first - 1});
    const Task *task;
    for (int64_t left = added->count; left && (task = pager_next(tasks)); left--)
        listing_add(listing, task);
    if (!pager_check(tasks, error))
        return false;
    listing_end(listing, NULL);
    return true;
}

static bool run_import(Invocation *cli, GError **error)
{
    const char *path = invocation_word(cli, 0);
    Bytes text;
    TasksAdded added;
    if (!user_file_or_input(path, LIMIT_FRAME_BYTES, &text, cli->arena, error) ||
        !lead_import_tasks(cli->lead, g_str_equal(path, "-") ? "standard input" : path, text, &added, error))
        return false;
    if (added.count == 1)
        screen_say(&cli->screen, "Added task %" PRId64 ".", added.first);
    else
        screen_say(&cli->screen, "Added %" PRId64 " tasks: %" PRId64 " to %" PRId64 ".", added.count,
                   added.first, added.first + added.count - 1);
    return !cli->screen.json || print_added(cli, &added, error);
}

const Command TASK_COMMANDS[] = {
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
        .summary = "Show a task and its result",
        .details = "The result holds the head and tail of long output. The whole of it is kept as a file.",
        .example = "lead task get 3\nlead task get 3 --output | less",
        .groups = {OPTIONS({"output", NULL, "Print its whole output and nothing else", 0})},
        .run = run_get,
    },
    {
        .name = "task add",
        .arguments = "SUBJECT",
        .summary = "Add a task",
        .details = "A task with a command goes to a `shell` member, and any other to an agent. The team's "
                   "TaskCreated hooks may veto it. One text may be `-`, for standard input.",
        .example = "lead task add Build --command make\n"
                   "lead task add 'Review the build' --after 1 --description - < notes.md",
        .groups = {OPTIONS(
            {"description", "TEXT", "What an agent is told", 0},
            {"command", "COMMAND", "Run with `sh -c`", 0},
            {"after", "ID,...", "Tasks that must succeed first", 0},
            {"after-end", "ID,...", "Tasks that must end first, in any way", 0},
            {"owner", "NAME", "The only member that may claim it", 0},
            {"role", "ROLE", "Only members with this role may claim it", 0},
            {"hosts", "HOST,...", "Where it may run (local)", 0},
            {"paths", "GLOB,...", "Files that are locked while it runs", 0},
            {"priority", "N", "Tasks with a higher priority run first (0)", 0},
            {"attempts", "N", "How often it is tried if its worker is lost (3; 1 with a command)", 0},
            {"timeout", "DURATION", "The time limit of one turn (30m with a command, else none)", 0})},
        .run = run_add,
    },
    {
        .name = "task update",
        .arguments = "ID",
        .summary = "Change a task, or set its status yourself",
        .details = "The team's TaskCompleted hooks may veto `--status completed`.",
        .example = "lead task update 3 --owner alice --priority 5\n"
                   "lead task update 3 --status completed --result 'Done by hand'",
        .groups = {&(const OptionGroup){.options = UPDATE_OPTIONS}},
        .run = run_update,
    },
    {
        .name = "task retry",
        .arguments = "ID",
        .summary = "Run a failed, cancelled or deferred task again",
        .example = "lead task retry 3",
        .run = run_retry,
    },
    {
        .name = "task cancel",
        .arguments = "ID",
        .summary = "Give up a task, and end its turn if it runs",
        .example = "lead task cancel 3",
        .run = run_cancel,
    },
    {
        .name = "task defer",
        .arguments = "ID",
        .summary = "Put a task aside until it is retried or the team is resumed",
        .example = "lead task defer 3",
        .run = run_defer,
    },
    {
        .name = "task import",
        .arguments = "FILE",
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
