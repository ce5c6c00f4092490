/*
 * These hooks are the only way in which a rule calls code in a layer above its own. apply.c fills in the
 * table, so tasks and members need not know the features that are built on them.
 */
#pragma once

#include "broker/rules/core/context.h"

struct RuleHooks {
    /* See team_settle. */
    void (*settle)(Context *ctx);
    /* See walk.h. */
    void (*visit_row)(Context *ctx, const Walk *walk, const Key *row);

    /* These three are for sessions. They leave member_changed to their caller. */
    void (*usage_reported)(Context *ctx, Member *member, const UsageReport *usage);
    void (*turn_ended)(Context *ctx, Member *member, const TurnEnd *end);
    void (*shim_lost)(Context *ctx, Member *member, bool meant_to);

    /* These two are for audits. The first is also called when a task ceases to be stuck. */
    void (*task_ended_or_stuck)(Context *ctx, Task *task);
    const char *(*load_cursor)(Context *ctx, const Task *task);

    /* This one is for backlogs. */
    bool (*team_added)(Context *ctx, GError **error);

    /* The rest keep track of a team's commits. */
    void (*claim_began)(Context *ctx, Task *task, const Member *member);
    void (*claim_continued)(Context *ctx, Task *task);
    void (*task_ending)(Context *ctx, Task *task, TaskStatus status);
    void (*task_completed)(Context *ctx, Task *task);
    void (*sources_conflicted)(Context *ctx, Task *task, const char *conflict, IntList authors);
    bool (*team_resumed)(Context *ctx, const TeamResume *request, int64_t first_new_task, GError **error);
};
