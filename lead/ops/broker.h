/* Starting and stopping the home's broker, inviting other machines to it, and joining another broker. */
#pragma once

#include "client/broker_start.h"
#include "lead/core/lead.h"

/* Gets the broker's status without starting a broker. If one runs, the lead is then connected to it. */
bool lead_find_broker(Lead *lead, BrokerReport *report, GError **error);
/* A broker that runs with another database, or with none, is restarted if the setup names one. */
bool lead_start_broker(Lead *lead, const BrokerSetup *setup, BrokerReport *report, GError **error);
/* Returns when the broker has exited. `before` is its last status. */
bool lead_stop_broker(Lead *lead, BrokerReport *before, GError **error);

/*
 * Makes a token for a new key; the caller registers the key's public half. The token has `address` if that is
 * given, and otherwise the broker's own. Only a worker on the broker's machine can do without an address.
 */
bool lead_issue_token(Lead *lead, Guest kind, const char *address, IssuedInvitation *issued, GError **error);
/* Makes a token for a host or a lead, as lead_issue_token does, and registers its key. */
bool lead_invite(Lead *lead, Invite request, const char *address, IssuedInvitation *issued, GError **error);
/* Makes this home use another machine's broker. `given` is a token, or the path of a file that holds one. */
bool lead_join(Lead *lead, const char *given, Membership *membership, GError **error);
/* Makes this home use its own broker again. `left` is empty if the record of the join cannot be read. */
bool lead_leave(Lead *lead, Membership *left, GError **error);
