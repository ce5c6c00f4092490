/*
 * The merge queue. Finished items are stacked on the target, one commit each, and the gates run on the top.
 * After a failure they run on the middle of the stack: a part that passes lands, and a part that fails
 * becomes the stack. The last commit left is at fault, unless the base fails by itself.
 */
#include <inttypes.h>

#include "base/text.h"
#include "lead/core/describe.h"
#include "lead/ops/backlog/pass.h"
#include "lead/ops/code/user_branch.h"
#include "lead/ops/host.h"
#include "lead/ops/team.h"
#include "schemas/codec/msgpack.h"
#include "schemas/duties.h"

enum {
    MAX_STACK_HEIGHT = 50,
    MAX_NAMED_FILES = 20,
    MAX_NOTICE_BYTES = 1000,
};

bool queue_save(Pass *pass, GError **error)
{
    BacklogUpdate update = {pass->repository, .queue = &pass->backlog.queue};
    return ask_backlog_update(pass->lead, &update, &pass->backlog, error);
}

static const char *clip_to_one_line(const Pass *pass, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1), *start = text_clip(valid, MAX_NOTICE_BYTES);
    return arena_take(pass->lead->arena, text_for_line(start));
}

static const char *describe_conflict(const Pass *pass, TextList files)
{
    g_autofree char *names = texts_describe(files, ", ", MAX_NAMED_FILES);
    return arena_printf(pass->lead->arena, "it conflicts with %s in %s", pass->target,
                        clip_to_one_line(pass, names));
}

static BacklogItem *find_item(const Pass *pass, int64_t id)
{
    LIST_EACH (item, pass->items)
        if (item->id == id)
            return item;
    return NULL;
}

/* Returns the commit's position in the stack, counted from 1 at the bottom, or 0 if it is not there. */
static size_t height_in_stack(const MergeQueue *queue, const char *commit)
{
    size_t height = queue->stack.len;
    while (height && g_strcmp0(queue->stack.items[height - 1].commit, commit) != 0)
        height--;
    return height;
}

static void truncate_stack(MergeQueue *queue, size_t height, const char *failure)
{
    queue->stack.len = height;
    queue->failure = failure;
}

/* Drops the commits that were built from an older target, or from an item's older work. */
static void drop_outdated_commits(Pass *pass)
{
    MergeQueue *queue = &pass->backlog.queue;
    size_t height = 0;
    LIST_EACH (entry, queue->stack) {
        const BacklogItem *item = find_item(pass, entry->item);
        if (entry->item && !(item && item_can_land(item) && g_str_equal(item->work.result, entry->source)))
            break;
        height++;
    }
    /* The user may have pruned the commits, which no ref names. */
    if (height && (g_strcmp0(queue->tip, pass->tip) != 0 ||
                   !git_has_commit(&pass->project.git, queue->stack.items[height - 1].commit)))
        height = 0;
    if (height < queue->stack.len)
        truncate_stack(queue, height, NULL);
}

static const char *hash_inputs(const Pass *pass)
{
    g_autoptr(GString) text = g_string_new(pass->base);
    g_string_append(text, pass->user_tip ? pass->user_tip : "");
    LIST_EACH (item, pass->items)
        g_string_append(text, item_can_land(item) ? item->work.result : "");
    return arena_take(pass->lead->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA1, text->str, -1));
}

static bool has_user_commits_to_follow(const Pass *pass)
{
    const MergeQueue *queue = &pass->backlog.queue;
    const Git *git = &pass->project.git;
    if (!pass->tip || !pass->user_tip || g_strcmp0(pass->user_tip, queue->unfollowed) == 0 ||
        g_strcmp0(pass->user_tip, queue->followed) == 0 || g_str_equal(pass->user_tip, pass->tip))
        return false;
    /* The user may have added commits, or removed one that the target has already followed. */
    return !git_contains(git, pass->tip, pass->user_tip) ||
           (queue->followed && !git_contains(git, pass->user_tip, queue->followed));
}

static void give_up_following(Pass *pass, const char *user_tip, const char *cause)
{
    MergeQueue *queue = &pass->backlog.queue;
    queue->unfollowed = user_tip;
    queue->follow_notice = arena_printf(pass->lead->arena, "%s goes on without commit %.12s of %s, as %s",
                                        pass->target, user_tip, pass->follows, clip_to_one_line(pass, cause));
}

static bool record_setback(Pass *pass, BacklogItem *item, const char *setback, GError **error)
{
    ItemWork work = item->work;
    work.setback = setback;
    return pass_update_item(pass, item, (ItemUpdate){.work = work}, error);
}

