#include "lead/ops/ssh/cleanup.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/program.h"
#include "base/text_list.h"

/* The second try is for a command that was disturbed by a program that has outlived us. */
#define WAIT_AND_RUN "read -r _ || \"$@\" || { sleep 2; \"$@\"; }"

int cleanup_arrange(const char *const *argv, Arena *arena)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return 0;
    TextList words = {0};
    text_list_add_all(arena, &words, (const char *[]){"sh", "-c", WAIT_AND_RUN, "sh", NULL});
    text_list_add_all(arena, &words, argv);
    *LIST_PUSH(arena, &words) = NULL;
    program_start(&(Program){words.items, .input_fd = ends[0]}, -1, -1, NULL);
    close(ends[0]);
    return ends[1];
}

void cleanup_cancel(int *cleanup)
{
    if (!*cleanup)
        return;
    send(*cleanup, "\n", 1, MSG_NOSIGNAL);
    close(*cleanup);
    *cleanup = 0;
}
