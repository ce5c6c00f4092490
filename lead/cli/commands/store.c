/* Backing up, restoring and checking the store. */
#include <inttypes.h>

#include "base/text_list.h"
#include "lead/cli/invocation.h"
#include "lead/ops/store.h"

static const char *describe_contents(Invocation *cli, const StoreReport *report)
{
    g_autofree char *teams = count_describe(report->teams, "team"),
                    *rows = count_describe(report->rows, "row");
    g_autofree char *blobs = count_describe(report->blobs, "blob");
    g_autofree char *size = g_format_size_full((guint64)report->bytes, G_FORMAT_SIZE_IEC_UNITS);
    return arena_printf(cli->arena, "%s, %s and %s (%s)", teams, rows, blobs, size);
}

static bool run_backup(Invocation *cli, GError **error)
{
    StoreReport report;
    if (!lead_back_up_store(cli->lead, invocation_word(cli, 0), &report, error))
        return false;
    screen_outcome(&cli->screen, &STORE_REPORT_TYPE, &report, "Backed up %s to %s.",
                   describe_contents(cli, &report), report.file);
    screen_say(&cli->screen,
               "Keep it private: it holds the broker's secret key and all that the teams wrote.");
    return true;
}

static void print_admitted(Invocation *cli, const Admitted *admitted)
{
    if (admitted->revoked.len)
        screen_say(&cli->screen, "Revoked since the backup, and still revoked: %s.",
                   text_list_join(cli->arena, admitted->revoked));
    if (admitted->hosts.len)
        screen_say(&cli->screen, "Hosts that can connect: %s.", text_list_join(cli->arena, admitted->hosts));
    if (admitted->leads.len)
        screen_say(&cli->screen, "Other leads that can connect: %s.",
                   text_list_join(cli->arena, admitted->leads));
    screen_say(
        &cli->screen, "%s",
        admitted->hosts.len || admitted->leads.len
            ? "Only revocations that this home has seen are kept; `lead host revoke NAME` shuts out another."
            : "Only this home's lead can connect.");
}

static bool run_restore(Invocation *cli, GError **error)
{
    StoreReport report;
    if (!lead_restore_store(cli->lead, invocation_word(cli, 0), &report, error))
        return false;
    screen_outcome(&cli->screen, &STORE_REPORT_TYPE, &report, "Restored %s, backed up %s.",
                   describe_contents(cli, &report), arena_take(cli->arena, age_describe(report.taken_at)));
    if (report.live_teams)
        screen_say(&cli->screen, "Archived %s; `lead resume --team NAME` reopens one.",
                   arena_take(cli->arena, count_describe(report.live_teams, "live team")));
    if (report.set_aside)
        screen_say(&cli->screen, "What it replaced is in %s; remove that when you no longer need it.",
                   report.set_aside);
    print_admitted(cli, report.admitted);
    return true;
}

static bool run_check(Invocation *cli, GError **error)
{
    StoreReport report;
    if (!lead_check_store(cli->lead, invocation_word(cli, 0), &report, error))
        return false;
    screen_outcome(&cli->screen, &STORE_REPORT_TYPE, &report,
                   "The %s %s is sound: %s, in format %" PRId64 ".", report.file ? "backup" : "store of",
                   report.file ? report.file : cli->lead->home, describe_contents(cli, &report),
                   report.format_version);
    return true;
}

const Command STORE_COMMANDS[] = {
    {
        .name = "broker backup",
        .arguments = "FILE",
        .summary = "Write the store, its blobs and the broker's key to one file",
        .details = "The broker may run meanwhile, and is not held up. FILE appears whole or not at all, and "
                   "only you can read it. It replaces an earlier backup, but no other file.",
        .example = "lead broker backup ~/squadbus.backup",
        .run = run_backup,
    },
    {
        .name = "broker restore",
        .arguments = "FILE",
        .summary = "Replace the store with a backup",
        .details = "The broker must be stopped. The backup is verified first, and what it replaces is set "
                   "aside. Teams that were live are archived, and wait for `lead resume`.",
        .example = "lead broker stop\nlead broker restore ~/squadbus.backup",
        .run = run_restore,
    },
    {
        .name = "broker check",
        .arguments = "[FILE]",
        .summary = "Verify every row and blob of the store, or of a backup",
        .details = "It changes nothing, and works whether or not the broker runs. A damaged store is exit 4, "
                   "and a damaged backup exit 2.",
        .example = "lead broker check\nlead broker check ~/squadbus.backup",
        .run = run_check,
    },
    {0},
};
