/* A repository's backlog. */
#include "lead/render/backlog.h"

#include <inttypes.h>

#include "lead/cli/flags.h"
#include "lead/ops/backlog/items.h"

static bool run_add(Invocation *cli, GError **error)
{
    const char *text = invocation_word(cli, 0);
    BacklogItem item;
    if (!text_or_input(cli, &text, LIMIT_ITEM_BYTES, error) ||
        !lead_backlog_add(cli->lead, text, &item, error))
        return false;
    screen_outcome(&cli->screen, &BACKLOG_ITEM_TYPE, &item, "Added item %" PRId64 ": %s", item.id,
                   item.spec.title);
    return true;
}

static bool run_list(Invocation *cli, GError **error)
{
    Backlog backlog;
    BacklogItemList items = {0};
    if (!lead_backlog_list(cli->lead, &backlog, &items, error))
        return false;
    backlog_print(&cli->screen, &backlog, items, cli->arena);
    return true;
}

static bool change_item(Invocation *cli, bool (*operation)(Lead *, int64_t, BacklogItem *, GError **),
                        const char *verb, GError **error)
{
    int64_t id;
    BacklogItem item;
    if (!id_parse(invocation_word(cli, 0), &id, error) || !operation(cli->lead, id, &item, error))
        return false;
    screen_outcome(&cli->screen, &BACKLOG_ITEM_TYPE, &item, "%s item %" PRId64 ": %s", verb, id,
                   item.spec.title);
    return true;
}

static bool run_retry(Invocation *cli, GError **error)
{
    return change_item(cli, lead_backlog_retry, "Queued", error);
}

static bool run_cancel(Invocation *cli, GError **error)
{
    return change_item(cli, lead_backlog_cancel, "Cancelled", error);
}

const Command BACKLOG_COMMANDS[] = {
    {
        .name = "backlog add",
        .arguments = "TEXT",
        .summary = "Add work to this repository's backlog",
        .details = "TEXT, which may be `-` for standard input, is the goal of one item.",
        .example = "lead backlog add 'Fix the retry loop in src/client.py'",
        .run = run_add,
    },
    {
        .name = "backlog list",
        .summary = "Show what has landed, what it cost, and what needs you",
        .example = "lead backlog list",
        .run = run_list,
    },
    {
        .name = "backlog retry",
        .arguments = "ID",
        .summary = "Queue a failed or cancelled item again, for a new team",
        .details = "An item that is stuck behind a failed or cancelled item stops waiting for that item.",
        .example = "lead backlog retry 3",
        .run = run_retry,
    },
    {
        .name = "backlog cancel",
        .arguments = "ID",
        .summary = "Take an item out of the backlog, and cancel its team",
        .example = "lead backlog cancel 3",
        .run = run_cancel,
    },
    {0},
};
