#include "tests/sim/snapshot.h"

#include <string.h>

#include "base/text_list.h"
#include "broker/rules/core/inbox.h"
#include "schemas/duties.h"
#include "schemas/grants.h"
#include "tests/sim/model_grants.h"

static void read_table(Store *store, Key prefix, const RecordType *type, void *list, Arena *arena)
{
    SCAN_EACH (scan, store, scan_all(prefix))
        store_get(store, scan.key, type, arena_push(arena, list, type->size), arena);
}

bool is_settled(const Message *message)
{
    return message->state == RECEIPT_READ || message->state == RECEIPT_BOUNCED;
}

static bool read_message(Store *store, int64_t team, int64_t id, Message *message, Arena *arena)
{
    MessageRow row;
    InboxPage page;
    bool found = store_get(store, KEY(team, TABLE_MESSAGES, id), &MESSAGE_ROW_TYPE, &row, arena);
    *message = row.message;
    if (!message->position || is_settled(message))
        return found;
    store_get(store, KEY(team, TABLE_INBOXES, message->recipient, message->position / INBOX_PAGE_PLACES),
              &INBOX_PAGE_TYPE, &page, arena);
    bool is_delivered = (page.delivered >> message->position % INBOX_PAGE_PLACES & 1) != 0;
    message->state = !is_among(page.ids, id) ? RECEIPT_READ
                     : is_delivered          ? RECEIPT_DELIVERED
                                             : RECEIPT_STORED;
    return found;
}

/* Reading all of them after every command would take most of a run's time. */
static void read_messages(World *world, Store *store, TeamRecords *team, const TeamRecords *earlier,
                          Arena *arena)
{
    for (int64_t id = 1; id <= team->team.messages; id++) {
        Message *message = LIST_PUSH(arena, &team->messages);
        if (earlier && id <= earlier->team.messages && is_settled(&earlier->messages.items[id - 1]) &&
            (id + world->step) % 16) {
            *message = earlier->messages.items[id - 1];
            message->from = message->to = message->text = message->summary = message->reason = NULL;
        } else if (!read_message(store, team->team.id, id, message, arena)) {
            violation(world, "P3: message %" PRId64 " is lost", id);
        }
    }
}

static IntList copy_numbers(IntList numbers, Arena *arena)
{
    IntList copy = {0};
    LIST_EACH (number, numbers)
        *LIST_PUSH(arena, &copy) = *number;
    return copy;
}

/* An edge to a join stands for an edge to each of the join's tasks. Of two edges, the stricter one counts. */
static void add_edge(Store *store, TeamRecords *team, Dependency edge, Arena *arena)
{
    if (edge.task >= FIRST_JOIN) {
        SCAN_EACH (scan, store, scan_all(KEY(team->team.id, TABLE_DEPENDENTS, edge.task)))
            add_edge(store, team, (Dependency){key_last_number(&scan.key), edge.blocker, edge.kind}, arena);
        return;
    }
    for (size_t i = team->edges.len; i && team->edges.items[i - 1].blocker == edge.blocker; i--) {
        Dependency *known = &team->edges.items[i - 1];
        if (known->task == edge.task) {
            known->kind = MIN(known->kind, edge.kind);
            return;
        }
    }
    if (edge.blocker < FIRST_JOIN)
        *LIST_PUSH(arena, &team->edges) = edge;
}

static bool is_being_purged(const TeamRecords *team)
{
    return team->is_busy && team->team.state == TEAM_ARCHIVED;
}

