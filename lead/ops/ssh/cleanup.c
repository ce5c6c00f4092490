#include "lead/ops/ssh/cleanup.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/program.h"
#include "base/text_list.h"

/*
 * `read` fails if the socket is closed without the newline that cleanup_cancel sends. The command gets a
 * second try, because a child that has outlived this process may disturb the first.
 */
#define WAIT_AND_RUN "read -r _ || \"$@\" || { sleep 2; \"$@\"; }"

int cleanup_arrange(const char *const *argv, Arena *arena)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return 0;
    TextList words = {0};
    text_list_add_all(arena, &words, (const char *[]){"sh", "-c", WAIT_AND_RUN, "sh", NULL});
    text_list_add_all(arena, &words, argv);
    *LIST_PUSH(arena, &words) = NULL;
    program_start(&(Program){words.items, .input_fd = sockets[0]}, -1, -1, NULL);
    close(sockets[0]);
    return sockets[1];
}

void cleanup_cancel(int *cleanup)
{
    if (!*cleanup)
        return;
    send(*cleanup, "\n", 1, MSG_NOSIGNAL);
    close(*cleanup);
    *cleanup = 0;
}
