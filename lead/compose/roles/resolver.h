/*
 * Completes a member's settings from its role, its tier and the installed agents. A `shell` member is left
 * alone.
 */
#pragma once

#include "client/trust.h"
#include "schemas/protocol.h"

typedef struct {
    TextList notes; /* notes for the user, without duplicates */
    bool by_hand;   /* the member is not from a blueprint, so a role's file may lift read-only */
    Trust *trust;
    RoleList roles;  /* read when the first is needed */
    PairList models; /* keyed by tier_key; a later entry overrides an earlier one */
    Arena *arena;
} RoleResolver;

/* The resolver lives in the arena. An invalid `tier` setting is refused. */
RoleResolver *role_resolver_new(Trust *trust, const Settings *settings, Arena *arena, GError **error);

/*
 * Gives the member the agent, model and effort that it lacks, and its role's limits. A repository's role
 * needs trust.
 */
bool role_resolver_fill(RoleResolver *resolver, MemberSettings *member, GError **error);
/*
 * Call this after the member's last change. It puts the role's prompt before the member's, and turns the tier
 * into a model.
 */
bool role_resolver_finish(RoleResolver *resolver, MemberSettings *member, GError **error);

/*
 * Refuses a member that has no agent, or that would run on this machine with an agent that is not installed.
 */
bool agent_require(const MemberSpec *member, GError **error);
