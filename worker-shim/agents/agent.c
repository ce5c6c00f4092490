#include "worker-shim/agents/agent.h"

#include "worker-shim/agents/oneshot.h"

const Adapter *adapter_for(AgentKind kind)
{
    static const Adapter *const ADAPTERS[] = {
        [AGENT_SHELL] = &ONESHOT_ADAPTER,
        [AGENT_COMMAND] = &ONESHOT_ADAPTER,
    };
    return ADAPTERS[kind];
}
