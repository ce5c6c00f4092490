/* Agents' questions to the lead: their deadlines, their tasks, and where the answers go. */
#include "tests/sim/checks.h"

static bool has_timer(const Snapshot *snapshot, const TeamRecords *team, const Approval *question)
{
    LIST_EACH (timer, snapshot->timers)
        if (timer->team == team->team.id && timer->kind == TIMER_QUESTION && timer->subject == question->id)
            return true;
    return false;
}

static bool is_told(const TeamRecords *before, const TeamRecords *after, const Approval *question,
                    int64_t reader)
{
    LIST_EACH (message, after->messages)
        if (message->id > before->team.messages && message->recipient == reader &&
            message->request_id == question->id)
            return true;
    return member_in(after, reader)->claim.step != member_in(before, reader)->claim.step;
}

static void check_answer(const Change *change, const TeamRecords *before, const TeamRecords *after,
                         const Approval *question)
{
    int64_t reader = question->task ? task_in(before, question->task)->holder : question->member;
    const Member *member = reader ? member_in(before, reader) : NULL;
    REQUIRE(change->world, question->feedback && is_among(after->team.answers, question->id),
            "later tasks will not get the answer to question %" PRId64, question->id);
    REQUIRE(change->world,
            !member || is_gone(member) || agent_is_shell(member->spec.agent) ||
                is_told(before, after, question, reader),
            "the answer to question %" PRId64 " does not reach the member that needs it", question->id);
}

static void check_open_counts(const World *world, const TeamRecords *team)
{
    LIST_EACH (member, team->members) {
        int64_t open = 0;
        LIST_EACH (question, team->approvals)
            open += question->question == QUESTION_AGENT && question->state == APPROVAL_OPEN &&
                    question->member == member->id;
        REQUIRE(world, member->questions == open, "%s has a wrong count of open questions",
                member->spec.name);
    }
}

/* Only an agent's own TaskUpdate completes a task over an open question, and never the end of a turn. */
static void check_task_stays_open(const Change *change, const TeamRecords *after)
{
    const Member *worker = change_worker(change, NULL);
    if (!worker || !worker->questions || !worker->claim.task || !change_request(change, after, OP_TURN_END))
        return;
    const Task *task = task_in(after, worker->claim.task);
    REQUIRE(change->world, task->status != TASK_COMPLETED || task->spec.command,
            "task %" PRId64 " completed while its question was open", task->identity.id);
}

void check_agent_questions(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const ApprovalDecide *decision = change_request(change, after, OP_APPROVAL_DECIDE);
    check_open_counts(change->world, after);
    check_task_stays_open(change, after);
    LIST_EACH (question, after->approvals) {
        bool is_decided = decision && decision->id == question->id,
             is_open = question->state == APPROVAL_OPEN;
        if (question->question != QUESTION_AGENT) {
            REQUIRE(change->world, !is_decided || !decision->is_answer,
                    "P9: an answer was taken for a yes to approval %" PRId64, question->id);
            continue;
        }
        REQUIRE(change->world, has_timer(change->after, after, question) == is_open,
                "question %" PRId64 " is open without a deadline, or the reverse", question->id);
        REQUIRE(change->world,
                !is_open || !question->task || task_in(after, question->task)->holder == question->member,
                "question %" PRId64 " has outlived its claim", question->id);
        if (is_decided)
            check_answer(change, before, after, question);
    }
}
