/* Finds in a failed command's output the files and variables that its sandbox withheld. */
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text_list.h"
#include "client/user_input.h"
#include "worker-shim/sandbox/backend.h"
#include "worker-shim/sandbox/file_access.h"
#include "worker-shim/sandbox/sandbox.h"

#define PATH_PATTERN "(?:(?<=file://)|(?<![A-Za-z0-9_/.~:-]))(?:~|\\.\\.)?/[A-Za-z0-9_.@+/-]*[A-Za-z0-9_]"
#define READ_ONLY "(?i)read-only file system|EROFS"
#define NOT_LOGGED_IN "(?i)\\bE?40[13]\\b|unauthori[sz]ed|authenticat|ENEEDAUTH"

enum {
    MAX_SENTENCES = 3,
};

typedef struct {
    const Confinement *confinement;
    MountTable *table;
    TextList sentences, suggested_values;
    Arena *arena;
} Search;

/* A summary shows only the start of a cause, so the sentence is short. */
static void suggest_flag(Search *search, const char *problem, const char *flag, const char *value)
{
    const char *home = g_get_home_dir();
    bool is_in_home = home[1] && path_is_within(value, home);
    const char *sentence =
        arena_printf(search->arena, "The sandbox %s; `--sandbox-%s %s%s` allows it.", problem, flag,
                     is_in_home ? "~" : "", value + (is_in_home ? strlen(home) : 0));
    if (search->sentences.len == MAX_SENTENCES || text_list_has(search->suggested_values, value))
        return;
    *LIST_PUSH(search->arena, &search->sentences) = sentence;
    *LIST_PUSH(search->arena, &search->suggested_values) = value;
}

static void explain_variables(Search *search, TextList withheld, const char *text)
{
    LIST_EACH (name, withheld) {
        g_autofree char *escaped = g_regex_escape_string(*name, -1);
        if (g_regex_match_simple(arena_printf(search->arena, "\\b%s\\b", escaped), text, G_REGEX_RAW, 0))
            suggest_flag(search, "withholds a variable", "env", *name);
    }
}

/* A folder above the workspace or the home exists in the sandbox, and is far too much to suggest granting. */
static bool holds_workspace_or_home(const Search *search, const char *folder)
{
    return path_is_within(sandbox_workspace(search->confinement, search->arena), folder) ||
           path_is_within(g_get_home_dir(), folder);
}

static void explain_path(Search *search, const char *path, bool is_write)
{
    const Confinement *confinement = search->confinement;
    while (access(path, F_OK) != 0 && !holds_workspace_or_home(search, path_parent(search->arena, path)))
        path = path_parent(search->arena, path);
    if (holds_workspace_or_home(search, path) || path_is_within(path, sandbox_workspace_top(confinement)) ||
        (confinement->shown_at && path_is_within(path, confinement->shown_at)) ||
        path_is_within(path, arena_take(search->arena, home_path())))
        return;
    Access path_access = mount_table_access(search->table, path);
    if (is_write && path_access != ACCESS_WRITE && path_access != ACCESS_PRIVATE)
        suggest_flag(search, "refused a write", "writable", path);
    else if (access(path, F_OK) == 0 && (path_access == ACCESS_EMPTY || path_access == ACCESS_HIDDEN))
        suggest_flag(search, "hides a path", "readable", path);
}

static void explain_paths(Search *search, const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(PATH_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) read_only = g_regex_new(READ_ONLY, G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const char *directory = sandbox_workspace(search->confinement, search->arena);
    for (char **line = lines; *line; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match(pattern, *line, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_autofree char *mentioned_path = g_match_info_fetch(match, 0);
            explain_path(search, user_path(mentioned_path, directory, search->arena),
                         g_regex_match(read_only, *line, 0, NULL));
        }
    }
}

static void explain_logins(Search *search, const char *output)
{
    MountList mounts = mount_table_mounts(search->table);
    LIST_EACH (mount, mounts)
        if (mount->source && !g_str_equal(mount->source, mount->path) &&
            g_regex_match_simple(NOT_LOGGED_IN, output, G_REGEX_RAW, 0))
            suggest_flag(search, "withholds a login", "readable", mount->path);
}

const char *sandbox_explain(const Confinement *confinement, const char *command, const char *output,
                            Arena *arena)
{
    if (confinement->sandbox == SANDBOX_NONE)
        return NULL;
    Program program = {(const char *[]){"/bin/sh", NULL}, .environment = g_get_environ()};
    TextList withheld = {0};
    sandbox_strip_variables(confinement, &program, &withheld, arena, NULL);
    G_GNUC_UNUSED g_auto(GStrv) environment = program.environment;
    g_autoptr(MountTable) table = file_access_table(confinement, &program, arena, NULL);
    Search search = {confinement, table, .arena = arena};
    const char *text = arena_printf(arena, "%s\n%s", output, command);
    explain_variables(&search, withheld, text);
    if (table) {
        explain_paths(&search, text);
        explain_logins(&search, output);
    }
    g_autoptr(GString) all = g_string_new(NULL);
    LIST_EACH (sentence, search.sentences)
        g_string_append_printf(all, "%s%s", all->len ? " " : "", *sentence);
    return all->len ? arena_text(arena, all->str) : NULL;
}
