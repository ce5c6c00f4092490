/* The tasks that squadbus adds for itself. */
#pragma once

#include "base/clock.h"
#include "schemas/protocol.h"

#define COMMAND_TIMEOUT (30 * MINUTE)

/* Returns the time limit of one turn, or 0 if there is none. */
static inline int64_t task_timeout(const TaskSpec *task)
{
    return task->timeout || !task->command ? task->timeout : COMMAND_TIMEOUT;
}

/*
 * Whether the task's claim outlasts its worker's lease. A command on its last attempt cannot move to another
 * worker, so stopping it would only leave its work half done. A check changes nothing, and its audit must
 * end.
 */
static inline bool task_outlasts_lease(const Task *task)
{
    return task->spec.command && !task->spec.check && task->tries.losses + 1 >= task->spec.max_attempts;
}

/* Whether a person answers the task, so that no member claims it. */
static inline bool task_is_question(const TaskSpec *task)
{
    return task->duty == DUTY_GATE || task->duty == DUTY_DECISION;
}

/* Whether the task has commits that later tasks build on. Of a contest's entries, only the winner has. */
static inline bool task_passes_on_commits(const Task *task)
{
    return task->commit && (!task->spec.competes || task->won);
}

/* Whether the task is an entry that a judge may pick. */
static inline bool task_is_candidate(const Task *task)
{
    return task->spec.competes && task->commit;
}

/*
 * Returns a baseline or merge task. Its command does nothing, because the work is done by the steps that come
 * before and after every task in a worktree.
 */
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
 * Returns the member that merges these members' work. It runs their code, so it has the first writer's
 * sandbox and container, and the grants of all writers. It runs on this machine if any writer does, and
 * otherwise on the first writer's hosts.
 */
MemberSpec merge_member_for(MemberSpecList members, Arena *arena);
