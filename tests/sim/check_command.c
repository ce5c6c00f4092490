/* What any command must keep to: it takes effect once (P2), is fenced (P4) and stays within its rights (P8).
 */
#include <string.h>

#include "tests/sim/checks.h"

static const Member *sender_of(const Change *change, const TeamRecords **team)
{
    const Actor *actor = change->packet->call->actor;
    LIST_EACH (candidate, change->before->teams) {
        const Member *member = actor ? member_with_key(candidate, actor->key) : NULL;
        if (member && team)
            *team = candidate;
        if (member)
            return member;
    }
    return NULL;
}

bool change_is_by_deputy(const Change *change)
{
    const TeamRecords *team = NULL;
    const Member *member = sender_of(change, &team);
    Op op = change->packet->call->op;
    return member && member->spec.leads && member->id == team->team.deputy &&
           (op == OP_APPROVAL_DECIDE || op == OP_MEMBER_SHUTDOWN || op == OP_TASK_UPDATE);
}

const Member *change_worker(const Change *change, const TeamRecords **team)
{
    return change_is_by_deputy(change) ? NULL : sender_of(change, team);
}

static int64_t team_meant(const Change *change)
{
    const Call *call = change->packet->call;
    const TeamRecords *own = NULL;
    if (sender_of(change, &own))
        return own->team.id;
    return call->op == OP_TEAM_CREATE ? change->before->root.teams + 1 : call->team;
}

const void *change_request(const Change *change, const TeamRecords *team, Op op)
{
    const Call *call = change->packet->call;
    bool done = call->op == op && !change->applied->reply.code && team_meant(change) == team->team.id;
    return done ? call->request : NULL;
}

static bool is_refused_as(const Reply *reply, ErrorCode code)
{
    return reply->code && error_code_named(reply->code) == code;
}

static bool same_reply(const Reply *first, const Reply *second)
{
    return g_strcmp0(first->code, second->code) == 0 && first->body.size == second->body.size &&
           (!first->body.size || memcmp(first->body.data, second->body.data, first->body.size) == 0);
}

static void check_repeat(const Change *change)
{
    const Call *call = change->packet->call;
    const Reply *reply = &change->applied->reply;
    bool may_be_forgotten = call->finished || change->packet->age > LIMIT_RETRY_AGE;
    change->world->coverage->repeats++;
    REQUIRE(change->world, snapshot_mark(change->before) == store_mark(change->world, change->store),
            "P2: a repeated %s took effect again", OPS[call->op].name);
    check_held_reply(change);
    /* The last slice replaces a held reply, and check_finished_slices checks the new one. */
    if (call->is_held && !reply->code)
        return;
    REQUIRE(change->world,
            same_reply(reply, call->verdict) ||
                (may_be_forgotten && is_refused_as(reply, ERROR_OUTCOME_UNKNOWN)),
            "P2: a repeated %s got another reply", OPS[call->op].name);
}

static void check_turn(const Change *change)
{
    const Call *call = change->packet->call;
    REQUIRE(change->world, call->seq > call->actor->decided, "P2: a %s took effect after a later write",
            OPS[call->op].name);
    LIST_EACH (other, call->actor->open)
        REQUIRE(change->world, !(*other)->seq || (*other)->seq >= call->seq || (*other)->verdict,
                "P2: a %s overtook an earlier write", OPS[call->op].name);
}

