/* `lead mcp`: the lead's tools on standard input and output, and its team's news for Claude Code's hooks. */
#pragma once

#include "lead/core/lead.h"

/* A hook calls this tool on the socket, with `wait` or `brief`. The result has a `text` if there is news. */
#define NEWS_TOOL "news"

/* Returns the path of the socket of the `lead mcp` that the process `agent` started. */
const char *server_socket_path(const char *home, pid_t agent, Arena *arena);

/* Returns when standard input has ended and every call has its answer. */
bool server_run(Lead *lead, const Bookmark *bookmark, bool delegate, GError **error);
