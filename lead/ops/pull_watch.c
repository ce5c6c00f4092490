#include "lead/ops/pull_watch.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"
#include "lead/forge/issues.h"
#include "lead/ops/comment.h"
#include "lead/ops/host.h"
#include "lead/ops/notifier.h"
#include "lead/ops/pull_feedback.h"
#include "lead/ops/team.h"
#include "schemas/codec/fields.h"

#define HOME_WATCHERS "watchers"
#define SHORTEST_PAUSE SECOND
#define LONGEST_PAUSE (30 * SECOND)

enum {
    MAX_ERRORS_IN_A_ROW = 3,
    MAX_HEADLINE_BYTES = 200,
};

typedef struct {
    Lead *lead;
    Arena *arena; /* lasts as long as the watch, unlike the lead's arena during a step */
    const PullWatchOptions *options;
    PullRequestOptions request;
    Forge login;
    int64_t deadline; /* 0 for none */
    GHashTable *seen; /* see pull_feedback_read */
    WaitState prompt; /* has a team while the front end shows our question */
    WaitEnd prompt_end;
    int64_t pause;
} Watch;

/* The state of one step, which reads the pull request and takes at most one action. */
typedef struct {
    Watch *watch;
    TeamPull team_pull;
    CommentList known; /* the team's comments that came from the request */
    CommentList round; /* those that were handed out and have had no reply */
    IntList waiting;   /* those that have not been handed out */
    const char *result;
    Parcel theirs; /* what others have pushed, and the result lacks */
    bool has_compared;
    bool is_asking; /* our question is open */
    bool has_acted; /* the next step is due at once */
} Step;

const char *comment_headline(const NewComment *comment, Arena *arena)
{
    g_autofree char *place = place_describe(&comment->place);
    g_autofree char *line =
        text_for_line(arena_printf(arena, "%s%s%.*s", place ? place : "", place ? ": " : "",
                                   (int)strcspn(comment->text, "\n"), comment->text));
    return arena_take(arena, text_clip(line, MAX_HEADLINE_BYTES));
}

static void hide_question(Watch *watch)
{
    const Frontend *frontend = &watch->lead->frontend;
    if (watch->prompt.team && frontend->wait_ended)
        frontend->wait_ended(frontend->data, &watch->prompt);
    watch->prompt.team = NULL;
}

/* The front end shows the approval as it does in any wait, while the watch goes on. */
static bool show_question(Step *step, GError **error)
{
    Watch *watch = step->watch;
    const Frontend *frontend = &watch->lead->frontend;
    int64_t id = step->team_pull.state.approval;
    if (watch->request.wait.until.or_blocked)
        return fail(error, ERROR_BLOCKED,
                    "%s needs your decision; see `%s`, answer with `%s` or `%s`, and watch again",
                    step->team_pull.pull.url, lead_hint(watch->lead, "approvals"),
                    lead_hint(watch->lead, "approve %" PRId64, id),
                    lead_hint(watch->lead, "reject %" PRId64 " WHY", id));
    if (watch->prompt.team || !frontend->wait_began)
        return true;
    TeamView *team = (void *)arena_copy(watch->arena, &step->team_pull.team, sizeof *team);
    record_detach(&TEAM_VIEW_TYPE, team, watch->arena);
    watch->prompt = (WaitState){team, &watch->request.wait, &watch->prompt_end};
    frontend->wait_began(frontend->data, &watch->prompt);
    return true;
}

static WaitOptions prepare_wait_options(Watch *watch)
{
    WaitOptions options = watch->request.wait;
    hide_question(watch);
    options.timeout = watch->deadline ? MAX(watch->deadline - clock_monotonic(), 1) : 0;
    return options;
}

static bool check_wait_ended(const Watch *watch, WaitCause cause, GError **error)
{
    if (cause == WAIT_BLOCKED)
        return fail(error, ERROR_BLOCKED, "the team needs your decision; see `%s`, and then watch again",
                    lead_hint(watch->lead, "approvals"));
    return cause == WAIT_REACHED || fail(error, ERROR_TIMEOUT, "timed out; the pull request is still open");
}

static bool read_comments(Step *step, GError **error)
{
    Arena *arena = step->team_pull.lead->arena;
    step->round = (CommentList){0};
    step->waiting = (IntList){0};
    if (!pull_feedback_known(&step->team_pull, &step->known, error))
        return false;
    LIST_EACH (comment, step->known) {
        if (comment->task && comment->id > step->team_pull.state.answered)
            *LIST_PUSH(arena, &step->round) = *comment;
        else if (!comment->task && !comment->dropped)
            *LIST_PUSH(arena, &step->waiting) = comment->id;
    }
    return true;
}

