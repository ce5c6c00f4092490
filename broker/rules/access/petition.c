#include "broker/rules/access/petition.h"

#include "base/text.h"
#include "broker/rules/access/mandate.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/spawn.h"
#include "broker/rules/tasks/task_add.h"
#include "schemas/budget.h"
#include "schemas/grants.h"

enum {
    MAX_OPEN_PETITIONS = 64,
};

bool petitions_allow_members(Context *ctx, GError **error)
{
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx)) {
        const Approval *approval = approval_get(ctx, key_last_number(&scan.key));
        if (approval->petition && approval->petition->terms)
            return fail(error, ERROR_CONFLICT,
                        "the team's settings wait for a person's answer to approval %" PRId64
                        "; spawn members after that",
                        approval->id);
    }
    return true;
}

static bool describe_member(Context *ctx, const MemberSpec *spec, Approval *draft, GError **error)
{
    if (!mandate_check_member(ctx, spec, error) || !member_check_spec(ctx, spec, error) ||
        !petitions_allow_members(ctx, error))
        return false;
    const char *hosts = "";
    LIST_EACH (host, spec->hosts)
        hosts = arena_printf(ctx->arena, "%s%s%s", hosts, *hosts ? ", " : " on ", *host);
    draft->text = arena_printf(ctx->arena, "The lead model asks to spawn %s, a `%s` agent%s, with:%s",
                               spec->name, spec->agent, arena_take(ctx->arena, text_for_line(hosts)),
                               member_beyond_mandate(ctx, spec));
    draft->on_approve =
        arena_printf(ctx->arena, "%s is started, and takes orders from the model", spec->name);
    draft->on_reject = arena_printf(ctx->arena, "%s is not spawned", spec->name);
    return true;
}

static bool describe_task(Context *ctx, const TaskSpec *spec, Approval *draft, GError **error)
{
    if (!mandate_check_task(spec, error) || !task_check_assignee(ctx, spec->assignee, spec->command, error))
        return false;
    draft->text =
        arena_printf(ctx->arena, "The lead model asks to have %s run:%s",
                     spec->assignee ? spec->assignee : "a shell member", task_beyond_mandate(ctx, spec));
    draft->on_approve = "the command becomes a task, and may run outside the sandbox";
    draft->on_reject = "the command is not run";
    return true;
}

static bool describe_terms(Context *ctx, const TeamTerms *terms, Approval *draft, GError **error)
{
    if (ctx->team->members)
        return fail(error, ERROR_CONFLICT, "a team's settings cannot change once it has members");
    draft->text = arena_printf(ctx->arena, "The lead model asks to give team %s:%s", ctx->team->spec.name,
                               terms_describe(ctx, terms));
    draft->on_approve = "the team gets these settings";
    draft->on_reject = "the team keeps the user's own settings";
    return grants_check(GRANTS_OF(terms), error) &&
           budget_check_team(&(TeamSpec){.budget = terms->budget, .prices = terms->prices}, error);
}

/* A new request to merge into a branch withdraws any earlier request for that branch. */
static bool describe_branch_merge(Context *ctx, const MergeInto *into, Approval *draft, GError **error)
{
    const Parcel *result = into->result <= ctx->team->code.parcels ? parcel_get(ctx, into->result) : NULL;
    if (!result || result->kind != PARCEL_MERGED || !result->accepted)
        return fail(error, ERROR_INVALID, "parcel %" PRId64 " is no merge that has passed", into->result);
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx)) {
        Approval *earlier = approval_get(ctx, key_last_number(&scan.key));
        if (approval_merge_target(earlier) &&
            g_str_equal(approval_merge_target(earlier)->branch, into->branch))
            approval_withdraw(ctx, earlier);
    }
    const char *branch = arena_take(ctx->arena, text_for_line(into->branch));
    draft->text = arena_printf(
        ctx->arena,
        "The lead model asks to merge the team's work into your branch %s. To read it: "
        "git diff %.12s %.12s",
        branch, result->new_base ? result->new_base : team_charter(ctx)->code->base, result->commit);
    draft->on_approve = arena_printf(
        ctx->arena, "%s gets the team's work, and so do its files where it is checked out", branch);
    draft->on_reject = arena_printf(ctx->arena, "%s stays as it is", branch);
    return true;
}

