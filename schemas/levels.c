#include "schemas/levels.h"

#include "schemas/runtime.h"

/* Once a sandboxed agent may write, every member's gates and hooks run in a sandbox. */
static bool runs_gates_or_hooks(const Charter *charter, const MemberSpec *member)
{
    return member->worktree || charter->hooks.len || (charter->gates.len && !member->read_only);
}

LevelNeed sandbox_need(const Team *team, const Charter *charter, const MemberSpec *member)
{
    if (member_sandbox(member) != SANDBOX_NONE)
        return (LevelNeed){LEVEL_CLOSED_SANDBOX, "a sandboxed member, whose sandbox it would leave open"};
    if (team->agents_write && runs_gates_or_hooks(charter, member))
        return (LevelNeed){LEVEL_CLOSED_SANDBOX, "gates and hooks in a sandbox, which it would leave open"};
    return (LevelNeed){0};
}

/* The feature with the highest level comes first. */
LevelNeed member_need(const MemberSpec *member)
{
    if (member->runs_direct)
        return (LevelNeed){LEVEL_DIRECT, "`lead exec`"};
    if (member->isolated)
        return (LevelNeed){LEVEL_ISOLATION, "an isolated member"};
    if (member->fallback.len)
        return (LevelNeed){LEVEL_FALLBACK, "a member with a fallback"};
    if (member->worktree)
        return (LevelNeed){LEVEL_WORKTREES, "a member with a worktree"};
    return (LevelNeed){LEVEL_OLDEST, "this broker"};
}

int64_t level_reported(int64_t level, const char *version)
{
    if (level)
        return level;
    return version && g_str_has_prefix(version, "0.1.") ? LEVEL_OLDEST - 1 : LEVEL_OLDEST;
}
