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
    /* The most items that each list in a host's hello may have. */
    HOST_MAX_TERM_ITEMS = 64,
};

#define LOCAL_HOST "local"
/* The recipient of a broadcast. */
#define EVERYONE "*"
/* The refusal of a key that was never admitted, or was revoked long ago. */
#define UNKNOWN_KEY_MESSAGE "the broker does not know this key"
/* The messages of routine revocations. A host recognises these by their text. */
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

/* Only these three agent names have a built-in meaning. */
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

/* Whether the agent keeps one conversation over its turns, and reports its usage. */
static inline bool agent_converses(const char *agent)
{
    return !agent_is_shell(agent) && !agent_is(agent, AGENT_COMMAND);
}

/*
 * Returns the member as it is after switching to `fallback`, with no further fallbacks. Its arguments are
 * dropped, because they were meant for another program.
 */
static inline MemberSpec member_on_fallback(const MemberSpec *member, const Fallback *fallback)
{
    MemberSpec after = *member;
    after.agent = fallback->agent;
    after.model = fallback->model;
    after.costless = fallback->costless;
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

/* Returns NULL unless the approval asks for a merge into one of the user's branches. */
static inline const MergeInto *approval_merge_target(const Approval *approval)
{
    return approval->petition ? approval->petition->into : NULL;
}

/* Whether the task has finished or is stuck, and so will not run unless someone steps in. */
static inline bool task_has_ended(const Task *task)
{
    return task->status != TASK_IN_PROGRESS && (task->status != TASK_PENDING || task->stuck);
}

/* Whether the member will never run again, unless it is spawned anew or its team is resumed. */
static inline bool member_has_ended(const Member *member)
{
    return member->lifecycle == LIFE_STOPPED || member->lifecycle == LIFE_FAILED;
}
