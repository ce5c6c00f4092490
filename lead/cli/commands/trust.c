/* Trusting the files of a repository that can run commands. */
#include "lead/cli/preferences.h"
#include "lead/compose/project/project.h"
#include "lead/render/listing.h"

static bool record(Invocation *lead, const Trust *trust, RepositoryFileList *files, GError **error)
{
    const char *commit = invocation_word(lead, 0);
    if (!commit)
        return repository_files(trust->repository, files, error) &&
               (!files->len || trust_record(trust, error));
    Project project;
    return project_survey(lead->directory, commit, &project, lead->arena, error) &&
           project_base_settings(&project.code, files, lead->arena, error) &&
           (!files->len || trust_record_base(trust, *files, error));
}

static bool run_trust(Invocation *lead, GError **error)
{
    Trust trust = preferences_trust(lead);
    RepositoryFileList files;
    if (!record(lead, &trust, &files, error))
        return false;
    TrustedFiles trusted = {
        .repository = arena_take(lead->arena, g_utf8_make_valid(repository_root(trust.repository), -1)),
    };
    LIST_EACH (file, files)
        if (!file->is_folder)
            *LIST_PUSH(lead->arena, &trusted.files) =
                arena_take(lead->arena, g_utf8_make_valid(file->path, -1));
    screen_outcome(&lead->screen, &TRUSTED_FILES_TYPE, &trusted,
                   trusted.files.len ? "Trusted these files of %s, until one changes:"
                                     : "%s has no settings that need trust.",
                   trusted.repository);
    LIST_EACH (path, trusted.files)
        screen_say(&lead->screen, "  %s", *path);
    return true;
}

const Command TRUST_COMMANDS[] = {
    {
        .name = "trust",
        .arguments = "[COMMIT]",
        .max_words = 1,
        .summary = "Trust this repository's settings and blueprints as they are now",
        .details =
            "Its .squadbus folder and its agents' project settings can run commands. Read them first. "
            "With a COMMIT that a team is to start from, it trusts the agent settings that differ there.",
        .example = "lead trust",
        .run = run_trust,
    },
    {0},
};
