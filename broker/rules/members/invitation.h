/* Invitations, and the hosts, leads and manual workers that join with them. */
#pragma once

#include "broker/rules/core/records.h"

/* Lists all invitations for leads, and those invitations for hosts that are not used up. */
InvitationList invitations_list(Context *ctx);
bool invitation_add_for_member(Context *ctx, const Member *member, const char *key, GError **error);
/* Ends the invitation and the host of a manual member that has ended. */
void invitation_end_for_member(Context *ctx, Member *member);
/* Call this when the invitation with this key has run out of time. */
void invitation_expire(Context *ctx, const char *key);
/* Withdraws every invitation, except those with which a lead has joined. */
void invitations_withdraw_all(Context *ctx, const char *reason);
/*
 * After a restore, revokes the joined hosts and leads that have these keys. Returns the names of those
 * revoked and those kept.
 */
Admitted guests_revoke_again(Context *ctx, TextList keys);
