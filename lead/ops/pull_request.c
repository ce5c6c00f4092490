#include "lead/ops/pull_request.h"

#include "base/text.h"
#include "lead/ops/code/user_branch.h"

enum {
    MAX_TITLE_CHARACTERS = 250,
};

bool team_pull_find(Lead *lead, const PullRequestOptions *options, TeamPull *it, GError **error)
{
    *it = (TeamPull){lead, .options = options};
    if (!lead_get_team(lead, &it->team, error))
        return false;
    const Charter *charter = &it->team.charter;
    if (!charter->code)
        return fail(error, ERROR_CONFLICT, "team %s has no branch, as none of its members has a worktree",
                    it->team.team.spec.name);
    if (!branches_find_repository(lead, &it->team, &it->project, error))
        return false;
    const char *remote = options->remote ? options->remote : charter->pull ? charter->pull->remote : "origin";
    /* The text alone needs no remote. */
    if (!forge_find(it->project.git.directory, remote, &it->forge, lead->arena,
                    options->creates ? error : NULL))
        return !options->creates;
    if (charter->pull && g_str_equal(charter->pull->remote, remote) &&
        g_strcmp0(charter->pull->project, it->forge.project) == 0)
        it->state = *charter->pull;
    return true;
}

bool team_pull_save(TeamPull *it, PullSet change, GError **error)
{
    change.pull = &it->state;
    if (!ask_pull_set(it->lead, &change, &it->team, error))
        return false;
    it->state = *it->team.charter.pull;
    return true;
}

static bool check_result_has_branch(const TeamPull *it, GError **error)
{
    const Branches *branches = &it->branches;
    if (branches->result && branches->result->branch)
        return true;
    if (branches->delivery_error)
        return fail(error, ERROR_CONFLICT, "%s", branches->delivery_error);
    return fail(error, ERROR_CONFLICT, "team %s has no branch yet; `%s` makes one of its accepted work",
                it->team.team.spec.name, lead_hint(it->lead, "merge"));
}

bool team_pull_read_result(TeamPull *it, GError **error)
{
    return (it->options->creates ? branches_update_signed : branches_update)(it->lead, &it->team,
                                                                             &it->branches, error) &&
           check_result_has_branch(it, error);
}

bool team_pull_compare(TeamPull *it, const char *ours, const char **tip, Parcel *theirs, GError **error)
{
    const Git *git = &it->project.git;
    const char *pushed = it->state.pushed;
    *theirs = (Parcel){0};
    if (!pull_fetch_branch(&it->forge, it->pull.branch, tip, error))
        return false;
    /* What someone has removed with a forced push must not come back. */
    if (*tip && pushed && git_contains(git, ours, pushed) && !git_contains(git, *tip, pushed))
        *LIST_PUSH(git->arena, &theirs->replaces) = pushed;
    if (*tip && (theirs->replaces.len || !git_contains(git, ours, *tip)))
        theirs->commit = *tip;
    return true;
}

/* The target's commits that the team has merged in are not part of its change. */
static TextList commits_before_change(const TeamPull *it, const char *base)
{
    Arena *arena = it->lead->arena;
    TextList commits = {0};
    *LIST_PUSH(arena, &commits) = it->project.code.base;
    LIST_EACH (parcel, it->branches.parcels)
        if (parcel->new_base)
            *LIST_PUSH(arena, &commits) = parcel->new_base;
    if (base)
        *LIST_PUSH(arena, &commits) = arena_printf(arena, "refs/remotes/%s/%s", it->forge.remote, base);
    if (it->pull.is_open)
        *LIST_PUSH(arena, &commits) = it->pull.base_commit;
    return commits;
}

static bool write_title_and_body(TeamPull *it, const char *commit, PullRequest *request, GError **error)
{
    const PullRequestOptions *options = it->options;
    const char *base = it->pull.is_open ? it->pull.base : it->project.code.branch;
    *request = (PullRequest){.team = it->team.team.spec.name,
                             .branch = it->pull.is_open ? it->pull.branch : it->branches.result->branch,
                             .base = text_is_empty(options->base) ? base : options->base};
    PullFacts facts = {&it->team, &it->forge,
                       change_summarise(&it->project, it->team.charter.goal, commit,
                                        commits_before_change(it, request->base))};
    if (!options->write(it->lead, &facts, request, error))
        return false;
    if (options->title)
        request->title = arena_take(it->lead->arena, text_for_line(options->title));
    return true;
}