/* The rights that depend only on the kind of request. */
static bool is_denied(Caller caller, Op op)
{
    if (caller == CALLER_GUEST || op == OP_JOIN)
        return caller != CALLER_GUEST || (op != OP_JOIN && op != OP_PING);
    switch (op) {
    case OP_LEAD_ADMIT:
    case OP_LEASE_LAPSE:
    case OP_TIMER_FIRE:
    case OP_EPOCH_BEGIN:
    case OP_SLICE_RUN:
    case OP_UPLOAD_PUT:
    case OP_UPLOAD_DROP:
        return true;
    case OP_APPROVAL_DECIDE:
    case OP_BROKER_STOP:
    case OP_CODEBASE_SET:
    case OP_DIFF_ASK:
    case OP_DIFF_GET:
    case OP_HOST_DRAIN:
    case OP_HOST_LABEL:
    case OP_COMMENT_ADD:
    case OP_COMMENT_DROP:
    case OP_INVITE:
    case OP_PULL_SET:
    case OP_REVOKE:
    case OP_LIMITS_LIFT:
    case OP_LIST_MESSAGES:
    case OP_LIST_TEAMS:
    case OP_MEMBER_COMPACT:
    case OP_MEMBER_INTERRUPT:
    case OP_MEMBER_RELAY:
    case OP_MEMBER_SHUTDOWN:
    case OP_MEMBER_SPAWN:
    case OP_MODEL_ADMIT:
    case OP_PETITION_OPEN:
    case OP_TEAM_CREATE:
    case OP_TEAM_ENTRUST:
    case OP_TEAM_MERGE:
    case OP_TEAM_REKEY:
    case OP_TEAM_PURGE:
    case OP_TEAM_RESUME:
    case OP_TEAM_STOP:
        return caller != CALLER_LEAD;
    case OP_SHIM_EXIT:
    case OP_SHIM_LAUNCH:
        return caller != CALLER_HOST;
    case OP_FEED_READ:
    case OP_LOCK_RELEASE:
    case OP_MESSAGE_SEND:
    case OP_STATE_PUT:
    case OP_TASK_ADD:
    case OP_TASK_UPDATE:
        return caller == CALLER_HOST;
    default:
        return false;
    }
}

static const TeamRecords *own_team(const Change *change)
{
    const TeamRecords *own = NULL;
    sender_of(change, &own);
    LIST_EACH (team, change->before->teams)
        LIST_EACH (host, team->hosts)
            if (team->team.state != TEAM_ARCHIVED && host->team == team->team.id &&
                g_str_equal(host->key, change->packet->call->actor->key))
                own = team;
    return own;
}

static void check_rights(const Change *change)
{
    const Call *call = change->packet->call;
    const char *op = OPS[call->op].name, *kind = enum_name(&CALLER_TYPE, call->actor->kind);
    REQUIRE(change->world, !is_denied(call->actor->kind, call->op) || change_is_by_deputy(change),
            "P8: a %s was granted %s", kind, op);
    if (call->actor->kind == CALLER_LEAD || call->actor->kind == CALLER_GUEST)
        return;
    LIST_EACH (host, change->before->hosts)
        if (!host->team && host->state != HOST_REVOKED && g_str_equal(host->key, call->actor->key))
            return;
    const TeamRecords *own = own_team(change);
    REQUIRE(change->world, own, "P8: a %s whose key has ended was granted %s", kind, op);
    /* Teams that share a host make room for each other. */
    if (change->after && change->before->root.joined_hosts)
        return;
    REQUIRE(change->world, !change->applied->team || change->applied->team == own->team.id,
            "P8: a %s was granted %s in another team", kind, op);
    LIST_EACH (team, change->before->teams)
        REQUIRE(change->world,
                team == own || !change->after ||
                    team_mark(team) == team_mark(team_in(change->after, team->team.id)),
                "P8: a %s changed another team with %s", kind, op);
}

static int64_t fence_of(const Call *call)
{
    const RecordType *type = OPS[call->op].request;
    for (size_t i = 0; i < type->count; i++)
        if (g_str_equal(type->fields[i].name, "fence"))
            return *(const int64_t *)((const char *)call->request + type->fields[i].offset);
    return 0;
}

/*
 * `turn_end` and saved work are accepted even under an old claim. Other checks make sure that they then have
 * no effect on the task.
 */
static void check_fence(const Change *change)
{
    const Call *call = change->packet->call;
    const TeamRecords *team = NULL;
    if (call->op != OP_TURN_END && call->op != OP_PARCEL_PUT && change_worker(change, &team))
        REQUIRE(change->world, !is_among(team->taken, fence_of(call)),
                "P4: %s was granted under the old token %" PRId64, OPS[call->op].name, fence_of(call));
}

