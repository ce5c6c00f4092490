/* The command line and environment with which a persistent agent is started. */
#pragma once

#include "base/text_list.h"
#include "schemas/codec/json.h"
#include "worker-shim/agents/home.h"

typedef struct {
    const AgentProfile *profile;
    const AgentDescriptor *agent;
    Arena *arena;
    TextList words;
    char **environment;
    bool is_interactive; /* the command is the one for the agent's own interface */
} Launch;

Launch launch_begin(const AgentProfile *profile);
void launch_clear(Launch *launch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)

#define LAUNCH_ADD(launch, ...)                                                                              \
    text_list_add_all((launch)->arena, &(launch)->words, (const char *[]){__VA_ARGS__, NULL})
/* Does nothing if the value is NULL. */
void launch_option(Launch *launch, const char *option, const char *value);
void launch_set(Launch *launch, const char *variable, const char *value);
/*
 * Adds what the agent's descriptor gives, and the member's own arguments at the end. Fails if the program is
 * not installed, and says how to get it.
 */
bool launch_finish(Launch *launch, Program *program, GError **error);

/* Whether the agent's command line names the server of our tools. */
bool launch_mentions_mcp_server(const AgentDescriptor *agent);

/* Returns NULL if the effort is unset. */
const char *effort_name(Effort effort);

/* How an agent starts `worker-shim mcp`. The texts are in the arena. */
typedef struct {
    const char *command, *socket;
} ToolsAccess;

ToolsAccess tools_access(const AgentProfile *profile, Arena *arena);
/* Returns the same facts as a new JSON object with `command`, `args` and `env`, which is how most agents take
 * an MCP server. */
json_t *tools_server_json(const AgentProfile *profile, Arena *arena);
