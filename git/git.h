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
bool git_list(const Git *git, const char *const *words, TextList *records, GError **error);
TextList git_lines(const char *text, Arena *arena);

bool git_has_commit(const Git *git, const char *commit);
/* Whether `commit` is `tip` or one of its ancestors. */
bool git_contains(const Git *git, const char *tip, const char *commit);
/* Whether it is a whole object name, and so cannot pass for an option or a range. */
bool git_is_object_name(const char *text);
