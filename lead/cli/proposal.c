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

static void print_proposal(Invocation *cli, const RunDraft *draft)
{
    DryRun preview = run_draft_preview(cli->lead, draft);
    Screen error_screen = screen_open(stderr, false);
    preview_print(&error_screen, &preview, cli->arena);
}

static char ask_to_start(const RunDraft *draft)
{
    static const Choice CHOICES[] = {
        {"o", "one"}, {"y", "yes"}, {"y", "approve"}, {"m", "modify"}, {"c", "cancel"}, {"n", "no"}, {0},
    };
    const char *question = draft->offers_solo
                               ? "\nStart this team? [y]es, [o]ne agent instead, [m]odify, [N]o:"
                               : "\nStart this team? [y]es, [m]odify, [N]o:";
    return *question_choose(question, draft->offers_solo ? CHOICES : CHOICES + 1)->key;
}

static bool wants_to_edit_again(void)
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

static bool fail_as_cancelled(GError **error)
{
    return fail(error, ERROR_FORBIDDEN, "the team was not accepted, and nothing was created");
}

static bool let_user_edit(Invocation *cli, RunDraft *draft, EditedTeam *edited, GError **error)
{
    if (!edited->path && !edited_team_begin(cli->lead, draft, edited, error))
        return false;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        if (edited_team_edit(cli->lead, edited, &cause) &&
            (!edited->is_changed ||
             (edited_team_apply(cli->lead, edited, draft, &cause) && recompile(cli, draft, &cause))))
            return true;
        screen_note("%s", cause->message);
        /* The team is still as it was proposed. */
        if (!edited->is_changed)
            return true;
        if (!wants_to_edit_again())
            return fail_as_cancelled(error);
    }
}

static bool ask_until_decided(Invocation *cli, RunDraft *draft, EditedTeam *edited, GError **error)
{
    for (print_proposal(cli, draft);;) {
        switch (ask_to_start(draft)) {
        case 'y':
            return true;
        case 'o':
            edited_team_end(edited);
            if (!fit_team_to_solo(cli->lead, draft, error) || !recompile(cli, draft, error))
                return false;
            break;
        case 'm':
            if (!let_user_edit(cli, draft, edited, error))
                return false;
            if (!edited->is_changed)
                continue;
            break;
        default:
            return fail_as_cancelled(error);
        }
        fputc('\n', stderr);
        print_proposal(cli, draft);
    }
}

static bool check_can_propose(GError **error)
{
    return question_is_possible() ||
           fail(error, ERROR_INVALID,
                "this team has agents, and there is no terminal to propose it on; see it with --dry-run, and "
                "accept it with --yes");
}

/* Returns true if the user approves. `draft->request` is then the team that the user last saw. */
static bool propose_team(Invocation *cli, RunDraft *draft, GError **error)
{
    if (!check_can_propose(error))
        return false;
    EditedTeam edited = {0};
    bool accepted = ask_until_decided(cli, draft, &edited, error);
    edited_team_end(&edited);
    return accepted;
}

bool run_flags_read(Invocation *cli, SettingsLayer *flags, GError **error)
{
    /*
     * Empty values are refused, because an unset shell variable would otherwise silently select this machine
     * or another plan.
     */
    if (flag_is_set(cli, "hosts") && !flag_list(cli, "hosts").len)
        return fail(error, ERROR_INVALID, "--hosts names no host; write `local` for this machine");
    for (const char *const *name = (const char *[]){"plan-file", "aa-ma", NULL}; *name; name++)
        if (!g_strcmp0(flag_text(cli, *name), ""))
            return fail(error, ERROR_INVALID, "--%s has an empty value", *name);
    if (flag_is_set(cli, "manual"))
        return fail(error, ERROR_INVALID,
                    "--manual does not apply to a blueprint, whose members are started by their hosts; "
                    "`lead spawn NAME --manual` adds one to a running team, and --hosts runs them elsewhere");
    return flag_settings(cli, flags, error);
}

bool run_draft_from_flags(Invocation *cli, const char *goal, RunDraft *draft, GError **error)
{
    SettingsLayer flags;
    return run_flags_read(cli, &flags, error) && text_or_input(cli, &goal, LIMIT_COMMAND_BYTES, error) &&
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

bool run_confirm_sample(Invocation *cli, RunDraft *draft, const char *question, GError **error)
{
    const RunSettings *run = &draft->preferences.all.run;
    if (!run_draft_check(cli->lead, draft, error))
        return false;
    if (run->yes || !members_have_agents(draft->request.members)) {
        lead_notes(cli->lead, run->quiet ? (TextList){0} : draft->reasons);
        return true;
    }
    if (!check_can_propose(error))
        return false;
    print_proposal(cli, draft);
    fputc('\n', stderr);
    return question_confirm(question) || fail_as_cancelled(error);
}

bool run_start(Invocation *cli, RunDraft *draft, bool followed, TeamView *team, GError **error)
{
    const RunSettings *run = &draft->preferences.all.run;
    bool has_agents = members_have_agents(draft->request.members);
    if (!display_check(run->display, error) || !run_draft_check(cli->lead, draft, error) ||
        (has_agents && !run->yes && !propose_team(cli, draft, error)))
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
