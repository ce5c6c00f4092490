/* Running the git program, and waiting for it. All results live in the arena. */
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
    TextList more;            /* words after those */
    const char *input;
    int input_fd, output_fd; /* if not 0, files in place of `input` and of the output's text */
    bool may_say_no;         /* exit 1 is an answer, and no failure */
} GitCall;

typedef struct {
    char *text; /* without its last line end */
    size_t size;
    bool said_no;
} GitOutput;

#define ONE_TEXT(text) ((TextList){(const char *[]){text}, 1, 1})
#define GIT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* With the user's own settings, but none of their hooks. */
Git git_in(const char *directory, Arena *arena);
void git_set_variable(Git *git, const char *name, const char *value);
/* Takes a g_malloc'd environment, and returns it without what would point git at another repository. */
char **git_environment_clean(char **environment);

/* A failure has git's own words. `output` may be NULL. */
bool git_call(const Git *git, const GitCall *call, GitOutput *output, GError **error);
/* The same for a program that runs git, as in a sandbox. It ignores the call's words and input. */
bool git_call_through(const Program *program, const GitCall *call, GitOutput *output, Arena *arena,
                      GError **error);
/* Its output, or NULL if it fails. */
const char *git_text(const Git *git, const char *const *words, GError **error);
#define GIT(git, error, ...) git_text(git, GIT_WORDS(__VA_ARGS__), error)

/* The records of output that was asked for with -z. */
TextList git_records(const GitOutput *output, Arena *arena);
bool git_call_records(const Git *git, const GitCall *call, TextList *records, GError **error);
bool git_list(const Git *git, const char *const *words, TextList *records, GError **error);
TextList git_lines(const char *text, Arena *arena);
bool git_call_lines(const Git *git, const GitCall *call, TextList *lines, GError **error);
/* The lines of the output as a set, or NULL on failure. */
GHashTable *git_call_set(const Git *git, const GitCall *call, GError **error);
/* Each text on a line, after the mark. */
const char *git_input(TextList texts, const char *mark, Arena *arena);
/* A file in memory with each text and a NUL, for an option -z. -1 on failure. */
int git_input_file(TextList texts, GError **error);
/* The line of a .gitignore that names just this path. */
const char *git_ignore_pattern(const char *path, Arena *arena);

/* The commits that `tips` lead to and `others` do not, as a set. It passes over names that git lacks. */
GHashTable *git_commits_between(const Git *git, TextList tips, TextList others, GError **error);
/* Each submodule's path and commit. */
typedef struct {
    const char *path, *commit;
} Submodule;
typedef LIST_OF(Submodule) SubmoduleList;
bool git_submodules(const Git *git, const char *commit, SubmoduleList *submodules, GError **error);
/* The repository that has the submodule's commit in the checkout where `git` runs. False if there is none. */
bool git_enter_submodule(const Git *git, const Submodule *submodule, Git *inner);

/* Whether its settings say to. */
bool git_signs_commits(const Git *git);
bool git_has_commit(const Git *git, const char *commit);
/* Whether `commit` is `tip` or one of its ancestors. */
bool git_contains(const Git *git, const char *tip, const char *commit);
/* Whether it is a whole object name, and so cannot pass for an option or a range. */
bool git_is_object_name(const char *text);
