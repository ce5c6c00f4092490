#include "lead/compose/choose/imports.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

#define NAME_CHARS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.:\\"

enum {
    READ_BYTES =
        256 * 1024, /* only the start of a file is read: imports come first, and a bundle may be huge */
    MAX_NAME_BYTES = 300,
};

/* The unit that one import names, such as a.c together with a.h, or a Go package. */
typedef struct {
    int64_t importers;
    const char *last_importer;
} Module;

/* The modules of one language. A key is a path in lower case, without its extension. */
typedef struct {
    const Tree *tree;
    const FileKinds *kinds;
    const Language *language;
    GHashTable *by_key;
    GHashTable *by_ending; /* by each suffix of a key, because only the build knows the source root */
    Arena *arena;
} Index;

typedef struct {
    const char *path;
    const char *folder; /* in lower case, like a key */
    const Module *module;
} Importer;

static void remove_last_component(char *key)
{
    char *slash = strrchr(key, '/');
    *(slash ? slash : key) = '\0';
}

static char *module_key(const Language *language, const char *path)
{
    char *key = g_ascii_strdown(path, -1);
    *strrchr(key, '.') = '\0';
    if (g_str_has_suffix(key, ".d"))
        *strrchr(key, '.') = '\0';
    const char *name = strrchr(key, '/') ? strrchr(key, '/') + 1 : key;
    bool is_folder = language->folders;
    LIST_EACH (index, language->index)
        is_folder |= g_str_equal(name, *index);
    if (is_folder)
        remove_last_component(key);
    return key;
}

static Module *find_or_add_module(const Index *index, const char *path)
{
    g_autofree char *key = module_key(index->language, path);
    Module *module = g_hash_table_lookup(index->by_key, key);
    if (module)
        return module;
    module = ARENA_NEW(index->arena, Module);
    char *stored_key = arena_text(index->arena, key);
    g_hash_table_insert(index->by_key, stored_key, module);
    for (char *slash = strchr(stored_key, '/'); slash; slash = strchr(slash + 1, '/'))
        if (!g_hash_table_contains(index->by_ending, slash + 1))
            g_hash_table_insert(index->by_ending, slash + 1, module);
    return module;
}

static Module *find_relative_to(const Index *index, const char *folder, const char *name)
{
    g_autofree char *joined = g_strconcat("/", folder, "/", name, NULL);
    g_autofree char *key = g_canonicalize_filename(joined + (*folder ? 0 : 1), NULL);
    return g_hash_table_lookup(index->by_key, key + 1);
}

/* The nearest module of that name wins, as it does in most languages. */
static Module *find_named(const Index *index, const Importer *importer, const char *name)
{
    if (*name == '.')
        return find_relative_to(index, importer->folder, name);
    Module *any = g_hash_table_lookup(index->by_key, name);
    any = any ? any : g_hash_table_lookup(index->by_ending, name);
    g_autofree char *folder = g_strdup(importer->folder);
    for (; any && *folder; remove_last_component(folder)) {
        Module *near = find_relative_to(index, folder, name);
        if (near)
            return near;
    }
    return any;
}

/* `a.b` becomes `a/b`, and Python's `..a` becomes `./../a`. */
static char *import_name_to_path(const Index *index, const char *name)
{
    const Language *language = index->language;
    LIST_EACH (root, language->roots)
        while (**root && g_str_has_prefix(name, *root))
            name += strlen(*root);
    GString *path = g_string_new(NULL);
    bool is_dotted = !g_strcmp0(language->separator, ".");
    for (; is_dotted && *name == '.'; name++)
        g_string_append(path, path->len ? "../" : "./");
    g_autoptr(GString) rest = g_string_ascii_down(g_string_new(name));
    if (!text_is_empty(language->separator))
        g_string_replace(rest, language->separator, "/", 0);
    if (file_language(index->kinds, rest->str) == language)
        g_string_truncate(rest, (size_t)(strrchr(rest->str, '.') - rest->str));
    LIST_EACH (file, language->index) {
        g_autofree char *ending = g_strconcat("/", *file, NULL);
        if (g_str_has_suffix(rest->str, ending))
            g_string_truncate(rest, rest->len - strlen(ending));
    }
    return g_string_free(g_string_append(path, rest->str), FALSE);
}

