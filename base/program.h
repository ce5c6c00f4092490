/*
 * Starting programs. Each runs in a new process session, with default signal handling and only the three
 * standard descriptors.
 */
#pragma once

#include <glib.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *const *argv;
    char **environment;    /* NULL to inherit our environment */
    const char *directory; /* NULL to inherit our working directory */
    const char *input;     /* the whole of standard input, or NULL for none */
    int channel;           /* if not 0, a socket that is both its standard input and its output */
    int input_fd;          /* if not 0, a file that is its standard input, even with a channel */
} Program;

/* Searches the PATH of the program's own environment, because posix_spawnp would search ours. */
char *program_find(const Program *program);
/*
 * Like posix_spawnp, but a script without `#!` is run by sh, as a shell would run it. `path` is from
 * program_find. It does not allocate, so a forked child may call it.
 */
int program_spawn(const Program *program, const char *path, const posix_spawn_file_actions_t *actions,
                  const posix_spawnattr_t *attributes, pid_t *pid);

/*
 * Starts the program without waiting; see children.h. Output to a descriptor of -1 is discarded. Returns -1
 * on failure.
 */
pid_t program_start(const Program *program, int out_fd, int err_fd, GError **error);

/*
 * Runs the program until it exits. `output` is standard output and error together, and `status` is waitpid's.
 */
bool program_run(const Program *program, char **output, int *status, GError **error);

/*
 * A daemon that outlives us. daemon_start appends its standard error to `log_path`. The daemon calls
 * daemon_ready or daemon_failed, and daemon_await waits for either.
 */
typedef struct {
    pid_t pid;
    int report_fd;
    int hold_fd; /* the daemon's standard input, which closes when we await the daemon or die */
} Daemon;

bool daemon_start(const Program *program, const char *log_path, Daemon *daemon, GError **error);
bool daemon_await(Daemon *daemon, GError **error);
void daemon_ready(void);
void daemon_failed(const GError *error);

/* Returns a phrase such as "exited with status 3" or "was killed by SIGSEGV". */
char *exit_describe(int status);
