/* A lead that asks for anything while faults go on, and afterwards only sees each team to its end. */
#include "schemas/grants.h"
#include "tests/sim/chance.h"
#include "tests/sim/model_grants.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

enum {
    MOST_TASKS = 30,
    MOST_OPEN_CALLS = 3,
    MOST_WAITS = 4,
};

static void tell(Actor *actor, const TeamRecords *team, Op op, const void *request)
{
    ask(actor, team->team.id, op, request, NULL);
}

/* Sometimes rehearses the write first, as a client with hooks does. */
static void rehearse_and_tell(Actor *actor, int64_t team, Op op, const void *request)
{
    if (percent(actor->world, 10))
        ask(actor, 0, OP_REHEARSE, &(Rehearse){OPS[op].name, call_new(actor->world, op, request)->body, team},
            NULL);
    ask(actor, team, op, request, NULL);
}

static void improvise(World *world, TeamCreate *create)
{
    static const char *const NAMES[] = {"ann", "bob", "cat", "dan", "eve"};
    create->spec.one_run = percent(world, 50);
    create->charter.code = percent(world, 30) ? any_codebase(world) : NULL;
    for (int64_t i = between(world, 1, 5) - 1; i >= 0; i--) {
        MemberSpec *member = LIST_PUSH(world->arena, &create->members);
        *member = any_member_spec(world, NAMES[i]);
        member->worktree = create->charter.code && percent(world, 80);
    }
    create->tasks = any_tasks(world, NULL, between(world, 0, 12));
}

static void make_session(World *world, TeamCreate *create)
{
    create->spec.session = true;
    create->spec.terms =
        (SessionTerms){between(world, 0, 2), ONE_OF(world, int64_t, 0, 15), between(world, 0, 3) * SECOND};
    *LIST_PUSH(world->arena, &create->charter.routes) = (Pair){"api", any_name(world)};
}

static void create_team(Actor *actor)
{
    World *world = actor->world;
    TeamCreate create = {.host_key = new_key(world), .host_name = "here"};
    create.charter.directory = percent(world, 85) ? "/project" : "/other";
    create.spec.name = ONE_OF(world, const char *, "red", "blue");
    create.spec.lease = between(world, 500, 2000);
    create.spec.stall = ONE_OF(world, int64_t, 200, 1000, 3000, 0, 0);
    create.spec.drain = percent(world, 30) ? between(world, 1, 50) : between(world, 100, 3000);
    create.spec.grace = between(world, 100, 2000);
    create.spec.max_workers = between(world, 1, 4);
    create.spec.timeout = percent(world, 10) ? between(world, 500, 10000) : 0;
    create.spec.plan_judge = percent(world, 40) ? any_name(world) : NULL;
    create.spec.budget = percent(world, 20) ? "3000tok" : NULL;
    create.numbered = percent(world, 50);
    GRANTS_ADD(&create.charter, any_grants(world), world->arena);
    if (percent(world, 20))
        *LIST_PUSH(world->arena, &create.charter.hooks) = (Hook){HOOK_TASK_COMPLETED, "true"};
    create.charter.fail_on = percent(world, 30) ? FAIL_ON_WARNING : FAIL_ON_UNSET;
    create.charter.audit = any_audit_terms(world);
    if (percent(world, 30))
        *LIST_PUSH(world->arena, &create.scratchpad) = (Pair){any_file(world), new_text(world)};
    if (percent(world, 25))
        make_session(world, &create);
    (percent(world, world->squads) ? squad_compile : improvise)(world, &create);
    backlog_link_team(world, &create);
    rehearse_and_tell(actor, 0, OP_TEAM_CREATE, &create);
}

static void add_tasks(Actor *actor, const TeamRecords *team)
{
    if (team->tasks.len < MOST_TASKS)
        rehearse_and_tell(actor, team->team.id, OP_TASK_ADD,
                          &(TaskAdd){.tasks = any_tasks(actor->world, team, between(actor->world, 1, 4))});
}

static void update_task(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    TaskUpdate update = any_edit(world, team);
    if (percent(world, 50))
        update.status = percent(world, 40) ? TASK_PENDING : (TaskStatus)between(world, 1, TASK_DEFERRED);
    if (percent(world, 15))
        give_any_verdict(world, &update.end);
    rehearse_and_tell(actor, team->team.id, OP_TASK_UPDATE, &update);
}

static void take_task_away(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    const Member *member = member_in(team, between(world, 1, team->team.members));
    if (!member || !member->claim.task)
        return;
    TaskUpdate update = {.task = member->claim.task};
    if (percent(world, 50))
        update.owner = any_member(world, team);
    else
        update.status = ONE_OF(world, TaskStatus, TASK_PENDING, TASK_CANCELLED, TASK_COMPLETED);
    tell(actor, team, OP_TASK_UPDATE, &update);
}

