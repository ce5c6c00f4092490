/* Members, locks (P10), plans (P9), deadlines and counters, as they must stand after any command. */
#include <string.h>

#include "tests/sim/checks.h"

static void check_count(const World *world, const char *what, int64_t kept, int64_t found)
{
    REQUIRE(world, kept == found, "the count of %s is %" PRId64 ", but the records show %" PRId64, what, kept,
            found);
}

static void check_counters(const World *world, const TeamRecords *team)
{
    int64_t by_status[TASK_DEFERRED + 1] = {0}, stuck = 0, staff = 0, seated = 0, open = 0, locks = 0,
                                      bytes = 0;
    LIST_EACH (task, team->tasks) {
        by_status[task->status]++;
        stuck += task->stuck != NULL;
    }
    LIST_EACH (member, team->members) {
        staff += !is_gone(member);
        seated += member->scheduling.seated;
    }
    LIST_EACH (approval, team->approvals)
        open += approval->state == APPROVAL_OPEN;
    LIST_EACH (lock, team->locks)
        locks += !lock->declared;
    LIST_EACH (file, team->files)
        bytes += (int64_t)strlen(file->content);
    const TaskCounts *counts = &team->team.counts;
    check_count(world, "tasks", counts->tasks, (int64_t)team->tasks.len);
    check_count(world, "pending tasks", counts->pending, by_status[TASK_PENDING]);
    check_count(world, "tasks in progress", counts->in_progress, by_status[TASK_IN_PROGRESS]);
    check_count(world, "completed tasks", counts->completed, by_status[TASK_COMPLETED]);
    check_count(world, "failed tasks", counts->failed, by_status[TASK_FAILED]);
    check_count(world, "cancelled tasks", counts->cancelled, by_status[TASK_CANCELLED]);
    check_count(world, "deferred tasks", counts->deferred, by_status[TASK_DEFERRED]);
    check_count(world, "stuck tasks", counts->stuck, stuck);
    check_count(world, "members", team->team.members, (int64_t)team->members.len);
    check_count(world, "members that have not ended", team->team.staff, staff);
    check_count(world, "seats", team->team.seated, seated);
    check_count(world, "open approvals", team->team.open_approvals, open);
    check_count(world, "locks", team->team.locks, locks);
    /* Another team may park a member on a host that they share, which is noted with the next event. */
    if (team->team.spec.session && team->team.state != TEAM_ARCHIVED && !team->team.remote)
        check_count(world, "events in a session's notes", team->team.notes.chronicled, team->team.events);
    check_count(world, "scratchpad bytes", team->team.scratchpad_bytes, bytes);
    REQUIRE(world, seated <= team->team.spec.max_workers, "a team runs more agents than its limit");
}

static bool has_lock(const TeamRecords *team, int64_t member, const char *path)
{
    LIST_EACH (lock, team->locks)
        if (lock->member == member && g_str_equal(lock->path, path))
            return true;
    return false;
}

static void check_locks(const World *world, const TeamRecords *team)
{
    LIST_EACH (lock, team->locks) {
        const Member *holder = member_in(team, lock->member);
        REQUIRE(world,
                holder->key && (!lock->task || lock->task == holder->claim.task ||
                                (holder->revoked && holder->activity != ACTIVITY_IDLE)),
                "P10: the lock on %s has outlived the claim or lease of %s", lock->path, lock->owner);
        LIST_EACH (other, team->locks)
            REQUIRE(world, other->member == lock->member || !globs_conflict(lock->path, other->path),
                    "P10: %s has locked %s, and %s has locked %s", lock->owner, lock->path, other->owner,
                    other->path);
    }
    LIST_EACH (task, team->tasks)
        LIST_EACH (path, task->spec.paths)
            REQUIRE(world,
                    !task->holder || has_lock(team, task->holder, *path) ||
                        is_among(team->unlocked, task->fence),
                    "P10: task %" PRId64 " runs without its lock on %s", task->identity.id, *path);
}

