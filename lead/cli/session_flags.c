#include "lead/cli/session_flags.h"

#include "base/text.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/render/report/write.h"

#define NO_AUDIT "and a session runs none of its blueprint's tasks or checks; use `lead run audit`"

static const struct {
    const char *flag, *why;
} POINTLESS[] = {
    {"type",
     "chooses a blueprint for a goal, and a session has named its own; use `lead launch GOAL --type`, or "
     "`lead do TASK --to NAME` to say who takes a task"},
    {"check", "adds a check to an audit, " NO_AUDIT ", or --gate for a command that each task must pass"},
    {"config", "has an audit's settings for each host, " NO_AUDIT
               ", or .squadbus/config.yaml for a session's settings"},
    {"fail-on", "says which finding fails an audit, " NO_AUDIT},
};

bool session_terms_read(Invocation *lead, RunDraft *draft, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(POINTLESS); i++)
        if (flag_is_set(lead, POINTLESS[i].flag))
            return fail(error, ERROR_INVALID, "--%s %s", POINTLESS[i].flag, POINTLESS[i].why);
    RunSettings *all = &draft->preferences.all.run, *flags = &draft->preferences.flags.run;
    all->config = NULL;
    all->fail_on = flags->fail_on;
    all->paths = flags->paths;
    all->plan_file = flags->plan_file;
    all->sub_plan = flags->sub_plan;
    all->aa_ma = flags->aa_ma;
    all->report = flags->report;
    /* `lead stop` may run in another directory. */
    if (!text_is_empty(all->report) && !g_str_has_suffix(all->report, "/"))
        all->report = user_path(all->report, lead->directory, lead->arena);
    /* Opening it writes none, as a detached run does not. */
    flags->report = NULL;
    return report_file_check(all->report, error);
}

void session_terms_keep(const Invocation *lead, RunDraft *draft)
{
    const RunSettings *run = &draft->preferences.all.run;
    Charter *charter = &draft->request.charter;
    charter->on_blocked = run->on_blocked;
    charter->report = run->report;
    if (run->report)
        *LIST_PUSH(lead->arena, &draft->reasons) = arena_printf(
            lead->arena, "The report is written to %s after each `lead do`, and when the session is stopped.",
            run->report);
}

void session_terms_inherit(const Invocation *lead, const TeamView *team, FollowOptions *options)
{
    if (team->team.spec.session && !flag_is_set(lead, "on-blocked"))
        options->wait_when_blocked = team->charter.on_blocked == ON_BLOCKED_WAIT;
}

void session_save_report(Invocation *lead, const TeamView *team)
{
    /* It is a path of the machine that opened the session. */
    if (!team->team.spec.session || !team->charter.report || !team->host_is_near)
        return;
    g_autoptr(GError) error = NULL;
    TeamView now;
    Report report;
    invocation_pin_team(lead, team->team.id);
    if (!ask_team_get(lead, &(TeamGet){0}, &now, &error) ||
        !report_compute(lead, &now, &(ReportScope){0}, &report, &error) ||
        !report_save(lead, &report, team->charter.report, &error))
        screen_note("%s; `%s` writes it", error->message, invocation_hint(lead, "result --report FILE"));
}
