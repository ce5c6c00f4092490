/* Calling the lead's MCP tools from a script. */
#include <string.h>

#include "client/tools/tools.h"
#include "lead/cli/flags.h"
#include "lead/mcp/tools.h"
#include "lead/ops/message.h"
#include "lead/render/table.h"

static void list_tools(Screen *screen)
{
    static const Column COLUMNS[] = {{.title = "TOOL"}, {"DOES", .elastic = true, .wraps = true}, {0}};
    if (screen->json) {
        screen_document(screen, lead_tools_describe());
        return;
    }
    g_autoptr(Table) table = table_new(screen, COLUMNS);
    for (const ToolType *tool = TOOLS; tool < TOOLS + TOOL_COUNT; tool++) {
        if (caller_may(tool->callers, CALLER_LEAD)) {
            table_cell(table, STYLE_ACTIVE, tool->name);
            table_cell(table, STYLE_PLAIN, tool->doc);
        }
    }
    table_print(table);
    screen_say(screen, "`lead call --json` also shows their arguments.");
}

static bool run_call(Invocation *cli, GError **error)
{
    const char *name = invocation_word(cli, 0), *text = invocation_word(cli, 1);
    if (!name) {
        list_tools(&cli->screen);
        return true;
    }
    /* A script that reads the result as JSON needs the errors as JSON too. */
    cli->screen.json = true;
    g_autoptr(json_t) arguments = NULL;
    if (text && (!text_or_input(cli, &text, LIMIT_FILE_BYTES, error) ||
                 !(arguments = json_parse(text, strlen(text), error))))
        return false;
    MessageList delivered = {0};
    ToolCall call;
    if (!lead_tool_read(cli->lead, name, arguments, false, &call, error))
        return false;
    json_t *result = lead_tool_serve(cli->lead, &call, &delivered, error);
    if (!result)
        return false;
    screen_document(&cli->screen, result);
    return screen_flush(&cli->screen, error) && lead_mark_read(cli->lead, delivered, error);
}

const Command CALL_COMMANDS[] = {
    {
        .name = "call",
        .arguments = "[TOOL [JSON]]",
        .summary = "Use one of the lead's tools, or list them",
        .details =
            "The result, or the error, is printed as JSON. The arguments may be `-`, for standard input.",
        .example = "lead call TaskCreate '{\"subject\": \"Write the changelog\"}'",
        .run = run_call,
    },
    {0},
};
