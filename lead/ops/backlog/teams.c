/* The team of each item: starting it, taking its result, and giving the item back to it. */
#include <inttypes.h>

#include "base/text.h"
#include "client/builtin.h"
#include "client/local_host.h"
#include "git/merge.h"
#include "lead/compose/choose/classify.h"
#include "lead/ops/backlog/pass.h"
#include "lead/ops/backlog/sources.h"
#include "lead/ops/team.h"
#include "lead/plans/plans.h"

enum {
    MAX_RETURNS = 3,
    MAX_REASON_BYTES = 1000,
};

bool pass_update_item(Pass *pass, BacklogItem *item, ItemUpdate update, GError **error)
{
    update.repository = pass->repository;
    update.id = item->id;
    if (update.state != BACKLOG_LANDED)
        update.revision = some(item->revision);
    return ask_item_update(pass->lead, &update, item, error);
}

static bool fail_item(Pass *pass, BacklogItem *item, const char *reason, GError **error)
{
    g_autofree char *start = text_clip(reason, MAX_REASON_BYTES), *line = text_for_line(start);
    return pass_update_item(pass, item, (ItemUpdate){.state = BACKLOG_FAILED, .reason = line}, error);
}

const char *pass_base_name(const Pass *pass)
{
    return g_strcmp0(pass->base, pass->tip) == 0
               ? arena_printf(pass->lead->arena, "refs/heads/%s", pass->target)
               : pass->follows;
}

bool pass_open_draft(const Pass *pass, const char *goal, const char *base, RunDraft *draft, GError **error)
{
    lead_choose_team(pass->lead, &(TeamChoice){0});
    if (!run_draft_open(pass->lead, goal, pass->options->flags, draft, error))
        return false;
    Settings *settings = &draft->preferences.all;
    settings->team.base = base;
    draft->input.lands_elsewhere = true;
    /* A plan that the settings name would take the place of the item. */
    settings->run.plan_file = settings->run.aa_ma = NULL;
    /* The compiler's notes are shown with the proposal, and not again for each item. */
    settings->run.quiet |= !pass->is_proposal;
    return true;
}

/* For `launch`, a check with --hosts is an audit of those hosts. Here the flag only says where items run. */
static bool choose_team(Lead *lead, RunDraft *draft, GError **error)
{
    TextList *flag = &draft->preferences.flags.member.hosts, hosts = *flag;
    *flag = (TextList){0};
    bool has_chosen = classify_goal(lead, draft, NULL, error);
    *flag = hosts;
    return has_chosen;
}

bool pass_draft_item(const Pass *pass, const BacklogItem *item, const char *base, RunDraft *draft,
                     GError **error)
{
    Lead *lead = pass->lead;
    const char *blueprint = pass->options->blueprint;
    if (!pass_open_draft(pass, item->spec.text ? item->spec.text : item->spec.title, base, draft, error))
        return false;
    PlanOrigin *origin = ARENA_NEW(lead->arena, PlanOrigin);
    *origin = (PlanOrigin){.issue = item->spec.issue.value, .issue_project = item->spec.project};
    draft->gist = item_text_without_plan(&item->spec, lead->arena);
    draft->issue = item->spec.issue.set ? origin : NULL;
    if (!(blueprint ? run_draft_choose(lead, blueprint, draft, error) : choose_team(lead, draft, error)) ||
        !plans_compile_run(lead, draft, error))
        return false;
    TeamSpec *spec = &draft->request.spec;
    spec->name = arena_printf(lead->arena, "item-%" PRId64, item->id);
    spec->backlog = pass->backlog.id;
    spec->item = item->id;
    bool edits_user_directory = false;
    LIST_EACH (member, draft->request.members)
        edits_user_directory |= !member->read_only && !member->worktree && !agent_is_shell(member->agent);
    return !edits_user_directory ||
           fail(error, ERROR_FORBIDDEN,
                "the agents of the blueprint %s would edit this directory itself, and a backlog "
                "needs them in worktrees; `lead run %s --dry-run` says why they have none",
                draft->file.blueprint.name, draft->file.blueprint.name);
}

/*
 * The pull requests of the items that this one builds on may still be open, so it starts from their work.
 * `*base` becomes NULL if that work conflicts.
 */
static bool add_unmerged_work(const Pass *pass, const BacklogItem *item, const char **base, GError **error)
{
    Arena *arena = pass->lead->arena;
    MergeSourceList sources = {0};
    LIST_PUSH(arena, &sources)->commit = pass->base;
    LIST_EACH (id, item->after) {
        BacklogItem earlier;
        if (!ask_item_get(pass->lead, &(ItemGet){pass->repository, *id}, &earlier, error))
            return false;
        if (earlier.commit && git_has_commit(&pass->project.git, earlier.commit) &&
            !git_contains(&pass->project.git, pass->base, earlier.commit))
            LIST_PUSH(arena, &sources)->commit = earlier.commit;
    }
    if (sources.len == 1)
        return true;
    Git git;
    Merged merged;
    CommitAuthor author = {.name = pass->project.code.author, .email = pass->project.code.email};
    if (!stack_open_git(pass, &git, error) || !merge_sources(&git, &author, sources, &merged, error))
        return false;
    *base = merged.conflicted.len ? NULL : merged.commit;
    return true;
}

