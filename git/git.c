#include "git/git.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"

enum {
    ERROR_BYTES = 4096,
};

char **git_environment_clean(char **environment)
{
    static const char *const REPOSITORY_VARIABLES[] = {
        "GIT_DIR",       "GIT_WORK_TREE",        "GIT_INDEX_FILE", "GIT_COMMON_DIR",
        "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",     "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(REPOSITORY_VARIABLES); i++)
        environment = g_environ_unsetenv(environment, REPOSITORY_VARIABLES[i]);
    return environment;
}

void git_set_variable(Git *git, const char *name, const char *value)
{
    git->environment =
        text_vector_take(git->arena, g_environ_setenv(g_strdupv(git->environment), name, value, TRUE));
}

Git git_with_objects(const Git *git, const char *folder)
{
    Git wider = *git;
    /* The variable is a list, so a path with a colon needs quotes. */
    g_autofree char *escaped = g_strescape(folder, NULL);
    git_set_variable(&wider, "GIT_ALTERNATE_OBJECT_DIRECTORIES", arena_printf(git->arena, "\"%s\"", escaped));
    return wider;
}

Git git_in(const char *directory, Arena *arena)
{
    Git git = {directory, .arena = arena};
    char **environment = git_environment_clean(g_get_environ());
    environment = g_environ_setenv(environment, "GIT_TERMINAL_PROMPT", "0", TRUE);
    environment = g_environ_setenv(environment, "GIT_LFS_SKIP_SMUDGE", "1", TRUE);
    /* Without this, `git status` would write the user's index. */
    environment = g_environ_setenv(environment, "GIT_OPTIONAL_LOCKS", "0", TRUE);
    git.environment = text_vector_take(arena, g_environ_setenv(environment, "LC_ALL", "C", TRUE));
    return git;
}

static GitOutput read_captured(int fd, Arena *arena)
{
    off_t size = MAX(lseek(fd, 0, SEEK_END), 0);
    GitOutput output = {.text = arena_alloc(arena, (size_t)size + 1)};
    output.size = (size_t)MAX(pread(fd, output.text, (size_t)size, 0), 0);
    if (output.size && output.text[output.size - 1] == '\n')
        output.text[--output.size] = '\0';
    return output;
}

static pid_t start_and_converse(Program program, const GitCall *call, int output_fd, int errors_fd,
                                GError **error)
{
    int ends[2];
    if (!call->converse)
        return program_start(&program, output_fd, errors_fd, error);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set_errno(error, ERROR_FAILED, "cannot run git");
        return -1;
    }
    program.input_fd = ends[1];
    pid_t pid = program_start(&program, output_fd, errors_fd, error);
    close(ends[1]);
    if (pid >= 0)
        call->converse(ends[0], call->data);
    close(ends[0]);
    return pid;
}

bool git_call_through(const Program *program, const GitCall *call, GitOutput *output, Arena *arena,
                      GError **error)
{
    g_auto(Descriptor) output_fd = memfd_create("output", MFD_CLOEXEC),
                       errors_fd = memfd_create("errors", MFD_CLOEXEC);
    if (output_fd < 0 || errors_fd < 0)
        return fail_errno(error, ERROR_FAILED, "cannot run git");
    int status = 0;
    pid_t pid =
        start_and_converse(*program, call, call->output_fd ? call->output_fd : output_fd, errors_fd, error);
    if (pid < 0)
        return false;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
        return fail_errno(error, ERROR_FAILED, "lost track of git");
    bool exited_1 = call->allows_exit_1 && WIFEXITED(status) && WEXITSTATUS(status) == 1;
    if (status && !exited_1) {
        g_autofree char *words = g_utf8_make_valid(read_captured(errors_fd, arena).text, -1);
        g_autofree char *exit_text = exit_describe(status);
        return fail(error, ERROR_FAILED, "%s", *words ? text_tail(words, ERROR_BYTES) : exit_text);
    }
    if (output) {
        *output = read_captured(output_fd, arena);
        output->exited_1 = exited_1;
    }
    return true;
}

bool git_call(const Git *git, const GitCall *call, GitOutput *output, GError **error)
{
    TextList argv = {0};
    /*
     * The user's hooks may be files in the repository, as Husky's are, and so an agent may have written them.
     */
    text_list_add_all(git->arena, &argv, GIT_WORDS("git", "-c", "core.hooksPath=/dev/null"));
    text_list_add_all(git->arena, &argv, call->words);
    text_list_append(git->arena, &argv, call->more);
    *LIST_PUSH(git->arena, &argv) = NULL;
    Program program = {argv.items, git->environment, git->directory, call->input, .input_fd = call->input_fd};
    if (git_call_through(&program, call, output, git->arena, error))
        return true;
    /* The error names the subcommand, which follows any `-c NAME=VALUE` pairs. */
    const char *const *command = call->words;
    while (g_str_equal(*command, "-c"))
        command += 2;
    g_prefix_error(error, "git %s: ", *command);
    return false;
}

const char *git_text(const Git *git, const char *const *words, GError **error)
{
    GitOutput output;
    return git_call(git, &(GitCall){.words = words}, &output, error) ? output.text : NULL;
}