static bool add_user_branch_to_stack(Pass *pass, const Git *git, GError **error)
{
    Stacked entry = {.source = pass->user_tip};
    TextList conflicted;
    if (!stack_user_branch(pass, git, &entry.commit, &conflicted, error))
        return false;
    if (entry.commit)
        *LIST_PUSH(git->arena, &pass->backlog.queue.stack) = entry;
    else
        give_up_following(pass, pass->user_tip, describe_conflict(pass, conflicted));
    return true;
}

static bool add_item_to_stack(Pass *pass, const Git *git, BacklogItem *item, GError **error)
{
    MergeQueue *queue = &pass->backlog.queue;
    const char *onto = queue->stack.len ? queue->stack.items[queue->stack.len - 1].commit : queue->base;
    Stacked entry = {.item = item->id, .source = item->work.result};
    TextList conflicted;
    if (!stack_item(pass, git, item, onto, &entry.commit, &conflicted, error))
        return false;
    if (entry.commit)
        *LIST_PUSH(git->arena, &queue->stack) = entry;
    /*
     * An item that conflicts or adds nothing waits for the next stack, since the commits below it may yet
     * fail.
     */
    if (queue->stack.len)
        return true;
    if (conflicted.len)
        return record_setback(pass, item, describe_conflict(pass, conflicted), error);
    ItemUpdate update = {.state = BACKLOG_FAILED,
                         .reason = arena_printf(git->arena, "%s already has all its changes", pass->target),
                         .changed_nothing = true};
    return pass_update_item(pass, item, update, error);
}

static bool build_stack(Pass *pass, GError **error)
{
    MergeQueue *queue = &pass->backlog.queue;
    bool has_items = false, must_follow_user = has_user_commits_to_follow(pass);
    LIST_EACH (item, pass->items)
        has_items |= item_can_land(item);
    bool has_stale_notice = (queue->notice && g_strcmp0(queue->broken, pass->base) != 0) ||
                            (queue->unfollowed && g_strcmp0(queue->unfollowed, pass->user_tip));
    if (!has_items && !must_follow_user && !has_stale_notice)
        return true;
    if (g_strcmp0(queue->unfollowed, pass->user_tip) != 0)
        queue->unfollowed = queue->follow_notice = NULL;
    queue->failure = NULL;
    queue->inputs = hash_inputs(pass);
    queue->tip = pass->tip;
    /* If the user's branch has all landed work, it is the items' base, and needs no merge commit. */
    queue->base = must_follow_user && !has_items ? pass->tip : pass->base;
    if (g_strcmp0(queue->broken, queue->base) != 0)
        queue->broken = queue->notice = NULL;
    Git git;
    if (!stack_find_landed(pass, error) || !stack_open_git(pass, &git, error) ||
        (must_follow_user && !g_str_equal(queue->base, pass->user_tip) &&
         !add_user_branch_to_stack(pass, &git, error)))
        return false;
    LIST_EACH (item, pass->items)
        if (queue->stack.len < MAX_STACK_HEIGHT && item_can_land(item) &&
            !add_item_to_stack(pass, &git, item, error))
            return false;
    return queue_save(pass, error);
}

/* The target is at a commit of the stack. The command that moved it there may have been killed since. */
static bool record_landing(Pass *pass, GError **error)
{
    MergeQueue *queue = &pass->backlog.queue;
    const Stacked *bottom = &queue->stack.items[0];
    size_t height = height_in_stack(queue, pass->tip);
    if (!stack_find_landed(pass, error) || (!bottom->item && !stack_find_rewritten(pass, error)))
        return false;
    if (!bottom->item)
        queue->followed = bottom->source;
    else if (g_strcmp0(queue->base, queue->tip) != 0)
        queue->followed = queue->base;
    queue->tip = queue->base = pass->tip;
    queue->stack.items += height;
    queue->stack.len -= height;
    queue->stack.capacity = 0;
    queue->notice = NULL;
    return queue_save(pass, error);
}

