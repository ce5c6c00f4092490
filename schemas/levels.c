#include "schemas/levels.h"

/* The highest need comes first. */
Need member_need(const TeamSpec *team, const MemberSpec *member)
{
    if (member->worktree)
        return (Need){LEVEL_WORKTREES, "a member with a worktree"};
    if (team->session && member->agent != AGENT_SHELL)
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
