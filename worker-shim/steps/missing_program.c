#include "worker-shim/steps/missing_program.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/paths.h"

enum {
    SCANNED_LINES = 15,
    SHEBANG_BYTES = 256,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

/* What make, just and the package managers say when the shell that they started ended with status 126 or 127.
 */
#define RELAYED_STATUS_PATTERN "(Error|code|status):? 12[67]\\b|ELIFECYCLE|ERR_PNPM_RECURSIVE_RUN"
#define SHELL_BUILTIN_PATTERN                                                                                \
    "^(cd|export|set|if|for|while|case|exec|exit|eval|command|umask|ulimit|trap|unset)$"
#define DEPENDENCY_PATH_PATTERN "(^|/)(node_modules|\\.?venv)/"

typedef enum {
    FROM_SHELL,   /* a test may print this too, so the status must agree */
    FROM_TOOL,    /* a tool lacks a part that is installed on the machine */
    FROM_PROJECT, /* a tool lacks a part that the project's dependencies bring */
} MessageSource;

/* The first group is the program's name. */
static const struct {
    MessageSource source;
    const char *pattern, *prefix;
} ERROR_MESSAGES[] = {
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

/* Whether the command has this word, followed by what `suffix_pattern` matches. */
static bool command_has_word(const char *command, const char *word, const char *suffix_pattern, Arena *arena)
{
    g_autofree char *escaped = g_regex_escape_string(word, -1);
    return matches(arena_printf(arena, "(?<![\\w./-])%s(?![\\w./-])%s", escaped, suffix_pattern), command);
}

/* A pipeline has the status of its last program, so it may even succeed when its first program is missing. */
static bool status_agrees(const char *command, const char *output, int status, const char *name, Arena *arena)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return code == STATUS_NOT_EXECUTABLE || code == STATUS_NOT_FOUND ||
           (code && matches(RELAYED_STATUS_PATTERN, output)) ||
           (code && command_has_word(command, name, "[^|;&\\n]*\\|\\|\\s*(exit|false)", arena)) ||
           command_has_word(command, name, "(>&|[^|;&\\n])*\\|(?!\\|)", arena);
}

static bool is_in_project(const char *name, const char *workspace)
{
    return g_path_is_absolute(name) ? path_is_within(name, workspace) : strchr(name, '/') != NULL;
}

/* A shell reports a script as not found when its interpreter is missing. Returns NULL if the file is not a
 * script. */
static const char *interpreter_of(const char *real_workspace, const char *script, Arena *arena)
{
    char start[SHEBANG_BYTES] = "";
    g_auto(Descriptor) fd = file_open_below(real_workspace, script);
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0 || !g_str_has_prefix(start, "#!"))
        return NULL;
    const char *name = g_strchug(start + 2);
    return arena_take(arena, g_utf8_make_valid(name, (gssize)strcspn(name, " \t\n")));
}

MissingProgram missing_program_find(const char *command, const char *output, int status,
                                    const char *workspace, const char *real_workspace, Arena *arena)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    size_t count = g_strv_length(lines);
    for (size_t line_index = count > SCANNED_LINES ? count - SCANNED_LINES : 0; line_index < count;
         line_index++) {
        for (size_t i = 0; i < G_N_ELEMENTS(ERROR_MESSAGES); i++) {
            g_autoptr(GRegex) regex = g_regex_new(ERROR_MESSAGES[i].pattern, G_REGEX_RAW, 0, NULL);
            g_autoptr(GMatchInfo) match = NULL;
            if (!g_regex_match(regex, lines[line_index], 0, &match))
                continue;
            const char *name = arena_take(arena, g_match_info_fetch(match, 1));
            bool is_not_executable = g_str_has_suffix(lines[line_index], "Permission denied");
            bool in_project = is_in_project(name, workspace);
            if (ERROR_MESSAGES[i].source == FROM_SHELL ? !status_agrees(command, output, status, name, arena)
                                                       : !status)
                continue;
            const char *interpreter =
                in_project && !is_not_executable ? interpreter_of(real_workspace, name, arena) : NULL;
            if (interpreter)
                return (MissingProgram){.program = interpreter};
            if (in_project && !is_not_executable && !matches(DEPENDENCY_PATH_PATTERN, name))
                continue;
            return (MissingProgram){arena_printf(arena, "%s%s", ERROR_MESSAGES[i].prefix, name),
                                    is_not_executable,
                                    !in_project && ERROR_MESSAGES[i].source != FROM_PROJECT &&
                                        command_has_word(command, name, "", arena)};
        }
    }
    /* The shell's message may have been redirected to a file. */
    const char *first_word = arena_copy(arena, command, strcspn(command, " \t\n;&|<>"));
    bool first_is_missing = WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND && !*output &&
                            matches("^\\w[\\w.+-]*$", first_word) &&
                            !matches(SHELL_BUILTIN_PATTERN, first_word) && !program_is_installed(first_word);
    return (MissingProgram){first_is_missing ? first_word : NULL, .is_outside_project = first_is_missing};
}
