/* Compiling a blueprint task's follow-ups, its verdict and its retries. */
#include "base/text.h"
#include "lead/compose/blueprint/compiler.h"

enum {
    DEFAULT_ROUNDS = 2,
};

/* NULL on failure. */
static const ReviewTerms *render_verdict(const Compiler *compiler, const BlueprintVerdict *written,
                                         GError **error)
{
    ReviewTerms *terms = ARENA_NEW(compiler->arena, ReviewTerms);
    *terms = (ReviewTerms){.rounds = written->rounds.set ? written->rounds.value : DEFAULT_ROUNDS,
                           .halts = written->halts};
    if (written->fixer &&
        !tasks_assign(compiler, &written->fixer, false, &terms->fixer, &terms->fixer_role, error))
        return NULL;
    return vars_render(compiler, &written->fix, &terms->fix, error) ? terms : NULL;
}

static bool render_order(const Compiler *compiler, const BlueprintReview *written, FollowUp *follow_up,
                         GError **error)
{
    ReviewOrder *order = ARENA_NEW(compiler->arena, ReviewOrder);
    follow_up->review = order;
    return tasks_assign(compiler, &written->member, false, &order->assignee, &order->role, error) &&
           vars_render(compiler, &written->prompt, &order->description, error) &&
           (order->terms = render_verdict(compiler, &written->verdict, error));
}

static bool render_follow_up(const Compiler *compiler, const BlueprintFollowUp *written, TaskSpec *spec,
                             GError **error)
{
    bool has_work = !text_is_empty(written->command) != !text_is_empty(written->prompt);
    if (written->when == TRIGGER_PROBLEM && !has_work)
        return refuse_at(compiler, written, NULL, error,
                         "a follow-up on `problem` needs a `command` or a `prompt`");
    if (written->when == TRIGGER_REQUEST && (written->command || written->prompt || written->subject))
        return refuse_at(compiler, written, NULL, error,
                         "a follow-up on `request` gets its text from the worker, so it takes no `subject`, "
                         "`prompt` or `command`");
    FollowUp *follow_up = ARENA_NEW(compiler->arena, FollowUp);
    spec->follow_up = follow_up;
    *follow_up = (FollowUp){.when = written->when, .command = written->command, .rounds = written->rounds};
    if (!tasks_assign(compiler, &written->member, written->command != NULL, &follow_up->assignee,
                      &follow_up->role, error) ||
        !tasks_render_line(compiler, &written->subject, &follow_up->subject, error) ||
        !vars_render(compiler, &written->prompt, &follow_up->description, error))
        return false;
    if (written->reviewed_by && !render_order(compiler, written->reviewed_by, follow_up, error))
        return false;
    if (!follow_up->subject && written->when == TRIGGER_PROBLEM)
        follow_up->subject = arena_take(
            compiler->arena,
            text_clip(arena_printf(compiler->arena, "Follow up: %s", spec->subject), LIMIT_LINE_BYTES));
    return true;
}

bool follow_ups_compile(const Compiler *compiler, const BlueprintTask *task, TaskSpec *spec, GError **error)
{
    spec->escalates = task->prompt && compiler->job.blueprint->on_failure == ON_FAILURE_ESCALATE;
    return (!task->review || (spec->review = render_verdict(compiler, task->review, error))) &&
           (!task->follow_up || render_follow_up(compiler, task->follow_up, spec, error));
}