static void check_state_put(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const StatePut *put = change_request(change, after, OP_STATE_PUT);
    if (!put)
        return;
    const StateFile *old = file_in(before, put->path), *new = file_in(after, put->path);
    const Member *worker = change_worker(change, NULL);
    int64_t version = old ? old->version : 0;
    g_autofree char *content = g_strconcat(old && put->append ? old->content : "", put->content, NULL);
    g_autofree char *note = worker ? g_strconcat("relay/", worker->spec.name, ".md", NULL) : NULL;
    REQUIRE(change->world, new &&new->version == version + 1 && g_str_equal(new->content, content),
            "%s does not hold what was written", put->path);
    REQUIRE(change->world, !put->if_version.set || put->if_version.value == version,
            "%s was swapped at another version", put->path);
    REQUIRE(change->world, g_str_equal(new->by, worker ? worker->spec.name : "lead"),
            "P8: %s is stamped with another writer", put->path);
    REQUIRE(change->world, !worker || !g_str_has_prefix(put->path, "relay/") || g_str_equal(put->path, note),
            "P8: a worker wrote another's relay note");
}

static void check_first_files(const Change *change, const TeamRecords *after)
{
    const TeamCreate *create = change_request(change, after, OP_TEAM_CREATE);
    if (!create)
        return;
    LIST_EACH (given, create->scratchpad) {
        const StateFile *file = file_in(after, given->name);
        REQUIRE(change->world, file && g_str_equal(file->content, given->value),
                "a new team's %s does not hold what it was given", given->name);
    }
}

/* The team's judge, or whom a lead gave its task to, has given a verdict on this very plan. */
static bool is_judged(const TeamRecords *before, const TeamRecords *after, const Approval *plan)
{
    Verdict wanted = plan->state == APPROVAL_APPROVED ? VERDICT_APPROVE : VERDICT_REQUEST_CHANGES;
    LIST_EACH (task, after->tasks)
        if (task->judged == plan->id && task->status == TASK_COMPLETED && task->end.verdict == wanted &&
            task_in(before, task->identity.id)->status != TASK_COMPLETED)
            return plan->kind == APPROVAL_KIND_PLAN && after->team.spec.plan_judge;
    return false;
}

static void check_approvals(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const ApprovalDecide *decision = change_request(change, after, OP_APPROVAL_DECIDE);
    LIST_EACH (approval, after->approvals) {
        ApprovalState was = approval->id <= before->team.approvals
                                ? before->approvals.items[approval->id - 1].state
                                : APPROVAL_OPEN;
        bool decided = decision && decision->id == approval->id &&
                       approval->state == (decision->approve ? APPROVAL_APPROVED : APPROVAL_REJECTED);
        decided |= decision && decision->always && approval->question == QUESTION_PERMISSION;
        REQUIRE(change->world,
                approval->state == was ||
                    (was == APPROVAL_WITHDRAWN && approval->question == QUESTION_AGENT && decided) ||
                    (was == APPROVAL_OPEN && (decided || is_judged(before, after, approval) ||
                                              approval->state == APPROVAL_WITHDRAWN)),
                "P9: approval %" PRId64 " was answered, but not by the lead", approval->id);
    }
}

static void check_launch(const Change *change, const TeamRecords *after)
{
    const Call *call = change->packet->call;
    const ShimLaunch *launch = call->op == OP_SHIM_LAUNCH ? call->request : NULL;
    const Member *member = launch && launch->key ? member_with_key(after, launch->key) : NULL;
    LIST_EACH (host, after->hosts)
        if (member && host->id == member->host_id)
            REQUIRE(change->world,
                    is_new_enough(after, host, member) &&
                        (launch->level || (!member->spec.worktree && member->spec.sandbox == SANDBOX_NONE) ||
                         host->id != after->host.id),
                    "%s was started on a host that is too old for it", member->spec.name);
}