static bool record_push(TeamPull *it, const char *commit, PullRequest *request, GError **error)
{
    const PullState *known = it->team.charter.pull;
    it->state = known && known->id == it->pull.id ? *known : (PullState){.id = it->pull.id};
    it->state.remote = it->forge.remote;
    it->state.project = it->forge.project;
    it->state.number = it->pull.number;
    it->state.pushed = commit;
    request->url = it->pull.url;
    return team_pull_save(it, (PullSet){0}, error);
}

static bool update_title_and_body(TeamPull *it, PullRequest *request, GError **error)
{
    const PullRequestOptions *options = it->options;
    PullEdit edit = {.title = options->title ? request->title : NULL,
                     .base = text_is_empty(options->base) ? NULL : options->base,
                     .is_draft = options->is_draft};
    if (pull_body_is_ours(&it->pull))
        edit.body = request->body;
    else
        lead_note(it->lead, "the description of %s stays as it is, because someone has edited it",
                  it->pull.url);
    if (!pull_edit(&it->forge, edit, &it->pull, error))
        return false;
    if (options->is_draft && !it->pull.is_draft)
        lead_note(it->lead, "%s is open already; only its page can make it a draft", it->pull.url);
    request->title = it->pull.title;
    return true;
}

bool team_pull_update(TeamPull *it, const char *commit, PullRequest *request, GError **error)
{
    return write_title_and_body(it, commit, request, error) &&
           pull_push(&it->forge, commit, request->branch, error) &&
           update_title_and_body(it, request, error) && record_push(it, commit, request, error);
}

/* The user may have added commits to the team's branch, or deleted it. */
static const char *local_tip(const TeamPull *it)
{
    const char *tip = user_branch_tip(&it->project, it->branches.result->branch, NULL);
    return tip ? tip : it->branches.result->commit;
}

static bool update_open_request(TeamPull *it, PullRequest *request, GError **error)
{
    const char *tip;
    Parcel theirs;
    MergeEnd end = {.is_merged = true};
    if (!team_pull_compare(it, local_tip(it), &tip, &theirs, error))
        return false;
    if (theirs.commit) {
        lead_note(it->lead, "merging the commits that others have pushed to %s", it->pull.branch);
        if (!lead_merge(it->lead, &it->team, (MergeGoal){.with = &theirs}, it->options->wait, &end, error) ||
            !team_pull_read_result(it, error))
            return false;
    }
    if (!end.is_merged)
        return fail(error, end.cause == WAIT_REACHED ? ERROR_FAILED : ERROR_BLOCKED,
                    "nothing was pushed, because the merge with %.12s has not passed; see `%s`", tip,
                    lead_hint(it->lead, "result"));
    return team_pull_update(it, local_tip(it), request, error);
}

/*
 * A pull request may be open although the team has no record of it: an earlier release opened it, this
 * command was killed, or the repository has moved.
 */
static bool open_request(TeamPull *it, PullRequest *request, GError **error)
{
    const char *commit = local_tip(it);
    if (!write_title_and_body(it, commit, request, error))
        return false;
    if (!request->base)
        return fail(error, ERROR_INVALID,
                    "the team did not start from a branch; name the one to merge into with --base");
    return pull_push(&it->forge, commit, request->branch, error) &&
           pull_find_open(&it->forge, request->branch, &it->pull, error) &&
           (it->pull.number ? update_title_and_body(it, request, error)
                            : pull_create(&it->forge, request, it->options->is_draft, &it->pull, error)) &&
           record_push(it, commit, request, error);
}

bool lead_pull_request(Lead *lead, const PullRequestOptions *options, PullRequest *request, GError **error)
{
    TeamPull it;
    g_autofree char *title = options->title ? text_for_line(options->title) : NULL;
    if (title && (!*title || g_utf8_strlen(title, -1) > MAX_TITLE_CHARACTERS))
        return fail(error, ERROR_INVALID, "a title needs 1 to %d characters", MAX_TITLE_CHARACTERS);
    if (!team_pull_find(lead, options, &it, error) ||
        (options->creates && !forge_log_in(&it.forge, lead, error)) || !team_pull_read_result(&it, error))
        return false;
    if (!options->creates)
        return write_title_and_body(&it, local_tip(&it), request, error);
    if (it.state.number && !pull_get(&it.forge, it.state.number, &it.pull, error))
        return false;
    return it.pull.is_open ? update_open_request(&it, request, error) : open_request(&it, request, error);
}
