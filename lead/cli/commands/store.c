/*
 * Backing up, restoring and checking the store. Only squadbus-broker can read a store, so these commands run
 * that program.
 */
#include <inttypes.h>
#include <string.h>

#include "base/paths.h"
#include "base/program.h"
#include "base/text_list.h"
#include "client/identity.h"
#include "lead/cli/invocation.h"
#include "lead/render/listing.h"
#include "schemas/codec/json_file.h"

/* The broker's answer is its last line. Any earlier lines are warnings from libraries. */
static bool read_answer(Invocation *cli, char *output, int status, StoreReport *report, GError **error)
{
    const char *last_break = strrchr(g_strchomp(output), '\n'), *line = last_break ? last_break + 1 : output;
    g_autoptr(json_t) answer = json_parse(line, strlen(line), NULL);
    const char *code, *message;
    if (answer && status == 0)
        return json_decode(&STORE_REPORT_TYPE, answer, report, cli->arena, error);
    if (answer && json_unpack(answer, "{s:{s:s,s:s}}", "error", "code", &code, "message", &message) == 0)
        return fail(error, error_code_named(code), "%s", message);
    g_autofree char *exit_text = exit_describe(status);
    return fail(error, ERROR_STORAGE, "squadbus-broker %s%s%s", exit_text, *output ? ": " : "", output);
}

static bool run_store_job(Invocation *cli, const char *job, StoreReport *report, GError **error)
{
    const char *file = invocation_word(cli, 0);
    if (file && (!*file || g_str_equal(file, "-")))
        return fail(error, ERROR_INVALID, "name a file, as in `lead broker %s squadbus.backup`", job);
    /* A home that has joined another broker shows that broker's teams, and not those of its own store. */
    if (home_has_joined(cli->lead->home) && !(file && g_str_equal(job, "check")))
        return fail(error, ERROR_FORBIDDEN,
                    "this home has joined another broker; run `lead broker %s` on that broker's machine, or "
                    "`lead leave` first",
                    job);
    g_autofree char *program = program_path("squadbus-broker"), *output = NULL;
    const char *argv[] = {program, "--attached", job, "--", file, NULL};
    int status;
    return program_run(&(Program){.argv = argv}, &output, &status, error) &&
           read_answer(cli, output, status, report, error);
}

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
    if (!run_store_job(cli, "backup", &report, error))
        return false;
    screen_outcome(&cli->screen, &STORE_REPORT_TYPE, &report, "Backed up %s to %s.",
                   describe_contents(cli, &report), report.file);
    screen_say(&cli->screen,
               "Keep it private: it holds the broker's secret key and all that the teams wrote.");
    return true;
}

/* Worktrees may hold work that is newer than the backup, for teams that the backup lacks. */
static void note_worktrees_with_work(Invocation *cli)
{
    const char *folder = arena_printf(cli->arena, "%s/" HOME_WORKTREES, cli->lead->home);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        Worktree worktree;
        if (g_str_has_suffix(name, ".json") &&
            json_file_load(&WORKTREE_TYPE, arena_printf(cli->arena, "%s/%s", folder, name), &worktree,
                           cli->arena, NULL) &&
            worktree.terms.holds_work)
            screen_note("the worktree of %s is in %s; if the backup lacks its team, it stays there for you",
                        worktree.terms.branch, worktree.terms.confinement->checkout);
    }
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
    if (!run_store_job(cli, "restore", &report, error))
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
    note_worktrees_with_work(cli);
    return true;
}

static bool run_check(Invocation *cli, GError **error)
{
    StoreReport report;
    if (!run_store_job(cli, "check", &report, error))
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