static bool is_round_open(const Step *step)
{
    return step->round.len || step->team_pull.state.merging;
}

/* A team that never ends by itself is waited for only while it works on the pull request's feedback. */
static bool wait_for_team(Step *step, GError **error)
{
    Lead *lead = step->team_pull.lead;
    TeamView *team = &step->team_pull.team;
    bool will_end = team->team.spec.one_run || team->team.merging_after || team->team.state != TEAM_RUNNING;
    bool is_busy = team->team.counts.in_progress || team->team.counts.pending > team->team.counts.stuck;
    if (team->team.state == TEAM_ARCHIVED || !(will_end || (is_busy && is_round_open(step))))
        return true;
    WaitOptions options = prepare_wait_options(step->watch);
    WaitEnd end;
    options.until.archived = will_end;
    if (!lead_revive_host(lead, team, error) || !lead_wait(lead, team, &options, &end, error))
        return false;
    *team = end.team;
    return check_wait_ended(step->watch, end.cause, error) && read_comments(step, error);
}

static bool read_answer(Step *step, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    ApprovalPage page = {0};
    if (team_pull->state.approval &&
        !ask_list_approvals(team_pull->lead, &(ListApprovals){team_pull->state.approval - 1, .all = true},
                            &page, error))
        return false;
    const Approval *approval = page.approvals.len ? page.approvals.items : NULL;
    step->is_asking = approval && approval->state == APPROVAL_OPEN;
    if (!step->is_asking)
        hide_question(step->watch);
    if (!approval || step->is_asking || approval->state == APPROVAL_REJECTED)
        return true;
    if (approval->state == APPROVAL_APPROVED) {
        const char *id = arena_printf(team_pull->lead->arena, "answer %" PRId64, approval->id);
        char *advice =
            arena_take(team_pull->lead->arena,
                       text_clip(approval->feedback ? approval->feedback : "", LIMIT_COMMENT_BYTES));
        NewComment comment = {.text = g_strstrip(advice), .key = pull_feedback_key(team_pull, id)};
        if (*advice && !lead_add_comment(team_pull->lead, &comment, &(Comment){0}, error))
            return false;
        team_pull->state.attempts = 0;
        team_pull->state.counted_after = team_pull->team.team.comments;
    }
    team_pull->state.approval = 0;
    team_pull->state.subject = NULL;
    return team_pull_save(team_pull, (PullSet){0}, error) && read_comments(step, error);
}

/* The user is asked once about each failure. After a no, the watch goes on with everything else. */
static bool ask_once_per_failure(Step *step, const char *failure, const char *question, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    const char *subject = arena_printf(team_pull->lead->arena, "%s at %s", failure, team_pull->pull.commit);
    if (g_strcmp0(subject, team_pull->state.subject) == 0)
        return true;
    hide_question(step->watch);
    team_pull->state.subject = subject;
    Daemon notifier;
    notifier_start(team_pull->lead, &team_pull->team.charter, &team_pull->team, team_pull->team.host_key,
                   &notifier);
    step->is_asking = team_pull_save(team_pull, (PullSet){.question = question}, error);
    notifier_release(&notifier);
    return step->is_asking;
}

static bool ensure_compared(Step *step, GError **error)
{
    const char *tip;
    if (!step->has_compared && !team_pull_compare(&step->team_pull, step->result, &tip, &step->theirs, error))
        return false;
    return step->has_compared = true;
}

static const char *unmerged_target(const Step *step)
{
    const char *target = step->team_pull.state.merging;
    return target && !git_contains(&step->team_pull.project.git, step->result, target) ? target : NULL;
}

/* Resuming a run retries its failed task. In any other team, the reply reports the failure instead. */
static bool has_unfinished_work(const Step *step)
{
    const Team *team = &step->team_pull.team.team;
    LIST_EACH (comment, step->round)
        if (comment->status != TASK_COMPLETED && team->spec.one_run && team->outcome != OUTCOME_COMPLETED)
            return true;
    return is_round_open(step) && merge_is_due(&step->team_pull.branches);
}