static void read_team(World *world, Store *store, TeamRecords *team, const TeamRecords *earlier, Arena *arena)
{
    int64_t id = team->team.id;
    store_get(store, KEY(id, TABLE_CHARTER), &CHARTER_TYPE, &team->charter, arena);
    read_table(store, KEY(id, TABLE_TASKS), &TASK_TYPE, &team->tasks, arena);
    read_table(store, KEY(id, TABLE_APPROVALS), &APPROVAL_TYPE, &team->approvals, arena);
    read_table(store, KEY(id, TABLE_LOCKS), &LOCK_TYPE, &team->locks, arena);
    read_table(store, KEY(id, TABLE_FILES), &STATE_FILE_TYPE, &team->files, arena);
    read_table(store, KEY(id, TABLE_PARCELS), &PARCEL_TYPE, &team->parcels, arena);
    read_table(store, KEY(id, TABLE_COMMENTS), &COMMENT_TYPE, &team->comments, arena);
    read_table(store, KEY(id, TABLE_EDITS), &TASK_EDITS_TYPE, &team->edits, arena);
    if (!is_being_purged(team))
        read_messages(world, store, team, earlier && !earlier->is_busy ? earlier : NULL, arena);
    SCAN_EACH (scan, store, scan_all(KEY(id, TABLE_DEPENDENTS)))
        add_edge(store, team,
                 (Dependency){key_number(&scan.key, 1), key_number(&scan.key, 0),
                              (EdgeKind)store_get_number(store, scan.key)},
                 arena);
    for (int64_t owner = 0; owner <= team->team.members; owner++)
        store_get(store, KEY(id, TABLE_MAILBOXES, owner), &MAILBOX_TYPE, LIST_PUSH(arena, &team->mailboxes),
                  arena);
    LIST_EACH (file, team->files) {
        StateFile body;
        store_get(store, key_with_text(KEY(id, TABLE_CONTENTS), file->path, strlen(file->path)),
                  &STATE_FILE_TYPE, &body, arena);
        file->content = body.content ? body.content : "";
    }
    if (earlier) {
        team->origin = earlier->origin;
        team->taken = copy_numbers(earlier->taken, arena);
        team->unlocked = copy_numbers(earlier->unlocked, arena);
        team->revoked = copy_numbers(earlier->revoked, arena);
        team->claimants = copy_numbers(earlier->claimants, arena);
        team->parcel_fences = copy_numbers(earlier->parcel_fences, arena);
    }
}

/* Reads only the records that the snapshot's mark is made of. */
static Snapshot *take_outline(World *world, Store *store)
{
    Arena *arena = arena_new();
    Snapshot *snapshot = ARENA_NEW(arena, Snapshot);
    snapshot->arena = arena;
    read_table(store, KEY(NO_TEAM, TABLE_HOSTS), &HOST_TYPE, &snapshot->hosts, arena);
    store_get(store, KEY(NO_TEAM, TABLE_BACKLOGS, text_hash(SIMULATED_REPOSITORY)), &BACKLOG_TYPE,
              &snapshot->backlog, arena);
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_TEAMS))) {
        TeamRecords *team = LIST_PUSH(arena, &snapshot->teams);
        store_get(store, scan.key, &TEAM_TYPE, &team->team, arena);
        MailCounters counters;
        store_get(store, KEY(team->team.id, TABLE_MAIL_COUNTERS), &MAIL_COUNTERS_TYPE, &counters, arena);
        team->team.events = MAX(team->team.events, counters.events);
        team->team.messages = MAX(team->team.messages, counters.messages);
        team->team.notes.chronicled = MAX(team->team.notes.chronicled, counters.chronicled);
        team->is_busy = store_has_any(store, KEY(NO_TEAM, TABLE_UNFINISHED, team->team.id));
        team->hosts = snapshot->hosts;
        LIST_EACH (host, snapshot->hosts)
            if (host->id == team->team.host)
                team->host = *host;
        read_table(store, KEY(team->team.id, TABLE_MEMBERS), &MEMBER_TYPE, &team->members, arena);
    }
    REQUIRE(world, !store_has_failed(store), "the rules found the store damaged");
    return snapshot;
}

int64_t store_mark(World *world, Store *store)
{
    Snapshot *outline = take_outline(world, store);
    int64_t mark = snapshot_mark(outline);
    snapshot_free(outline);
    return mark;
}

Snapshot *snapshot_take(World *world, Store *store, const Snapshot *earlier)
{
    Snapshot *snapshot = take_outline(world, store);
    Arena *arena = snapshot->arena;
    store_get(store, KEY(NO_TEAM, TABLE_ROOT), &ROOT_TYPE, &snapshot->root, arena);
    snapshot->has_uploads =
        store_has_any(store, KEY(NO_TEAM, TABLE_STAGED)) || rules_next_loose_upload(store, 0);
    read_table(store, KEY(NO_TEAM, TABLE_ITEMS), &BACKLOG_ITEM_TYPE, &snapshot->items, arena);
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_TIMERS)))
        if (key_number(&scan.key, 2))
            store_get(store, scan.key, &TIMER_TYPE, LIST_PUSH(arena, &snapshot->timers), arena);
    LIST_EACH (team, snapshot->teams)
        read_team(world, store, team, earlier ? team_in(earlier, team->team.id) : NULL, arena);
    REQUIRE(world, !store_has_failed(store), "the rules found the store damaged");
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot->is_kept)
        arena_free(snapshot->arena);
}

