#include "lead/ops/backlog/run.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/timeout.h"
#include "client/identity.h"
#include "lead/core/describe.h"
#include "lead/ops/backlog/items.h"
#include "lead/ops/backlog/pass.h"
#include "lead/ops/backlog/sources.h"
#include "lead/ops/code/user_branch.h"
#include "lead/ops/host.h"
#include "schemas/budget.h"

/* Changes to the user's branches and to local hosts raise no event, so a pass is made at least this often. */
#define POLL_INTERVAL (2 * SECOND)
#define DEFAULT_ISSUE_INTERVAL MINUTE
#define FORGE_RETRY_INTERVAL (20 * SECOND)

enum {
    JOBS_FOR_EACH_HOST = 4,
    MAX_FAILED_PASSES = 3,
};

/* None of this state needs to survive a restart. It only saves work, and keeps notes from being repeated. */
typedef struct {
    Pass start; /* what every pass begins with */
    int64_t jobs;
    const char *budget;
    bool has_begun;
    GHashTable *notes;       /* the last note on each subject */
    GHashTable *noted_items; /* the ids of the items that were open at their last note */
    GError *failure;         /* the first error of this pass */
    int64_t next_issue_poll_at, next_forge_try_at;
    int64_t wait_call; /* the pending request for a change; 0 if there is none, and -1 if it has failed */
} Runner;

static bool is_branch(const Project *project, const char *name)
{
    return user_branch_tip(project, name, NULL) != NULL;
}

/*
 * The user may check out another branch while a backlog is under way. The target keeps following the earlier
 * branch until that branch has all of the target's work.
 */
static bool choose_branch_to_follow(Pass *pass, const char *given, GError **error)
{
    const Project *project = &pass->project;
    const char *earlier_branch = pass->backlog.queue.follows, *checked_out = project->code.branch;
    const char *earlier_branch_tip = earlier_branch ? project_commit(project, earlier_branch) : NULL;
    const char *tip = pass->target ? user_branch_tip(project, pass->target, NULL) : NULL;
    bool is_under_way = tip && earlier_branch_tip && !git_contains(&project->git, earlier_branch_tip, tip);
    LIST_EACH (item, pass->items)
        is_under_way |= item->state == BACKLOG_RUNNING || item->state == BACKLOG_LANDING;
    bool is_on_target = checked_out && g_strcmp0(checked_out, pass->target) == 0;
    pass->follows = !given && earlier_branch_tip && (is_under_way || is_on_target) ? earlier_branch
                    : checked_out                                                  ? checked_out
                                                                                   : project->code.base;
    return pass->target || is_branch(project, pass->follows) ||
           fail(error, ERROR_INVALID,
                "--pr needs a branch to merge into; check one out, or name it with --base");
}

static bool read_backlog(Pass *pass, GError **error)
{
    pass->items = (BacklogItemList){0};
    return ask_backlog_get(pass->lead, &(BacklogGet){.repository = pass->repository}, &pass->backlog,
                           error) &&
           lead_collect(pass->lead, OP_LIST_ITEMS,
                        &(ListItems){pass->repository, .open = true, .brief = true}, &pass->items, error);
}

static bool read_tips(Pass *pass, GError **error)
{
    const Project *project = &pass->project;
    pass->tip = pass->target ? user_branch_tip(project, pass->target, pass->follows ? NULL : error) : NULL;
    pass->user_tip = pass->follows ? project_commit(project, pass->follows) : NULL;
    bool user_has_all =
        pass->user_tip &&
        (!pass->tip || git_contains(&project->git, pass->user_tip, pass->tip) ||
         (!g_strcmp0(pass->tip, pass->backlog.queue.followed) && !stack_user_has_dropped_items(pass)));
    pass->base = user_has_all ? pass->user_tip : pass->tip;
    if (!pass->base && pass->follows)
        error_set(error, ERROR_NOT_FOUND, "the branch %s, which the backlog follows, is gone", pass->follows);
    return pass->base != NULL;
}