bool item_start(Pass *pass, BacklogItem *item, GError **error)
{
    Lead *lead = pass->lead;
    const char *base = pass_base_name(pass);
    if (!ask_item_get(lead, &(ItemGet){pass->repository, item->id}, item, error) ||
        (!pass->target && !add_unmerged_work(pass, item, &base, error)))
        return false;
    if (item->state != BACKLOG_QUEUED)
        return true;
    if (!base)
        return fail_item(pass, item, "the pull requests that it builds on conflict; merge them first", error);
    RunDraft draft;
    TeamView team;
    g_autoptr(GError) cause = NULL;
    if (pass_draft_item(pass, item, base, &draft, &cause) && run_draft_check(lead, &draft, &cause) &&
        lead_open_team(lead, &draft.request, false, &team, &cause))
        return true;
    /* The proposal has checked the flags, so these errors are about this item alone. */
    ErrorCode code = error_code(cause);
    if (code == ERROR_INVALID || code == ERROR_LIMIT || code == ERROR_VETOED)
        return fail_item(pass, item, arena_printf(lead->arena, "it cannot start: %s", cause->message), error);
    return fail_with(error, &cause);
}

/* If the team was purged, the item fails, and the team's id is 0. */
static bool get_item_team(Pass *pass, BacklogItem *item, TeamView *team, GError **error)
{
    g_autoptr(GError) cause = NULL;
    lead_pin_team(pass->lead, item->team_id);
    if (ask_team_get(pass->lead, &(TeamGet){0}, team, &cause))
        return true;
    *team = (TeamView){0};
    return error_code(cause) == ERROR_NOT_FOUND
               ? fail_item(pass, item, "its team was purged before its work had landed", error)
               : fail_with(error, &cause);
}

bool item_collect(Pass *pass, BacklogItem *item, GError **error)
{
    TeamView team;
    Branches branches;
    if (!get_item_team(pass, item, &team, error))
        return false;
    if (team.team.state != TEAM_ARCHIVED)
        return true;
    local_host_await_exit(pass->lead->home, team.host_key);
    if (!branches_update(pass->lead, &team, &branches, error))
        return false;
    const Parcel *result = branches.result;
    if (!result)
        return pass_update_item(pass, item,
                                (ItemUpdate){.state = BACKLOG_FAILED,
                                             .reason = "its team changed no file",
                                             .changed_nothing = true},
                                error);
    if (!result->delivered)
        return fail(error, ERROR_FAILED, "its work is not in your repository: %s",
                    branches.delivery_error ? branches.delivery_error : "it has not arrived yet");
    if (!git_has_commit(&pass->project.git, result->commit))
        return fail_item(pass, item, "its branch was deleted before its work had landed", error);
    ItemWork work = {.result = result->commit,
                     .start = result->new_base ? result->new_base : team.charter.code->base};
    return pass_update_item(pass, item, (ItemUpdate){.work = work}, error);
}

bool item_send_back(Pass *pass, BacklogItem *item, GError **error)
{
    Lead *lead = pass->lead;
    Arena *arena = lead->arena;
    if (item->returns >= MAX_RETURNS)
        return fail_item(pass, item,
                         arena_printf(arena, "it was sent back %d times, and again %s", (int)MAX_RETURNS,
                                      item->work.setback),
                         error);
    TeamView team;
    if (!get_item_team(pass, item, &team, error))
        return false;
    if (team.team.state != TEAM_ARCHIVED)
        return true;
    Parcel base = {.commit = pass->base, .new_base = pass->base};
    if (!git_contains(&pass->project.git, pass->base, item->work.start))
        *LIST_PUSH(arena, &base.replaces) = item->work.start;
    const char *values[] = {"setback", arena_take(arena, text_quote(item->work.setback, "> ")), NULL};
    NewTask task = {.spec = {.subject = "Make the work pass with what has landed since",
                             .description = builtin_render("backlog", "sent-back", values, arena, error)}};
    TeamResume request = {.tasks = {&task, 1, 1}};
    return task.spec.description && adopt_user_commits(lead, &team, error) &&
           branches_upload_target(lead, &team, &pass->project, base, &request.target, error) &&
           lead_resume(lead, request, false, &team, error);
}

bool item_open_pull_request(Pass *pass, BacklogItem *item, GError **error)
{
    PullRequestOptions options = *pass->options->pull_requests;
    PullRequest request;
    options.base = pass->follows;
    lead_pin_team(pass->lead, item->team_id);
    return lead_pull_request(pass->lead, &options, &request, error) &&
           pass_update_item(
               pass, item,
               (ItemUpdate){.state = BACKLOG_LANDED, .commit = item->work.result, .pr = request.url}, error);
}