void snapshot_keep(World *world, const Snapshot *snapshot)
{
    if (!snapshot->is_kept)
        g_ptr_array_add(world->kept_snapshots, snapshot->arena);
    ((Snapshot *)snapshot)->is_kept = true;
}

bool has_busy_team(const Snapshot *snapshot)
{
    LIST_EACH (team, snapshot->teams)
        if (team->is_busy)
            return true;
    return false;
}

int64_t team_mark(const TeamRecords *team)
{
    int64_t mark = team->team.events + team->team.code.parcels + team->team.comments + team->host.revision;
    LIST_EACH (member, team->members)
        mark += member->revision + member->tokens.value;
    return mark;
}

int64_t snapshot_mark(const Snapshot *snapshot)
{
    int64_t mark = snapshot->backlog.revision;
    LIST_EACH (host, snapshot->hosts)
        mark += host->revision;
    LIST_EACH (team, snapshot->teams)
        mark += team_mark(team);
    return mark;
}

const TeamRecords *team_in(const Snapshot *snapshot, int64_t id)
{
    LIST_EACH (team, snapshot->teams)
        if (team->team.id == id)
            return team;
    return NULL;
}

const Task *task_in(const TeamRecords *team, int64_t id)
{
    return id >= 1 && (size_t)id <= team->tasks.len ? &team->tasks.items[id - 1] : NULL;
}

const Member *member_in(const TeamRecords *team, int64_t id)
{
    return id >= 1 && (size_t)id <= team->members.len ? &team->members.items[id - 1] : NULL;
}

const Member *member_with_key(const TeamRecords *team, const char *key)
{
    LIST_EACH (member, team->members)
        if (g_strcmp0(member->key, key) == 0)
            return member;
    return NULL;
}

const StateFile *file_in(const TeamRecords *team, const char *path)
{
    LIST_EACH (file, team->files)
        if (g_str_equal(file->path, path))
            return file;
    return NULL;
}

EdgeKind edge_in(const TeamRecords *team, int64_t task, int64_t blocker)
{
    LIST_EACH (edge, team->edges)
        if (edge->task == task && edge->blocker == blocker)
            return edge->kind;
    return EDGE_UNSET;
}

int64_t claimant_in(const TeamRecords *team, int64_t fence)
{
    return fence >= 1 && (size_t)fence <= team->claimants.len ? team->claimants.items[fence - 1] : 0;
}

bool is_among(IntList numbers, int64_t number)
{
    LIST_EACH (other, numbers)
        if (*other == number)
            return true;
    return false;
}

bool is_over(const Task *task)
{
    return task->status == TASK_PENDING ? task->stuck != NULL : task->status != TASK_IN_PROGRESS;
}

bool is_for_a_person(const Task *task)
{
    return task_is_question(&task->spec) || task->question;
}

bool has_succeeded(const Task *task)
{
    return task->status == TASK_COMPLETED && !task->objects;
}

bool ends_by_itself(const TeamRecords *team)
{
    return team->team.spec.one_run || team->team.merging_after;
}

bool is_gone(const Member *member)
{
    return member->state == MEMBER_STOPPED || member->state == MEMBER_FAILED;
}

bool is_expected(const Member *member)
{
    return member->spec.manual && !member->host_id && !is_gone(member);
}

bool blockers_allow(const TeamRecords *team, const Task *task)
{
    LIST_EACH (edge, team->edges) {
        if (edge->task != task->identity.id)
            continue;
        const Task *blocker = task_in(team, edge->blocker);
        if (edge->kind == EDGE_AFTER ? !has_succeeded(blocker)
                                     : !is_over(blocker) || blocker->scheduling.held_up)
            return false;
    }
    return true;
}

static bool same_name(const char *first, const char *second)
{
    return second && g_ascii_strcasecmp(first, second) == 0;
}

