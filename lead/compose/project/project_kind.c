#include "lead/compose/project/project_kind.h"

#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"

#define KINDS_FILE "projects/kinds.yaml"

/* A folder of the base: the team's directory, or one above it. */
typedef struct {
    const char *tree; /* `COMMIT:PATH/`, to which a file's name can be appended */
    TextList names;   /* its entries, and all that is in its folder of tests */
} Folder;

typedef struct {
    const Git *git;
    ProjectKinds known;
    LIST_OF(Folder) folders; /* the nearest first */
} KindSearch;

static void list_folders(KindSearch *search, const Codebase *code)
{
    Arena *arena = search->git->arena;
    for (char *path = arena_text(arena, code->prefix ? code->prefix : "");;) {
        Folder *folder = LIST_PUSH(arena, &search->folders);
        folder->tree = arena_printf(arena, "%s:%s", code->base, path);
        TextList tests = {0};
        git_list_records(search->git, GIT_WORDS("ls-tree", "-z", "--name-only", folder->tree), &folder->names,
                         NULL);
        git_list_records(search->git,
                         GIT_WORDS("ls-tree", "-rz", "--name-only", folder->tree, "test/", "tests/"), &tests,
                         NULL);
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

/* Finds a file whose whole name matches `pattern`, and whose text matches `holding` if that is given. */
static const char *find_file(const Git *git, const Folder *folder, const char *pattern, const char *holding)
{
    g_autoptr(GRegex) anchored =
        g_regex_new(arena_printf(git->arena, "^(?:%s)$", pattern), G_REGEX_RAW, 0, NULL);
    LIST_EACH (name, folder->names) {
        if (!g_regex_match(anchored, *name, 0, NULL))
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

static const char *find_marker_file(const KindSearch *search, size_t level, const ProjectKind *kind)
{
    const Folder *folder = &search->folders.items[level];
    const char *virtual_env = kind->environment ? g_getenv("VIRTUAL_ENV") : NULL;
    g_autofree char *settings = NULL;
    if (kind->environment &&
        (!virtual_env ||
         !g_file_get_contents(arena_printf(search->git->arena, "%s/pyvenv.cfg", virtual_env), &settings, NULL,
                              NULL) ||
         !g_regex_match_simple(kind->environment, settings, G_REGEX_MULTILINE | G_REGEX_RAW, 0)))
        return NULL;
    if (kind->beside && !find_file(search->git, folder, kind->beside, NULL))
        return NULL;
    return find_file(search->git, folder, kind->file, kind->holding);
}

static const char *ancestor_path(size_t levels, Arena *arena)
{
    const char *path = levels ? ".." : ".";
    for (size_t i = 1; i < levels; i++)
        path = arena_printf(arena, "%s/..", path);
    return path;
}

static const char *command_in_ancestor(const char *command, size_t levels, Arena *arena)
{
    return command && levels ? arena_printf(arena, "cd %s && %s", ancestor_path(levels, arena), command)
                             : command;
}

/* Gives the kind its package manager's commands. The setup is adjusted to run from the team's directory. */
static bool choose_manager(const KindSearch *search, size_t level, bool last, ProjectKind *kind)
{
    Arena *arena = search->git->arena;
    for (size_t at = level; at < search->folders.len; at++) {
        LIST_EACH (manager, search->known.managers) {
            if (g_strcmp0(manager->family, kind->family) != 0 || manager->last != last ||
                !find_marker_file(search, at, manager))
                continue;
            g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
            g_hash_table_insert(values, "folder", (void *)ancestor_path(at - level, arena));
            kind->gate = arena_take(arena, template_render(manager->gate, values, NULL));
            kind->setup = command_in_ancestor(manager->setup, at, arena);
            return true;
        }
    }
    return false;
}

static ProjectKind recognise_at(const KindSearch *search, size_t level)
{
    Arena *arena = search->git->arena;
    ProjectKind found = {0};
    LIST_EACH (candidate, search->known.kinds) {
        ProjectKind kind = *candidate;
        if (found.setup || !(kind.file = find_marker_file(search, level, candidate)))
            continue;
        if (!choose_manager(search, level, false, &kind))
            choose_manager(search, level, true, &kind);
        /* The first kind gives the gate. A later one may give the setup, as when a Makefile wraps npm. */
        if (!found.gate) {
            found.gate = command_in_ancestor(kind.gate, level, arena);
            found.file = arena_take(arena, g_utf8_make_valid(kind.file, -1));
            found.file =
                level ? arena_printf(arena, "%s/%s", ancestor_path(level, arena), found.file) : found.file;
        }
        found.setup = kind.setup;
    }
    return found;
}

bool project_recognise(const Project *project, ProjectKind *kind, GError **error)
{
    KindSearch search = {.git = &project->git};
    if (!builtin_decode(&PROJECT_KINDS_TYPE, KINDS_FILE, &search.known, project->git.arena, error))
        return false;
    list_folders(&search, &project->code);
    *kind = (ProjectKind){0};
    for (size_t level = 0; level < search.folders.len && !kind->gate; level++)
        *kind = recognise_at(&search, level);
    return true;
}
