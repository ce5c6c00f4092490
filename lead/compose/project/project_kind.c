#include "lead/compose/project/project_kind.h"

#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"

#define KINDS_FILE "projects/kinds.yaml"

/* A folder of the base: the team's directory, or one above it. */
typedef struct {
    const char *tree; /* git's name for it, which a file's name can follow */
    TextList names;   /* its entries, and all that is in its folder of tests */
} Folder;

typedef struct {
    const Git *git;
    ProjectKinds known;
    LIST_OF(Folder) folders; /* the nearest first */
} Survey;

static void list_folders(Survey *survey, const Codebase *code)
{
    Arena *arena = survey->git->arena;
    for (char *path = arena_text(arena, code->prefix ? code->prefix : "");;) {
        Folder *folder = LIST_PUSH(arena, &survey->folders);
        folder->tree = arena_printf(arena, "%s:%s", code->base, path);
        TextList tests = {0};
        git_list(survey->git, GIT_WORDS("ls-tree", "-z", "--name-only", folder->tree), &folder->names, NULL);
        git_list(survey->git, GIT_WORDS("ls-tree", "-rz", "--name-only", folder->tree, "test/", "tests/"),
                 &tests, NULL);
        LIST_EACH (name, tests)
            *LIST_PUSH(arena, &folder->names) = *name;
        size_t size = strlen(path);
        if (!size)
            return;
        do
            path[--size] = '\0';
        while (size && path[size - 1] != '/');
    }
}

/* The name of a file that the pattern matches whole, and that holds `holding`; or NULL. */
static const char *find_file(const Git *git, const Folder *folder, const char *pattern, const char *holding)
{
    g_autoptr(GRegex) whole =
        g_regex_new(arena_printf(git->arena, "^(?:%s)$", pattern), G_REGEX_RAW, 0, NULL);
    LIST_EACH (name, folder->names) {
        if (!g_regex_match(whole, *name, 0, NULL))
            continue;
        if (!holding)
            return *name;
        const char *text =
            GIT(git, NULL, "cat-file", "blob", arena_printf(git->arena, "%s%s", folder->tree, *name));
        if (text && g_regex_match_simple(holding, text + text_bom_size(text, SIZE_MAX),
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0))
            return *name;
    }
    return NULL;
}

static const char *fitting_file(const Survey *survey, size_t level, const ProjectKind *kind)
{
    const Folder *folder = &survey->folders.items[level];
    const char *active = kind->environment ? g_getenv("VIRTUAL_ENV") : NULL;
    g_autofree char *settings = NULL;
    if (kind->environment &&
        (!active ||
         !g_file_get_contents(arena_printf(survey->git->arena, "%s/pyvenv.cfg", active), &settings, NULL,
                              NULL) ||
         !g_regex_match_simple(kind->environment, settings, G_REGEX_MULTILINE | G_REGEX_RAW, 0)))
        return NULL;
    if (kind->beside && !find_file(survey->git, folder, kind->beside, NULL))
        return NULL;
    return find_file(survey->git, folder, kind->file, kind->holding);
}

static const char *way_up(size_t levels, Arena *arena)
{
    const char *way = levels ? ".." : ".";
    for (size_t i = 1; i < levels; i++)
        way = arena_printf(arena, "%s/..", way);
    return way;
}

static const char *run_above(const char *command, size_t levels, Arena *arena)
{
    return command && levels ? arena_printf(arena, "cd %s && %s", way_up(levels, arena), command) : command;
}

/* Gives the kind its manager's commands. The setup is then one for the team's directory. */
static bool choose_manager(const Survey *survey, size_t level, bool last, ProjectKind *kind)
{
    Arena *arena = survey->git->arena;
    for (size_t at = level; at < survey->folders.len; at++) {
        LIST_EACH (manager, survey->known.managers) {
            if (g_strcmp0(manager->family, kind->family) != 0 || manager->last != last ||
                !fitting_file(survey, at, manager))
                continue;
            g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
            g_hash_table_insert(values, "folder", (void *)way_up(at - level, arena));
            kind->gate = arena_take(arena, template_render(manager->gate, values, NULL));
            kind->setup = run_above(manager->setup, at, arena);
            return true;
        }
    }
    return false;
}

static ProjectKind recognise_at(const Survey *survey, size_t level)
{
    Arena *arena = survey->git->arena;
    ProjectKind found = {0};
    LIST_EACH (candidate, survey->known.kinds) {
        ProjectKind kind = *candidate;
        if (found.setup || !(kind.file = fitting_file(survey, level, candidate)))
            continue;
        if (!choose_manager(survey, level, false, &kind))
            choose_manager(survey, level, true, &kind);
        /* A Makefile may be in front of a package manager. */
        if (!found.gate) {
            found.gate = run_above(kind.gate, level, arena);
            found.file = arena_take(arena, g_utf8_make_valid(kind.file, -1));
            found.file = level ? arena_printf(arena, "%s/%s", way_up(level, arena), found.file) : found.file;
        }
        found.setup = kind.setup;
    }
    return found;
}

bool project_recognise(const Project *project, ProjectKind *kind, GError **error)
{
    Survey survey = {.git = &project->git};
    if (!builtin_decode(&PROJECT_KINDS_TYPE, KINDS_FILE, &survey.known, project->git.arena, error))
        return false;
    list_folders(&survey, &project->code);
    *kind = (ProjectKind){0};
    for (size_t level = 0; level < survey.folders.len && !kind->gate; level++)
        *kind = recognise_at(&survey, level);
    return true;
}
