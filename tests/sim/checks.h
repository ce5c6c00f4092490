/* The promises, checked after every command. A broken one ends the run. */
#pragma once

#include "tests/sim/snapshot.h"

/* One application of a request. */
typedef struct {
    World *world;
    const Packet *packet;
    const Applied *applied;
    const Snapshot *before;
    Snapshot *after; /* NULL if nothing may have changed: for a read, a refusal or a repeat */
    Store *store;
} Change;

/* Runs all the checks below. Returns whether this was the one time that a client's write is decided. */
bool check_command(const Change *change);

/*
 * The member whose live key sent the request, unless it acts as the lead. `team`, unless NULL, is set to its
 * team before the command.
 */
const Member *change_worker(const Change *change, const TeamRecords **team);
/* The lead agent of a team asks for some things with the rights of a model's lead. */
bool change_is_by_deputy(const Change *change);
bool change_is_by_person(const Change *change);
bool change_is_by_limited_lead(const Change *change);
/* The request, if it is of this kind and was carried out in this team. */
const void *change_request(const Change *change, const TeamRecords *team, Op op);

/* Whether no message may pass between the two members. NULL stands for the lead. */
bool are_kept_apart(const Member *sender, const Member *recipient);

/* For a request that was granted. */
void check_steward_rights(const Change *change);
void check_lead_limits(const Change *change);

/* Notes which command has left each team that is newly busy. */
void slices_note_origins(const Change *change);
/* Checks each team whose last slice this is, as if the command that began the work had done it all. */
void check_finished_slices(const Change *change);
void check_busy_team_is_hidden(const Change *change);
void check_held_reply(const Change *change);
/* Runs all the checks of how a team may change. `before` is NULL for a new team, and `after` for a purged
 * one. */
void check_team_change(const Change *change, const TeamRecords *before, TeamRecords *after);

/* What must hold at any time. */
void check_records(const Change *change);
void check_task_records(const World *world, const TeamRecords *team);
void check_question_records(const World *world, const TeamRecords *team);
void check_mail_records(const World *world, const TeamRecords *team);

/* How a team may change. `before` is empty for a new one. */
void check_task_changes(const Change *change, const TeamRecords *before, TeamRecords *after);
void check_audit_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_code_changes(const Change *change, const TeamRecords *before, TeamRecords *after);
void check_contest_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_guard_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_fix_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_mail_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_agent_questions(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_limit_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_network_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_steering_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_steward_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_backlog(const Change *change);
void check_server_changes(const Change *change, const TeamRecords *before, const TeamRecords *after);
void check_choice(const Change *change);
void check_inbox_feed(const Change *change);
