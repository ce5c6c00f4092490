#include "lead/compose/choose/scope.h"

#include <string.h>

#include "base/error.h"

/*
 * These patterns find a file's name in a sentence, as in `a.py:12`, `a.py::test` or `a.py's`. A call such as
 * `res.json()` keeps its bracket, and so is not taken for a file.
 */
#define WORD_PATTERN "[`\"]([^`\"\\n]{1,300}\\.\\w{1,9})[`\"]|([^\\s`\"',;()<>]++(?:\\((?![0-9]))?)"
#define WORD_ENDS ":#"
#define FILE_PATTERN "\\.[\\w*{]|/|^[A-Z]\\w*file$"

enum {
    MAX_GOAL_GLOBS = 10, /* each is tried on every file, and a pasted text may be full of stars */
};

static void add_path(Scope *scope, const Tree *tree, const char *path)
{
    *LIST_PUSH(tree->arena, &scope->paths) = *path ? path : ".";
    if (tree_expand(tree, path, &scope->files))
        return;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    g_autofree char *absolute_path = g_build_filename(tree->top, path, NULL);
    if (!g_file_test(absolute_path, G_FILE_TEST_EXISTS))
        *LIST_PUSH(tree->arena, &scope->new_paths) = path;
    scope->is_count_unknown |= strpbrk(path, "*?{") || !strchr(name, '.');
    /* A new folder gets a trailing slash, so that the patterns for its files match it. */
    *LIST_PUSH(tree->arena, &scope->files) = strchr(name, '.') || !*name || g_str_has_suffix(name, "file")
                                                 ? path
                                                 : arena_printf(tree->arena, "%s/", path);
}

Scope scope_of(const Tree *tree, TextList paths)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Scope scope = {0};
    LIST_EACH (path, paths)
        if (g_hash_table_add(seen, (void *)*path))
            add_path(&scope, tree, *path);
    paths_sort(&scope.files);
    return scope;
}

bool scope_of_typed(const Tree *tree, TextList typed, Scope *scope, GError **error)
{
    TextList paths = {0};
    LIST_EACH (path, typed) {
        const char *relative = tree_relative_path(tree, *path);
        if (!relative)
            return fail(error, ERROR_INVALID, "'%.200s' is outside %s, where the team works", *path,
                        tree->top);
        *LIST_PUSH(tree->arena, &paths) = relative;
    }
    *scope = scope_of(tree, paths);
    return true;
}

static const char *strip_punctuation(char *word)
{
    word[strcspn(word, WORD_ENDS)] = '\0';
    for (size_t size = strlen(word); size && strchr(".!?", word[size - 1]);)
        word[--size] = '\0';
    size_t size = strlen(word), bold = strlen("**");
    if (size <= 2 * bold || !g_str_has_prefix(word, "**") || !g_str_has_suffix(word, "**") ||
        word[bold] == '/')
        return word;
    word[size - bold] = '\0';
    return word + bold;
}

TextList goal_file_words(const char *goal, Arena *arena)
{
    /* The pattern is raw, because otherwise the whole goal is checked for UTF-8 again at each word. */
    g_autoptr(GRegex) words = g_regex_new(WORD_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) quotes = g_regex_new("‘|’|“|”", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) file = g_regex_new(FILE_PATTERN, 0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(goal ? goal : "", -1);
    g_autofree char *plain = g_regex_replace_literal(quotes, valid, -1, 0, "'", 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    TextList found = {0};
    for (g_regex_match(words, plain, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
        if (strstr(word, "://"))
            continue;
        const char *name = strip_punctuation(word);
        if (g_regex_match(file, name, 0, NULL))
            *LIST_PUSH(arena, &found) = arena_text(arena, name + (*name == '@'));
    }
    return found;
}

static bool matches_files(const Tree *tree, const char *path)
{
    TextList files = {0};
    return path && *path && tree_expand(tree, path, &files);
}

/* Adds each file whose path ends with one of the words, and takes those words out of the set. */
static void add_by_ending(const Tree *tree, GHashTable *words, TextList *paths)
{
    TextList used = {0};
    LIST_EACH (file, tree->files)
        for (const char *slash = strchr(*file, '/'); slash; slash = strchr(slash + 1, '/'))
            if (g_hash_table_contains(words, slash + 1)) {
                *LIST_PUSH(tree->arena, paths) = *file;
                *LIST_PUSH(tree->arena, &used) = slash + 1;
            }
    LIST_EACH (word, used)
        g_hash_table_remove(words, *word);
}

Scope scope_of_words(const Tree *tree, const FileKinds *kinds, TextList words)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    TextList paths = {0}, unmatched_in_order = {0};
    size_t globs = 0;
    LIST_EACH (word, words) {
        if (!g_hash_table_add(seen, (void *)*word) ||
            (strpbrk(*word, TREE_WILDCARDS) && ++globs > MAX_GOAL_GLOBS))
            continue;
        const char *relative = tree_relative_path(tree, *word);
        const char *path = matches_files(tree, relative) ? relative
                           : matches_files(tree, *word)  ? *word
                                                         : NULL;
        if (path)
            *LIST_PUSH(tree->arena, &paths) = path;
        else if (relative && g_hash_table_add(unmatched, (void *)*word))
            *LIST_PUSH(tree->arena, &unmatched_in_order) = *word;
    }
    add_by_ending(tree, unmatched, &paths);
    LIST_EACH (word, unmatched_in_order)
        if (g_hash_table_contains(unmatched, *word) && !g_strrstr(*word, " ") &&
            word_names_new_file(kinds, *word))
            *LIST_PUSH(tree->arena, &paths) = tree_relative_path(tree, *word);
    return scope_of(tree, paths);
}