TextList git_records(const GitOutput *output, Arena *arena)
{
    TextList records = {0};
    for (const char *at = output->text; at < output->text + output->size; at += strlen(at) + 1)
        *LIST_PUSH(arena, &records) = at;
    return records;
}

TextList git_lines(const char *text, Arena *arena)
{
    GitOutput lines = {g_strdelimit(arena_text(arena, text), "\n", '\0'), .size = strlen(text)};
    return git_records(&lines, arena);
}

bool git_call_records(const Git *git, const GitCall *call, TextList *records, GError **error)
{
    GitOutput output;
    if (!git_call(git, call, &output, error))
        return false;
    *records = git_records(&output, git->arena);
    return true;
}

bool git_list_records(const Git *git, const char *const *words, TextList *records, GError **error)
{
    return git_call_records(git, &(GitCall){.words = words}, records, error);
}

bool git_call_lines(const Git *git, const GitCall *call, TextList *lines, GError **error)
{
    GitOutput output;
    if (!git_call(git, call, &output, error))
        return false;
    *lines = git_lines(output.text, git->arena);
    return true;
}

GHashTable *git_call_set(const Git *git, const GitCall *call, GError **error)
{
    TextList lines;
    if (!git_call_lines(git, call, &lines, error))
        return NULL;
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (line, lines)
        g_hash_table_add(set, (void *)*line);
    return set;
}

const char *git_input(TextList texts, const char *prefix, Arena *arena)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    LIST_EACH (text, texts)
        g_string_append_printf(lines, "%s%s\n", prefix, *text);
    return arena_text(arena, lines->str);
}

int git_input_file(TextList texts, GError **error)
{
    g_autoptr(GString) records = g_string_new(NULL);
    LIST_EACH (text, texts)
        g_string_append_len(records, *text, (gssize)strlen(*text) + 1);
    int fd = memory_file(records->str, records->len);
    if (fd < 0)
        error_set_errno(error, ERROR_FAILED, "cannot run git");
    return fd;
}

const char *git_ignore_pattern(const char *path, Arena *arena)
{
    g_autoptr(GString) pattern = g_string_new("/");
    for (; *path; path++)
        g_string_append_printf(pattern, "%s%c", strchr("[]\\*? ", *path) ? "\\" : "",
                               *path == '\n' ? '?' : *path);
    return arena_text(arena, pattern->str);
}

GHashTable *git_commits_between(const Git *git, TextList tips, TextList others, GError **error)
{
    Arena *arena = git->arena;
    GitCall call = {
        GIT_WORDS("rev-list", "--ignore-missing", "--stdin"),
        .input = arena_printf(arena, "%s%s", git_input(tips, "", arena), git_input(others, "^", arena))};
    return git_call_set(git, &call, error);
}

bool git_submodules(const Git *git, const char *commit, SubmoduleList *submodules, GError **error)
{
    /* Git lists a submodule as a tree entry with the mode 160000. */
    static const char SUBMODULE_PREFIX[] = "160000 commit ";
    TextList entries;
    *submodules = (SubmoduleList){0};
    if (!git_list_records(git, GIT_WORDS("ls-tree", "-r", "-z", "-d", "--full-tree", commit), &entries,
                          error))
        return false;
    LIST_EACH (entry, entries) {
        if (!g_str_has_prefix(*entry, SUBMODULE_PREFIX))
            continue;
        const char *name = *entry + strlen(SUBMODULE_PREFIX);
        *LIST_PUSH(git->arena, submodules) =
            (Submodule){strchr(name, '\t') + 1, arena_copy(git->arena, name, strcspn(name, "\t"))};
    }
    return true;
}

bool git_enter_submodule(const Git *git, const Submodule *submodule, Git *inner)
{
    *inner = *git;
    inner->directory = arena_printf(git->arena, "%s/%s", git->directory, submodule->path);
    return folder_has(inner->directory, ".git") && git_has_commit(inner, submodule->commit);
}

const char *git_common_path(const Git *git, const char *entry, GError **error)
{
    /* At the top of an ordinary clone, git need not be asked. */
    const char *folder = path_resolve(git->arena, path_join(git->arena, git->directory, ".git"));
    if (!folder || !folder_has(folder, "objects") || folder_has(folder, "commondir"))
        folder = GIT(git, error, "rev-parse", "--path-format=absolute", "--git-common-dir");
    return folder && *entry ? path_join(git->arena, folder, entry) : folder;
}

bool git_signs_commits(const Git *git)
{
    return g_strcmp0(GIT(git, NULL, "config", "--type=bool", "commit.gpgSign"), "true") == 0;
}

bool git_has_commit(const Git *git, const char *commit)
{
    return git_is_object_name(commit) &&
           GIT(git, NULL, "cat-file", "-e", arena_printf(git->arena, "%s^{commit}", commit));
}

bool git_contains(const Git *git, const char *tip, const char *commit)
{
    return GIT(git, NULL, "merge-base", "--is-ancestor", commit, tip) != NULL;
}

bool git_is_object_name(const char *text)
{
    return text && g_regex_match_simple("^([0-9a-f]{40}|[0-9a-f]{64})$", text, G_REGEX_DOLLAR_ENDONLY, 0);
}