static bool runner_open(Lead *lead, const BacklogOptions *options, Runner *runner, GError **error)
{
    Pass *pass = &runner->start;
    *runner =
        (Runner){.start = {.lead = lead, .options = options, .repository = backlog_repository(lead, error)}};
    RunDraft draft;
    if (!pass->repository || !run_draft_open(lead, NULL, options->flags, &draft, error))
        return false;
    const Settings *settings = &draft.preferences.all;
    if (options->into && options->pull_requests)
        return fail(error, ERROR_INVALID, "--into and --pr are two places for the work; give one");
    if (options->into && draft.preferences.flags.team.base)
        return fail(error, ERROR_INVALID,
                    "with --into, items start from that branch, so --base does not apply");
    TextList hosts;
    if (!project_examine(lead->directory, settings->team.base, &pass->project, lead->arena, error) ||
        !hosts_resolve(&draft.input.hosts, settings->member.hosts, &hosts, lead->arena, error) ||
        !read_backlog(pass, error))
        return false;
    runner->jobs = options->jobs ? options->jobs : JOBS_FOR_EACH_HOST * (int64_t)hosts.len;
    runner->budget = settings->team.budget;
    /* Git cannot have both `squad` and `squad/backlog`. */
    const char *default_target = is_branch(&pass->project, "squad") ? "squad-backlog" : "squad/backlog";
    pass->target = options->pull_requests ? NULL : options->into ? options->into : default_target;
    return (options->into || choose_branch_to_follow(pass, settings->team.base, error)) &&
           read_tips(pass, error);
}

static const char *describe_target(const Pass *pass)
{
    Arena *arena = pass->lead->arena;
    if (!pass->target)
        return arena_printf(arena, "Each item's branch is pushed, and becomes a pull request for %s.",
                            pass->follows);
    return pass->follows
               ? arena_printf(arena,
                              "Items that pass together land on %s, one commit each. That branch "
                              "follows %s, which stays as it is.",
                              pass->target, pass->follows)
               : arena_printf(arena, "Items that pass together land on your branch %s, one commit each.",
                              pass->target);
}

bool lead_backlog_propose(Lead *lead, const BacklogOptions *options, RunDraft *draft, GError **error)
{
    Runner runner;
    const Pass *pass = &runner.start;
    if (!runner_open(lead, options, &runner, error))
        return false;
    runner.start.is_proposal = true;
    BacklogItem sample = {.spec.title = "Implement the next item"};
    LIST_EACH (item, pass->items)
        if (!sample.id && item->state == BACKLOG_QUEUED &&
            !ask_item_get(lead, &(ItemGet){pass->repository, item->id}, &sample, error))
            return false;
    if (!pass_draft_item(pass, &sample, pass_base_name(pass), draft, error))
        return false;
    draft->request.spec.name = sample.id ? draft->request.spec.name : "item";
    g_autofree char *count = count_describe(pass->backlog.open, "open item");
    run_draft_explain(
        lead, draft, "The backlog has %s. Each item gets a team %s, and they run %" PRId64 " at a time.",
        count, options->blueprint ? "from this blueprint" : "that is chosen for its text, as this one was",
        runner.jobs);
    run_draft_explain(lead, draft, "%s", describe_target(pass));
    TextList labels = options->labels.len ? options->labels : pass->backlog.labels;
    if (options->watches && labels.len)
        run_draft_explain(lead, draft, "Each issue that a writer gives the label %s becomes an item too.",
                          arena_take(lead->arena, texts_describe(labels, " or ", labels.len)));
    if (runner.budget)
        run_draft_explain(lead, draft, "The budget of %s is for all items together.", runner.budget);
    else
        run_draft_explain(lead, draft,
                          "There is no limit on what the items spend; --budget sets one for all.");
    return true;
}

/* Tells the user, unless this was the last note on the subject. A NULL text only forgets that note. */
static void note_once(Runner *runner, const char *subject, const char *text)
{
    if (text && g_strcmp0(g_hash_table_lookup(runner->notes, subject), text) != 0)
        lead_note(runner->start.lead, "%s", text);
    if (text)
        g_hash_table_insert(runner->notes, g_strdup(subject), g_strdup(text));
    else
        g_hash_table_remove(runner->notes, subject);
}

/*
 * Notes a step's error, and keeps the first error of the pass. A failed step holds up no other step, and the
 * next pass tries it again. `cause` is NULL after a success, and this function owns it.
 */
static void record_step_result(Runner *runner, const char *step, GError *cause)
{
    if (cause)
        g_prefix_error(&cause, "%s: ", step);
    note_once(runner, step, cause ? cause->message : NULL);
    if (runner->failure)
        g_clear_error(&cause);
    else
        runner->failure = cause;
}

