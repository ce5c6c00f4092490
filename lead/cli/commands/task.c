/* Adding, importing and changing tasks. */
#include <inttypes.h>

#include "client/model/pager.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/cli/invocation.h"
#include "lead/compose/blueprint/import.h"
#include "lead/core/lead.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

static bool read_blockers(Invocation *cli, const char *flag, EdgeKind kind, NewTask *task, GError **error)
{
    IntList ids = {0};
    if (!flag_ids(cli, flag, &ids, error))
        return false;
    LIST_EACH (id, ids)
        *LIST_PUSH(cli->arena, &task->blockers) = (Edge){.kind = kind, .task = *id};
    return true;
}

/* A subject that is piped in ends with a line break that nobody meant. */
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

static bool change(Invocation *cli, TaskUpdate *request, const char *verb, GError **error)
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
    {0},
};

static bool run_update(Invocation *cli, GError **error)
{
    const Option *given = UPDATE_OPTIONS;
    while (given->name && !flag_is_set(cli, given->name))
        given++;
    if (!given->name)
        return fail(error, ERROR_INVALID, "nothing to change; `lead help task update` lists what can be");
    TaskUpdate request = {
        .owner = flag_text(cli, "owner"),
        .subject = flag_text(cli, "subject"),
        .description = flag_text(cli, "description"),
        .end.result = flag_text(cli, "result"),
    };
    return flag_field(cli, "status", &TASK_UPDATE_TYPE, "status", &request, error) &&
           flag_field(cli, "priority", &TASK_UPDATE_TYPE, "priority", &request, error) &&
           flag_ids(cli, "after", &request.add_blocked_by, error) &&
           flag_ids(cli, "blocks", &request.add_blocks, error) &&
           read_subject(cli, &request.subject, error) &&
           text_or_input(cli, &request.description, LIMIT_TEXT_BYTES, error) &&
           text_or_input(cli, &request.end.result, LIMIT_TEXT_BYTES, error) &&
           change(cli, &request, "Updated", error);
}

static bool run_retry(Invocation *cli, GError **error)
{
    return change(cli, &(TaskUpdate){.status = TASK_PENDING}, "Requeued", error);
}

static bool run_cancel(Invocation *cli, GError **error)
{
    return change(cli, &(TaskUpdate){.status = TASK_CANCELLED}, "Cancelled", error);
}

static bool run_defer(Invocation *cli, GError **error)
{
    return change(cli, &(TaskUpdate){.status = TASK_DEFERRED}, "Deferred", error);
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
    TeamView team;
    MemberList members = {0};
    TaskAdd request = {0};
    TasksAdded added;
    if (!user_file_or_input(path, LIMIT_FRAME_BYTES, &text, cli->arena, error) ||
        !lead_get_team(cli->lead, &team, error) ||
        !lead_collect(cli->lead, OP_LIST_MEMBERS, &(ListMembers){0}, &members, error) ||
        !import_read(g_str_equal(path, "-") ? "standard input" : path, text, members, &request.tasks,
                     cli->arena, error) ||
        !lead_add_tasks(cli->lead, &request, &added, error))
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
        .name = "task add",
        .arguments = "SUBJECT",
        .min_words = 1,
        .max_words = 1,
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
        .min_words = 1,
        .max_words = 1,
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
        .min_words = 1,
        .max_words = 1,
        .summary = "Run a failed, cancelled or deferred task again",
        .example = "lead task retry 3",
        .run = run_retry,
    },
    {
        .name = "task cancel",
        .arguments = "ID",
        .min_words = 1,
        .max_words = 1,
        .summary = "Give up a task, and end its turn if it runs",
        .example = "lead task cancel 3",
        .run = run_cancel,
    },
    {
        .name = "task defer",
        .arguments = "ID",
        .min_words = 1,
        .max_words = 1,
        .summary = "Put a task aside until it is retried or the team is resumed",
        .example = "lead task defer 3",
        .run = run_defer,
    },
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
