/* A repository's backlog. */
#include "lead/render/backlog.h"

#include <inttypes.h>

#include "lead/cli/flags.h"
#include "lead/cli/proposal.h"
#include "lead/cli/question.h"
#include "lead/ops/backlog/items.h"
#include "lead/ops/backlog/run.h"
#include "lead/ops/backlog/sources.h"
#include "lead/render/report/pull_request.h"

static const OptionGroup RUN_OPTIONS = {
    .options =
        (const Option[]){
            {"blueprint", "BLUEPRINT", "Run every item with this blueprint, instead of choosing one for each",
             0},
            {"jobs", "N", "How many items may run at once (4 for each host)", 0},
            {"into", "BRANCH", "Land on this branch of yours, instead of squad/backlog", 0},
            {"pr", NULL, "Push each item's branch and open a pull request, instead of landing it", 0},
            {"remote", "NAME", "The remote whose forge has the pull requests and the issues (origin)", 0},
            {"watch", NULL, "Keep running, and take new items and newly labelled issues", 0},
            {"issues", "LABEL", "First add the issues with this label. --watch then looks for no other label",
             0},
            {"every", "DURATION", "How often --watch looks for issues (1m)", 0},
            {"base", "BRANCH", "The branch to follow, or to open pull requests for (the one checked out)", 0},
            {"budget", "BUDGET",
             "What all items together may spend before you are asked, as in 2Mtok or 5usd", 0},
            {"timeout", "DURATION", "Cancel an item's team after this long", 0},
            {0},
        },
    .record = &RUN_SETTINGS_TYPE,
    .omitted = (const char *const[]){"detach", "report", "display", "check", "config", "fail_on", "schedule",
                                     "alert_on", "keep_audits", "paths", "issue", "plan_file", "sub_plan",
                                     "aa_ma", NULL},
};

static bool add_text_item(Invocation *cli, const char *text, GError **error)
{
    BacklogItem item;
    if (!text_or_input(cli, &text, LIMIT_ITEM_BYTES, error) ||
        !lead_backlog_add(cli->lead, text, &item, error))
        return false;
    screen_outcome(&cli->screen, &BACKLOG_ITEM_TYPE, &item, "Added item %" PRId64 ": %s", item.id,
                   item.spec.title);
    return true;
}

static bool add_issues(Invocation *cli, const char *label, ItemsAdded *added, GError **error)
{
    TextList skipped = {0};
    IssueSource source = {flag_text(cli, "remote"), label, .may_wait = true};
    bool were_added = lead_backlog_add_issues(cli->lead, &source, added, &skipped, error);
    lead_notes(cli->lead, skipped);
    return were_added;
}

static bool print_added(Invocation *cli, const ItemsAdded *added, GError **error)
{
    BacklogItemList all = {0}, items = {0};
    if (!lead_backlog_list(cli->lead, &(Backlog){0}, &all, error))
        return false;
    LIST_EACH (item, all)
        if (item->id >= added->first && item->id < added->first + added->count)
            *LIST_PUSH(cli->arena, &items) = *item;
    screen_list(&cli->screen, &BACKLOG_ITEM_FORMAT, &items, "Nothing is new, so no item was added.");
    if (items.len)
        screen_say(&cli->screen, "Added %s. `lead backlog run` starts the work.",
                   arena_take(cli->arena, count_describe(added->count, "item")));
    return true;
}

static bool run_add(Invocation *cli, GError **error)
{
    const char *text = invocation_word(cli, 0), *file = flag_text(cli, "file"),
               *label = flag_text(cli, "issues");
    if ((text != NULL) + (file != NULL) + (label != NULL) != 1)
        return fail(error, ERROR_INVALID, "give one of TEXT, --file PLAN and --issues LABEL");
    if (text)
        return add_text_item(cli, text, error);
    ItemsAdded added;
    return (file ? lead_backlog_add_plan(cli->lead, file, &added, error)
                 : add_issues(cli, label, &added, error)) &&
           print_added(cli, &added, error);
}

static bool run_list(Invocation *cli, GError **error)
{
    Backlog backlog;
    BacklogItemList items = {0};
    if (!lead_backlog_list(cli->lead, &backlog, &items, error))
        return false;
    backlog_print(&cli->screen, &backlog, items, cli->arena);
    return true;
}

static bool apply_item_operation(Invocation *cli,
                                 bool (*operation)(Lead *, int64_t, BacklogItem *, GError **),
                                 const char *verb, GError **error)
{
    int64_t id;
    BacklogItem item;
    if (!id_parse(invocation_word(cli, 0), &id, error) || !operation(cli->lead, id, &item, error))
        return false;
    screen_outcome(&cli->screen, &BACKLOG_ITEM_TYPE, &item, "%s item %" PRId64 ": %s", verb, id,
                   item.spec.title);
    return true;
}

static bool run_retry(Invocation *cli, GError **error)
{
    return apply_item_operation(cli, lead_backlog_retry, "Queued", error);
}

static bool run_cancel(Invocation *cli, GError **error)
{
    return apply_item_operation(cli, lead_backlog_cancel, "Cancelled", error);
}

static ExitStatus backlog_exit_status(const Backlog *backlog, BacklogItemList items)
{
    ExitStatus status = backlog->open || backlog->queue.follow_notice ? STATUS_FAILED : STATUS_DONE;
    LIST_EACH (item, items) {
        if (item->blocked)
            return STATUS_BLOCKED;
        status = item->state == BACKLOG_FAILED ? STATUS_FAILED : status;
    }
    return status;
}

