/* A comment is kept once and handed out once, and a remark reaches the member that wrote its lines. */
#include <string.h>

#include "schemas/duties.h"
#include "schemas/names.h"
#include "tests/sim/checks.h"

/* Returns the member that did this task's work, if that member could be given a fix now. */
static const char *able_author(const TeamRecords *team, int64_t task)
{
    const Task *work = task_in(team, task);
    LIST_EACH (member, team->members)
        if (work && task_passes_on_commits(work) && name_equal(member->spec.name, work->owner) &&
            !is_gone(member) && member_writes_code(&member->spec) && !agent_is_shell(member->spec.agent))
            return member->spec.name;
    return NULL;
}

static void check_handed_out(const Change *change, const TeamRecords *after, const Comment *comment)
{
    const TeamResume *resume = change_request(change, after, OP_TEAM_RESUME);
    REQUIRE(change->world, resume && is_among(resume->comments, comment->id) && !comment->dropped,
            "comment %" PRId64 " was handed out unasked", comment->id);
    const Task *fix = task_in(after, comment->task);
    const char *member = resume->to ? resume->to : able_author(after, comment->work);
    REQUIRE(change->world, strstr(fix->spec.description, comment->given.text),
            "the fix %" PRId64 " lacks the text of comment %" PRId64, comment->task, comment->id);
    REQUIRE(change->world, !member || name_equal(member, fix->spec.assignee),
            "comment %" PRId64 " went to %s, and not to %s", comment->id, fix->spec.assignee, member);
}

static void check_comments(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const TeamResume *resume = change_request(change, after, OP_TEAM_RESUME);
    LIST_EACH (comment, after->comments) {
        if (comment->id > before->team.comments) {
            LIST_EACH (other, before->comments)
                REQUIRE(change->world,
                        !comment->given.key || g_strcmp0(other->given.key, comment->given.key) != 0,
                        "the comments %" PRId64 " and %" PRId64 " have one key", other->id, comment->id);
            continue;
        }
        const Comment *old = &before->comments.items[comment->id - 1];
        REQUIRE(change->world, !old->task || (comment->task == old->task && !comment->dropped),
                "comment %" PRId64 " has left its task", comment->id);
        REQUIRE(change->world,
                comment->task || comment->dropped || !resume || !is_among(resume->comments, comment->id),
                "comment %" PRId64 " was not handed out", comment->id);
        if (comment->task && !old->task)
            check_handed_out(change, after, comment);
    }
}

static bool has_new_fix(const TeamRecords *before, const TeamRecords *after, int64_t cause,
                        const char *member)
{
    for (int64_t id = before->team.counts.tasks + 1; id <= after->team.counts.tasks; id++) {
        const Task *task = task_in(after, id);
        if (task->fix.cause == cause && (!member || name_equal(task->spec.assignee, member)))
            return true;
    }
    return false;
}

static void check_findings(const World *world, const TeamRecords *before, const TeamRecords *after,
                           const Task *review)
{
    const TaskResult *end = &review->end;
    if (review->spec.review->fixer || review->spec.review->fixer_role)
        return;
    for (size_t i = 0; i < MIN(end->findings.len, end->authors.len); i++) {
        const char *author = able_author(after, end->authors.items[i]);
        REQUIRE(world, !author || has_new_fix(before, after, review->identity.id, author),
                "a finding of task %" PRId64 " did not reach %s", review->identity.id, author);
    }
}

void check_fix_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    check_comments(change, before, after);
    for (int64_t id = before->team.counts.tasks + 1; id <= after->team.counts.tasks; id++) {
        const Task *cause = task_in(after, task_in(after, id)->fix.cause);
        if (cause && cause->status == TASK_COMPLETED)
            check_findings(change->world, before, after, cause);
        else if (cause)
            REQUIRE(
                change->world,
                cause->spec.retest && cause->tries.failures <= 2 && edge_in(after, cause->identity.id, id),
                "the test %" PRId64 " does not wait for its fix, or has had too many", cause->identity.id);
    }
}
