#include "lead/mcp/digest.h"

#include <inttypes.h>

#include "lead/core/paging.h"
#include "schemas/names.h"

enum {
    MOST_NAMED = 20,
};

static void add_count(GString *text, int64_t count, const char *state)
{
    if (count)
        g_string_append_printf(text, ", %" PRId64 " %s", count, state);
}

static void add_list(GString *text, const char *title, TextList items)
{
    if (!items.len)
        return;
    g_string_append_printf(text, " %s:", title);
    for (size_t i = 0; i < MIN(items.len, MOST_NAMED); i++)
        g_string_append_printf(text, "%s %s", i ? "," : "", items.items[i]);
    g_string_append(text, items.len > MOST_NAMED ? " and more." : ".");
}

/* A brief list does not show which tasks have commands, so those count for agents too. */
static bool could_take(const MemberSpec *member, const Task *task)
{
    if (task->owner)
        return name_equal(task->owner, member->name);
    return !task->spec.role || name_equal(task->spec.role, member->role) ||
           name_equal(task->spec.role, member->pool);
}

static bool is_needed(const Member *member, const TaskPage *pending)
{
    LIST_EACH (task, pending->tasks)
        if (!task->stuck && could_take(&member->spec, task))
            return true;
    return member->claim.task || member->spec.leads || pending->cursor;
}

bool digest_compose(Lead *lead, const Team *team, Digest *digest, GError **error)
{
    MemberList members = {0};
    TaskPage pending;
    if (!paging_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &members, error) ||
        !ask_list_tasks(lead, &(ListTasks){.status = TASK_PENDING, .brief = true}, &pending, error))
        return false;
    bool all_have_stopped = members.len > 0;
    TextList idle = {0}, ready = {0}, spare = {0};
    LIST_EACH (task, pending.tasks)
        if (!task->stuck && !task->blocked_by.len)
            *LIST_PUSH(lead->arena, &ready) = arena_printf(lead->arena, "%" PRId64, task->identity.id);
    LIST_EACH (member, members) {
        all_have_stopped &= member_has_ended(member) || member->spec.merges;
        if (member->state == MEMBER_IDLE)
            *LIST_PUSH(lead->arena, &idle) = member->spec.name;
        if (!member_has_ended(member) && member->state != MEMBER_DRAINING && !is_needed(member, &pending))
            *LIST_PUSH(lead->arena, &spare) = member->spec.name;
    }
    const TaskCounts *counts = &team->counts;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " of %" PRId64 " tasks done", counts->completed, counts->tasks);
    add_count(text, counts->in_progress, "in progress");
    add_count(text, counts->failed, "failed");
    add_count(text, counts->stuck, "stuck");
    add_count(text, counts->cancelled, "cancelled");
    add_count(text, counts->deferred, "deferred");
    g_string_append(text, team->state == TEAM_ARCHIVED ? ". The team has ended."
                          : all_have_stopped           ? ". The members have stopped."
                                                       : ".");
    add_list(text, "Idle", idle);
    add_list(text, "Ready tasks", ready);
    add_list(text, "Could be shut down", spare);
    *digest = (Digest){arena_text(lead->arena, text->str),
                       !counts->in_progress && !ready.len && !pending.cursor, all_have_stopped};
    return true;
}
