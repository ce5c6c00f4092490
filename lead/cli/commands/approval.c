/* Listing and answering approvals. */
#include <inttypes.h>

#include "lead/cli/flags.h"
#include "lead/core/lead.h"
#include "lead/ops/message.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"

typedef struct {
    Invocation *cli;
    Listing *listing;
} Queue;

static bool print_with_answers(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    const Queue *queue = data;
    const Approval *approval = item;
    listing_add(queue->listing, approval);
    if (approval->state == APPROVAL_OPEN)
        screen_say(&queue->cli->screen, "Answer with `%s` or `%s`.",
                   lead_hint(queue->cli->lead, "approve %" PRId64, approval->id),
                   lead_hint(queue->cli->lead, "reject %" PRId64 " FEEDBACK", approval->id));
    return true;
}

static bool run_approvals(Invocation *cli, GError **error)
{
    g_autoptr(Listing) listing = listing_new(&cli->screen, &APPROVAL_FORMAT);
    ListApprovals request = {.all = flag_is_set(cli, "all")};
    if (!lead_visit(cli->lead, OP_LIST_APPROVALS, &request, print_with_answers, &(Queue){cli, listing},
                    error))
        return false;
    listing_end(listing, "Nothing waits for your approval.");
    return true;
}

static bool decide(Invocation *cli, bool approve, GError **error)
{
    ApprovalDecide request = {.approve = approve, .feedback = invocation_word(cli, 1)};
    request.budget = approve ? flag_text(cli, "budget") : NULL;
    request.always = approve && flag_is_set(cli, "always");
    Approval approval;
    if (!id_parse(invocation_word(cli, 0), &request.id, error) ||
        !text_or_input(cli, &request.feedback, LIMIT_TEXT_BYTES, error))
        return false;
    if (!approve && !*request.feedback)
        return fail(error, ERROR_INVALID, "the feedback is empty; say what should change");
    if (!lead_decide(cli->lead, &request, &approval, error))
        return false;
    approval_print_outcome(&cli->screen, &approval);
    return true;
}

static bool run_approve(Invocation *cli, GError **error)
{
    return decide(cli, true, error);
}

static bool run_reject(Invocation *cli, GError **error)
{
    return decide(cli, false, error);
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