static const Approval *latest_plan(const TeamRecords *team, int64_t task)
{
    const Approval *latest = NULL;
    LIST_EACH (approval, team->approvals)
        if (approval->kind == APPROVAL_KIND_PLAN && approval->task == task)
            latest = approval;
    return latest;
}

static void check_claim(const World *world, const TeamRecords *team, const Member *member)
{
    const Task *task = task_in(team, member->claim.task);
    const Approval *plan = latest_plan(team, member->claim.task);
    const char *name = member->spec.name;
    bool needs_plan = (member->spec.plan || task->spec.plan) && !member->spec.read_only;
    REQUIRE(world, task->holder == member->id && task->fence == member->claim.fence,
            "P4: %s has a claim that task %" PRId64 " does not know", name, member->claim.task);
    REQUIRE(world, member->key, "P6: %s has a claim and no shim", name);
    REQUIRE(world,
            member->claim.phase != PHASE_WORK || !needs_plan || (plan && plan->state == APPROVAL_APPROVED),
            "P9: %s may work on task %" PRId64 " without an approved plan", name, member->claim.task);
    REQUIRE(world, (member->claim.phase == PHASE_WAIT) == (plan && plan->state == APPROVAL_OPEN),
            "P9: %s waits for no plan, or does not wait for an open one", name);
}

static bool someone_starts_for(const TeamRecords *team, const Task *task)
{
    LIST_EACH (member, team->members)
        if (member->lifecycle == LIFE_STARTING && fits(task, member) && has_place(team, member, task, false))
            return true;
    return false;
}

static void check_employment(const World *world, const TeamRecords *team, const Member *member)
{
    const Mailbox *mailbox = &team->mailboxes.items[member->id];
    const char *name = member->spec.name;
    bool could_start = (member->state == MEMBER_COLD || member->state == MEMBER_LOST) && !member->deadline &&
                       !member->hold && has_place(team, member, NULL, true);
    REQUIRE(world,
            !member->scheduling.awaits_task ||
                (member->scheduling.roster != ROSTER_CALLING && !member->claim.task),
            "%s awaits its first task, and yet is called or has one", name);
    bool is_called = mailbox->direct && !member->scheduling.awaits_task;
    REQUIRE(world,
            !could_start || (!is_called && (!member->claim.task || member->claim.phase == PHASE_WAIT ||
                                            member->claim.rest_end)),
            "%s stays cold with a message or a claim, though its host has room", name);
    LIST_EACH (task, team->tasks) {
        if (member->state == MEMBER_IDLE && !mailbox->unread)
            REQUIRE(world, !could_claim(team, member, task), "%s is idle, and could claim task %" PRId64,
                    name, task->identity.id);
        else if (could_start && !member->claim.task)
            REQUIRE(world,
                    !could_claim(team, member, task) || !has_place(team, member, task, true) ||
                        someone_starts_for(team, task),
                    "%s stays cold, though its host has room and it could claim task %" PRId64, name,
                    task->identity.id);
    }
}

static void check_members(const World *world, const TeamRecords *team)
{
    LIST_EACH (member, team->members) {
        if (member->claim.task)
            check_claim(world, team, member);
        if (team->team.state == TEAM_RUNNING)
            check_employment(world, team, member);
        REQUIRE(world, !is_gone(member) || (!member->key && !member->host_id && !member->deadline),
                "P11: %s has ended, and keeps its key, place or deadline", member->spec.name);
        REQUIRE(world, is_gone(member) || team->team.state != TEAM_ARCHIVED, "P11: %s has outlived its team",
                member->spec.name);
    }
    LIST_EACH (approval, team->approvals) {
        bool moot = approval->kind == APPROVAL_KIND_PLAN
                        ? is_over(task_in(team, approval->task)) && !task_in(team, approval->task)->stuck
                        : approval->member && approval->question != QUESTION_RETRY &&
                              (!approval->scope || approval->scope == BUDGET_MEMBER) &&
                              is_gone(member_in(team, approval->member));
        REQUIRE(world,
                approval->state != APPROVAL_OPEN || (approval->petition && approval->petition->into) ||
                    approval->question == QUESTION_PULL || (!moot && team->team.state != TEAM_ARCHIVED),
                "approval %" PRId64 " is open, though what it is about has ended", approval->id);
    }
}