bool fits(const Task *task, const Member *member)
{
    if (is_for_a_person(task) || member->spec.leads ||
        (task->spec.command != NULL) != (agent_is_shell(member->spec.agent)))
        return false;
    if (task->spec.assignee)
        return same_name(task->spec.assignee, member->spec.name);
    if (member->spec.on_call)
        return false;
    return !task->spec.role || same_name(task->spec.role, member->spec.role) ||
           same_name(task->spec.role, member->spec.pool);
}

static bool term_selects(const TeamRecords *team, const char *term, const Host *host)
{
    if (host->team)
        return host->team == team->team.id && g_str_equal(term, "local");
    if (g_str_has_prefix(term, "all&!"))
        return !term_selects(team, term + strlen("all&!"), host);
    LIST_EACH (label, host->labels) {
        g_autofree char *pair = g_strconcat(label->name, "=", label->value, NULL);
        if (g_str_equal(term, pair))
            return true;
    }
    return g_str_equal(term, "all") || g_str_equal(term, host->name);
}

static bool selects(const TeamRecords *team, TextList selector, const Host *host)
{
    LIST_EACH (term, selector)
        if (host->state != HOST_REVOKED && term_selects(team, *term, host))
            return true;
    return false;
}

bool is_selected(const TeamRecords *team, const Member *member, const Host *host)
{
    if (!host->team && team->team.host_limit.len && !selects(team, team->team.host_limit, host))
        return false;
    return member->spec.manual      ? host->id == member->own_host
           : member->spec.hosts.len ? !host->member && selects(team, member->spec.hosts, host)
                                    : host->id == team->host.id;
}

bool is_new_enough(const TeamRecords *team, const Host *host, const Member *member)
{
    const MemberSpec *spec = &member->spec;
    bool has_checks =
        spec->worktree || team->charter.hooks.len || (team->charter.gates.len && !spec->read_only);
    bool needs_fourth = spec->sandbox != SANDBOX_NONE || (has_checks && team->team.agents_write);
    int64_t needed = spec->isolated ? 6 : spec->fallback.len ? 5 : needs_fourth ? 4 : spec->worktree ? 3 : 2;
    return !host->level || host->level >= needed;
}

/*
 * A host that runs `shell` has nothing to protect. The others allow only their own agents, and all grants but
 * the private ones.
 */
bool is_within_limits(const TeamRecords *team, const Host *host, const Member *member)
{
    const MemberSpec *spec = &member->spec;
    if (host->team || host->terms.unsandboxed)
        return true;
    if (spec->sandbox == SANDBOX_NONE || (!text_list_has(host->terms.agents, spec->agent) && !spec->merges))
        return false;
    return !has_private_grant(GRANTS_OF(spec)) && !has_private_grant(GRANTS_OF(&team->charter));
}

bool has_place(const TeamRecords *team, const Member *member, const Task *task, bool with_room)
{
    bool needs_seat = with_room && !agent_is_shell(member->spec.agent);
    LIST_EACH (host, team->hosts) {
        /* A busy member stays on a host whose labels have changed. */
        bool allowed = (member->host_id == host->id && !host->team) || is_selected(team, member, host);
        bool is_full = host->seated >= host->capacity || team->team.seated >= team->team.spec.max_workers;
        if (allowed && (!member->host_id || member->host_id == host->id) &&
            (!task || !task->spec.hosts.len || selects(team, task->spec.hosts, host)) &&
            (member->key || (host->state == HOST_ONLINE && is_new_enough(team, host, member) &&
                             is_within_limits(team, host, member))) &&
            !(needs_seat && is_full))
            return true;
    }
    return false;
}

bool globs_conflict(const char *first, const char *second)
{
    for (;;) {
        size_t a = strcspn(first, "/"), b = strcspn(second, "/");
        if (!a || !b || strcspn(first, "*?") < a || strcspn(second, "*?") < b)
            return true;
        if (a != b || strncmp(first, second, a) != 0)
            return false;
        first += a + (first[a] == '/');
        second += b + (second[b] == '/');
    }
}

bool could_claim(const TeamRecords *team, const Member *member, const Task *task)
{
    if (task->status != TASK_PENDING || !fits(task, member) || !blockers_allow(team, task) ||
        !has_place(team, member, task, false))
        return false;
    LIST_EACH (lock, team->locks)
        LIST_EACH (path, task->spec.paths)
            if (lock->member != member->id && globs_conflict(lock->path, *path))
                return false;
    return true;
}
