/* Merging a team's work, and opening its pull request. */
#include "lead/ops/merge.h"
#include "lead/cli/flags.h"
#include "lead/cli/follow.h"
#include "lead/cli/question.h"
#include "lead/ops/comment.h"
#include "lead/ops/team.h"
#include "lead/plans/write_back.h"
#include "lead/render/listing.h"
#include "lead/render/report/pull_request.h"
#include "lead/render/report/write.h"

static WaitOptions wait_options(const FollowOptions *options)
{
    return (WaitOptions){.until.or_blocked = !question_is_possible() && !options->wait_when_blocked,
                         .timeout = options->timeout};
}

static bool run_merge(Invocation *cli, GError **error)
{
    MergeGoal goal = {flag_text(cli, "into"), .squashes = flag_is_set(cli, "squash"),
                      .message = flag_text(cli, "message")};
    if (goal.message && !goal.squashes)
        return fail(error, ERROR_INVALID, "--message is for the commit that --squash makes; add --squash");
    if (goal.message && !text_or_input(cli, &goal.message, LIMIT_COMMAND_BYTES, error))
        return false;
    if (goal.message && !*(goal.message = g_strstrip(arena_text(cli->arena, goal.message))))
        return fail(error, ERROR_INVALID,
                    "--message is empty; without it, the commit gets a summary of the work");
    FollowOptions options;
    TeamView team;
    IntList waiting = {0};
    if (!follow_flags_read(cli, &options, error) || !lead_get_team(cli->lead, &team, error) ||
        !lead_waiting_comments(cli->lead, &waiting, error))
        return false;
    if (waiting.len)
        lead_note(cli->lead,
                  "This merge does not address the %zu waiting comment%s; `%s` hands out comments.",
                  waiting.len, waiting.len == 1 ? "" : "s", lead_hint(cli->lead, "resume"));
    MergeEnd end;
    Report report;
    if (!lead_merge(cli->lead, &team, goal, wait_options(&options), &end, error))
        return false;
    write_back_end(write_back_begin(cli->lead, &team), true);
    ReportScope scope = {
        .settled = end.cause == WAIT_REACHED, .into = end.is_merged ? goal.into : NULL, .gained = end.gained};
    if (!report_compute(cli->lead, &team, &scope, &report, error) ||
        !report_write(cli->lead, &cli->screen, &report, FORMAT_TEXT, options.report_path, error))
        return false;
    if (end.cause != WAIT_REACHED)
        cli->status = end.cause == WAIT_BLOCKED ? STATUS_BLOCKED : STATUS_TIMEOUT;
    else
        cli->status = end.is_merged && report.branch ? STATUS_DONE : STATUS_FAILED;
    return true;
}

static bool watch_pr(Invocation *cli, const PullRequestOptions *options, GError **error)
{
    PullEnd end;
    if (!lead_watch_pull_request(cli->lead, &(PullWatchOptions){*options, pull_reply_write}, &end, error))
        return false;
    screen_outcome(&cli->screen, &PULL_END_TYPE, &end, "%s was %s.", end.url,
                   end.merged ? "merged" : "closed");
    return true;
}

static bool run_pr(Invocation *cli, GError **error)
{
    FollowOptions follow;
    if (!follow_flags_read(cli, &follow, error))
        return false;
    PullRequestOptions options = {
        .remote = flag_text(cli, "remote"),
        .base = flag_text(cli, "base"),
        .title = flag_text(cli, "title"),
        .creates = flag_is_set(cli, "create") || flag_is_set(cli, "watch"),
        .is_draft = flag_is_set(cli, "draft"),
        .wait = wait_options(&follow),
        .write = pull_request_write,
    };
    if (flag_is_set(cli, "watch"))
        return watch_pr(cli, &options, error);
    PullRequest request;
    if (!lead_pull_request(cli->lead, &options, &request, error))
        return false;
    if (options.is_draft && !options.creates)
        screen_note("nothing was pushed; --create opens the draft");
    if (cli->screen.json || request.url)
        screen_outcome(&cli->screen, &PULL_REQUEST_TYPE, &request, "%s", request.url ? request.url : "");
    else
        screen_content(&cli->screen, arena_printf(cli->arena, "%s\n\n%s", request.title, request.body));
    return true;
}

const Command MERGE_COMMANDS[] = {
    {
        .name = "merge",
        .summary = "Merge the accepted work into the branch squad/TEAM",
        .details = "The gates run on the result, and a conflict becomes a task for the member that wrote the "
                   "latest work. Nothing is merged past a review that did not approve. An archived team is "
                   "reopened for the merge alone.",
        .example =
            "lead merge\nlead merge --into main\nlead merge --into main --squash --message 'Add pause'",
        .groups = {OPTIONS({"into", "BRANCH", "Also bring this branch of yours up to the result", 0},
                           {"squash", NULL, "Make one commit of the team's work", 0},
                           {"message", "TEXT",
                            "The message of that commit (a summary of the work); - for standard input", 0}),
                   &FOLLOW_OPTIONS},
        .run = run_merge,
    },
    {
        .name = "pr",
        .summary = "Write, open or follow the pull request for the team's branch",
        .details = "It prints the title and then the body, and pushes nothing without --create or --watch. "
                   "It never merges. "
                   "Forgejo needs FORGEJO_URL and FORGEJO_TOKEN, and Gitea GITEA_URL and GITEA_TOKEN, unless "
                   "git has a login "
                   "for the remote. GitHub needs GH_TOKEN or a login in gh.",
        .example = "lead pr\nlead pr --create --base develop\nlead pr --watch",
        .groups = {OPTIONS(
            {"create", NULL, "Push the branch, open or update the pull request, and print its address", 0},
            {"watch", NULL,
             "Also have the team fix failed checks, comments and conflicts, until the request is closed", 0},
            {"title", "TEXT", "The request's title (made from the goal)", 0},
            {"draft", NULL, "Open the request as a draft", 0},
            {"remote", "NAME", "Where to push (origin)", 0},
            {"base", "BRANCH", "What to merge into (the branch that the team started from)", 0},
            {"timeout", "DURATION", "Watch no longer than this: exit 5", 0}, ON_BLOCKED_OPTION)},
        .run = run_pr,
    },
    {0},
};
