#include "lead/ops/trust.h"

#include "lead/compose/project/project.h"

static bool record_trust(Lead *lead, const Trust *trust, const char *commit, RepositoryFileList *files,
                         GError **error)
{
    if (!commit)
        return repository_files(trust->repository, files, error) &&
               (!files->len || trust_record(trust, error));
    Project project;
    return project_examine(lead->directory, commit, &project, lead->arena, error) &&
           project_base_settings(&project.code, files, lead->arena, error) &&
           (!files->len || trust_record_base(trust, *files, error));
}

bool lead_grant_trust(Lead *lead, const char *commit, TrustedFiles *trusted, GError **error)
{
    Trust trust = lead_trust(lead);
    RepositoryFileList files;
    if (!record_trust(lead, &trust, commit, &files, error))
        return false;
    Arena *arena = lead->arena;
    *trusted = (TrustedFiles){
        .repository = arena_take(arena, g_utf8_make_valid(repository_root(trust.repository), -1))};
    LIST_EACH (file, files)
        if (!file->is_folder)
            *LIST_PUSH(arena, &trusted->files) = arena_take(arena, g_utf8_make_valid(file->path, -1));
    return true;
}
