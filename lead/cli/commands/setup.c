/* Adding `lead mcp` to an agent's own settings. */
#include "lead/ops/setup/setup.h"
#include "client/tools/mcp.h"
#include "lead/cli/flags.h"

static bool run_setup(Invocation *cli, GError **error)
{
    SetupRequest request = {invocation_word(cli, 0), flag_is_set(cli, "install"),
                            flag_is_set(cli, "delegate")};
    SetupFileList files;
    if (!lead_set_up_agent(cli->lead, &request, &files, error))
        return false;
    if (cli->screen.json) {
        screen_document(&cli->screen, json_encode_list(&SETUP_FILE_TYPE, &files));
    } else if (request.install) {
        LIST_EACH (file, files)
            screen_say(&cli->screen, file->changed ? "Updated %s" : "%s already has these settings",
                       file->path);
        screen_say(&cli->screen, "Restart %s, and ask it to spawn a team.", request.agent);
    } else {
        LIST_EACH (file, files) {
            screen_say(&cli->screen, "Add this to %s:\n", file->path);
            screen_content(&cli->screen, arena_printf(cli->arena, "%s\n", file->text));
        }
        screen_say(&cli->screen, "With --install, lead does that and keeps your other settings.");
    }
    return true;
}

const Command SETUP_COMMANDS[] = {
    {
        .name = "setup",
        .arguments = "AGENT",
        .summary = "Show or install settings that let claude, codex, gemini or opencode lead",
        .details = "The settings add `lead mcp` as the server `" MCP_SERVER_NAME
                   "`. For claude, they also add the hooks that wake it.",
        .example = "lead setup claude --install",
        .groups = {OPTIONS({"install", NULL, "Add the settings to the agent's files, and keep the rest", 0},
                           {"delegate", NULL, "Offer only the tools that coordinate", 0})},
        .run = run_setup,
    },
    {0},
};