static bool try_merge(Step *step, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    const char *target = unmerged_target(step);
    Parcel with = step->theirs.commit ? step->theirs : (Parcel){.commit = target, .new_base = target};
    MergeEnd end;
    if (step->theirs.commit)
        lead_note(team_pull->lead, "merging the commits that others have pushed to %s",
                  team_pull->pull.branch);
    if (!lead_merge(team_pull->lead, &team_pull->team, (MergeGoal){.with = with.commit ? &with : NULL},
                    prepare_wait_options(step->watch), &end, error) ||
        !check_wait_ended(step->watch, end.cause, error) || !team_pull_read_result(team_pull, error))
        return false;
    if (!with.commit ||
        !git_contains(&team_pull->project.git, team_pull->branches.result->commit, with.commit))
        return true;
    team_pull->state.attempts = 0;
    if (step->theirs.commit)
        team_pull->state.pushed = with.commit;
    return team_pull_save(team_pull, (PullSet){0}, error);
}

/* The attempt is counted first, so that a watcher that is killed again and again still asks the user. */
static bool attempt_to_finish(Step *step, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    const Team *team = &team_pull->team.team;
    bool resumes = team->spec.one_run && team->outcome != OUTCOME_COMPLETED && has_unfinished_work(step);
    team_pull->state.attempts++;
    step->has_acted = true;
    hide_question(step->watch);
    if (!team_pull_save(team_pull, (PullSet){0}, error))
        return false;
    if (!resumes)
        return try_merge(step, error);
    lead_note(team_pull->lead, "the fix did not get through; trying again");
    return lead_resume(team_pull->lead, (TeamResume){0}, false, &team_pull->team, error);
}

static bool retry_or_ask(Step *step, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    const Team *team = &team_pull->team.team;
    /* A run that the user has stopped is not started again without their approval. */
    bool was_stopped =
        team_pull->state.attempts && (team->outcome == OUTCOME_CANCELLED || team->counts.deferred);
    if (team_pull->state.attempts < MAX_FIXES && !was_stopped)
        return attempt_to_finish(step, error);
    const char *question =
        arena_printf(team_pull->lead->arena,
                     "The team's work for %s %s, so nothing was pushed. `lead result --team %s` has the "
                     "details. Try again?",
                     team_pull->pull.url, was_stopped ? "was stopped" : "has failed twice", team->spec.name);
    return ask_once_per_failure(
        step, arena_printf(team_pull->lead->arena, "%" PRId64 " tasks", team->counts.tasks), question, error);
}

/* The reply's key stays the same until the round is closed, so a restarted watcher never replies twice. */
static bool push_and_reply(Step *step, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    Watch *watch = step->watch;
    PullRequest request;
    step->has_acted = true;
    if (!git_contains(&team_pull->project.git, team_pull->state.pushed, step->result)) {
        if (!team_pull_update(team_pull, step->result, &request, error))
            return false;
        lead_note(team_pull->lead, "pushed %.12s to %s", step->result, team_pull->pull.branch);
    }
    if (is_round_open(step)) {
        PullReply reply = {team_pull->state.pushed, team_pull->state.merging ? team_pull->pull.base : NULL,
                           step->round};
        const char *key = arena_printf(team_pull->lead->arena, "%" PRId64 " %" PRId64 " %s",
                                       team_pull->team.team.created_at, team_pull->state.answered,
                                       team_pull->state.merging ? team_pull->state.merging : "");
        const char *text = watch->options->write_reply(team_pull->lead, &reply, error);
        if (!text || !forge_issue_comment_once(&team_pull->forge, team_pull->state.number, key, text, error))
            return false;
        lead_note(team_pull->lead, "replied on %s", team_pull->pull.url);
    }
    LIST_EACH (comment, step->round)
        team_pull->state.answered = comment->id;
    team_pull->state.merging = NULL;
    team_pull->state.attempts = 0;
    return team_pull_save(team_pull, (PullSet){.withdraws = true}, error);
}

static bool hand_out_feedback(Step *step, NewCommentList fresh, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    /* The fixes start from what others have pushed. If that fails the gates, the fixes may mend it. */
    if (!ensure_compared(step, error))
        return false;
    if (step->theirs.commit && !team_pull->state.attempts)
        return attempt_to_finish(step, error);
    LIST_EACH (given, fresh) {
        Comment comment;
        if (!lead_add_comment(team_pull->lead, given, &comment, error))
            return false;
        *LIST_PUSH(team_pull->lead->arena, &step->waiting) = comment.id;
        lead_note(team_pull->lead, "from %s: %s", given->source,
                  comment_headline(given, team_pull->lead->arena));
    }
    step->has_acted = true;
    hide_question(step->watch);
    /* A run merges the fixes by itself, which counts as the first attempt. Other teams start at 0. */
    team_pull->state.attempts = team_pull->team.team.spec.one_run;
    return team_pull_save(team_pull, (PullSet){.withdraws = true}, error) &&
           lead_hand_out_comments(team_pull->lead, step->waiting, NULL, &team_pull->team, error);
}

