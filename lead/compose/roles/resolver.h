/*
 * What a member's role, its tier and the installed agents make of its settings. A `shell` member is left
 * alone.
 */
#pragma once

#include "client/trust.h"

typedef struct {
    TextList notes; /* for the user, each once */
    bool by_hand;   /* no blueprint counts on a built-in role's access, so a role's own file decides it */
    Trust *trust;
    RoleList roles;  /* read when the first is needed */
    PairList models; /* by AGENT.TIER, in its plainest spelling; the last counts */
    Arena *arena;
} RoleResolver;

/* It lives in the arena. It refuses a `tier` setting that makes no sense. */
RoleResolver *role_resolver_new(Trust *trust, const Settings *settings, Arena *arena, GError **error);

/* Gives it the agent, model and effort that it lacks, and its role's limits. A repository's role needs trust.
 */
bool role_resolver_fill(RoleResolver *resolver, MemberSettings *member, GError **error);
/* After the last change to it: puts its role's prompt before its own, and turns its tier into a model. */
bool role_resolver_finish(RoleResolver *resolver, MemberSettings *member, GError **error);
