#include "lead/ops/pull_request.h"

#include "base/text.h"
#include "lead/ops/code/user_branch.h"

enum {
    MAX_TITLE_CHARACTERS = 250,
};

bool team_pull_find(Lead *lead, const PullRequestOptions *options, TeamPull *team_pull, GError **error)
{
    *team_pull = (TeamPull){lead, .options = options};
    if (!lead_get_team(lead, &team_pull->team, error))
        return false;
    const Charter *charter = &team_pull->team.charter;
    if (!charter->code)
        return fail(error, ERROR_CONFLICT, "team %s has no branch, as none of its members has a worktree",
                    team_pull->team.team.spec.name);
    if (!branches_find_repository(lead, &team_pull->team, &team_pull->project, error))
        return false;
    const char *remote = options->remote ? options->remote : charter->pull ? charter->pull->remote : "origin";
    /* The text alone needs no remote. */
    if (!forge_find(team_pull->project.git.directory, remote, &team_pull->forge, lead->arena,
                    options->creates ? error : NULL))
        return !options->creates;
    if (charter->pull && g_str_equal(charter->pull->remote, remote) &&
        g_strcmp0(charter->pull->project, team_pull->forge.project) == 0)
        team_pull->state = *charter->pull;
    return true;
}

bool team_pull_save(TeamPull *team_pull, PullSet change, GError **error)
{
    change.pull = &team_pull->state;
    if (!ask_pull_set(team_pull->lead, &change, &team_pull->team, error))
        return false;
    team_pull->state = *team_pull->team.charter.pull;
    return true;
}

static bool check_result_has_branch(const TeamPull *team_pull, GError **error)
{
    const Branches *branches = &team_pull->branches;
    if (branches->result && branches->result->branch)
        return true;
    if (branches->delivery_error)
        return fail(error, ERROR_CONFLICT, "%s", branches->delivery_error);
    return fail(error, ERROR_CONFLICT, "team %s has no branch yet; `%s` makes one of its accepted work",
                team_pull->team.team.spec.name, lead_hint(team_pull->lead, "merge"));
}

bool team_pull_read_result(TeamPull *team_pull, GError **error)
{
    return (team_pull->options->creates ? branches_update_signed : branches_update)(
               team_pull->lead, &team_pull->team, &team_pull->branches, error) &&
           check_result_has_branch(team_pull, error);
}

bool team_pull_compare(TeamPull *team_pull, const char *ours, const char **tip, Parcel *theirs,
                       GError **error)
{
    const Git *git = &team_pull->project.git;
    const char *pushed = team_pull->state.pushed;
    *theirs = (Parcel){0};
    if (!pull_fetch_branch(&team_pull->forge, team_pull->pull.branch, tip, error))
        return false;
    /* What someone has removed with a forced push must not come back. */
    if (*tip && pushed && git_contains(git, ours, pushed) && !git_contains(git, *tip, pushed))
        *LIST_PUSH(git->arena, &theirs->replaces) = pushed;
    if (*tip && (theirs->replaces.len || !git_contains(git, ours, *tip)))
        theirs->commit = *tip;
    return true;
}

/* The target's commits that the team has merged in are not part of its change. */
static TextList commits_before_change(const TeamPull *team_pull, const char *base)
{
    Arena *arena = team_pull->lead->arena;
    TextList commits = {0};
    *LIST_PUSH(arena, &commits) = team_pull->project.code.base;
    LIST_EACH (parcel, team_pull->branches.parcels)
        if (parcel->new_base)
            *LIST_PUSH(arena, &commits) = parcel->new_base;
    if (base)
        *LIST_PUSH(arena, &commits) =
            arena_printf(arena, "refs/remotes/%s/%s", team_pull->forge.remote, base);
    if (team_pull->pull.is_open)
        *LIST_PUSH(arena, &commits) = team_pull->pull.base_commit;
    return commits;
}

static bool write_title_and_body(TeamPull *team_pull, const char *commit, PullRequest *request,
                                 GError **error)
{
    const PullRequestOptions *options = team_pull->options;
    const char *base = team_pull->pull.is_open ? team_pull->pull.base : team_pull->project.code.branch;
    *request = (PullRequest){.team = team_pull->team.team.spec.name,
                             .branch = team_pull->pull.is_open ? team_pull->pull.branch
                                                               : team_pull->branches.result->branch,
                             .base = text_is_empty(options->base) ? base : options->base};
    PullFacts facts = {&team_pull->team, &team_pull->forge,
                       change_summarise(&team_pull->project, team_pull->team.charter.goal, commit,
                                        commits_before_change(team_pull, request->base))};
    if (!options->write(team_pull->lead, &facts, request, error))
        return false;
    if (options->title)
        request->title = arena_take(team_pull->lead->arena, text_for_line(options->title));
    return true;
}

