#include "worker-shim/agents/agent.h"

const Adapter *adapter_for(AgentKind kind)
{
    static const Adapter *const ADAPTERS[] = {
        [AGENT_SHELL] = &ONESHOT_ADAPTER, [AGENT_COMMAND] = &ONESHOT_ADAPTER,
        [AGENT_CLAUDE] = &CLAUDE_ADAPTER, [AGENT_CODEX] = &CODEX_ADAPTER,
        [AGENT_GEMINI] = &GEMINI_ADAPTER, [AGENT_OPENCODE] = &OPENCODE_ADAPTER,
        [AGENT_ACP] = &ACP_ADAPTER,
    };
    return ADAPTERS[kind];
}
