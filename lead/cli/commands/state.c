/* What a team's members share: locks on paths, and the scratchpad. */
#include <inttypes.h>

#include "lead/cli/flags.h"
#include "lead/ops/scratchpad.h"
#include "lead/render/records.h"

static bool run_lock_list(Invocation *cli, GError **error)
{
    return print_list(cli, OP_LIST_LOCKS, &(ListLocks){0}, &LOCK_FORMAT, "No path is locked.", error);
}

static bool run_lock_release(Invocation *cli, GError **error)
{
    LockRelease request = {.paths = cli->arguments.words};
    LockPage released;
    if (!flag_field(cli, "owner", &LOCK_RELEASE_TYPE, "owner", &request, error))
        return false;
    if (!request.paths.len && (!request.owner || !*request.owner))
        return fail(error, ERROR_INVALID, "name the paths or an --owner; `%s` shows both",
                    lead_hint(cli->lead, "lock list"));
    if (!ask_lock_release(cli->lead, &request, &released, error))
        return false;
    if (cli->screen.json || !released.locks.len)
        screen_list(&cli->screen, &LOCK_FORMAT, &released.locks, "There was no such lock.");
    LIST_EACH (lock, released.locks)
        screen_say(&cli->screen, "Released %s, which %s held.", lock->path, lock->owner);
    return true;
}

static bool run_state_list(Invocation *cli, GError **error)
{
    return print_list(cli, OP_LIST_STATE, &(ListState){0}, &STATE_FILE_FORMAT, "The scratchpad is empty.",
                      error);
}

static bool run_state_get(Invocation *cli, GError **error)
{
    StateFile file;
    if (!ask_state_get(cli->lead, &(StateGet){.path = invocation_word(cli, 0)}, &file, error))
        return false;
    if (cli->screen.json)
        screen_document(&cli->screen, json_encode(&STATE_FILE_TYPE, &file));
    else if (file.content)
        screen_content(&cli->screen, file.content);
    return true;
}

static bool write_scratchpad_file(Invocation *cli, bool append, GError **error)
{
    StatePut request = {
        .path = invocation_word(cli, 0), .content = invocation_word(cli, 1), .append = append};
    StateFile file;
    if (!flag_field(cli, "if-version", &STATE_PUT_TYPE, "if_version", &request, error) ||
        !text_or_input(cli, &request.content, LIMIT_TEXT_BYTES, error) ||
        !ask_state_put(cli->lead, &request, &file, error))
        return false;
    screen_outcome(&cli->screen, &STATE_FILE_TYPE, &file, "Wrote %s: version %" PRId64 ", %s.", file.path,
                   file.version, arena_take(cli->arena, count_describe(file.size, "byte")));
    return true;
}

static bool run_state_put(Invocation *cli, GError **error)
{
    return write_scratchpad_file(cli, false, error);
}

static bool run_state_append(Invocation *cli, GError **error)
{
    return write_scratchpad_file(cli, true, error);
}

static bool run_state_export(Invocation *cli, GError **error)
{
    const char *folder = invocation_word(cli, 0);
    StateFileList files;
    if (!lead_export_scratchpad(cli->lead, folder, &files, error))
        return false;
    if (cli->screen.json || !files.len)
        screen_list(&cli->screen, &STATE_FILE_FORMAT, &files, "The scratchpad is empty.");
    else
        screen_say(&cli->screen, "Wrote %s to %s.",
                   arena_take(cli->arena, count_describe((int64_t)files.len, "file")), folder);
    return true;
}

static const OptionGroup WRITE_OPTIONS = {
    .options =
        (const Option[]){{"if-version", "N", "Only if the file has this version; 0: only if it is new", 0},
                         {0}},
};

const Command STATE_COMMANDS[] = {
    {
        .name = "lock list",
        .alias = "locks",
        .summary = "List the locked paths, and who holds each",
        .example = "lead lock list",
        .run = run_lock_list,
    },
    {
        .name = "lock release",
        .arguments = "[PATH...]",
        .summary = "Take locks away from their holders",
        .details = "Write each PATH as `lead lock list` shows it.",
        .example = "lead lock release 'src/api/**'\nlead lock release --owner alice",
        .groups = {OPTIONS({"owner", "NAME", "Only this member's; with no PATH, all of them", 0})},
        .run = run_lock_release,
    },
    {
        .name = "state list",
        .summary = "List the files of the team's scratchpad",
        .example = "lead state list",
        .run = run_state_list,
    },
    {
        .name = "state get",
        .arguments = "PATH",
        .summary = "Print a scratchpad file",
        .example = "lead state get plan.md",
        .run = run_state_get,
    },
    {
        .name = "state put",
        .arguments = "PATH TEXT",
        .summary = "Write a scratchpad file",
        .details = "TEXT may be `-`, for standard input.",
        .example = "lead state put plan.md - --if-version 2 < plan.md",
        .groups = {&WRITE_OPTIONS},
        .run = run_state_put,
    },
    {
        .name = "state append",
        .arguments = "PATH TEXT",
        .summary = "Add to the end of a scratchpad file, in one step",
        .details = "TEXT may be `-`, for standard input. No line break is added.",
        .example = "echo 'Use UTC everywhere' | lead state append decisions.md -",
        .groups = {&WRITE_OPTIONS},
        .run = run_state_append,
    },
    {
        .name = "state export",
        .arguments = "FOLDER",
        .summary = "Copy the scratchpad into a new or empty folder",
        .example = "lead state export notes",
        .run = run_state_export,
    },
    {0},
};
