/* Following a team, waiting for its tasks, and reading its report. */
#include "lead/cli/commands/attach.h"

#include "lead/cli/flags.h"
#include "lead/ops/task.h"
#include "lead/plans/write_back.h"
#include "lead/render/report/write.h"
#include "schemas/codec/fields.h"

#define REPORT_OPTION                                                                                        \
    {                                                                                                        \
        "report", "FILE", "Also write the report there: .html, .md, .json, or else text", 0                  \
    }

const OptionGroup FOLLOW_OPTIONS = {
    .title = "Following",
    .options =
        (const Option[]){
            {"timeout", "DURATION", "Wait no longer than this: exit 5, and the team goes on", 0},
            ON_BLOCKED_OPTION,
            REPORT_OPTION,
            {"display", "DISPLAY",
             "tmux, for a pane for each worker; in-process, for the console; progress, for neither; or auto",
             0},
            {0},
        },
};

bool follow_flags_read(const Invocation *lead, FollowOptions *options, GError **error)
{
    int on_blocked = ON_BLOCKED_EXIT, display = DISPLAY_UNSET;
    *options = (FollowOptions){.report_path = flag_text(lead, "report")};
    if (!flag_choice(lead, "on-blocked", &ON_BLOCKED_TYPE, &on_blocked, error) ||
        !flag_choice(lead, "display", &DISPLAY_TYPE, &display, error))
        return false;
    options->display = (Display)display;
    options->wait_when_blocked = on_blocked == ON_BLOCKED_WAIT;
    return flag_duration(lead, "timeout", &options->timeout, error) && follow_options_check(options, error);
}

static bool run_attach(Invocation *lead, GError **error)
{
    FollowOptions options;
    TeamView team;
    if (!follow_flags_read(lead, &options, error) || !invocation_team(lead, &team, error))
        return false;
    /* A team that was put together by hand is not a run that Ctrl-C could end. */
    options.bystander = !team.team.spec.one_run;
    if (!options.bystander)
        follow_hold_signals();
    return work_revive_host(lead, &team, error) && follow_team(lead, &team, &options, error);
}

static bool read_ids(Invocation *lead, IntList *ids, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    LIST_EACH (word, lead->arguments.words) {
        int64_t *id = ARENA_NEW(lead->arena, int64_t);
        if (!id_parse(*word, id, error))
            return false;
        if (g_hash_table_add(seen, id))
            *LIST_PUSH(lead->arena, ids) = *id;
    }
    return true;
}

static bool run_wait(Invocation *lead, GError **error)
{
    FollowOptions options;
    TeamView team;
    if (!follow_flags_read(lead, &options, error) || !read_ids(lead, &options.tasks, error) ||
        !invocation_team(lead, &team, error))
        return false;
    if (work_lacks_host(lead, &team))
        screen_note("the team's local host is not running; `%s` starts it at once",
                    invocation_hint(lead, "attach"));
    options.bystander = true;
    return follow_team(lead, &team, &options, error);
}

static bool run_result(Invocation *lead, GError **error)
{
    int format = FORMAT_UNSET;
    if (!flag_choice(lead, "format", &REPORT_FORMAT_TYPE, &format, error))
        return false;
    if (lead->screen.json && format != FORMAT_UNSET && format != FORMAT_JSON)
        return fail(error, ERROR_INVALID, "--json and --format %s ask for different things; give one",
                    enum_name(&REPORT_FORMAT_TYPE, format));
    lead->screen.json |= format == FORMAT_JSON;

    const char *path = flag_text(lead, "report");
    TeamView team;
    Report report;
    if (!report_file_check(path, error) || !invocation_team(lead, &team, error) ||
        !report_compute(lead, &team, &(ReportScope){0}, &report, error))
        return false;
    write_back_end(write_back_begin(lead, &team), true);
    lead->status = report_status(&report);
    return report_write(lead, &report, (ReportFormat)format, path, error);
}

const Command ATTACH_COMMANDS[] = {
    {
        .name = "attach",
        .summary = "Follow a detached run to its end",
        .details = "It starts the team's local host again if that is gone. As in `lead run`, Ctrl-C stops a "
                   "run in order and a second one cancels it. A team from `lead team create` is left alone.",
        .example = "lead attach",
        .groups = {&FOLLOW_OPTIONS},
        .run = run_attach,
    },
    {
        .name = "wait",
        .arguments = "[ID...]",
        .max_words = ANY_NUMBER,
        .summary = "Wait until these tasks, or all, can go no further",
        .details = "It prints their report, and exits 1 unless they completed. Ctrl-C leaves the team alone.",
        .example = "lead wait --timeout 10m\nlead wait 3 4",
        .groups = {&FOLLOW_OPTIONS},
        .run = run_wait,
    },
    {
        .name = "result",
        .summary = "Show the team's report, also after it is archived",
        .details = "It exits as the run did, and with 0 while the team is live.",
        .example = "lead result\nlead result --format markdown > report.md",
        .groups = {OPTIONS({"format", "FORMAT", "text, markdown, html or json", 0}, REPORT_OPTION)},
        .run = run_result,
    },
    {0},
};
