#include "worker-shim/steps/missing_program.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/paths.h"

enum {
    LAST_LINES = 15,
    LINE_BYTES = 256,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

/* What make, just and the package managers say when the shell that they started ended with such a status. */
#define PASSED_ON "(Error|code|status):? 12[67]\\b|ELIFECYCLE|ERR_PNPM_RECURSIVE_RUN"
#define SHELL_WORDS "^(cd|export|set|if|for|while|case|exec|exit|eval|command|umask|ulimit|trap|unset)$"
#define DEPENDENCIES "(^|/)(node_modules|\\.?venv)/"

typedef enum {
    FROM_SHELL,   /* a test may print this too, so the status must agree */
    FROM_TOOL,    /* a tool lacks a part that is installed on the machine */
    FROM_PROJECT, /* a tool lacks a part that the project's dependencies bring */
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
    {FROM_SHELL, "^\\w+: (?:failed to run command )?(?:'|‘)(\\S+?)(?:'|’): No such file or directory$", ""},
    {FROM_SHELL, ": (\\S+): [cC]ommand not found$", ""},
    {FROM_TOOL, "^error: no such (?:sub)?command: `(\\S+)`", "cargo-"},
    {FROM_TOOL, "^error: '(\\S+)' is not installed for the toolchain", ""},
    {FROM_TOOL, "^git: '(\\S+)' is not a git command", "git-"},
    {FROM_TOOL, "JAVA_HOME is not set and no '(java)' command", ""},
    /* Only well-known modules count, because any other may be the one that the task is to write. */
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

/* A pipeline has the status of its last program, so it may even succeed when its first program is missing. */
static bool status_agrees(const char *command, const char *output, int status, const char *name, Arena *arena)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return code == STATUS_NOT_EXECUTABLE || code == STATUS_NOT_FOUND ||
           (code && matches(PASSED_ON, output)) ||
           (code && names(command, name, "[^|;&\\n]*\\|\\|\\s*(exit|false)", arena)) ||
           names(command, name, "(>&|[^|;&\\n])*\\|(?!\\|)", arena);
}

static bool is_in_project(const char *name, const char *workspace)
{
    return g_path_is_absolute(name) ? path_is_within(name, workspace) : strchr(name, '/') != NULL;
}

/* A shell reports a script as not found when its interpreter is missing. NULL if the file is no script. */
static const char *interpreter_of(const char *files, const char *script, Arena *arena)
{
    char start[LINE_BYTES] = "";
    g_auto(Descriptor) fd = file_open_below(files, script);
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0 || !g_str_has_prefix(start, "#!"))
        return NULL;
    const char *name = g_strchug(start + 2);
    return arena_take(arena, g_utf8_make_valid(name, (gssize)strcspn(name, " \t\n")));
}

MissingProgram missing_program_find(const char *command, const char *output, int status,
                                    const char *workspace, const char *files, Arena *arena)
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
            const char *interpreter = is_ours && !is_forbidden ? interpreter_of(files, name, arena) : NULL;
            if (interpreter)
                return (MissingProgram){.program = interpreter};
            if (is_ours && !is_forbidden && !matches(DEPENDENCIES, name))
                continue;
            return (MissingProgram){arena_printf(arena, "%s%s", SIGNS[i].prefix, name), is_forbidden,
                                    !is_ours && SIGNS[i].source != FROM_PROJECT &&
                                        names(command, name, "", arena)};
        }
    }
    /* The shell's message may have been redirected to a file. */
    const char *first = arena_copy(arena, command, strcspn(command, " \t\n;&|<>"));
    bool is_first = WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND && !*output &&
                    matches("^\\w[\\w.+-]*$", first) && !matches(SHELL_WORDS, first) &&
                    !program_is_installed(first);
    return (MissingProgram){is_first ? first : NULL, .is_final = is_first};
}