/* The report is printed even if the run has failed, unless the broker is the cause. */
static bool work_and_report(Invocation *cli, const BacklogOptions *options, bool is_quiet, GError **error)
{
    Backlog backlog;
    BacklogItemList items = {0};
    if (is_quiet && !options->watches)
        cli->lead->frontend.note = NULL;
    bool succeeded = lead_backlog_run(cli->lead, options, error);
    if (!succeeded && error_exit_status(*error) == STATUS_BROKER)
        return false;
    if (!lead_backlog_list(cli->lead, &backlog, &items, succeeded ? error : NULL))
        return false;
    cli->status = backlog_exit_status(&backlog, items);
    if (cli->status != STATUS_DONE || !is_quiet)
        backlog_print(&cli->screen, &backlog, items, cli->arena);
    return succeeded;
}

static bool run_backlog(Invocation *cli, GError **error)
{
    SettingsLayer flags;
    TeamSettings jobs = {0};
    PullRequestOptions pull_requests = {
        .remote = flag_text(cli, "remote"), .creates = true, .write = pull_request_write};
    if (!run_flags_read(cli, &flags, error) ||
        !flag_field(cli, "jobs", &TEAM_SETTINGS_TYPE, "max_workers", &jobs, error))
        return false;
    BacklogOptions options = {.flags = &flags,
                              .blueprint = flag_text(cli, "blueprint"),
                              .into = flag_text(cli, "into"),
                              .pull_requests = flag_is_set(cli, "pr") ? &pull_requests : NULL,
                              .jobs = jobs.max_workers,
                              .watches = flag_is_set(cli, "watch"),
                              .remote = flag_text(cli, "remote")};
    options.labels = option_texts(&cli->arguments, "issues");
    if (!flag_duration(cli, "every", &options.every, error))
        return false;
    LIST_EACH (label, options.labels)
        if (!flags.values.run.dry_run && !add_issues(cli, *label, &(ItemsAdded){0}, error))
            return false;
    RunDraft draft;
    if (!lead_backlog_propose(cli->lead, &options, &draft, error))
        return false;
    const RunSettings *run = &draft.preferences.all.run;
    options.waits_for_user = run->on_blocked == ON_BLOCKED_WAIT || question_is_possible();
    if (run->dry_run)
        return run_print_preview(cli, &draft);
    Backlog backlog;
    if (!lead_backlog_list(cli->lead, &backlog, &(BacklogItemList){0}, error))
        return false;
    /* With no item to start, there is nothing to propose. */
    if (!backlog.open && !options.watches && !run->yes)
        return run_list(cli, error);
    return run_confirm_sample(cli, &draft, "Work through the backlog with teams like this one?", error) &&
           work_and_report(cli, &options, run->quiet, error);
}

const Command BACKLOG_COMMANDS[] = {
    {
        .name = "backlog add",
        .arguments = "[TEXT]",
        .summary = "Add work to this repository's backlog",
        .details = "TEXT, which may be `-` for standard input, is the goal of one item. A plan or a label "
                   "gives an item "
                   "for each open step or issue, and adding it again adds only what is new.",
        .example = "lead backlog add 'Fix the retry loop in src/client.py'\n"
                   "lead backlog add --file TODO.md\nlead backlog add --issues squad",
        .groups = {OPTIONS(
            {"file", "PLAN", "Add the open steps of this plan, in their order", 0},
            {"issues", "LABEL", "Add the open issues that someone with write access gave this label", 0},
            {"remote", "NAME", "The remote whose forge has the issues (origin)", 0})},
        .run = run_add,
    },
    {
        .name = "backlog run",
        .arguments = "[-- ARGV...]",
        .summary = "Give each item a run, and land the work that passes the gates",
        .details =
            "Several items run at once, under one proposal and one budget. The gates run on finished "
            "items together, and each item lands as one commit. An item that fails with the others goes back "
            "to its "
            "team. If this command is killed, the teams go on, and running it again continues the work.",
        .example = "lead backlog run --gate 'make test' --budget 20usd\n"
                   "lead backlog run --into main --blueprint solo --yes\n"
                   "lead backlog run --pr --watch",
        .groups = {&RUN_OPTIONS, &TEAM_OPTIONS, &MEMBER_OPTIONS, &MODEL_OPTIONS, &TRUST_OPTIONS},
        .most_used =
            "blueprint jobs into pr watch agent model yes dry-run gate=COMMAND budget hosts=HOST,...",
        .run = run_backlog,
    },
    {
        .name = "backlog list",
        .summary = "Show what has landed, what it cost, and what needs you",
        .example = "lead backlog list",
        .run = run_list,
    },
    {
        .name = "backlog retry",
        .arguments = "ID",
        .summary = "Queue a failed or cancelled item again, for a new team",
        .details = "An item that is stuck behind a failed or cancelled item stops waiting for that item.",
        .example = "lead backlog retry 3",
        .run = run_retry,
    },
    {
        .name = "backlog cancel",
        .arguments = "ID",
        .summary = "Take an item out of the backlog, and cancel its team",
        .example = "lead backlog cancel 3",
        .run = run_cancel,
    },
    {0},
};
