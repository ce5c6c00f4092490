/* Gemini CLI, over ACP. A prompt in mid-turn would cancel the turn, so it is not steered. */
#include "worker-shim/agents/acp.h"

static const HomeLayout HOME = {
    .variable = "GEMINI_CLI_HOME",
    .usual_value = ".",
    .below = ".gemini",
    .login = "oauth_creds.json",
    .links = (const char *const[]){"settings.json", "GEMINI.md", ".env", "policies", "commands", "skills",
                                   "agents", "extensions", "google_accounts.json", "gemini-credentials.json",
                                   NULL},
};

static Agent *start(Children *children, const AgentProfile *profile, const AgentListener *listener,
                    GError **error)
{
    g_auto(Launch) launch = launch_begin(profile);
    LAUNCH_ADD(&launch, "--acp", "--approval-mode=default");
    launch_option(&launch, "--model", profile->model);
    launch_set(&launch, "GEMINI_CLI_NO_RELAUNCH", "true");
    /* `lead trust` has decided that. In a folder that it does not trust, it has no MCP tools. */
    launch_set(&launch, "GEMINI_CLI_TRUST_WORKSPACE", "true");
    /* Its own sandbox would be a container, which cannot reach the tools. */
    launch_set(&launch, "GEMINI_SANDBOX", "false");
    Agent *agent = acp_new(
        children, profile, listener,
        (AcpDialect){.takes_model_flag = true, .counts_each_request = true, .forgets_cancelled = true});
    if (resident_move_home(acp_resident(agent), &HOME, &launch, error) && acp_launch(agent, &launch, error))
        return agent;
    acp_stop(agent);
    return NULL;
}

const Adapter GEMINI_ADAPTER = {
    start,          acp_prompt,
    acp_interrupt,  acp_stop,
    NULL,           acp_answer,
    resident_close, .login_advice = "run `gemini` and log in, or check GEMINI_API_KEY and its credit",
};
