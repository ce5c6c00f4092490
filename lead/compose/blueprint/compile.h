/* Compiles a blueprint into the one request that creates its team. Compiling creates nothing. */
#pragma once

#include "client/settings.h"
#include "lead/compose/roles/resolver.h"
#include "lead/core/host_selector.h"
#include "schemas/codec/yaml.h"

typedef struct {
    const Blueprint *blueprint;
    const Source *source; /* NULL if the blueprint was not read from a YAML file */
    const char *goal;     /* may be NULL */
    const char *directory;
    /*
     * Naming a var, member or check that the blueprint lacks is an error in a flag, but is ignored in a
     * settings file.
     */
    const Preferences *preferences;
    RoleResolver *resolver; /* if NULL, roles, tiers and missing agents are not resolved */
    HostFinder hosts;
    bool sees_repository; /* false when a blueprint is only checked */
    bool is_session;      /* a session needs no tasks */
    const char *trailer;  /* the git trailer for every commit; may be NULL */
    bool lands_elsewhere; /* the caller says where the result goes */
} CompileInput;

typedef struct {
    TeamCreate request; /* without its host; a member's agent is unset if nothing names one */
    TextList notes;     /* warnings about likely mistakes */
    TextList reasons;   /* the explanations that the proposal shows */
} Compiled;

/* An error in the file begins with `FILE:LINE: `, and an error in a flag begins with the flag. */
bool blueprint_compile(const CompileInput *input, Compiled *compiled, Arena *arena, GError **error);

/* Whether any member is not a `shell` member. */
bool members_have_agents(MemberSpecList members);
