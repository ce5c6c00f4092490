#include "lead/code/project_kind.h"

#include "client/builtin.h"

#define KINDS_FILE "projects/kinds.yaml"

static bool fits(const Project *project, const char *folder, GHashTable *names, const ProjectKind *kind)
{
    if (!g_hash_table_contains(names, kind->file) ||
        (kind->beside && !g_hash_table_contains(names, kind->beside)))
        return false;
    const char *object = arena_printf(project->git.arena, "%s%s", folder, kind->file);
    const char *text = kind->holding ? GIT(&project->git, NULL, "cat-file", "blob", object) : NULL;
    return !kind->holding ||
           (text && g_regex_match_simple(kind->holding, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0));
}

bool project_recognise(const Project *project, ProjectKind *kind, GError **error)
{
    Arena *arena = project->git.arena;
    const Codebase *code = &project->code;
    ProjectKinds known;
    if (!builtin_decode(&PROJECT_KINDS_TYPE, KINDS_FILE, &known, arena, error))
        return false;
    const char *folder = arena_printf(arena, "%s:%s", code->base, code->prefix ? code->prefix : "");
    TextList files = {0};
    git_list(&project->git, GIT_WORDS("ls-tree", "-z", "--name-only", folder), &files, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (file, files)
        g_hash_table_add(names, (void *)*file);
    *kind = (ProjectKind){0};
    LIST_EACH (candidate, known.kinds) {
        if (kind->setup || !fits(project, folder, names, candidate))
            continue;
        /* A Makefile may be in front of a package manager. */
        if (!kind->gate)
            *kind = *candidate;
        kind->setup = candidate->setup;
    }
    return true;
}
