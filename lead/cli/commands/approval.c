/* The questions that wait for the lead. */
#include <inttypes.h>

#include "lead/cli/flags.h"
#include "lead/core/paging.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"

typedef struct {
    Invocation *lead;
    Listing *listing;
} Queue;

static bool print_with_answers(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    const Queue *queue = data;
    const Approval *approval = item;
    listing_add(queue->listing, approval);
    if (approval->state == APPROVAL_OPEN)
        screen_say(&queue->lead->screen, "Answer with `%s` or `%s`.",
                   invocation_hint(queue->lead, "approve %" PRId64, approval->id),
                   invocation_hint(queue->lead, "reject %" PRId64 " FEEDBACK", approval->id));
    return true;
}

static bool run_approvals(Invocation *lead, GError **error)
{
    g_autoptr(Listing) listing = listing_new(&lead->screen, &APPROVAL_FORMAT);
    ListApprovals request = {.all = flag_is_set(lead, "all")};
    if (!paging_visit(lead, OP_LIST_APPROVALS, &request, print_with_answers, &(Queue){lead, listing}, error))
        return false;
    listing_end(listing, "Nothing waits for your approval.");
    return true;
}

static bool decide(Invocation *lead, bool approve, GError **error)
{
    ApprovalDecide request = {.approve = approve, .feedback = invocation_word(lead, 1)};
    request.budget = approve ? flag_text(lead, "budget") : NULL;
    request.always = approve && flag_is_set(lead, "always");
    Approval approval;
    if (!id_parse(invocation_word(lead, 0), &request.id, error) ||
        !text_or_input(lead, &request.feedback, LIMIT_TEXT_BYTES, error))
        return false;
    if (!approve && !*request.feedback)
        return fail(error, ERROR_INVALID, "the feedback is empty; say what should change");
    if (!work_decide(lead, &request, &approval, error))
        return false;
    screen_outcome(&lead->screen, &APPROVAL_TYPE, &approval, "%s %s %" PRId64 " from %s: %s",
                   approve ? "Approved" : "Rejected", enum_name(&APPROVAL_KIND_TYPE, approval.kind),
                   approval.id, approval.from, approve ? approval.on_approve : approval.on_reject);
    return true;
}

static bool run_approve(Invocation *lead, GError **error)
{
    return decide(lead, true, error);
}

static bool run_reject(Invocation *lead, GError **error)
{
    return decide(lead, false, error);
}

const Command APPROVAL_COMMANDS[] = {
    {
        .name = "approvals",
        .summary = "Show what waits for your answer, and what yes and no will do",
        .example = "lead approvals",
        .groups = {OPTIONS({"all", NULL, "Also those that are answered or withdrawn", 0})},
        .run = run_approvals,
    },
    {
        .name = "approve",
        .arguments = "ID [FEEDBACK]",
        .min_words = 1,
        .max_words = 2,
        .summary = "Answer an approval with yes",
        .example = "lead approve 1",
        .groups = {OPTIONS(
            {"budget", "BUDGET", "What the plan may spend, or how much more after a spent budget", 0},
            {"always", NULL, "Allow this permission for the whole team from now on", 0})},
        .run = run_approve,
    },
    {
        .name = "reject",
        .arguments = "ID FEEDBACK",
        .min_words = 2,
        .max_words = 2,
        .summary = "Answer an approval with no, and say why",
        .details = "The member is told the feedback, which may be `-` for standard input.",
        .example = "lead reject 1 'Keep the old API working'",
        .run = run_reject,
    },
    {0},
};
