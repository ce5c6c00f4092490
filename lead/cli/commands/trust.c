/* Trusting the files of a repository that can run commands. */
#include "lead/cli/flags.h"
#include "lead/compose/project/project.h"
#include "lead/render/listing.h"

static bool record_trust(Invocation *cli, const Trust *trust, RepositoryFileList *files, GError **error)
{
    const char *commit = invocation_word(cli, 0);
    if (!commit)
        return repository_files(trust->repository, files, error) &&
               (!files->len || trust_record(trust, error));
    Project project;
    return project_examine(cli->lead->directory, commit, &project, cli->arena, error) &&
           project_base_settings(&project.code, files, cli->arena, error) &&
           (!files->len || trust_record_base(trust, *files, error));
}

static bool run_trust(Invocation *cli, GError **error)
{
    Trust trust = lead_trust(cli->lead);
    RepositoryFileList files;
    if (!record_trust(cli, &trust, &files, error))
        return false;
    TrustedFiles trusted = {
        .repository = arena_take(cli->arena, g_utf8_make_valid(repository_root(trust.repository), -1)),
    };
    LIST_EACH (file, files)
        if (!file->is_folder)
            *LIST_PUSH(cli->arena, &trusted.files) =
                arena_take(cli->arena, g_utf8_make_valid(file->path, -1));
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
            "Its .squadbus folder and its agents' project settings can run commands. Read them first. "
            "With a COMMIT that a team is to start from, it trusts the agent settings that differ there.",
        .example = "lead trust",
        .run = run_trust,
    },
    {0},
};