/*
 * Git tests for a conflict, because a forge also reports a draft, or a pull request that it is still
 * checking, as not mergeable.
 */
static bool look_for_conflict(Step *step, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    const char *target = NULL, *tip = NULL;
    GitOutput trial = {0};
    if (!team_pull->pull.is_mergeable &&
        (!pull_fetch_branch(&team_pull->forge, team_pull->pull.base, &target, error) ||
         !pull_fetch_branch(&team_pull->forge, team_pull->pull.branch, &tip, error)))
        return false;
    GitCall call = {GIT_WORDS("merge-tree", "--write-tree", tip, target), .allows_exit_1 = true};
    if (target && tip && !git_call(&team_pull->project.git, &call, &trial, error))
        return false;
    if (!trial.exited_1 || git_contains(&team_pull->project.git, step->result, target))
        return true;
    lead_note(team_pull->lead, "the pull request conflicts with %s; the team merges that branch",
              team_pull->pull.base);
    team_pull->state.merging = target;
    step->has_acted = true;
    return team_pull_save(team_pull, (PullSet){0}, error);
}

static bool take_next_action(Step *step, GError **error)
{
    TeamPull *team_pull = &step->team_pull;
    const Git *git = &team_pull->project.git;
    step->result = team_pull->branches.result->commit;
    bool has_work_to_push = is_round_open(step) || !git_contains(git, team_pull->state.pushed, step->result);
    if (has_work_to_push && !ensure_compared(step, error))
        return false;
    if (has_work_to_push && !step->theirs.commit && !unmerged_target(step) && !has_unfinished_work(step))
        return push_and_reply(step, error);
    /* Just after a push, the forge may still give the earlier commit, whose checks no longer matter. */
    bool is_forge_commit_stale = !g_str_equal(team_pull->pull.commit, team_pull->state.pushed) &&
                                 git_is_object_name(team_pull->pull.commit) &&
                                 git_contains(git, team_pull->state.pushed, team_pull->pull.commit);
    PullFeedback feedback;
    if (!pull_feedback_read(team_pull, step->known, !has_work_to_push && !is_forge_commit_stale,
                            step->watch->seen, &feedback, error))
        return false;
    if (feedback.fresh.len || step->waiting.len)
        return hand_out_feedback(step, feedback.fresh, error);
    if (has_work_to_push)
        return retry_or_ask(step, error);
    if (feedback.has_recovered) {
        team_pull->state.counted_after = team_pull->team.team.comments;
        if (!team_pull_save(team_pull, (PullSet){.withdraws = true}, error))
            return false;
        step->is_asking = false;
    }
    if (!look_for_conflict(step, error))
        return false;
    const char *question =
        arena_printf(team_pull->lead->arena, "After two fixes, these checks still fail on %s: %s. Try again?",
                     team_pull->pull.url, text_list_join(team_pull->lead->arena, feedback.exhausted));
    return step->has_acted || !feedback.exhausted.len ||
           ask_once_per_failure(step, "checks", question, error);
}

static bool take_step(Step *step, PullEnd *end, GError **error)
{
    Watch *watch = step->watch;
    TeamPull *team_pull = &step->team_pull;
    if (!team_pull_find(watch->lead, &watch->request, team_pull, error))
        return false;
    team_pull->forge = watch->login;
    team_pull->forge.arena = watch->lead->arena;
    if (!team_pull->state.number)
        return fail(error, ERROR_INVALID, "the team's pull request is no longer on the remote %s",
                    team_pull->forge.remote);
    if (!read_comments(step, error) || !wait_for_team(step, error) ||
        !pull_get(&team_pull->forge, team_pull->state.number, &team_pull->pull, error))
        return false;
    if (!team_pull->pull.is_open) {
        if (!team_pull_save(team_pull, (PullSet){.withdraws = true}, error))
            return false;
        *end = (PullEnd){arena_text(watch->arena, team_pull->pull.url), team_pull->pull.is_merged};
        return true;
    }
    return read_answer(step, error) && team_pull_read_result(team_pull, error) &&
           take_next_action(step, error) &&
           (step->has_acted || !step->is_asking || show_question(step, error));
}

static gboolean on_tick(void *data)
{
    *(bool *)data = true;
    return G_SOURCE_REMOVE;
}

