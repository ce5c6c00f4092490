#include "base/crash_mark.h"

#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"

#define MARK "broker.crashed"

bool crash_is_marked(const char *home)
{
    return folder_has(home, HOME_BROKER_SOCKET) || folder_has(home, MARK);
}

void crash_mark_from_socket(const char *home)
{
    g_autofree char *socket = g_build_filename(home, HOME_BROKER_SOCKET, NULL);
    g_autofree char *mark = g_build_filename(home, MARK, NULL);
    if (rename(socket, mark) != 0)
        unlink(socket);
}

void crash_mark_clear(const char *home)
{
    g_autofree char *mark = g_build_filename(home, MARK, NULL);
    unlink(mark);
}
