#include "worker-shim/code/left_out.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/builtin.h"
#include "worker-shim/code/steps.h"

#define RULES_FILE "git/leftovers.yaml"
#define HOME_LEFT_OUT "left-out"

enum {
    READ_BYTES = 65536,
    MAX_NAMED_FILES = 200,
};

typedef struct {
    const Checkout *checkout;
    LeftoverRules rules;
    GRegex *secret_name, *secret_text;
    GHashTable *deleted_names; /* the names of tracked files and folders that were deleted or moved */
    GHashTable *folders;       /* for each folder seen so far, whether it holds dependencies */
} Search;

static bool holds_dependencies(const Search *search, const char *folder)
{
    const Checkout *checkout = search->checkout;
    const char *slash = strrchr(folder, '/');
    const char *path = arena_printf(checkout->arena, "%s/%s", checkout_path(checkout), folder);
    bool looks_like_dependencies = text_list_has(search->rules.folders, slash ? slash + 1 : folder);
    LIST_EACH (marker, search->rules.markers)
        looks_like_dependencies = looks_like_dependencies || folder_has(path, *marker);
    return looks_like_dependencies &&
           !g_hash_table_contains(search->deleted_names, slash ? slash + 1 : folder) &&
           !GIT(&checkout->sync.mirror, NULL, "cat-file", "-e",
                arena_printf(checkout->arena, "%s:%s", checkout->record.start, folder));
}

/* Whether the file lies in a folder of dependencies. Each such folder is added to `found` once. */
static bool is_dependency(const Search *search, const char *file, TextList *found)
{
    Arena *arena = search->checkout->arena;
    for (const char *slash = file; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *folder = g_strndup(file, (size_t)(slash - file));
        void *is_dependency_folder;
        if (!g_hash_table_lookup_extended(search->folders, folder, NULL, &is_dependency_folder)) {
            is_dependency_folder = GINT_TO_POINTER(holds_dependencies(search, folder));
            g_hash_table_insert(search->folders, arena_text(arena, folder), is_dependency_folder);
            if (is_dependency_folder)
                *LIST_PUSH(arena, found) = arena_printf(arena, "%s/", folder);
        }
        if (is_dependency_folder)
            return true;
    }
    return false;
}

static bool is_secret_or_large(const Search *search, const char *file, bool may_be_large)
{
    /* A NUL in the first bytes marks a file as binary. A file that was only moved is never left out. */
    g_autofree char *name = g_path_get_basename(file), *head = g_malloc(READ_BYTES);
    g_auto(Descriptor) fd = file_open_below(checkout_path(search->checkout), file);
    struct stat status;
    ssize_t size = fd >= 0 && fstat(fd, &status) == 0 ? read(fd, head, READ_BYTES) : -1;
    return size > 0 && !g_hash_table_contains(search->deleted_names, name) &&
           (g_regex_match(search->secret_name, name, 0, NULL) ||
            g_regex_match_full(search->secret_text, head, size, 0, 0, NULL, NULL) ||
            (!may_be_large && status.st_size >= search->rules.large_bytes && memchr(head, 0, (size_t)size)));
}

bool left_out_find(const Checkout *checkout, const LooseFiles *files, TextList *found, GError **error)
{
    Search search = {.checkout = checkout};
    *found = (TextList){0};
    if (!builtin_decode(&LEFTOVER_RULES_TYPE, RULES_FILE, &search.rules, checkout->arena, error))
        return false;
    g_autoptr(GRegex) name = search.secret_name =
        g_regex_new(search.rules.secret_name, G_REGEX_RAW | G_REGEX_CASELESS, 0, error);
    g_autoptr(GRegex) text = search.secret_text =
        name ? g_regex_new(search.rules.secret_text, G_REGEX_RAW, 0, error) : NULL;
    if (!text)
        return false;
    G_GNUC_UNUSED g_autoptr(GHashTable) folders = search.folders = g_hash_table_new(g_str_hash, g_str_equal);
    const TextList lists[] = {files->untracked, files->in_lfs};
    g_autoptr(GHashTable) deleted_names = search.deleted_names = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (file, files->deleted) {
        TextList names =
            git_lines(g_strdelimit(arena_text(checkout->arena, *file), "/", '\n'), checkout->arena);
        LIST_EACH (part, names)
            g_hash_table_add(deleted_names, (void *)*part);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        LIST_EACH (file, lists[i])
            if (!is_dependency(&search, *file, found) && is_secret_or_large(&search, *file, i > 0))
                *LIST_PUSH(checkout->arena, found) = *file;
    return true;
}

bool left_out_report(const Checkout *checkout, GError **error)
{
    Arena *arena = checkout->arena;
    const char *folder =
        arena_printf(arena, "%s/" HOME_LEFT_OUT "/%s", arena_take(arena, home_path()), checkout->name);
    Parcel parcel = {.kind = PARCEL_SAVED};
    LIST_EACH (file, checkout->left_out) {
        g_autoptr(GString) shown = g_string_new(*file);
        g_string_replace(shown, IN_SUBMODULE, "/", 0);
        g_autofree char *valid = g_utf8_make_valid(shown->str, -1);
        if (parcel.left_out.len < MAX_NAMED_FILES)
            *LIST_PUSH(arena, &parcel.left_out) = arena_take(arena, text_clip(valid, LIMIT_LINE_BYTES));
        g_auto(Descriptor) fd = file_open_below(checkout_path(checkout), *file);
        const char *copy = arena_printf(arena, "%s/%s", folder, *file);
        if (fd >= 0 && tree_remove(copy, NULL) && file_copy(fd, copy, NULL))
            parcel.kept_in = arena_printf(arena, "%s on %s", folder, arena_take(arena, machine_name()));
    }
    return !parcel.left_out.len || work_send(checkout, parcel, error);
}