HANDLER(petition_open, PetitionOpen, Approval)
{
    Petition *petition = ARENA_NEW(ctx->arena, Petition);
    *petition = request->petition;
    if (!!petition->member + !!petition->task + !!petition->terms + !!petition->into != 1)
        return fail(error, ERROR_INVALID,
                    "a petition is for one member, one task, one branch or the team's terms");
    if (!petition->into && ctx->team->state == TEAM_ARCHIVED)
        return fail(error, ERROR_CONFLICT, "team %s is archived", ctx->team->spec.name);
    if (approvals_count(ctx, QUESTION_PETITION) >= MAX_OPEN_PETITIONS)
        return fail(error, ERROR_LIMIT, "a model's lead is limited to %d open requests", MAX_OPEN_PETITIONS);
    Approval draft = {.question = QUESTION_PETITION, .petition = petition};
    if (!(petition->member ? describe_member(ctx, petition->member, &draft, error)
          : petition->task ? describe_task(ctx, petition->task, &draft, error)
          : petition->into ? describe_branch_merge(ctx, petition->into, &draft, error)
                           : describe_terms(ctx, petition->terms, &draft, error)))
        return false;
    *reply = *approval_open(ctx, NULL, draft);
    return true;
}

static bool apply_terms(Context *ctx, const TeamTerms *terms, GError **error)
{
    if (ctx->team->members)
        return fail(error, ERROR_CONFLICT, "the team has members by now, so its settings cannot change");
    Charter *charter = team_charter(ctx);
    charter->setup = terms->setup ? terms->setup : charter->setup;
    LIST_EACH (hook, terms->hooks)
        *LIST_PUSH(ctx->arena, &charter->hooks) = *hook;
    LIST_EACH (gate, terms->gates)
        *LIST_PUSH(ctx->arena, &charter->gates) = *gate;
    LIST_EACH (path, terms->writable)
        *LIST_PUSH(ctx->arena, &charter->writable) = *path;
    GRANTS_ADD(charter, GRANTS_OF(terms), ctx->arena);
    charter->notify = terms->notify ? terms->notify : charter->notify;
    record_changed(ctx, charter);
    TeamSpec *spec = &ctx->team->spec;
    spec->budget = terms->budget ? terms->budget : spec->budget;
    spec->prices = terms->prices.len ? terms->prices : spec->prices;
    team_touch(ctx);
    return true;
}

static bool carry_out_petition(Context *ctx, const Petition *petition, GError **error)
{
    if (petition->terms)
        return apply_terms(ctx, petition->terms, error);
    if (petition->task)
        return tasks_add(ctx, (NewTaskList){&(NewTask){.spec = *petition->task}, 1, 1}, error);
    return handle_member_spawn(ctx, &(MemberSpawn){.spec = *petition->member}, &(Member){0}, error);
}

bool petition_decide(Context *ctx, const Approval *approval, GError **error)
{
    bool approved = approval->state == APPROVAL_APPROVED;
    /* `lead approve` has already done a merge into a branch, because the broker cannot run git. */
    if (approved && !approval_merge_target(approval) && !carry_out_petition(ctx, approval->petition, error)) {
        g_prefix_error(error, "approval %" PRId64 " stays open, and can be rejected: ", approval->id);
        return false;
    }
    const char *outcome = approved ? approval->on_approve : approval->on_reject;
    if (approved && approval->petition->task)
        outcome = arena_printf(ctx->arena, "the command is task %" PRId64, ctx->team->counts.tasks);
    const char *feedback = text_is_empty(approval->feedback) ? "" : approval->feedback;
    mail_post(ctx, (Message){.type = MAIL_NOTICE,
                             .sender = SYSTEM_ID,
                             .recipient = LEAD_ID,
                             .request_id = approval->id,
                             .approve = some(approved),
                             .text = arena_printf(ctx->arena, "The user %s request %" PRId64 ": %s.%s%s",
                                                  enum_name(&APPROVAL_STATE_TYPE, approval->state),
                                                  approval->id, outcome, *feedback ? "\n" : "", feedback)});
    return true;
}