static bool record_push(TeamPull *team_pull, const char *commit, PullRequest *request, GError **error)
{
    const PullState *known = team_pull->team.charter.pull;
    team_pull->state =
        known && known->id == team_pull->pull.id ? *known : (PullState){.id = team_pull->pull.id};
    team_pull->state.remote = team_pull->forge.remote;
    team_pull->state.project = team_pull->forge.project;
    team_pull->state.number = team_pull->pull.number;
    team_pull->state.pushed = commit;
    request->url = team_pull->pull.url;
    return team_pull_save(team_pull, (PullSet){0}, error);
}

static bool update_title_and_body(TeamPull *team_pull, PullRequest *request, GError **error)
{
    const PullRequestOptions *options = team_pull->options;
    PullEdit edit = {.title = options->title ? request->title : NULL,
                     .base = text_is_empty(options->base) ? NULL : options->base,
                     .is_draft = options->is_draft};
    if (pull_body_is_ours(&team_pull->pull))
        edit.body = request->body;
    else
        lead_note(team_pull->lead, "the description of %s stays as it is, because someone has edited it",
                  team_pull->pull.url);
    if (!pull_edit(&team_pull->forge, edit, &team_pull->pull, error))
        return false;
    if (options->is_draft && !team_pull->pull.is_draft)
        lead_note(team_pull->lead, "%s is open already; only its page can make it a draft",
                  team_pull->pull.url);
    request->title = team_pull->pull.title;
    return true;
}

bool team_pull_update(TeamPull *team_pull, const char *commit, PullRequest *request, GError **error)
{
    return write_title_and_body(team_pull, commit, request, error) &&
           pull_push(&team_pull->forge, commit, request->branch, error) &&
           update_title_and_body(team_pull, request, error) && record_push(team_pull, commit, request, error);
}

/* The user may have added commits to the team's branch, or deleted it. */
static const char *local_tip(const TeamPull *team_pull)
{
    const char *tip = user_branch_tip(&team_pull->project, team_pull->branches.result->branch, NULL);
    return tip ? tip : team_pull->branches.result->commit;
}

static bool update_open_request(TeamPull *team_pull, PullRequest *request, GError **error)
{
    const char *tip;
    Parcel theirs;
    MergeEnd end = {.is_merged = true};
    if (!team_pull_compare(team_pull, local_tip(team_pull), &tip, &theirs, error))
        return false;
    if (theirs.commit) {
        lead_note(team_pull->lead, "merging the commits that others have pushed to %s",
                  team_pull->pull.branch);
        if (!lead_merge(team_pull->lead, &team_pull->team, (MergeGoal){.with = &theirs},
                        team_pull->options->wait, &end, error) ||
            !team_pull_read_result(team_pull, error))
            return false;
    }
    if (!end.is_merged)
        return fail(error, end.cause == WAIT_REACHED ? ERROR_FAILED : ERROR_BLOCKED,
                    "nothing was pushed, because the merge with %.12s has not passed; see `%s`", tip,
                    lead_hint(team_pull->lead, "result"));
    return team_pull_update(team_pull, local_tip(team_pull), request, error);
}

/*
 * A pull request may be open although the team has no record of it: an earlier release opened it, this
 * command was killed, or the repository has moved.
 */
static bool open_request(TeamPull *team_pull, PullRequest *request, GError **error)
{
    const char *commit = local_tip(team_pull);
    if (!write_title_and_body(team_pull, commit, request, error))
        return false;
    if (!request->base)
        return fail(error, ERROR_INVALID,
                    "the team did not start from a branch; name the one to merge into with --base");
    return pull_push(&team_pull->forge, commit, request->branch, error) &&
           pull_find_open(&team_pull->forge, request->branch, &team_pull->pull, error) &&
           (team_pull->pull.number ? update_title_and_body(team_pull, request, error)
                                   : pull_create(&team_pull->forge, request, team_pull->options->is_draft,
                                                 &team_pull->pull, error)) &&
           record_push(team_pull, commit, request, error);
}

bool lead_pull_request(Lead *lead, const PullRequestOptions *options, PullRequest *request, GError **error)
{
    TeamPull team_pull;
    g_autofree char *title = options->title ? text_for_line(options->title) : NULL;
    if (title && (!*title || g_utf8_strlen(title, -1) > MAX_TITLE_CHARACTERS))
        return fail(error, ERROR_INVALID, "a title needs 1 to %d characters", MAX_TITLE_CHARACTERS);
    if (!team_pull_find(lead, options, &team_pull, error) ||
        (options->creates && !forge_log_in(&team_pull.forge, lead, error)) ||
        !team_pull_read_result(&team_pull, error))
        return false;
    if (!options->creates)
        return write_title_and_body(&team_pull, local_tip(&team_pull), request, error);
    if (team_pull.state.number && !pull_get(&team_pull.forge, team_pull.state.number, &team_pull.pull, error))
        return false;
    return team_pull.pull.is_open ? update_open_request(&team_pull, request, error)
                                  : open_request(&team_pull, request, error);
}