static Module *resolve_import(const Index *index, const Importer *importer, const char *name)
{
    if (strlen(name) > MAX_NAME_BYTES)
        return NULL;
    g_autofree char *path = import_name_to_path(index, name);
    for (char *start = path; *start;) {
        Module *module = find_named(index, importer, start);
        if (module)
            return module;
        if (index->language->items)
            remove_last_component(start);
        else if (index->language->prefixed && *start != '.' && strchr(start, '/'))
            start = strchr(start, '/') + 1;
        else
            break;
    }
    return NULL;
}

static bool count_import(const Index *index, const Importer *importer, const char *name)
{
    Module *module = resolve_import(index, importer, name);
    if (module && module != importer->module && module->last_importer != importer->path)
        *module = (Module){module->importers + 1, importer->path};
    return module != NULL;
}

/* Each of the names is a module inside `module`, or else something that `module` defines. */
static void count_names(const Index *index, const Importer *importer, const char *module, const char *names)
{
    const char *separator = index->language->separator ? index->language->separator : "/";
    bool needs_module = text_is_empty(names),
         ends_at_separator = !*module || g_str_has_suffix(module, separator);
    g_auto(GStrv) items = g_strsplit_set(names ? names : "", ",{", -1);
    for (char **item = items; *item; item++) {
        char *name = *item + strcspn(*item, NAME_CHARS "*");
        if (!*name)
            continue;
        name[strspn(name, NAME_CHARS)] = '\0';
        g_autofree char *inner = g_strconcat(module, ends_at_separator ? "" : separator, name, NULL);
        needs_module |= !*name || !count_import(index, importer, inner);
    }
    if (needs_module)
        count_import(index, importer, module);
}

static void count_matches(const Index *index, const Importer *importer, const GRegex *regex, const char *text,
                          size_t size)
{
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match_full(regex, text, (gssize)size, 0, 0, &match, NULL); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *module = g_match_info_fetch_named(match, "module");
        g_autofree char *names = g_match_info_fetch_named(match, "names");
        if (module && strlen(module) <= MAX_NAME_BYTES)
            count_names(index, importer, module, names);
    }
}

static void read_importer(const Index *index, const char *path, char *buffer)
{
    g_autofree char *absolute_path = g_build_filename(index->tree->top, path, NULL);
    g_auto(Descriptor) fd = open(absolute_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    ssize_t size =
        fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? read(fd, buffer, READ_BYTES) : 0;
    if (size <= 0)
        return;
    buffer[size] = '\0';
    size_t skipped = text_bom_size(buffer, (size_t)size);
    g_autofree char *folder = g_ascii_strdown(path, -1);
    remove_last_component(folder);
    Importer importer = {path, folder, find_or_add_module(index, path)};
    LIST_EACH (pattern, index->language->imports)
        count_matches(index, &importer, file_kinds_regex(index->kinds, pattern), buffer + skipped,
                      (size_t)size - skipped);
}

static void count_in_language(const Tree *tree, const FileKinds *kinds, const Language *language,
                              TextList files, IntList counts)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_ending = g_hash_table_new(g_str_hash, g_str_equal);
    Index index = {tree, kinds, language, by_key, by_ending, arena};
    /* The modules that are asked about come first, so that an ambiguous import is counted for one of them. */
    IntList wanted_indexes = {0};
    for (size_t i = 0; i < files.len; i++)
        if (file_language(kinds, files.items[i]) == language && tree_has(tree, files.items[i])) {
            find_or_add_module(&index, files.items[i]);
            *LIST_PUSH(arena, &wanted_indexes) = (int64_t)i;
        }
    TextList sources = {0};
    LIST_EACH (file, tree->files)
        if (file_language(kinds, *file) == language) {
            find_or_add_module(&index, *file);
            *LIST_PUSH(arena, &sources) = *file;
        }
    g_autofree char *buffer = g_malloc(READ_BYTES + 1);
    LIST_EACH (source, sources)
        read_importer(&index, *source, buffer);
    LIST_EACH (i, wanted_indexes)
        counts.items[*i] = find_or_add_module(&index, files.items[*i])->importers;
}

IntList imports_count(const Tree *tree, const FileKinds *kinds, TextList files)
{
    IntList counts = {arena_alloc(tree->arena, (files.len + 1) * sizeof(int64_t)), files.len, files.len};
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    LIST_EACH (file, files) {
        const Language *language = file_language(kinds, *file);
        if (language && tree_has(tree, *file) && g_hash_table_add(done, (void *)language))
            count_in_language(tree, kinds, language, files, counts);
    }
    return counts;
}
