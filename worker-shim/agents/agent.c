#include "worker-shim/agents/agent.h"

const Adapter *adapter_for(const char *name)
{
    static const Adapter *const ADAPTERS[] = {
        [SPEAKS_ACP] = &ACP_ADAPTER,
        [SPEAKS_STREAM_JSON] = &CLAUDE_ADAPTER,
        [SPEAKS_APP_SERVER] = &CODEX_ADAPTER,
    };
    const AgentDescriptor *agent = agent_find(name);
    return agent ? ADAPTERS[agent->protocol] : &ONESHOT_ADAPTER;
}
