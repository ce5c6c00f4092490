/* Trusting the files of a repository that can run commands. */
#include "lead/ops/trust.h"
#include "lead/cli/invocation.h"

static bool run_trust(Invocation *cli, GError **error)
{
    TrustedFiles trusted;
    if (!lead_grant_trust(cli->lead, invocation_word(cli, 0), &trusted, error))
        return false;
    screen_outcome(&cli->screen, &TRUSTED_FILES_TYPE, &trusted,
                   trusted.files.len ? "Trusted these files of %s, until one changes:"
                                     : "%s has no settings that need trust.",
                   trusted.repository);
    LIST_EACH (path, trusted.files)
        screen_say(&cli->screen, "  %s", *path);
    return true;
}

const Command TRUST_COMMANDS[] = {
    {
        .name = "trust",
        .arguments = "[COMMIT]",
        .summary = "Trust this repository's settings and blueprints as they are now",
        .details =
            "A repository's .squadbus folder and its agents' project settings can run commands. Read them "
            "first. "
            "With a COMMIT that a team is to start from, it trusts the agent settings that differ there.",
        .example = "lead trust",
        .run = run_trust,
    },
    {0},
};