static bool land_commit(Pass *pass, const char *commit, GError **error)
{
    MergeQueue *queue = &pass->backlog.queue;
    g_autoptr(GError) cause = NULL;
    if (!user_branch_check_idle(&pass->project, pass->target, &cause) ||
        !user_branch_move(&pass->project, pass->target, pass->tip, commit, "lead backlog", &cause)) {
        /* The next pass sees that the user has just moved the branch. */
        if (g_strcmp0(user_branch_tip(&pass->project, pass->target, NULL), pass->tip) != 0)
            return pass->is_busy = true;
        const char *notice = arena_printf(pass->lead->arena, "%s cannot take the work that has passed: %s",
                                          pass->target, clip_to_one_line(pass, cause->message));
        if (g_strcmp0(notice, queue->notice) == 0)
            return true;
        queue->notice = notice;
        return queue_save(pass, error);
    }
    pass->tip = pass->base = commit;
    return record_landing(pass, error);
}

/* Compiles the team that runs the gates: the member that would merge an item's work, with one task. */
static bool draft_gate_team(const Pass *pass, TeamCreate *request, GError **error)
{
    Lead *lead = pass->lead;
    const char *blueprint = pass->options->blueprint ? pass->options->blueprint : "implement";
    RunDraft draft;
    /* The gates are detected on the base, so that an item cannot choose the gates for itself. */
    if (!pass_open_draft(pass, "Run the gates of the merge queue", pass->backlog.queue.base, &draft, error))
        return false;
    /* These flags may name members and vars that only the items' blueprints have. */
    if (!pass->options->blueprint)
        draft.preferences.flags.run.member = draft.preferences.flags.run.var = (PairList){0};
    if (!run_draft_choose(lead, blueprint, &draft, error) || !run_draft_compile(lead, &draft, error))
        return false;
    const TeamCreate *full_request = &draft.request;
    if (!full_request->charter.code)
        return fail(error, ERROR_INVALID, "the blueprint %s has no member with a worktree", blueprint);
    *request = (TeamCreate){.spec = full_request->spec, .charter = full_request->charter, .numbered = true};
    request->spec.name = "backlog-gates";
    request->spec.backlog = pass->backlog.id;
    request->spec.budget = request->spec.plan_judge = request->charter.notify = NULL;
    request->spec.timeout = 0;
    request->charter.hooks = (HookList){0};
    LIST_EACH (hook, full_request->charter.hooks)
        if (hook->event == HOOK_TASK_COMPLETED)
            *LIST_PUSH(lead->arena, &request->charter.hooks) = *hook;
    MemberSpec *merger = LIST_PUSH(lead->arena, &request->members);
    *merger = merge_member_for(full_request->members, lead->arena);
    LIST_PUSH(lead->arena, &request->tasks)->spec = (TaskSpec){.subject = "Run the gates",
                                                               .command = "true",
                                                               .assignee = merger->name,
                                                               .max_attempts = 3,
                                                               .discards = true};
    return true;
}

/*
 * Discards earlier results if the gates, the setup or the hooks have changed, and returns whether they have.
 */
static bool reset_if_checks_changed(Pass *pass, const Charter *charter)
{
    MergeQueue *queue = &pass->backlog.queue;
    Charter checks = {.gates = charter->gates, .setup = charter->setup, .hooks = charter->hooks};
    Bytes encoded = msgpack_encode_in(&CHARTER_TYPE, &checks, pass->lead->arena);
    const char *hash = arena_take(pass->lead->arena,
                                  g_compute_checksum_for_data(G_CHECKSUM_SHA1, encoded.data, encoded.size));
    if (g_strcmp0(hash, queue->checks) == 0)
        return false;
    queue->checks = hash;
    queue->failure = queue->passed = queue->broken = NULL;
    return true;
}

static bool start_gates(Pass *pass, TeamCreate *request, const char *commit, GError **error)
{
    Charter *charter = &request->charter;
    if (!charter->gates.len && !charter->setup && !charter->hooks.len) {
        pass->backlog.queue.passed = commit;
        return queue_save(pass, error);
    }
    Codebase code = *charter->code;
    code.base = commit;
    code.branch = NULL;
    charter->code = &code;
    TeamView team;
    return lead_open_team(pass->lead, request, false, &team, error);
}

/* A stalled queue waits for a new commit, a new item or a new run. */
static void stall_queue(Pass *pass, const char *what, const char *cause)
{
    MergeQueue *queue = &pass->backlog.queue;
    truncate_stack(queue, 1, cause);
    queue->broken = queue->base;
    queue->notice = arena_printf(pass->lead->arena, "Nothing can land, because %s: %s", what,
                                 clip_to_one_line(pass, cause));
}

