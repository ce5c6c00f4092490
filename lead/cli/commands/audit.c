/* The history of audits, and silences. `lead run audit` runs an audit. */
#include "lead/ops/audit.h"
#include "lead/cli/flags.h"
#include "lead/render/records.h"

enum {
    DEFAULT_HISTORY_LIMIT = 50,
};

static bool run_history(Invocation *cli, GError **error)
{
    ListHistory request = {
        .host = invocation_word(cli, 0), .check = flag_text(cli, "check"), .limit = DEFAULT_HISTORY_LIMIT};
    HistoryEntryList entries = {0};
    if (!flag_field(cli, "schedule", &LIST_HISTORY_TYPE, "schedule", &request, error) ||
        !flag_field(cli, "limit", &LIST_HISTORY_TYPE, "limit", &request, error) ||
        !lead_audit_history(cli->lead, &request, &entries, error))
        return false;
    screen_list(&cli->screen, &HISTORY_FORMAT, &entries,
                request.host || request.check || request.schedule
                    ? "Nothing in the history matches."
                    : "The history is empty. `lead run audit` runs an audit.");
    return true;
}

/* Splits CHECK@HOST at the last '@', because the name of a check for a URL may contain an '@' too. */
static bool parse_check_and_host(Invocation *cli, AuditSilence *request, GError **error)
{
    const char *target = invocation_word(cli, 0), *at = strrchr(target, '@');
    if (!at)
        return fail(error, ERROR_INVALID,
                    "'%.80s' names no host; write CHECK@HOST, or 'CHECK@*' for all hosts", target);
    request->check = arena_copy(cli->arena, target, (size_t)(at - target));
    request->host = at + 1;
    return true;
}

static bool run_silence(Invocation *cli, GError **error)
{
    AuditSilence request = {.reason = flag_text(cli, "reason")};
    Silence silence;
    if (!parse_check_and_host(cli, &request, error) || !flag_duration(cli, "for", &request.duration, error))
        return false;
    if (!request.duration)
        return fail(error, ERROR_INVALID, "every silence ends; say when, as in --for 7d");
    if (!lead_silence(cli->lead, &request, &silence, error))
        return false;
    screen_outcome(&cli->screen, &SILENCE_TYPE, &silence, "Silenced %s@%s until %s.", silence.check,
                   silence.host, arena_take(cli->arena, moment_describe(silence.until)));
    return true;
}

static bool run_unsilence(Invocation *cli, GError **error)
{
    AuditSilence request = {0};
    Silence silence;
    if (!parse_check_and_host(cli, &request, error) || !lead_silence(cli->lead, &request, &silence, error))
        return false;
    screen_outcome(&cli->screen, &SILENCE_TYPE, &silence, "Ended the silence of %s@%s.", silence.check,
                   silence.host);
    return true;
}

static bool run_silences(Invocation *cli, GError **error)
{
    return print_list(cli, OP_LIST_SILENCES, &(ListSilences){0}, &SILENCE_FORMAT, "No check is silenced.",
                      error);
}

const Command AUDIT_COMMANDS[] = {
    {
        .name = "audit history",
        .arguments = "[HOST]",
        .summary = "List what audits have found to change, newest first",
        .details = "The history has each check's first finding, each change of its severity, and each time "
                   "that a log had new errors. HOST may be a glob.",
        .example = "lead audit history web1 --check disk",
        .groups = {OPTIONS({"check", "CHECK", "Only this check: its name, its first word, or a glob", 0},
                           {"schedule", "NAME", "Only the audits of this schedule", 0},
                           {"limit", "N", "List at most this many entries (50)", 0})},
        .run = run_history,
    },
    {
        .name = "audit silence",
        .arguments = "CHECK@HOST",
        .summary = "Keep a check from raising alerts for a while",
        .details = "The check still runs and is shown, but fails no audit. CHECK is a check's name or its "
                   "first word. Both parts may be globs.",
        .example = "lead audit silence disk@db1 --for 7d --reason 'New disk on order'\n"
                   "lead audit silence '*@web2' --for 2h",
        .groups = {OPTIONS({"for", "DURATION", "How long the silence lasts", 0},
                           {"reason", "TEXT", "Why, for others to read", 0})},
        .run = run_silence,
    },
    {
        .name = "audit unsilence",
        .arguments = "CHECK@HOST",
        .summary = "End a silence early",
        .example = "lead audit unsilence disk@db1",
        .run = run_unsilence,
    },
    {
        .name = "audit silences",
        .summary = "List the silences that have not ended",
        .example = "lead audit silences",
        .run = run_silences,
    },
    {0},
};
