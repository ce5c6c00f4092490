/* Facts of the protocol that both ends need. */
#pragma once

#include <string.h>

#include "schemas/types.h"

enum {
    PROTOCOL_VERSION = 1,
    CHECK_WARNING = 1,
    /* A check's exit code when what it checks is not there. */
    CHECK_SKIPPED = 77,
    SHA256_CHARS = 64,
    /* The items of each list in a host's hello. */
    HOST_MOST_TERMS = 64,
};

#define LOCAL_HOST "local"
/* The recipient of a broadcast. */
#define EVERYONE "*"
/* The refusal of a key that was never admitted, or was revoked long ago. */
#define UNKNOWN_KEY_MESSAGE "the broker does not know this key"
/* Revocations that a host takes as a matter of course. */
#define FORGOTTEN_HOST_MESSAGE "its host has left"
#define WORK_OVER_MESSAGE "its work is over"

static inline bool caller_may(unsigned callers, Caller caller)
{
    return (callers & (1U << caller)) != 0;
}

static inline bool blob_name_is_valid(const char *name)
{
    return name && strlen(name) == SHA256_CHARS && strspn(name, "0123456789abcdef") == SHA256_CHARS;
}

/* An agent's name is free, but for these three. */
#define AGENT_SHELL "shell"
#define AGENT_COMMAND "command"
#define AGENT_ACP "acp"

/* NULL equals only NULL. */
static inline bool agent_is(const char *agent, const char *other)
{
    return agent && other ? g_ascii_strcasecmp(agent, other) == 0 : agent == other;
}

static inline bool agent_is_shell(const char *agent)
{
    return agent_is(agent, AGENT_SHELL);
}

static inline bool agent_needs_argv(const char *agent)
{
    return agent_is(agent, AGENT_COMMAND) || agent_is(agent, AGENT_ACP);
}

/* Whether it keeps one conversation over its turns, and reports what it uses. */
static inline bool agent_converses(const char *agent)
{
    return !agent_is_shell(agent) && !agent_is(agent, AGENT_COMMAND);
}

/* What it is once it has fallen back to `next`, less its fallbacks. Its arguments were for another program.
 */
static inline MemberSpec member_on_fallback(const MemberSpec *member, const Fallback *next)
{
    MemberSpec after = *member;
    after.agent = next->agent;
    after.model = next->model;
    after.costless = next->costless;
    after.argv = (TextList){0};
    after.fallback = (FallbackList){0};
    return after;
}

static inline TeamTerms team_terms(const TeamCreate *team)
{
    return (TeamTerms){
        .notify = team->charter.notify,
        .budget = team->spec.budget,
        .prices = team->spec.prices,
        .hooks = team->charter.hooks,
        .gates = team->charter.gates,
        .writable = team->charter.writable,
        .network = team->charter.network,
        .readable = team->charter.readable,
        .sandbox_env = team->charter.sandbox_env,
        .setup = team->charter.setup,
    };
}

/* NULL unless it asks for a merge into a branch of the user's. */
static inline const MergeInto *approval_into(const Approval *approval)
{
    return approval->petition ? approval->petition->into : NULL;
}

/* Whether it will not run, or not again, unless someone steps in. */
static inline bool task_has_ended(const Task *task)
{
    return task->status != TASK_IN_PROGRESS && (task->status != TASK_PENDING || task->stuck);
}

/* Whether it will never run again, unless it is spawned anew or its team is resumed. */
static inline bool member_has_ended(const Member *member)
{
    return member->lifecycle == LIFE_STOPPED || member->lifecycle == LIFE_FAILED;
}