/* Completes a task that is not ready yet, as an impatient person would. */
static void skip_task(Actor *actor, const TeamRecords *team)
{
    const Task *task = task_in(team, any_task(actor->world, team));
    if (task && !blockers_allow(team, task))
        tell(actor, team, OP_TASK_UPDATE, &(TaskUpdate){.task = task->identity.id, .status = TASK_COMPLETED});
}

static void spawn(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    MemberSpawn request = {.spec = any_member_spec(world, any_name(world))};
    request.spec.worktree = percent(world, team->team.has_code ? 70 : 3);
    request.spec.manual = percent(world, 15);
    request.key = request.spec.manual ? new_key(world) : NULL;
    ask(actor, team->team.id, OP_MEMBER_SPAWN, &request, request.spec.manual ? fleet_join : NULL);
}

static void send_message(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    const char *to = percent(world, 20) ? "*" : any_member(world, team);
    tell(actor, team, OP_MESSAGE_SEND, &(MessageSend){.to = to, .text = new_text(world)});
}

static void mark_message(Actor *actor, const TeamRecords *team)
{
    int64_t id = between(actor->world, MAX(team->team.messages - 8, 1), team->team.messages);
    tell(actor, team, OP_MESSAGE_MARK,
         &(MessageMark){{&id, 1, 1}, ONE_OF(actor->world, Receipt, RECEIPT_DELIVERED, RECEIPT_READ)});
}

static const char *any_budget(World *world, const Approval *approval)
{
    bool takes_one = approval->question == QUESTION_BUDGET || approval->question == QUESTION_PLAN;
    return !world->calm && percent(world, takes_one ? 50 : 2)
               ? ONE_OF(world, const char *, "10tok", "10tok", "9000tok", "1usd", "5", "much")
               : NULL;
}

static void decide(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    LIST_EACH (approval, team->approvals)
        if (percent(world, approval->state == APPROVAL_OPEN       ? 60
                           : approval->question == QUESTION_AGENT ? 20
                                                                  : 1))
            tell(actor, team, OP_APPROVAL_DECIDE,
                 &(ApprovalDecide){.id = approval->id,
                                   .approve = world->calm || percent(world, 70),
                                   .carried_out = percent(world, 80),
                                   .feedback = percent(world, approval->question == QUESTION_AGENT ? 80 : 30)
                                                   ? new_text(world)
                                                   : NULL,
                                   .is_answer = !world->calm && percent(world, 3),
                                   .always =
                                       !world->calm &&
                                       percent(world, approval->question == QUESTION_PERMISSION ? 40 : 2),
                                   .budget = any_budget(world, approval)});
}

static void shut_down(Actor *actor, const TeamRecords *team)
{
    const char *name = any_member(actor->world, team);
    LIST_EACH (member, team->members)
        if (member->stopping.shutdown == SHUTDOWN_REFUSED)
            name = member->spec.name;
    tell(actor, team, OP_MEMBER_SHUTDOWN,
         &(MemberShutdown){.name = name, .force = percent(actor->world, 20)});
}

static void interrupt(Actor *actor, const TeamRecords *team)
{
    const char *name = any_member(actor->world, team);
    for (size_t i = 0; i < team->members.len; i++)
        if (team->members.items[i].scheduling.roster == ROSTER_WORKING && percent(actor->world, 80))
            name = team->members.items[i].spec.name;
    tell(actor, team, OP_MEMBER_INTERRUPT, &(MemberInterrupt){name});
}

static void compact(Actor *actor, const TeamRecords *team)
{
    const char *name = percent(actor->world, 30) ? any_member(actor->world, team) : NULL;
    if (percent(actor->world, 50))
        tell(actor, team, OP_MEMBER_COMPACT, &(MemberCompact){name});
    else
        tell(actor, team, OP_MEMBER_RELAY, &(MemberRelay){name});
}

static void allow(Actor *actor, const TeamRecords *team)
{
    const char *host = ONE_OF(actor->world, const char *, "a.test", "*.test", "localhost:5432", "open");
    tell(actor, team, OP_NETWORK_ALLOW, &(NetworkAllow){{&host, 1, 1}});
}

static void lift(Actor *actor, const TeamRecords *team)
{
    tell(actor, team, OP_LIMITS_LIFT, NULL);
}

static void rekey(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    const char *lost = percent(world, 60) ? team->host.key : new_key(world);
    tell(actor, team, OP_TEAM_REKEY, &(TeamRekey){.lost_key = lost, .host_key = new_key(world)});
}