static void record_verdict(Pass *pass, const char *commit, const Task *task)
{
    MergeQueue *queue = &pass->backlog.queue;
    const char *cause = task->stuck ? task->stuck : task->end.error ? task->end.error : "no cause was given";
    cause += g_str_has_prefix(cause, "vetoed: ") ? strlen("vetoed: ") : 0;
    if (task->status == TASK_COMPLETED)
        queue->passed = commit;
    if (!queue->stack.len || (task->status != TASK_FAILED && !task->stuck))
        return;
    /* A task that never ran, or that only lost its workers, has not tested the commit. */
    if (task->stuck || task->tries.losses >= task->spec.max_attempts)
        stall_queue(pass, "the gates cannot run", cause);
    else if (height_in_stack(queue, commit))
        truncate_stack(queue, height_in_stack(queue, commit), cause);
    else if (g_str_equal(commit, queue->base))
        stall_queue(pass,
                    arena_printf(pass->lead->arena, "commit %.12s of %s fails without any item", commit,
                                 g_strcmp0(commit, queue->tip) == 0 ? pass->target : pass->follows),
                    cause);
}

/* Takes the verdict of the gate team once that has ended, and then erases the team. */
static bool poll_gate_team(Pass *pass, GError **error)
{
    Lead *lead = pass->lead;
    MergeQueue *queue = &pass->backlog.queue;
    TeamView team;
    Task task;
    g_autoptr(GError) cause = NULL;
    lead_pin_team(lead, queue->gate_team);
    if (!ask_team_get(lead, &(TeamGet){0}, &team, &cause)) {
        queue->gate_team = 0;
        return error_code(cause) == ERROR_NOT_FOUND ? queue_save(pass, error) : fail_with(error, &cause);
    }
    const char *commit = team.charter.code->base;
    if (team.team.state != TEAM_ARCHIVED) {
        bool is_needed =
            height_in_stack(queue, commit) || (queue->stack.len && g_str_equal(commit, queue->base));
        pass->is_busy = true;
        return is_needed || team.team.state != TEAM_RUNNING
                   ? lead_revive_host(lead, &team, error)
                   : lead_stop_team(lead, &(TeamStop){.mode = STOP_CANCEL, .force = true}, &team, error);
    }
    if (!ask_task_get(lead, &(TaskGet){1}, &task, error))
        return false;
    record_verdict(pass, commit, &task);
    queue->gate_team = 0;
    return queue_save(pass, error) && lead_purge_team(lead, &team, true, error);
}

/* The stack's only commit has failed on a base that passes, so that commit is at fault. */
static bool reject_failed_commit(Pass *pass, GError **error)
{
    MergeQueue *queue = &pass->backlog.queue;
    const Stacked *culprit = &queue->stack.items[0];
    const char *cause = arena_printf(pass->lead->arena, "together with %s, %s", pass->target, queue->failure);
    if (!culprit->item)
        give_up_following(pass, culprit->source, cause);
    else if (!record_setback(pass, find_item(pass, culprit->item), cause, error))
        return false;
    truncate_stack(queue, 0, NULL);
    return queue_save(pass, error);
}

static bool is_stalled(const MergeQueue *queue)
{
    return queue->stack.len == 1 && queue->failure && g_strcmp0(queue->base, queue->broken) == 0;
}

static bool take_step(Pass *pass, GError **error)
{
    MergeQueue *queue = &pass->backlog.queue;
    if (height_in_stack(queue, pass->tip))
        return record_landing(pass, error);
    drop_outdated_commits(pass);
    if (queue->gate_team)
        return poll_gate_team(pass, error);
    /* A new commit of the user's, or a new item, may mend a broken base. */
    if (is_stalled(queue) && g_strcmp0(queue->inputs, hash_inputs(pass)) == 0)
        return true;
    if (is_stalled(queue))
        truncate_stack(queue, 0, NULL);
    if (!queue->stack.len)
        return build_stack(pass, error);
    TeamCreate gate_team;
    if (!draft_gate_team(pass, &gate_team, error))
        return false;
    if (reset_if_checks_changed(pass, &gate_team.charter))
        return queue_save(pass, error);
    if (height_in_stack(queue, queue->passed))
        return land_commit(pass, queue->passed, error);
    size_t height = queue->failure ? queue->stack.len / 2 : queue->stack.len;
    if (!height && g_strcmp0(queue->base, queue->passed) == 0)
        return reject_failed_commit(pass, error);
    return start_gates(pass, &gate_team, height ? queue->stack.items[height - 1].commit : queue->base, error);
}

bool queue_advance(Pass *pass, GError **error)
{
    for (int64_t version = -1; version != pass->backlog.queue.version;) {
        version = pass->backlog.queue.version;
        if (!take_step(pass, error))
            return false;
    }
    return true;
}
