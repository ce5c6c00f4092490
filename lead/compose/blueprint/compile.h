/* Compiles a blueprint into the one request that creates its team. Compiling creates nothing. */
#pragma once

#include "client/settings.h"
#include "lead/compose/roles/resolver.h"
#include "lead/core/host_selector.h"
#include "schemas/codec/yaml.h"

typedef struct {
    const Blueprint *blueprint;
    const Source *source; /* NULL if it came from no YAML file */
    const char *goal;     /* may be NULL */
    const char *directory;
    /*
     * A flag that names a var, member or check that the blueprint lacks is refused. Such a setting is
     * ignored.
     */
    const Preferences *preferences;
    RoleResolver *resolver; /* NULL leaves roles as labels, and tiers and missing agents as they are */
    HostFinder hosts;
    bool sees_repository; /* false when a blueprint is only checked */
    bool is_session;      /* a session needs no tasks */
    const char *trailer;  /* for every commit; may be NULL */
} CompileInput;

typedef struct {
    TeamCreate request; /* without its host; a member's agent is unset if nothing names one */
    TextList notes;     /* what is allowed, but probably not meant */
    TextList reasons;   /* for the proposal */
} Compiled;

/* An error in the file begins with `FILE:LINE: `, and an error in a flag begins with the flag. */
bool blueprint_compile(const CompileInput *input, Compiled *compiled, Arena *arena, GError **error);

/* Whether any member is not a `shell` member. */
bool members_have_agents(MemberSpecList members);
