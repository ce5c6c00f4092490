/* The opening of an ACP conversation: the `initialize` request, a new or resumed session, and its model and
 * effort. */
#pragma once

#include "client/tools/jsonrpc.h"
#include "worker-shim/agents/persistent.h"

enum {
    ACP_AUTH_REQUIRED = -32000,
};

typedef struct AcpSession AcpSession;

/* The opening ends with a call of persistent_ready or persistent_give_up. */
AcpSession *acp_session_open(PersistentAgent *base, Rpc *rpc, const AgentProfile *profile);
void acp_session_free(AcpSession *session);

/* Call this with every response that does not belong to a prompt. */
void acp_session_answered(AcpSession *session, int64_t id, const json_t *result, const json_t *error);
const char *acp_session_id(const AcpSession *session);