static bool try_step(Runner *runner, Pass *pass, const char *name, bool (*step)(Pass *, GError **))
{
    GError *cause = NULL;
    bool succeeded = step(pass, &cause);
    record_step_result(runner, name, cause);
    return succeeded;
}

static bool try_item_step(Runner *runner, Pass *pass, BacklogItem *item,
                          bool (*step)(Pass *, BacklogItem *, GError **))
{
    GError *cause = NULL;
    const char *name = arena_printf(pass->lead->arena, "item %" PRId64, item->id);
    bool succeeded = step(pass, item, &cause);
    record_step_result(runner, name, cause);
    return succeeded;
}

static void note_item(Runner *runner, const BacklogItem *item)
{
    Arena *arena = runner->start.lead->arena;
    const char *state = item->blocked ? "waits for you" : enum_name(&ITEM_STATE_TYPE, item->state);
    const char *detail = item->pr ? item->pr : item->reason ? item->reason : item->spec.title;
    const char *next = item->blocked ? arena_printf(arena, " (%s)", item_next_command(item, arena)) : "";
    note_once(runner, arena_printf(arena, "%" PRId64, item->id),
              arena_printf(arena, "item %" PRId64 " %s%s: %s", item->id, state, next,
                           arena_take(arena, text_for_line(detail))));
}

static void note_changes(Runner *runner, const Pass *pass)
{
    g_autoptr(GHashTable) ended = runner->noted_items;
    runner->noted_items = g_hash_table_new(NULL, NULL);
    LIST_EACH (item, pass->items) {
        g_hash_table_remove(ended, GINT_TO_POINTER(item->id));
        if (item->state == BACKLOG_QUEUED)
            continue;
        g_hash_table_add(runner->noted_items, GINT_TO_POINTER(item->id));
        note_item(runner, item);
    }
    g_autoptr(GList) ids = g_hash_table_get_keys(ended);
    BacklogItem item;
    for (const GList *id = ids; id; id = id->next)
        if (ask_item_get(pass->lead, &(ItemGet){pass->repository, GPOINTER_TO_INT(id->data)}, &item, NULL))
            note_item(runner, &item);
    TextList notices = backlog_notices(&pass->backlog, pass->lead->arena);
    LIST_EACH (notice, notices)
        note_once(runner, *notice, *notice);
}

/* Keeps the team's local host running. One answer about the common budget holds for every team. */
static bool supervise_item_team(Pass *pass, BacklogItem *item, GError **error)
{
    Lead *lead = pass->lead;
    ApprovalList approvals = {0};
    lead_pin_team(lead, item->team_id);
    if (!lead_revive_chosen_host(lead, error))
        return false;
    pass->is_busy |= !item->blocked || pass->options->waits_for_user;
    if (!item->blocked)
        return true;
    /*
     * The budget is read after the approvals, so that no approval is answered from a budget older than
     * itself.
     */
    Backlog now;
    if (!lead_collect(lead, OP_LIST_APPROVALS, &(ListApprovals){0}, &approvals, error) ||
        !ask_backlog_get(lead, &(BacklogGet){.repository = pass->repository}, &now, error))
        return false;
    bool has_budget_left = now.allowance && now.allowance->granted && !budget_is_used_up(now.allowance);
    LIST_EACH (approval, approvals) {
        /* An agent goes on by itself when its question is not answered. */
        pass->is_busy |= approval->question == QUESTION_AGENT;
        if (approval->question == QUESTION_BUDGET && approval->scope == BUDGET_TEAM && has_budget_left &&
            !ask_approval_decide(lead, &(ApprovalDecide){.id = approval->id, .approve = true}, NULL, error))
            return false;
    }
    return true;
}

static void start_items(Runner *runner, Pass *pass)
{
    int64_t free_slots = runner->jobs;
    LIST_EACH (item, pass->items)
        free_slots -= item->state == BACKLOG_RUNNING && !item->blocked;
    bool is_budget_used_up = pass->backlog.allowance && budget_is_used_up(pass->backlog.allowance);
    /* On a broken base, the gates would refuse any work. */
    if (is_budget_used_up || g_strcmp0(pass->base, pass->backlog.queue.broken) == 0)
        return;
    /* The loop ends at the first error, because its cause would keep the other items from starting too. */
    LIST_EACH (item, pass->items)
        if (item->state == BACKLOG_QUEUED && !item->waits_for.len &&
            (free_slots-- <= 0 || !try_item_step(runner, pass, item, item_start)))
            break;
}

