#include "lead/compose/roles/roles.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "base/text.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "lead/compose/roles/role_file.h"
#include "schemas/names.h"

#define FOLDER "roles"
#define EXTENSION ".md"
#define COPILOT_EXTENSION ".agent.md"

enum {
    MAX_FOLDER_DEPTH = 4,
};

typedef struct {
    const char *path; /* in a repository, from its root */
    Origin origin;
    bool foreign;
} RoleFolder;

typedef struct {
    RoleList roles;
    Repository *repository;
    Arena *arena;
} RoleSearch;

static void inherit_from_builtin(Role *custom, const Role *builtin)
{
    RoleHeader *header = &custom->header;
    header->description = header->description ? header->description : builtin->header.description;
    header->model = header->model ? header->model : builtin->header.model;
    header->effort = header->effort ? header->effort : builtin->header.effort;
    header->read_only = header->read_only.set ? header->read_only : builtin->header.read_only;
    custom->meant_to_read = builtin->header.read_only.value != 0;
    custom->prompt = text_is_empty(custom->prompt) ? builtin->prompt : custom->prompt;
}

static const char *full_path(const RoleSearch *search, const RoleFolder *root, const char *path)
{
    return root->origin == ORIGIN_REPOSITORY ? repository_path(search->repository, path) : path;
}

static void add_file(RoleSearch *search, const RoleFolder *root, const char *path)
{
    Arena *arena = search->arena;
    Role role = {.source = root->origin,
                 .path = arena_take(arena, g_utf8_make_valid(full_path(search, root, path), -1))};
    g_autoptr(GError) error = NULL;
    Bytes content;
    bool is_read = root->origin == ORIGIN_REPOSITORY
                       ? repository_read(search->repository, path, &content, &error)
                       : user_file_read(path, LIMIT_TEXT_BYTES, &content, arena, &error);
    if (!is_read || !role_decode(&role, content, root->foreign, arena, &error))
        role.error = arena_text(arena, error->message);
    const char *file = strrchr(role.path, '/') + 1;
    /* Claude Code treats a file with no name or description as documentation, and not as an agent. */
    bool is_copilot_file = g_str_has_suffix(file, COPILOT_EXTENSION);
    if (root->foreign && !is_copilot_file && !role.header.name && !role.header.description && !role.error)
        return;
    if (!role.header.name || !name_check(role.header.name, NULL))
        role.header.name =
            arena_copy(arena, file, strlen(file) - strlen(is_copilot_file ? COPILOT_EXTENSION : EXTENSION));
    Role *earlier = roles_find(search->roles, role.header.name, NULL);
    if (!earlier)
        *LIST_PUSH(arena, &search->roles) = role;
    else if (root->origin == ORIGIN_BUILTIN)
        inherit_from_builtin(earlier, &role);
}

static void add_folder(RoleSearch *search, const RoleFolder *root, const char *folder, int depth)
{
    g_autoptr(GDir) entries = g_dir_open(full_path(search, root, folder), 0, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (*name != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, text_compare);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i], *extension = strrchr(path, '.');
        if (extension && !g_ascii_strcasecmp(extension, EXTENSION) &&
            g_file_test(full_path(search, root, path), G_FILE_TEST_IS_REGULAR))
            add_file(search, root, path);
        else if (depth < MAX_FOLDER_DEPTH)
            add_folder(search, root, path, depth + 1);
    }
}

RoleList roles_list(Repository *repository, Arena *arena)
{
    const char *claude = g_getenv("CLAUDE_CONFIG_DIR");
    bool is_home = g_str_equal(repository_root(repository), g_get_home_dir());
    const RoleFolder roots[] = {
        {REPOSITORY_FOLDER "/" FOLDER, ORIGIN_REPOSITORY, false},
        {settings_user_path(FOLDER, arena), ORIGIN_USER, false},
        {is_home ? NULL : ".claude/agents", ORIGIN_REPOSITORY, true},
        {text_is_empty(claude) ? user_path("~/.claude/agents", "/", arena)
                               : arena_printf(arena, "%s/agents", claude),
         ORIGIN_USER, true},
        {arena_take(arena, data_path(FOLDER)), ORIGIN_BUILTIN, false},
    };
    RoleSearch search = {.repository = repository, .arena = arena};
    for (const RoleFolder *root = roots; root < roots + G_N_ELEMENTS(roots); root++)
        if (root->path)
            add_folder(&search, root, root->path, 0);
    return search.roles;
}

Role *roles_find(RoleList roles, const char *name, GError **error)
{
    LIST_EACH (role, roles)
        if (name_equal(role->header.name, name))
            return role;
    if (!error)
        return NULL;
    Suggestion nearest = {.typed = name};
    LIST_EACH (role, roles)
        suggestion_consider(&nearest, role->header.name);
    g_autofree char *hint = suggestion_phrase(&nearest);
    error_set(error, ERROR_NOT_FOUND, "there is no role '%.80s'%s", name,
              nearest.best ? hint : "; `lead role list` shows them");
    return NULL;
}
