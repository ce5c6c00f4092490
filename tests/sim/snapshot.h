/*
 * The store's records, read straight from their tables, with what the checks remember of their past. The
 * questions at the end are answered from those records alone, as the design words them, without the rules.
 */
#pragma once

#include "tests/sim/world.h"

#define SIMULATED_REPOSITORY "/project"

typedef struct {
    int64_t task, blocker;
    EdgeKind kind;
} Dependency;

/* The command that left a team's unfinished work, and the store as it was before that command. */
typedef struct {
    Call *call;
    const Snapshot *before;
} SliceOrigin;

typedef struct {
    bool is_busy; /* the team has unfinished work, so its records may break any promise */
    SliceOrigin origin;
    Team team;
    Charter charter;
    Host host;
    HostList hosts; /* the snapshot's */
    TaskList tasks;
    LIST_OF(Dependency) edges;
    MemberList members;
    MessageList messages; /* those that were settled before have no texts */
    MailboxList mailboxes;
    ApprovalList approvals;
    LockList locks;
    StateFileList files;
    ParcelList parcels;
    CommentList comments;
    TaskEditsList edits;

    IntList taken;         /* tokens of claims that were taken away, or given up for another to take */
    IntList unlocked;      /* tokens of claims whose paths the lead has unlocked */
    IntList revoked;       /* tokens of claims that a lead took away from a team that was not stopping */
    IntList claimants;     /* the member that got each token */
    IntList parcel_fences; /* the token that each parcel came with */
} TeamRecords;

struct Snapshot {
    Arena *arena;
    bool is_kept, has_uploads;
    Root root;
    HostList hosts;
    TimerList timers; /* those of teams */
    LIST_OF(TeamRecords) teams;
    Backlog backlog; /* of SIMULATED_REPOSITORY */
    BacklogItemList items;
};

/* `earlier` may be NULL. */
Snapshot *snapshot_take(World *world, Store *store, const Snapshot *earlier);
void snapshot_free(Snapshot *snapshot);
/* Makes the snapshot last until the run is over. */
void snapshot_keep(World *world, const Snapshot *snapshot);
bool has_busy_team(const Snapshot *snapshot);
/* Numbers that differ after any change. */
int64_t team_mark(const TeamRecords *team);
int64_t snapshot_mark(const Snapshot *snapshot);
/* The mark that a snapshot of it would have. */
int64_t store_mark(World *world, Store *store);

/* NULL if there is none. */
const TeamRecords *team_in(const Snapshot *snapshot, int64_t id);
const Task *task_in(const TeamRecords *team, int64_t id);
const Member *member_in(const TeamRecords *team, int64_t id);
const Member *member_with_key(const TeamRecords *team, const char *key);
const StateFile *file_in(const TeamRecords *team, const char *path);
EdgeKind edge_in(const TeamRecords *team, int64_t task, int64_t blocker);
/* The member that got this token; 0 if none did. */
int64_t claimant_in(const TeamRecords *team, int64_t fence);
bool is_among(IntList numbers, int64_t number);

bool is_settled(const Message *message);
bool is_over(const Task *task);
/* Whether no member may take the task until a person has answered. */
bool is_for_a_person(const Task *task);
bool has_succeeded(const Task *task);
/* Whether the team is one run, or was reopened for a merge. */
bool ends_by_itself(const TeamRecords *team);
/* Whether the member is manual, and the user may still start it. */
bool is_expected(const Member *member);
bool is_gone(const Member *member);
bool blockers_allow(const TeamRecords *team, const Task *task);
bool fits(const Task *task, const Member *member);
/* Whether the host's release can run the member, as far as the host has reported. */
bool is_new_enough(const TeamRecords *team, const Host *host, const Member *member);
/* Whether the member's selector, and that of a limited lead whose team it is in, match the host. */
bool is_selected(const TeamRecords *team, const Member *member, const Host *host);
bool is_within_limits(const TeamRecords *team, const Host *host, const Member *member);
/* The member is on a host where the task, if any, may run, or could be started on one. */
bool has_place(const TeamRecords *team, const Member *member, const Task *task, bool with_room);
bool globs_conflict(const char *first, const char *second);
/* Whether the task is ready, fits the member and its host, and has no path that another member has locked. */
bool could_claim(const TeamRecords *team, const Member *member, const Task *task);
