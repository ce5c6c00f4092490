/* Invitations, and the hosts, leads and manual workers that join with them. */
#pragma once

#include "broker/rules/core/records.h"

/* Those for hosts and leads that still matter: the unused ones, and those that stand for a lead. */
InvitationList invitations_list(Context *ctx);
bool invitation_add_for_member(Context *ctx, const Member *member, const char *key, GError **error);
/* For a manual member that has ended: its invitation and its host end with it. */
void invitation_end_for_member(Context *ctx, Member *member);
/* The time of the invitation with this key is up. */
void invitation_expire(Context *ctx, const char *key);
void invitations_void(Context *ctx, const char *reason);
/* For a restore: revokes the joined hosts and leads that have these keys, and names them and the rest. */
Admitted guests_revoke_again(Context *ctx, TextList keys);
