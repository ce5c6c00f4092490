/* The paths that members have locked. */
#include "lead/cli/flags.h"
#include "lead/core/paging.h"
#include "lead/render/records.h"

static bool run_list(Invocation *cli, GError **error)
{
    return print_list(cli, OP_LIST_LOCKS, &(ListLocks){0}, &LOCK_FORMAT, "No path is locked.", error);
}

static bool run_release(Invocation *cli, GError **error)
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

const Command LOCK_COMMANDS[] = {
    {
        .name = "lock list",
        .alias = "locks",
        .summary = "List the locked paths, and who holds each",
        .example = "lead lock list",
        .run = run_list,
    },
    {
        .name = "lock release",
        .arguments = "[PATH...]",
        .max_words = ANY_NUMBER,
        .summary = "Take locks away from their holders",
        .details = "Write each PATH as `lead lock list` shows it.",
        .example = "lead lock release 'src/api/**'\nlead lock release --owner alice",
        .groups = {OPTIONS({"owner", "NAME", "Only this member's; with no PATH, all of them", 0})},
        .run = run_release,
    },
    {0},
};