static void check_placements(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    LIST_EACH (member, after->members) {
        const Member *old = member_in(before, member->id);
        LIST_EACH (host, after->hosts)
            if (host->id == member->host_id && (!old || old->host_id != host->id))
                REQUIRE(change->world, is_within_limits(after, host, member),
                        "%s was placed beyond the limits of its host", member->spec.name);
    }
}

void check_team_change(const Change *change, const TeamRecords *before, TeamRecords *after)
{
    static const TeamRecords NONE;
    before = before ? before : &NONE;
    if (!after) {
        REQUIRE(change->world,
                change_request(change, before, OP_TEAM_PURGE) && before->team.state == TEAM_ARCHIVED &&
                    !store_has_any(change->store, KEY(before->team.id)),
                "team %" PRId64 " is gone, but not by a clean purge", before->team.id);
        return;
    }
    check_task_changes(change, before, after);
    check_placements(change, before, after);
    check_server_changes(change, before, after);
    check_code_changes(change, before, after);
    check_contest_changes(change, before, after);
    check_guard_changes(change, before, after);
    check_fix_changes(change, before, after);
    check_audit_changes(change, before, after);
    check_first_files(change, after);
    check_launch(change, after);
    check_mail_changes(change, before, after);
    check_agent_questions(change, before, after);
    check_limit_changes(change, before, after);
    check_network_changes(change, before, after);
    check_steering_changes(change, before, after);
    check_steward_changes(change, before, after);
    check_approvals(change, before, after);
    check_state_put(change, before, after);
}

static void check_teams(const Change *change)
{
    slices_note_origins(change);
    LIST_EACH (after, change->after->teams) {
        const TeamRecords *before = team_in(change->before, after->team.id);
        if (!after->is_busy && !(before && before->is_busy))
            check_team_change(change, before, after);
    }
    LIST_EACH (before, change->before->teams)
        if (!before->is_busy && !team_in(change->after, before->team.id))
            check_team_change(change, before, NULL);
    check_finished_slices(change);
    check_records(change);
    check_backlog(change);
}

bool check_command(const Change *change)
{
    const Call *call = change->packet->call;
    const Reply *reply = &change->applied->reply;
    if (call->verdict) {
        check_repeat(change);
        return false;
    }
    if (change->applied->waits && change->applied->topic.kind == TOPIC_UNFINISHED &&
        !change->applied->is_held) {
        REQUIRE(change->world, snapshot_mark(change->before) == store_mark(change->world, change->store),
                "P13: a %s took effect, though it waits for a busy team", OPS[call->op].name);
        return false;
    }
    check_busy_team_is_hidden(change);
    /* The refusal of a part is that of the request which it belongs to. */
    REQUIRE(change->world, call->actor || !reply->code || call->op == OP_UPLOAD_PUT,
            "the broker's own %s was refused: %s", OPS[call->op].name, reply->message);
    change->world->coverage->fenced += is_refused_as(reply, ERROR_FENCED);
    if (call->actor && !reply->code) {
        check_rights(change);
        check_steward_rights(change);
        check_lead_limits(change);
        check_fence(change);
    }
    if (!OPS[call->op].writes) {
        check_choice(change);
        check_inbox_feed(change);
        return false;
    }
    const Effects *effects = &change->applied->effects;
    if (reply->code || call->op == OP_REHEARSE)
        REQUIRE(change->world,
                snapshot_mark(change->before) == store_mark(change->world, change->store) &&
                    !effects->topics.len && !effects->leases.len && !effects->purged,
                "a %s took effect, though it was refused or only rehearsed", OPS[call->op].name);
    else
        check_teams(change);

    if (is_refused_as(reply, ERROR_OUTCOME_UNKNOWN))
        REQUIRE(change->world, call->finished || change->world->now - call->first_sent > LIMIT_RETRY_AGE,
                "P2: a new %s was refused as too old", OPS[call->op].name);
    if (!call->actor || is_refused_as(reply, ERROR_OUTCOME_UNKNOWN) ||
        is_refused_as(reply, ERROR_OUT_OF_ORDER) || is_refused_as(reply, ERROR_REVOKED))
        return false;
    check_turn(change);
    return true;
}
