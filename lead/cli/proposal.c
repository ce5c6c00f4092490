#include "lead/cli/proposal.h"

#include <stdio.h>
#include <unistd.h>

#include "lead/cli/preferences.h"
#include "lead/cli/question.h"
#include "lead/cli/team_editor.h"
#include "lead/compose/blueprint/preview.h"
#include "lead/compose/choose/fit_team.h"
#include "lead/render/diversion.h"

static void show(Invocation *lead, const RunDraft *draft)
{
    DryRun preview = run_draft_preview(lead, draft);
    Diversion errors = diversion_begin(STDERR_FILENO);
    preview_print(&errors.screen, &preview, lead->arena);
    diversion_end(&errors);
}

static char ask(const RunDraft *draft)
{
    static const Choice CHOICES[] = {
        {"o", "one"}, {"y", "yes"}, {"y", "approve"}, {"m", "modify"}, {"c", "cancel"}, {"n", "no"}, {0},
    };
    const char *question = draft->offers_solo
                               ? "\nStart this team? [y]es, [o]ne agent instead, [m]odify, [N]o:"
                               : "\nStart this team? [y]es, [m]odify, [N]o:";
    return *answer_choose(question, draft->offers_solo ? CHOICES : CHOICES + 1)->key;
}

static bool wants_to_mend(void)
{
    static const Choice CHOICES[] = {{"c", "cancel"}, {"n", "no"}, {"y", "yes"}, {"m", "modify"}, {0}};
    const char *key = answer_choose("Your changes are kept. [M]odify again, or [c]ancel?", CHOICES)->key;
    return (*key == 'm' || *key == 'y') && !feof(stdin) && !ferror(stdin);
}

static bool recompile(Invocation *lead, RunDraft *draft, GError **error)
{
    return (draft->recompile ? draft->recompile : run_draft_compile)(lead, draft, error) &&
           run_draft_check_agents(draft, error);
}

static bool cancel(GError **error)
{
    return fail(error, ERROR_FORBIDDEN, "the team was not accepted, and nothing was created");
}

static bool modify(Invocation *lead, RunDraft *draft, EditedTeam *edited, GError **error)
{
    if (!edited->path && !edited_team_begin(lead, draft, edited, error))
        return false;
    for (;;) {
        g_autoptr(GError) mistake = NULL;
        if (edited_team_edit(lead, edited, &mistake) &&
            (!edited->is_changed ||
             (edited_team_take(lead, edited, draft, &mistake) && recompile(lead, draft, &mistake))))
            return true;
        screen_note("%s", mistake->message);
        /* The team is still as it was proposed. */
        if (!edited->is_changed)
            return true;
        if (!wants_to_mend())
            return cancel(error);
    }
}

static bool negotiate(Invocation *lead, RunDraft *draft, EditedTeam *edited, GError **error)
{
    for (show(lead, draft);;) {
        switch (ask(draft)) {
        case 'y':
            return true;
        case 'o':
            edited_team_end(edited);
            if (!fit_team_to_solo(lead, draft, error) || !recompile(lead, draft, error))
                return false;
            break;
        case 'm':
            if (!modify(lead, draft, edited, error))
                return false;
            if (!edited->is_changed)
                continue;
            break;
        default:
            return cancel(error);
        }
        fputc('\n', stderr);
        show(lead, draft);
    }
}

bool proposal_make(Invocation *lead, RunDraft *draft, GError **error)
{
    if (!user_can_be_asked())
        return fail(
            error, ERROR_INVALID,
            "this team has agents, and there is no terminal to propose it on; see it with --dry-run, and "
            "accept it with --yes");
    EditedTeam edited = {0};
    bool accepted = negotiate(lead, draft, &edited, error);
    edited_team_end(&edited);
    return accepted;
}
