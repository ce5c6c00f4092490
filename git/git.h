/* Runs the git program and waits for it. All results live in the arena. */
#pragma once

#include "base/arena.h"
#include "base/program.h"

typedef struct {
    const char *directory;
    char **environment;
    Arena *arena;
} Git;

typedef struct {
    const char *const *words; /* after `git` */
    TextList more;            /* further arguments, after `words` */
    const char *input;
    int input_fd, output_fd; /* if not 0, files in place of `input` and of the output's text */
    bool allows_exit_1;      /* exit status 1 is an answer, and not a failure */
    /* If set, it is called while the program runs, with a socket that is the program's standard input. */
    void (*converse)(int socket, void *data);
    void *data;
} GitCall;

typedef struct {
    char *text; /* without its final newline */
    size_t size;
    bool exited_1;
} GitOutput;

#define ONE_TEXT(text) ((TextList){(const char *[]){text}, 1, 1})
#define GIT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Prepares to run git in this directory, with the user's settings but none of their hooks. */
Git git_in(const char *directory, Arena *arena);
void git_set_variable(Git *git, const char *name, const char *value);
/* Returns a git that also reads the objects in this folder. */
Git git_with_objects(const Git *git, const char *folder);
/*
 * Takes a g_malloc'd environment, and returns it without the variables that point git at another repository.
 */
char **git_environment_clean(char **environment);

/* On failure, the error has git's own message. `output` may be NULL. */
bool git_call(const Git *git, const GitCall *call, GitOutput *output, GError **error);
/* Like git_call, for a program that runs git, as in a sandbox. It ignores the call's words and input. */
bool git_call_through(const Program *program, const GitCall *call, GitOutput *output, Arena *arena,
                      GError **error);
/* Returns git's output, or NULL if git fails. */
const char *git_text(const Git *git, const char *const *words, GError **error);
#define GIT(git, error, ...) git_text(git, GIT_WORDS(__VA_ARGS__), error)

/* Splits output that was requested with -z at its NULs. */
TextList git_records(const GitOutput *output, Arena *arena);
bool git_call_records(const Git *git, const GitCall *call, TextList *records, GError **error);
bool git_list_records(const Git *git, const char *const *words, TextList *records, GError **error);
TextList git_lines(const char *text, Arena *arena);
bool git_call_lines(const Git *git, const GitCall *call, TextList *lines, GError **error);
/* The lines of the output as a set, or NULL on failure. */
GHashTable *git_call_set(const Git *git, const GitCall *call, GError **error);
/* Joins the texts into lines for standard input, with `prefix` before each. */
const char *git_input(TextList texts, const char *prefix, Arena *arena);
/* Returns an in-memory file of the texts, each ended by a NUL, as input for a -z option, or -1 on failure. */
int git_input_file(TextList texts, GError **error);
/* The line of a .gitignore that names just this path. */
const char *git_ignore_pattern(const char *path, Arena *arena);

/* The set of commits that are reachable from `tips` and not from `others`. Unknown names are ignored. */
GHashTable *git_commits_between(const Git *git, TextList tips, TextList others, GError **error);
/* Each submodule's path and commit. */
typedef struct {
    const char *path, *commit;
} Submodule;
typedef LIST_OF(Submodule) SubmoduleList;
bool git_submodules(const Git *git, const char *commit, SubmoduleList *submodules, GError **error);
/*
 * Sets `inner` to the submodule's repository in this checkout. Returns false if that is missing or lacks the
 * commit.
 */
bool git_enter_submodule(const Git *git, const Submodule *submodule, Git *inner);

/*
 * The real path of the folder that the repository's worktrees share, with `entry` appended. Returns NULL on
 * failure.
 */
const char *git_common_path(const Git *git, const char *entry, GError **error);
/* Whether the repository's settings turn on commit.gpgSign. */
bool git_signs_commits(const Git *git);
bool git_has_commit(const Git *git, const char *commit);
/* Whether `commit` is `tip` or one of its ancestors. */
bool git_contains(const Git *git, const char *tip, const char *commit);
/* Whether the text is a full object name, which git cannot mistake for an option or a range. */
bool git_is_object_name(const char *text);
