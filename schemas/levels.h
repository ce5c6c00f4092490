/*
 * A level is a number that says which features a host's squadbus has. A host reports its level, and each
 * member needs a minimum level. When a feature would go wrong on an older host, raise HOST_LEVEL and add the
 * need to levels.c.
 */
#pragma once

#include "schemas/protocol.h"

enum {
    LEVEL_OLDEST = 2,         /* release 0.2; an older host is given no member */
    LEVEL_WORKTREES = 3,      /* with submodules, LFS and replayed history */
    LEVEL_CLOSED_SANDBOX = 4, /* with its own network, an empty home and no secret variables */
    LEVEL_FALLBACK = 5,       /* changes a running member's agent */
    LEVEL_ISOLATION = 6,      /* gives a member a mirror of its own, and a judge the entries */
    LEVEL_DIRECT = 6,         /* runs `direct` commands, and lets their daemons live */
    HOST_LEVEL = LEVEL_ISOLATION,
};

typedef struct {
    int64_t level;    /* 0 if any host will do */
    const char *what; /* as in "too old for ..." */
} LevelNeed;

LevelNeed member_need(const MemberSpec *member);
/* The level that is needed for the member's own sandbox, or for the sandbox of its gates and hooks. */
LevelNeed sandbox_need(const Team *team, const Charter *charter, const MemberSpec *member);
/* Hosts before 0.3 report no level, and the local ones among them no version either. */
int64_t level_reported(int64_t level, const char *version);