static void unlock(Actor *actor, const TeamRecords *team)
{
    LockRelease release = {0};
    if (percent(actor->world, 50))
        release.owner = any_member(actor->world, team);
    else
        release.paths = any_paths(actor->world);
    tell(actor, team, OP_LOCK_RELEASE, &release);
}

static void write_state(Actor *actor, const TeamRecords *team)
{
    StatePut put = any_state_put(actor->world);
    tell(actor, team, OP_STATE_PUT, &put);
}

static void stop(Actor *actor, const TeamRecords *team)
{
    StopMode mode = (StopMode)between(actor->world, STOP_DRAIN, STOP_DELETE);
    tell(actor, team, OP_TEAM_STOP, &(TeamStop){.mode = mode, .force = percent(actor->world, 20)});
}

static void resume_or_purge(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    if (percent(world, 45)) {
        rehearse_and_tell(actor, team->team.id, OP_TEAM_PURGE, NULL);
        return;
    }
    TeamResume resume = {.host_key = new_key(world), .host_name = "here"};
    resume.tasks = any_tasks(world, team, team->tasks.len < MOST_TASKS ? between(world, 0, 2) : 0);
    resume.target = percent(world, 10) ? between(world, 1, team->team.code.parcels) : 0;
    resume.grants = any_grants(actor->world);
    comments_choose(world, team, &resume);
    rehearse_and_tell(actor, team->team.id, OP_TEAM_RESUME, &resume);
}

static void wait_for_team(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    TeamWait wait = {.archived = percent(world, 20)};
    wait.or_blocked = percent(world, 60);
    while (percent(world, 30))
        *LIST_PUSH(world->arena, &wait.tasks) = any_task(world, team);
    tell(actor, team, OP_TEAM_WAIT, &wait);
}

static void follow_feed(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    const int64_t ends[] = {[FEED_EVENTS] = team->team.events,
                            [FEED_INBOX] = team->mailboxes.items[0].position,
                            [FEED_TRANSCRIPT] = 2,
                            [FEED_SCRATCHPAD] = team->team.scratchpad};
    FeedRead read = {.stream = (FeedStream)between(world, FEED_EVENTS, FEED_SCRATCHPAD), .wait = true};
    read.member = any_member(world, team);
    read.after = between(world, MAX(ends[read.stream] - 3, 0), ends[read.stream]);
    read.credit = between(world, 0, 2);
    tell(actor, team, OP_FEED_READ, &read);
}

static void watch(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    if (percent(world, 40))
        tell(actor, team, OP_TEAM_WATCH,
             &(TeamWatch){.member = percent(world, 50) ? any_member(world, team) : NULL});
    else if (percent(world, 70))
        tell(actor, team, OP_TASK_NEIGHBOURS, &(TaskNeighbours){any_task(world, team)});
    else if (actor_open_calls(actor, true) < MOST_WAITS)
        tell(actor, team, OP_TEAM_AWAIT,
             &(TeamAwait){world->known->root.teams - percent(world, 90),
                          some(world->known->root.teams_revision)});
}

static void wait_for_something(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    Milestone milestone = ONE_OF(world, Milestone, MILESTONE_STARTED, MILESTONE_ANSWERED, MILESTONE_RELAYED);
    if (actor_open_calls(actor, true) >= MOST_WAITS)
        return;
    if (percent(world, 35))
        wait_for_team(actor, team);
    else if (percent(world, 50))
        follow_feed(actor, team);
    else if (percent(world, 60))
        tell(actor, team, OP_MEMBER_GET, &(MemberGet){any_member(world, team), milestone});
    else
        tell(actor, team, OP_MESSAGE_WAIT, &(MessageWait){MAX(team->team.messages, 1)});
}

static void look(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    const char *hash = arena_printf(world->arena, "%0*d", (int)SHA256_CHARS, 0);
    if (percent(world, 40))
        tell(actor, team, OP_TASK_GET, &(TaskGet){any_task(world, team)});
    else if (percent(world, 50))
        tell(actor, team, OP_STATE_GET, &(StateGet){any_file(world)});
    else if (percent(world, 50))
        tell(actor, team, OP_BLOB_PUT, &(BlobPut){.hash = hash, .size = 1});
    else
        tell(actor, team, OP_BLOB_GET, &(BlobGet){.hash = hash});
}

