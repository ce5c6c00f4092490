/*
 * Requests that give a team's members work. The team's hooks may veto them first, and its local host is
 * started again, with our environment, if it is not running.
 */
#pragma once

#include "lead/cli/invocation.h"

/* Runs the TaskCreated hooks for each task, then adds them, all or none. It pins the team. */
bool work_add_tasks(Invocation *lead, const TaskAdd *request, TasksAdded *added, GError **error);
/* Runs the TaskCompleted hooks if it completes the task. It pins the team. */
bool work_update_task(Invocation *lead, const TaskUpdate *request, Task *task, GError **error);
/* One round trip while the home has local hosts, and they all run. */
bool work_send(Invocation *lead, const MessageSend *request, MessagePage *sent, GError **error);
bool work_decide(Invocation *lead, const ApprovalDecide *request, Approval *approval, GError **error);
/* It pins the team. A host that is started again tells the broker if the member died with it. */
bool work_shut_down(Invocation *lead, const MemberShutdown *request, Member *member, GError **error);

/* The text's first line is the subject. If there is more to it, the whole is the description. */
TaskSpec work_task_of_text(const char *text, Arena *arena);

/*
 * Just the TaskCreated hooks, for the tasks that this request would add. None runs if the broker would refuse
 * it. A veto is ERROR_VETOED.
 */
bool work_check_new_tasks(Invocation *lead, const TeamView *team, NewTaskList tasks, Op op,
                          const void *request, GError **error);
/* Whether the team has members that need its local host, and that is not running. */
bool work_lacks_host(const Invocation *lead, const TeamView *team);
/* Starts it again if so, and waits until it is online. If its folder is gone, `team` gets a new host key. */
bool work_revive_host(Invocation *lead, TeamView *team, GError **error);
/* The same for a team that may have no member yet. */
bool work_ensure_host(Invocation *lead, TeamView *team, GError **error);