/*
 * Returns the value of `followed` for a target that begins to follow another of the user's branches. The
 * commits up to that one belong to the earlier branch, and are not carried over.
 */
static const char *find_followed_commit(const Pass *pass)
{
    const MergeQueue *queue = &pass->backlog.queue;
    if (!pass->tip || !queue->follows || g_strcmp0(queue->target, pass->target) != 0)
        return NULL;
    const char *last = project_commit(&pass->project, queue->follows);
    return last && git_contains(&pass->project.git, last, pass->tip) ? pass->tip : queue->followed;
}

/* A new run retries what an earlier run gave up on, because the user may have fixed the cause outside git. */
static bool begin_run(const Runner *runner, Pass *pass, GError **error)
{
    MergeQueue *queue = &pass->backlog.queue;
    if (g_strcmp0(queue->target, pass->target) != 0 || g_strcmp0(queue->follows, pass->follows) != 0) {
        const char *followed = find_followed_commit(pass);
        *queue = (MergeQueue){.version = queue->version,
                              .target = pass->target,
                              .follows = pass->follows,
                              .followed = followed,
                              .left_behind = followed,
                              .gate_team = queue->gate_team};
    }
    if (queue->broken)
        queue->failure = NULL;
    queue->broken = queue->unfollowed = queue->notice = queue->follow_notice = NULL;
    BacklogUpdate update = {pass->repository, .queue = queue};
    const char *declared_budget = pass->backlog.allowance ? pass->backlog.allowance->declared : NULL;
    if (!declared_budget || g_strcmp0(declared_budget, runner->budget) != 0)
        update.budget = runner->budget ? runner->budget : "";
    return ask_backlog_update(pass->lead, &update, &pass->backlog, error) && read_tips(pass, error) &&
           stack_find_landed(pass, error) && stack_find_rewritten(pass, error);
}

static bool comment_on_issue(Pass *pass, BacklogItem *item, GError **error)
{
    return backlog_comment_on_issue(pass->lead, item, pass->target, error) &&
           pass_update_item(pass, item, (ItemUpdate){.reported = true}, error);
}

static void add_new_issues(Runner *runner, const Pass *pass)
{
    const BacklogOptions *options = pass->options;
    TextList labels = options->labels.len ? options->labels : pass->backlog.labels, skipped = {0};
    LIST_EACH (label, labels) {
        GError *cause = NULL;
        lead_backlog_add_issues(pass->lead, &(IssueSource){options->remote, .label = *label},
                                &(ItemsAdded){0}, &skipped, &cause);
        record_step_result(runner, arena_printf(pass->lead->arena, "the issues with the label %s", *label),
                           cause);
    }
    LIST_EACH (sentence, skipped)
        note_once(runner, *sentence, *sentence);
    runner->next_issue_poll_at =
        clock_monotonic() + (options->every ? options->every : DEFAULT_ISSUE_INTERVAL);
}

/* A forge that has failed is left alone for a while, unless the run is about to end. */
static void sync_with_forge(Runner *runner, Pass *pass)
{
    const BacklogOptions *options = pass->options;
    if (clock_monotonic() < runner->next_forge_try_at && (pass->is_busy || options->watches))
        return;
    bool succeeded = true;
    LIST_EACH (item, pass->items) {
        if (!pass->target && item_can_land(item))
            succeeded &= try_item_step(runner, pass, item, item_open_pull_request);
        if (item->unreported)
            succeeded &= try_item_step(runner, pass, item, comment_on_issue);
    }
    if (options->watches && clock_monotonic() >= runner->next_issue_poll_at)
        add_new_issues(runner, pass);
    if (!succeeded)
        runner->next_forge_try_at = clock_monotonic() + FORGE_RETRY_INTERVAL;
}

static void take_steps(Runner *runner, Pass *pass)
{
    LIST_EACH (item, pass->items) {
        if (item->state == BACKLOG_RUNNING)
            try_item_step(runner, pass, item, supervise_item_team);
        else if (item->state == BACKLOG_LANDING && !item->work.result)
            try_item_step(runner, pass, item, item_collect);
    }
    if (pass->target)
        try_step(runner, pass, "the merge queue", queue_advance);
    LIST_EACH (item, pass->items)
        if (item->state == BACKLOG_LANDING && item->work.setback)
            try_item_step(runner, pass, item, item_send_back);
    start_items(runner, pass);
    sync_with_forge(runner, pass);
}

