/*
 * Finds which account pays for an agent on this machine. It keeps the names of variables and files, and never
 * a secret.
 */
#pragma once

#include "client/agents.h"

typedef struct {
    Payment by;
    const char *where;    /* the variable or file that shows it */
    const char *provider; /* for an agent that has several */
    const char *method;
} Account;
typedef LIST_OF(Account) AccountList;

/* The accounts that the agent may use on this machine. */
AccountList payment_accounts(const AgentDescriptor *agent, Arena *arena);
/*
 * Sums up those accounts, leaving the Payer's host unset. `whose` is the word before "login" in the detail,
 * such as "your".
 */
Payer payment_describe(const AgentDescriptor *agent, const char *whose, Arena *arena);
