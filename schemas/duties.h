/* The tasks that squadbus adds for itself. */
#pragma once

#include "schemas/protocol.h"

/* A person answers it, and no member claims it. */
static inline bool task_is_question(const TaskSpec *task)
{
    return task->duty == DUTY_GATE || task->duty == DUTY_DECISION;
}

/* A baseline or a merge. All its work is what comes before and after any task in a worktree. */
static inline TaskSpec duty_task(Duty duty, const char *merger)
{
    return (TaskSpec){
        .key = duty == DUTY_MERGE ? "merge" : "baseline",
        .subject = duty == DUTY_MERGE ? "Merge the accepted work" : "Try the gates on the base commit",
        .command = "true",
        .assignee = merger,
        .max_attempts = 3,
        .duty = duty,
    };
}

static inline bool member_writes_code(const MemberSpec *member)
{
    return member->worktree && !member->read_only && !member->merges;
}

/*
 * For a team with these members. It runs what they wrote, so it runs where and as the first writer does, with
 * the grants of all the writers.
 */
MemberSpec merger_of(MemberSpecList members, Arena *arena);