static void on_change(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    Runner *runner = data;
    /* After an error the wait lasts its whole interval, so that an absent broker is not polled in a loop. */
    runner->wait_call = error ? -1 : 0;
}

/* The broker holds a waiting request until the backlog changes, so a pending request is reused. */
static void wait_for_change(Runner *runner, int64_t seen_revision)
{
    Client *client = runner->start.lead->client;
    if (runner->wait_call <= 0)
        runner->wait_call =
            client_send(client, OP_BACKLOG_GET, &(BacklogGet){runner->start.repository, some(seen_revision)},
                        on_change, runner);
    g_auto(Timeout) timeout = {.limit = POLL_INTERVAL};
    while ((runner->wait_call || runner->failure) && timeout_wait(&timeout))
        continue;
}

/* Makes one pass, and then waits for a reason to make another. Returns whether the backlog is idle. */
static bool make_pass(Runner *runner)
{
    Lead *lead = runner->start.lead;
    Pass pass = runner->start;
    pass.project.git.arena = lead->arena;
    GError *cause = NULL;
    bool has_read_state = read_backlog(&pass, &cause) && read_tips(&pass, &cause);
    int64_t seen_revision = pass.backlog.revision;
    if (has_read_state && (runner->has_begun || (runner->has_begun = begin_run(runner, &pass, &cause)))) {
        note_changes(runner, &pass);
        take_steps(runner, &pass);
    }
    Backlog now = {0};
    /* Another machine's broker cannot be started from here, but it may well come back. */
    if (!cause)
        ask_backlog_get(lead, &(BacklogGet){.repository = pass.repository}, &now, &cause);
    pass.is_busy |= cause && error_code(cause) == ERROR_UNREACHABLE && home_has_joined(lead->home);
    bool has_changed = !cause && now.revision != seen_revision;
    record_step_result(runner, "the backlog", cause);
    /* The teams' local hosts are children of this process, so those that have exited must be reaped. */
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    bool is_idle = !pass.is_busy && !pass.options->watches && !has_changed;
    if (!is_idle || runner->failure)
        wait_for_change(runner, seen_revision);
    return is_idle;
}

/* Two runs would each start teams with their own flags, so they take turns. Returns the lock, or -1. */
static int lock_backlog(const Pass *pass, GError **error)
{
    Lead *lead = pass->lead;
    const char *folder = arena_printf(lead->arena, "%s/backlogs", lead->home);
    const char *path = arena_printf(lead->arena, "%s/%" PRId64 ".lock", folder, pass->backlog.id);
    if (!folder_make(folder, error))
        return -1;
    if (file_is_locked(path))
        lead_note(lead, "waiting for another `lead backlog run` of this repository to end");
    return file_lock_waiting(path, error);
}

/*
 * Ends the count of spending, so that the next run has a new budget. The count goes on if an item's team is
 * still running or paused, as it does if this command is killed.
 */
static bool end_budget(Pass *pass, GError **error)
{
    if (!read_backlog(pass, error))
        return false;
    LIST_EACH (item, pass->items)
        if (item->state == BACKLOG_RUNNING)
            return true;
    return ask_backlog_update(pass->lead, &(BacklogUpdate){pass->repository, .ends_count = true}, NULL,
                              error);
}

bool lead_backlog_run(Lead *lead, const BacklogOptions *options, GError **error)
{
    Runner runner;
    g_auto(Descriptor) lock =
        runner_open(lead, options, &runner, error) ? lock_backlog(&runner.start, error) : -1;
    if (lock < 0)
        return false;
    Lead before = *lead;
    lead->frontend.confirm = NULL;
    lead->frontend.ask = NULL;
    runner.notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    runner.noted_items = g_hash_table_new(NULL, NULL);
    for (int failed_passes = 0; failed_passes < MAX_FAILED_PASSES;) {
        g_autoptr(Arena) arena = arena_new();
        lead->arena = arena;
        g_clear_error(&runner.failure);
        bool is_idle = make_pass(&runner);
        if (is_idle && !runner.failure)
            break;
        failed_passes = is_idle ? failed_passes + 1 : 0;
    }
    lead->arena = before.arena;
    lead->frontend = before.frontend;
    client_forget(lead->client, runner.wait_call);
    g_hash_table_unref(runner.notes);
    g_hash_table_unref(runner.noted_items);
    return runner.failure ? fail_with(error, &runner.failure) : end_budget(&runner.start, error);
}