static int64_t seats_on(const TeamRecords *team, const Host *host)
{
    int64_t seats = 0;
    LIST_EACH (member, team->members)
        seats += member->scheduling.seated && member->host_id == host->id;
    return seats;
}

/*
 * This is checked after every command, because a later request from the lead could hide that a run had
 * stalled.
 */
static void check_run_goes_on(const World *world, const TeamRecords *team)
{
    bool moves = !ends_by_itself(team) || team->team.state != TEAM_RUNNING;
    /* It may be waiting for a seat that another team has. */
    LIST_EACH (host, team->hosts)
        moves |= !host->team && host->seated > seats_on(team, host) && host->seated >= host->capacity;
    LIST_EACH (task, team->tasks)
        moves |= task->question && !task->stuck;
    LIST_EACH (member, team->members) {
        bool asleep = member->state == MEMBER_COLD || member->state == MEMBER_LOST;
        bool rests = asleep ? !member->deadline
                            : member->state == MEMBER_IDLE && !team->mailboxes.items[member->id].unread;
        moves |= member->claim.task || member->hold || is_expected(member) || (!rests && !is_gone(member));
    }
    REQUIRE(world, moves, "P5: in a one-run team nothing will happen, and yet it does not stop");
}

static void check_deadlines(const World *world, const Snapshot *snapshot)
{
    int64_t rows = 0, deadlines = 0;
    LIST_EACH (timer, snapshot->timers) {
        const TeamRecords *team = team_in(snapshot, timer->team);
        REQUIRE(world, team && team->team.state != TEAM_ARCHIVED, "a timer has outlived its team");
        if (timer->kind != TIMER_BACK_OFF && timer->kind != TIMER_SHUTDOWN)
            continue;
        rows++;
        REQUIRE(world, member_in(team, timer->subject)->deadline == timer->due,
                "a member has a timer that is not its deadline");
    }
    LIST_EACH (team, snapshot->teams)
        LIST_EACH (member, team->members)
            deadlines += member->deadline != 0;
    check_count(world, "members' timers", rows, deadlines);
}

static void check_host(const World *world, const Snapshot *snapshot, const Host *host)
{
    int64_t placed = 0, seated = 0;
    LIST_EACH (team, snapshot->teams) {
        LIST_EACH (member, team->members) {
            placed += member->host_id == host->id;
            seated += member->host_id == host->id && member->scheduling.seated;
        }
    }
    check_count(world, "a host's members", host->workers, placed);
    check_count(world, "a host's seats", host->seated, seated);
    REQUIRE(world, seated <= host->capacity, "%s runs more agents than its limit", host->name);
    REQUIRE(world, !placed || host->state != HOST_REVOKED, "P8: %s is revoked, and keeps members",
            host->name);
}

void check_records(const Change *change)
{
    const World *world = change->world;
    int64_t live_teams = 0, live_members = 0;
    LIST_EACH (team, change->after->teams) {
        live_teams += team->team.state != TEAM_ARCHIVED;
        live_members += team->team.state != TEAM_ARCHIVED ? team->team.members : 0;
        if (team->is_busy)
            continue;
        check_counters(world, team);
        check_members(world, team);
        check_locks(world, team);
        check_run_goes_on(world, team);
        check_task_records(world, team);
        check_question_records(world, team);
        check_mail_records(world, team);
    }
    check_count(world, "live teams", change->after->root.live_teams, live_teams);
    check_count(world, "live members", change->after->root.live_members, live_members);
    LIST_EACH (host, change->after->hosts)
        check_host(world, change->after, host);
    check_deadlines(world, change->after);
}
