/* The commands for a model lead: the MCP server, and the hook that brings Claude Code its team's news. */
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process_tree.h"
#include "client/tools/jsonrpc.h"
#include "client/tools/mcp.h"
#include "lead/cli/flags.h"
#include "lead/mcp/job.h"
#include "lead/mcp/model_key.h"
#include "lead/mcp/news.h"
#include "lead/mcp/server.h"

/* Claude Code wakes its model when a background hook exits with this status, which is 2. */
#define STATUS_WAKE STATUS_USAGE

static bool run_mcp(Invocation *cli, GError **error)
{
    if (flag_is_set(cli, "one-call"))
        return job_serve(cli->lead, &cli->screen, error);
    if (isatty(STDIN_FILENO))
        screen_note(
            "this is an MCP server for an agent, and `lead setup AGENT` adds it to one; Ctrl-D ends it");
    Bookmark bookmark = {0};
    if (flag_is_set(cli, "team") && !mcp_is_under_worker() &&
        (!model_key_entrust(cli->lead, error) || !news_begin(cli->lead, &bookmark, error)))
        return false;
    g_clear_pointer(&cli->lead->client, client_free);
    return server_run(cli->lead, &bookmark, flag_is_set(cli, "delegate"), error);
}

static pid_t grandparent_pid(void)
{
    Process parent;
    return process_read(getppid(), &parent) ? parent.parent : 0;
}

/*
 * The socket is named after the agent's pid. The agent is this hook's parent, or its grandparent if the shell
 * that started the hook is still running.
 */
static int connect_to_server(const Invocation *cli)
{
    int fd = socket_open(server_socket_path(cli->lead->home, getppid(), cli->arena), false, NULL);
    return fd >= 0
               ? fd
               : socket_open(server_socket_path(cli->lead->home, grandparent_pid(), cli->arena), false, NULL);
}

typedef struct {
    bool ended;
    json_t *answer;
} NewsRequest;

static void on_answered(void *data, G_GNUC_UNUSED int64_t id, const json_t *result,
                        G_GNUC_UNUSED const json_t *error)
{
    *(NewsRequest *)data = (NewsRequest){true, mcp_read_result(result, NULL)};
}

static void on_closed(void *data)
{
    ((NewsRequest *)data)->ended = true;
}

/*
 * Returns NULL if there is no news. A hook runs after every tool, so errors are left for the next tool to
 * report.
 */
static const char *fetch_news(const Invocation *cli, bool wait, bool brief)
{
    int fd = connect_to_server(cli);
    if (fd < 0)
        return NULL;
    NewsRequest request = {0};
    g_autoptr(Rpc) rpc =
        rpc_new(fd, &(RpcListener){.answered = on_answered, .closed = on_closed, .data = &request});
    mcp_call_verbatim(rpc, NEWS_TOOL, json_pack("{s:b,s:b}", "wait", wait, "brief", brief));
    while (!request.ended)
        g_main_context_iteration(NULL, TRUE);
    g_autoptr(json_t) answer = request.answer;
    const char *text = json_string_value(json_object_get(answer, "text"));
    const char *note = json_string_value(json_object_get(answer, MCP_CONTINUE_KEY));
    return note ? arena_printf(cli->arena, "%s\n%s", text, note) : arena_text(cli->arena, text);
}

static bool run_hook(Invocation *cli, GError **error)
{
    g_autoptr(json_t) input = isatty(STDIN_FILENO) ? NULL : json_loadf(stdin, JSON_ALLOW_NUL, NULL);
    const char *event = json_string_value(json_object_get(input, "hook_event_name"));
    if (!event && isatty(STDIN_FILENO))
        return fail(error, ERROR_INVALID, "Claude Code runs this; `lead setup claude` tells it to");
    /* Hooks also run for subagents, but the news is only for the main agent. */
    if (!event || json_object_get(input, "agent_id") || mcp_is_under_worker())
        return true;
    bool is_idle = g_str_has_prefix(event, "Stop");
    /* Claude Code sends SessionStart when it has compacted or cleared its conversation. */
    const char *news = fetch_news(cli, is_idle, g_str_equal(event, "SessionStart"));
    if (news && is_idle) {
        fputs(news, stderr);
        cli->status = STATUS_WAKE;
    } else if (news) {
        screen_line(&cli->screen, json_pack("{s:{s:s,s:s}}", "hookSpecificOutput", "hookEventName", event,
                                            "additionalContext", news));
    }
    return true;
}

const Command MCP_COMMANDS[] = {
    {
        .name = "mcp",
        .summary = "Serve the lead's tools to a model, as MCP on standard input and output",
        .details =
            "The model runs only the teams that it makes in this directory, and one that --team hands to it. "
            "What goes beyond your settings waits in `lead approvals`. `lead setup AGENT` adds this to an "
            "agent.",
        .example = "lead mcp --delegate",
        .groups = {OPTIONS({"delegate", NULL, "Offer only the tools that coordinate", 0},
                           {"one-call", NULL, "Serve one call; `lead mcp` itself uses this", 0})},
        .run = run_mcp,
    },
    {
        .name = "hook",
        .summary = "Bring Claude Code the news of the team that it leads",
        .details = "Claude Code runs this after each tool, when its turn ends, and when it has compacted its "
                   "conversation. `lead setup claude` tells it to.",
        .example = "lead hook < event.json",
        .run = run_hook,
    },
    {0},
};