/* Pauses grow while nothing happens. An event in the team, such as the user's answer, ends a pause. */
static void pause_watch(Watch *watch, const TeamView *team)
{
    int64_t end = clock_monotonic() + watch->pause;
    TeamView now = *team;
    watch->pause = MIN(watch->pause * 3 / 2, LONGEST_PAUSE);
    if (watch->deadline)
        end = MIN(end, watch->deadline);
    while (clock_monotonic() < end && (now.team.events == team->team.events || now.team.counts.in_progress)) {
        bool has_ticked = false;
        g_timeout_add((guint)CLAMP(end - clock_monotonic(), 0, SECOND), on_tick, &has_ticked);
        while (!has_ticked)
            g_main_context_iteration(NULL, TRUE);
        if (!team->team.id || !ask_team_get(watch->lead, &(TeamGet){0}, &now, NULL))
            now = *team;
    }
}

/*
 * An unreachable forge is retried without limit. Other errors get a few tries, because they may be races,
 * such as a push by someone else.
 */
static bool should_try_again(const GError *error, int errors_in_a_row)
{
    ErrorCode code = error_code(error);
    return code == ERROR_UNREACHABLE ||
           ((code == ERROR_FAILED || code == ERROR_CONFLICT) && errors_in_a_row < MAX_ERRORS_IN_A_ROW);
}

/* Each step has an arena of its own, because a watch may last for weeks. */
static bool run_steps(Watch *watch, PullEnd *end, GError **error)
{
    Lead *lead = watch->lead;
    for (int errors = 0; !end->url;) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) cause = NULL;
        Step step = {.watch = watch};
        lead->arena = arena;
        lead->host_key = NULL;
        if (watch->deadline && clock_monotonic() >= watch->deadline)
            return check_wait_ended(watch, WAIT_TIMED_OUT, error);
        errors = take_step(&step, end, &cause) ? 0 : errors + (error_code(cause) != ERROR_UNREACHABLE);
        if (cause && !should_try_again(cause, errors))
            return fail_with(error, &cause);
        if (cause)
            lead_note(lead, "%s; trying again", cause->message);
        if (step.has_acted && !cause)
            watch->pause = SHORTEST_PAUSE;
        else if (!end->url)
            pause_watch(watch, &step.team_pull.team);
    }
    return true;
}

/* Two watchers would each reply. Returns the lock's descriptor, or -1. */
static int lock_watch(const Lead *lead, const Team *team, GError **error)
{
    const char *folder = arena_printf(lead->arena, "%s/" HOME_WATCHERS, lead->home);
    const char *path = arena_printf(lead->arena, "%s/%" PRId64, folder, team->id);
    if (!file_is_locked(path))
        return folder_make(folder, error) ? file_lock(path, error) : -1;
    error_set(error, ERROR_CONFLICT, "another `lead pr --watch` follows the pull request of team %s",
              team->spec.name);
    return -1;
}

bool lead_watch_pull_request(Lead *lead, const PullWatchOptions *options, PullEnd *end, GError **error)
{
    const PullRequestOptions *given = &options->request;
    TeamPull team_pull;
    PullRequest request = {0};
    int64_t deadline = given->wait.timeout ? clock_monotonic() + given->wait.timeout : 0;
    *end = (PullEnd){0};
    g_auto(Descriptor) lock =
        team_pull_find(lead, given, &team_pull, error) ? lock_watch(lead, &team_pull.team.team, error) : -1;
    team_pull.forge.deadline = deadline;
    if (lock < 0 || !forge_log_in(&team_pull.forge, lead, error) ||
        (team_pull.state.number &&
         !pull_get(&team_pull.forge, team_pull.state.number, &team_pull.pull, error)))
        return false;
    bool has_edits = given->title || given->base || given->is_draft;
    if ((!team_pull.state.number || (team_pull.pull.is_open && has_edits)) &&
        !lead_pull_request(lead, given, &request, error))
        return false;
    if (request.url || team_pull.pull.is_open)
        lead_note(lead, "watching %s; Ctrl-C stops only the watching",
                  request.url ? request.url : team_pull.pull.url);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Watch watch = {
        lead,
        lead->arena,
        options,
        .request = {team_pull.forge.remote, .creates = true, .wait = given->wait, .write = given->write},
        .login = team_pull.forge,
        .deadline = deadline,
        .seen = seen,
        .pause = SHORTEST_PAUSE};
    bool has_ended = run_steps(&watch, end, error);
    lead->arena = watch.arena;
    lead->host_key = NULL;
    hide_question(&watch);
    return has_ended;
}
