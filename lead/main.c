#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lead/cli/dispatch.h"

/* A closed standard descriptor would be reused for a socket or a lock, and our output would go there. */
static void occupy_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

/* The URL may hold a password, and every user can read a process's arguments. */
static void hide_database_url(char **argv)
{
    for (char **word = argv + 1; *word; word++)
        if (g_str_has_prefix(*word, "--database=") || g_str_equal(word[-1], "--database"))
            memset(*word, '*', strlen(*word));
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_set_prgname("lead");
    g_log_writer_default_set_use_stderr(TRUE);
    occupy_standard_descriptors();
    /* Progress lines and proposals are written in small pieces, and each would be a system call. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    /* `lead events | head` ends quietly, even if our parent ignores the signal. */
    signal(SIGPIPE, SIG_DFL);
    g_auto(GStrv) words = g_strdupv(argv);
    hide_database_url(argv);
    return (int)dispatch(words);
}
