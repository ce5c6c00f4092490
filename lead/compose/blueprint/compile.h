/* From a blueprint to the one request that creates its team. It changes nothing. */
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
    /* A var, member or check that the blueprint lacks is refused from a flag, and ignored from a setting. */
    const Preferences *preferences;
    RoleResolver *resolver; /* NULL leaves roles as labels, and tiers and missing agents as they are */
    HostFinder hosts;
    bool sees_repository; /* false when a blueprint is only checked */
    bool is_session;      /* so it needs no tasks */
    const char *trailer;  /* for every commit; may be NULL */
} CompileInput;

typedef struct {
    TeamCreate request; /* without its host; a member's agent is unset if nothing names one */
    TextList notes;     /* what is allowed, but probably not meant */
    TextList reasons;   /* for the proposal */
} Compiled;

/* A mistake in the file begins with `FILE:LINE: `, and one in a flag with the flag. */
bool blueprint_compile(const CompileInput *input, Compiled *compiled, Arena *arena, GError **error);

/* Whether any is not a `shell` member. */
bool members_have_agents(MemberSpecList members);
