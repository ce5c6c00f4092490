#include "lead/run/proposal.h"

#include <stdio.h>
#include <unistd.h>

#include "lead/blueprint/preview.h"
#include "lead/launch/tailor.h"
#include "lead/preferences.h"
#include "lead/run/answer.h"
#include "lead/run/draft.h"
#include "lead/view/diversion.h"

static void show(Invocation *lead, const Venture *venture)
{
    DryRun preview = venture_preview(lead, venture);
    Diversion errors = diversion_begin(STDERR_FILENO);
    preview_print(&errors.screen, &preview, lead->arena);
    diversion_end(&errors);
}

static char ask(const Venture *venture)
{
    static const Choice CHOICES[] = {
        {"o", "one"}, {"y", "yes"}, {"y", "approve"}, {"m", "modify"}, {"c", "cancel"}, {"n", "no"}, {0},
    };
    const char *question = venture->offers_solo
                               ? "\nStart this team? [y]es, [o]ne agent instead, [m]odify, [N]o:"
                               : "\nStart this team? [y]es, [m]odify, [N]o:";
    return *answer_choose(question, venture->offers_solo ? CHOICES : CHOICES + 1)->key;
}

static bool wants_to_mend(void)
{
    static const Choice CHOICES[] = {{"c", "cancel"}, {"n", "no"}, {"y", "yes"}, {"m", "modify"}, {0}};
    const char *key = answer_choose("Your changes are kept. [M]odify again, or [c]ancel?", CHOICES)->key;
    return (*key == 'm' || *key == 'y') && !feof(stdin) && !ferror(stdin);
}

static bool recompile(Invocation *lead, Venture *venture, GError **error)
{
    return (venture->recompile ? venture->recompile : venture_compile)(lead, venture, error) &&
           venture_check_agents(venture, error);
}

static bool cancel(GError **error)
{
    return fail(error, ERROR_FORBIDDEN, "the team was not accepted, and nothing was created");
}

static bool modify(Invocation *lead, Venture *venture, Draft *draft, GError **error)
{
    if (!draft->path && !draft_begin(lead, venture, draft, error))
        return false;
    for (;;) {
        g_autoptr(GError) mistake = NULL;
        if (draft_edit(lead, draft, &mistake) &&
            (!draft->is_changed ||
             (draft_take(lead, draft, venture, &mistake) && recompile(lead, venture, &mistake))))
            return true;
        screen_note("%s", mistake->message);
        /* The team is still as it was proposed. */
        if (!draft->is_changed)
            return true;
        if (!wants_to_mend())
            return cancel(error);
    }
}

static bool negotiate(Invocation *lead, Venture *venture, Draft *draft, GError **error)
{
    for (show(lead, venture);;) {
        switch (ask(venture)) {
        case 'y':
            return true;
        case 'o':
            draft_end(draft);
            if (!tailor_to_solo(lead, venture, error) || !recompile(lead, venture, error))
                return false;
            break;
        case 'm':
            if (!modify(lead, venture, draft, error))
                return false;
            if (!draft->is_changed)
                continue;
            break;
        default:
            return cancel(error);
        }
        fputc('\n', stderr);
        show(lead, venture);
    }
}

bool proposal_make(Invocation *lead, Venture *venture, GError **error)
{
    if (!user_can_be_asked())
        return fail(
            error, ERROR_INVALID,
            "this team has agents, and there is no terminal to propose it on; see it with --dry-run, and "
            "accept it with --yes");
    Draft draft = {0};
    bool accepted = negotiate(lead, venture, &draft, error);
    draft_end(&draft);
    return accepted;
}
