#include "schemas/levels.h"

#include "schemas/runtime.h"

/* Once a sandboxed agent may write, these run in a sandbox for every member. */
static bool runs_checks(const Charter *charter, const MemberSpec *member)
{
    return member->worktree || charter->hooks.len || (charter->gates.len && !member->read_only);
}

Need sandbox_need(const Team *team, const Charter *charter, const MemberSpec *member)
{
    if (member_sandbox(member) != SANDBOX_NONE)
        return (Need){LEVEL_CLOSED_SANDBOX, "a sandboxed member, whose sandbox it would leave open"};
    if (team->agents_write && runs_checks(charter, member))
        return (Need){LEVEL_CLOSED_SANDBOX, "gates and hooks in a sandbox, which it would leave open"};
    return (Need){0};
}

/* The highest need comes first. */
Need member_need(const Team *team, const MemberSpec *member)
{
    if (member->fallback.len)
        return (Need){LEVEL_FALLBACK, "a member with a fallback"};
    if (member->worktree)
        return (Need){LEVEL_WORKTREES, "a member with a worktree"};
    if (team->spec.session && !agent_is_shell(member->agent))
        return (Need){LEVEL_SESSIONS, "an agent of a session"};
    return (Need){0};
}

Need task_need(const TaskSpec *task)
{
    if (task->review || task->duty == DUTY_JUDGE)
        return (Need){LEVEL_SESSIONS, "a review"};
    if (task->model)
        return (Need){LEVEL_SESSIONS, "a task with a model of its own"};
    if (task->escalates)
        return (Need){LEVEL_SESSIONS, "a task that escalates to a fresh agent"};
    return (Need){0};
}

int64_t level_reported(int64_t level, const char *version)
{
    if (level)
        return level;
    if (!version || g_str_has_prefix(version, "0.2."))
        return LEVEL_SESSIONS;
    /* A later host's level is missing only if an older broker took its hello. */
    return g_str_has_prefix(version, "0.1.") ? 1 : LEVEL_WORKTREES;
}
