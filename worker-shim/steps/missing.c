#include "worker-shim/steps/missing.h"

#include <string.h>
#include <sys/wait.h>

#include "worker-shim/sandbox/view.h"

enum {
    LAST_LINES = 15,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

/* What make, just and the package managers say when the shell that they started ended with such a status. */
#define PASSED_ON "(Error|code|status):? 12[67]\\b|ELIFECYCLE|ERR_PNPM_RECURSIVE_RUN"
#define DEPENDENCIES "(^|/)(node_modules|\\.?venv)/"

typedef enum {
    FROM_SHELL,   /* a test may print this too, so the status must agree */
    FROM_TOOL,    /* of a part that is installed on the machine */
    FROM_PROJECT, /* of one that the project's dependencies bring */
} Source;

/* The first group is the program's name. */
static const struct {
    Source source;
    const char *pattern, *prefix;
} SIGNS[] = {
    {FROM_SHELL,
     "^(?:\\S+: (?:line )?\\d+: (?:exec: )?|(?:\\S*/)?(?:sh|env|g?make(?:\\[\\d+\\])?): "
     ")(?:'|‘)?(\\S+?)(?:'|’)?: "
     "(?:not found|No such file or directory|Permission denied)$",
     ""},
    {FROM_SHELL, ": (\\S+): [cC]ommand not found$", ""},
    {FROM_TOOL, "^error: no such (?:sub)?command: `(\\S+)`", "cargo-"},
    {FROM_TOOL, "^error: '(\\S+)' is not installed for the toolchain", ""},
    {FROM_TOOL, "^git: '(\\S+)' is not a git command", "git-"},
    {FROM_TOOL, "JAVA_HOME is not set and no '(java)' command", ""},
    /* Any other module may be the one that the work is to write. */
    {FROM_TOOL,
     "^\\S*python[\\d.]*: No module named "
     "(pytest|tox|nox|nose2?|coverage|mypy|pyright|flake8|pylint|ruff|black|isort|pip|build|poetry|uv|hatch)"
     "$",
     ""},
    {FROM_PROJECT, "^error: Failed to spawn: `(\\S+)`", ""},
    {FROM_PROJECT, "^[cC]ommand not found: (\\S+)$", ""},
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Whether the command has this word, followed by what `then` matches. */
static bool names(const char *command, const char *word, const char *then, Arena *arena)
{
    g_autofree char *escaped = g_regex_escape_string(word, -1);
    return matches(arena_printf(arena, "(?<![\\w./-])%s(?![\\w./-])%s", escaped, then), command);
}

/* A pipeline has the status of its last program, so it may even pass without its first. */
static bool status_agrees(const char *command, const char *output, int status, const char *name, Arena *arena)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return code == STATUS_NOT_EXECUTABLE || code == STATUS_NOT_FOUND ||
           (code && matches(PASSED_ON, output)) || names(command, name, "(>&|[^|;&\\n])*\\|(?!\\|)", arena);
}

static bool is_in_project(const char *name, const char *workspace)
{
    return g_path_is_absolute(name) ? path_is_within(name, workspace) : strchr(name, '/') != NULL;
}

Missing missing_find(const char *command, const char *output, int status, const char *workspace, Arena *arena)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    size_t count = g_strv_length(lines);
    for (size_t at = count > LAST_LINES ? count - LAST_LINES : 0; at < count; at++) {
        for (size_t i = 0; i < G_N_ELEMENTS(SIGNS); i++) {
            g_autoptr(GRegex) sign = g_regex_new(SIGNS[i].pattern, G_REGEX_RAW, 0, NULL);
            g_autoptr(GMatchInfo) match = NULL;
            if (!g_regex_match(sign, lines[at], 0, &match))
                continue;
            const char *name = arena_take(arena, g_match_info_fetch(match, 1));
            bool is_forbidden = g_str_has_suffix(lines[at], "Permission denied");
            bool is_ours = is_in_project(name, workspace);
            if (SIGNS[i].source == FROM_SHELL ? !status_agrees(command, output, status, name, arena)
                                              : !status)
                continue;
            if (is_ours && !is_forbidden && !matches(DEPENDENCIES, name))
                continue;
            return (Missing){arena_printf(arena, "%s%s", SIGNS[i].prefix, name), is_forbidden,
                             !is_ours && SIGNS[i].source != FROM_PROJECT && names(command, name, "", arena)};
        }
    }
    return (Missing){0};
}
