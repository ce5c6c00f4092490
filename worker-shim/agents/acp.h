/* The Agent Client Protocol, version 1. An agent that needs a preset builds its adapter from these. */
#pragma once

#include "worker-shim/agents/resident.h"

/* Where agents read the protocol differently. */
typedef struct {
    bool steers;              /* a second prompt joins the turn, and input is kept whatever becomes of that */
    bool takes_model_flag;    /* so the model is not set through the protocol */
    bool counts_each_request; /* each usage_update is one request, and its `used` that request's tokens */
    bool forgets_cancelled;   /* a turn that is cancelled while no tool runs leaves no trace */
} AcpDialect;

/* It has no process until acp_launch. */
Agent *acp_new(Children *children, const AgentProfile *profile, const AgentListener *listener,
               AcpDialect dialect);
Resident *acp_resident(Agent *agent);
bool acp_launch(Agent *agent, Launch *launch, GError **error);

bool acp_prompt(Agent *agent, const AgentProfile *profile, const char *text, int64_t ticket, GError **error);
/* For an agent that has the command `/compact`. */
void acp_compact(Agent *agent, const char *advice);
void acp_interrupt(Agent *agent);
void acp_stop(Agent *agent);
void acp_steer(Agent *agent, const char *text, int64_t ticket);
bool acp_answer(Agent *agent, int64_t id, const char *refusal);