static void list_something(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    ListTasks tasks = {
        .after = between(world, 0, 3), .count = between(world, 0, 3), .brief = true, .edges = true};
    tasks.status = (TaskStatus)between(world, TASK_UNSET, TASK_COMPLETED);
    Op op = ONE_OF(world, Op, OP_LIST_TASKS, OP_LIST_STATE, OP_LIST_MESSAGES, OP_LIST_MEMBERS,
                   OP_LIST_APPROVALS, OP_LIST_LOCKS, OP_LIST_HOSTS, OP_LIST_TEAMS, OP_TEAM_GET, OP_PING);
    tell(actor, team, op, op == OP_LIST_TASKS ? &tasks : NULL);
}

/* By name or by directory, as each command does before it knows the team's id. */
static void find_team(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    TeamChoice choice = {.directory = ONE_OF(world, const char *, "/project", "/project", "/other", "/none")};
    if (percent(world, 50))
        choice.team = team && percent(world, 50) ? arena_text(world->arena, team->team.spec.name)
                                                 : ONE_OF(world, const char *, "RED", "bleu", "nothing");
    ask(actor, 0, OP_TEAM_GET, NULL, NULL)->choice = choice;
}

/* Sends any request with no fields. Writes that the caller may make are left to its own model. */
static void ask_blindly(Actor *actor, const TeamRecords *team)
{
    Op op = (Op)between(actor->world, 0, OP_COUNT - 1);
    if (!OPS[op].waits && (!OPS[op].writes || !caller_may(OPS[op].callers, actor->kind)))
        tell(actor, team, op, NULL);
    else if (percent(actor->world, 30))
        ask(actor, 0, OP_REHEARSE,
            &(Rehearse){OPS[op].name, call_new(actor->world, op, NULL)->body, team->team.id}, NULL);
}

void ask_as_a_lead_would(Actor *actor)
{
    static const Move MOVES[] = {
        {10, add_tasks},      {10, update_task}, {5, take_task_away},  {4, spawn},
        {6, send_message},    {3, mark_message}, {14, decide},         {3, shut_down},
        {1, interrupt},       {1, unlock},       {2, write_state},     {1, stop},
        {1, resume_or_purge}, {2, look},         {2, watch},           {10, wait_for_something},
        {10, ask_blindly},    {5, compact},      {1, rekey},           {5, steward_admit},
        {5, steward_entrust}, {10, code_manage}, {4, skip_task},       {5, list_something},
        {2, allow},           {1, lift},         {8, comments_manage}, {8, audits_manage},
    };
    World *world = actor->world;
    const TeamRecords *team = any_team(world);
    if (percent(world, world->known->root.joined_hosts ? world->remoteness / 8 : world->remoteness))
        fleet_manage(actor);
    else if (percent(world, world->backlogs))
        backlog_manage(actor);
    else if (percent(world, 4))
        find_team(actor, team);
    else if (!team || (world->known->teams.len < (size_t)world->most_teams && percent(world, 20)))
        create_team(actor);
    else if (team->team.state == TEAM_ARCHIVED && percent(world, 60))
        (team->team.has_code && percent(world, 30) ? code_manage : resume_or_purge)(actor, team);
    else
        make_a_move(actor, team, MOVES, G_N_ELEMENTS(MOVES));
}

/* A one-run team gets no help but answers, and the dismissal of members that nobody has started. */
static void see_to_the_end(Actor *actor, const TeamRecords *team)
{
    const TaskCounts *counts = &team->team.counts;
    decide(actor, team);
    if (team->team.state == TEAM_ARCHIVED)
        tell(actor, team, OP_TEAM_PURGE, NULL);
    LIST_EACH (member, team->members) {
        if (is_expected(member))
            tell(actor, team, OP_MEMBER_SHUTDOWN, &(MemberShutdown){.name = member->spec.name});
        /* The wait for the limit's next try is longer than a run. */
        else if (member->waiting_for && strstr(member->waiting_for, "lead lift"))
            lift(actor, team);
    }
    if (ends_by_itself(team) || team->team.state != TEAM_RUNNING || counts->in_progress)
        return;
    if (counts->pending == counts->stuck)
        tell(actor, team, OP_TEAM_STOP, &(TeamStop){.mode = STOP_DRAIN});
    else if (team->locks.len)
        tell(actor, team, OP_LOCK_RELEASE, &(LockRelease){.owner = team->locks.items[0].owner});
}

static void act(Actor *actor)
{
    World *world = actor->world;
    if (actor_open_calls(actor, false) >= MOST_OPEN_CALLS)
        return;
    if (!world->calm && percent(world, world->lead_pace))
        ask_as_a_lead_would(actor);
    else if (world->calm && world->known->teams.len && percent(world, 20))
        see_to_the_end(actor, any_team(world));
}

void lead_start(World *world, const char *key)
{
    actor_new(world, sizeof(Actor), CALLER_LEAD, key, act);
}
