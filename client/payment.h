/* What pays for an agent on this machine. Only the names of variables and files are kept, never a secret. */
#pragma once

#include "client/agents.h"

typedef struct {
    Payment by;
    const char *where;    /* the variable or file that shows it */
    const char *provider; /* for an agent that has several */
    const char *method;
} Account;
typedef LIST_OF(Account) AccountList;

/* Those that the agent may use here. */
AccountList payment_accounts(const AgentDescriptor *agent, Arena *arena);
/* Without a host. `whose` is the word before "login" in its detail: "your". */
Payer payment_judge(const AgentDescriptor *agent, const char *whose, Arena *arena);
