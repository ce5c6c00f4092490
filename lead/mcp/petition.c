#include "lead/mcp/petition.h"

#include "lead/ops/task.h"
#include "schemas/codec/json.h"

json_t *ask_person(Invocation *lead, Petition petition, GError **error)
{
    TeamView team;
    Approval approval;
    PetitionOpen request = {petition};
    NewTaskList tasks = {0};
    /* A yes takes effect by itself, so the hooks have their say now. */
    if (petition.task)
        LIST_PUSH(lead->arena, &tasks)->spec = *petition.task;
    if (!invocation_team(lead, &team, error) ||
        !work_check_new_tasks(lead, &team, tasks, OP_PETITION_OPEN, &request, error) ||
        !ask_petition_open(lead, &request, &approval, error))
        return NULL;
    const char *next =
        arena_printf(lead->arena,
                     "Only the user can allow this. Ask them to see `lead approvals --team %s` in a "
                     "terminal. Their answer reaches you as a message, and a yes takes effect by itself.",
                     team.team.spec.name);
    return json_pack("{s:o,s:s}", "approval", json_encode(&APPROVAL_TYPE, &approval), "next", next);
}
