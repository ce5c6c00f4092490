#include "lead/cli/proposal.h"

#include <stdio.h>
#include <unistd.h>

#include "lead/cli/flags.h"
#include "lead/cli/question.h"
#include "lead/cli/team_editor.h"
#include "lead/compose/choose/fit_team.h"
#include "lead/ops/team.h"
#include "lead/panes/panes.h"
#include "lead/render/records.h"

static void show(Invocation *cli, const RunDraft *draft)
{
    DryRun preview = run_draft_preview(cli->lead, draft);
    Screen errors = screen_open(stderr, false);
    preview_print(&errors, &preview, cli->arena);
}

static char ask(const RunDraft *draft)
{
    static const Choice CHOICES[] = {
        {"o", "one"}, {"y", "yes"}, {"y", "approve"}, {"m", "modify"}, {"c", "cancel"}, {"n", "no"}, {0},
    };
    const char *question = draft->offers_solo
                               ? "\nStart this team? [y]es, [o]ne agent instead, [m]odify, [N]o:"
                               : "\nStart this team? [y]es, [m]odify, [N]o:";
    return *question_choose(question, draft->offers_solo ? CHOICES : CHOICES + 1)->key;
}

static bool wants_to_mend(void)
{
    static const Choice CHOICES[] = {{"c", "cancel"}, {"n", "no"}, {"y", "yes"}, {"m", "modify"}, {0}};
    const char *key = question_choose("Your changes are kept. [M]odify again, or [c]ancel?", CHOICES)->key;
    return (*key == 'm' || *key == 'y') && !feof(stdin) && !ferror(stdin);
}

static bool recompile(Invocation *cli, RunDraft *draft, GError **error)
{
    return (draft->recompile ? draft->recompile : run_draft_compile)(cli->lead, draft, error) &&
           run_draft_check_agents(draft, error);
}

static bool cancel(GError **error)
{
    return fail(error, ERROR_FORBIDDEN, "the team was not accepted, and nothing was created");
}

static bool modify(Invocation *cli, RunDraft *draft, EditedTeam *edited, GError **error)
{
    if (!edited->path && !edited_team_begin(cli->lead, draft, edited, error))
        return false;
    for (;;) {
        g_autoptr(GError) mistake = NULL;
        if (edited_team_edit(cli->lead, edited, &mistake) &&
            (!edited->is_changed ||
             (edited_team_take(cli->lead, edited, draft, &mistake) && recompile(cli, draft, &mistake))))
            return true;
        screen_note("%s", mistake->message);
        /* The team is still as it was proposed. */
        if (!edited->is_changed)
            return true;
        if (!wants_to_mend())
            return cancel(error);
    }
}

static bool negotiate(Invocation *cli, RunDraft *draft, EditedTeam *edited, GError **error)
{
    for (show(cli, draft);;) {
        switch (ask(draft)) {
        case 'y':
            return true;
        case 'o':
            edited_team_end(edited);
            if (!fit_team_to_solo(cli->lead, draft, error) || !recompile(cli, draft, error))
                return false;
            break;
        case 'm':
            if (!modify(cli, draft, edited, error))
                return false;
            if (!edited->is_changed)
                continue;
            break;
        default:
            return cancel(error);
        }
        fputc('\n', stderr);
        show(cli, draft);
    }
}

/* True once the user approves; `draft->request` is then what they last saw. */
static bool propose(Invocation *cli, RunDraft *draft, GError **error)
{
    if (!question_is_possible())
        return fail(
            error, ERROR_INVALID,
            "this team has agents, and there is no terminal to propose it on; see it with --dry-run, and "
            "accept it with --yes");
    EditedTeam edited = {0};
    bool accepted = negotiate(cli, draft, &edited, error);
    edited_team_end(&edited);
    return accepted;
}

bool run_open(Invocation *cli, const char *goal, RunDraft *draft, GError **error)
{
    /* An unset shell variable must not make this machine stand in for the servers, or change the plan. */
    if (flag_is_set(cli, "hosts") && !flag_list(cli, "hosts").len)
        return fail(error, ERROR_INVALID, "--hosts names no host; write `local` for this machine");
    for (const char *const *name = (const char *[]){"plan-file", "aa-ma", NULL}; *name; name++)
        if (!g_strcmp0(flag_text(cli, *name), ""))
            return fail(error, ERROR_INVALID, "--%s has an empty value", *name);
    if (flag_is_set(cli, "manual"))
        return fail(error, ERROR_INVALID,
                    "--manual does not apply to a blueprint, whose members are started by their hosts; "
                    "`lead spawn NAME --manual` adds one to a running team, and --hosts runs them elsewhere");
    SettingsLayer flags;
    return flag_settings(cli, &flags, error) && text_or_input(cli, &goal, LIMIT_COMMAND_BYTES, error) &&
           run_draft_open(cli->lead, goal, &flags, draft, error);
}

bool run_print_preview(Invocation *cli, const RunDraft *draft)
{
    DryRun preview = run_draft_preview(cli->lead, draft);
    if (cli->screen.json)
        screen_document(&cli->screen, json_encode(&DRY_RUN_TYPE, &preview));
    else
        preview_print(&cli->screen, &preview, cli->arena);
    return true;
}

bool run_start(Invocation *cli, RunDraft *draft, bool followed, TeamView *team, GError **error)
{
    const RunSettings *run = &draft->preferences.all.run;
    bool has_agents = members_have_agents(draft->request.members);
    if (!display_check(run->display, error) || !run_draft_check(cli->lead, draft, error) ||
        (has_agents && !run->yes && !propose(cli, draft, error)))
        return false;
    /* A session gives its reasons once it is open. */
    if (has_agents && run->yes && !run->quiet && !draft->request.spec.session)
        lead_notes(cli->lead, draft->reasons);
    if (!lead_open_team(cli->lead, &draft->request, followed, team, error))
        return false;
    if (!followed)
        display_open_detached(cli->lead, team, run->display);
    return true;
}
