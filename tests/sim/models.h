/* The clients: leads that do anything at any time, hosts, shims and their agents. */
#pragma once

#include "tests/sim/snapshot.h"

void lead_start(World *world, const char *key);
/* Hosts and workers use it too, to ask for what only a lead may. */
void ask_as_a_lead_would(Actor *actor);

/* Admits a model as a lead, which then begins to act. */
void steward_admit(Actor *actor, const TeamRecords *team);
void steward_entrust(Actor *actor, const TeamRecords *team);

/* One of the tasks just before the judge, which may not be an entry that passed. */
int64_t any_winner(World *world, const Task *judge);
/* Gives a new team the members, repository and tasks of a squad. */
void squad_compile(World *world, TeamCreate *create);

const Codebase *any_codebase(World *world);
/* Seldom of another kind. */
ParcelPut any_parcel_put(World *world, const TeamRecords *team, ParcelKind kind);
/* Records a base, a target or saved work. */
void code_record(Actor *actor, const TeamRecords *team);
/* Gives the team a repository, merges, or looks after its parcels. */
void code_manage(Actor *actor, const TeamRecords *team);

/* Adds, drops or lists comments, or hands them to a team that may be running. */
void comments_manage(Actor *actor, const TeamRecords *team);
void comments_choose(World *world, const TeamRecords *team, TeamResume *resume);
/* Adds, changes or reads the items of the backlog. */
void backlog_manage(Actor *actor);
/* Often makes a new team one of the backlog's, whether or not the backlog is ready for it. */
void backlog_link_team(World *world, TeamCreate *create);

/* Acknowledges a report, sets or ends a silence, or lists what audits have found. */
void audits_manage(Actor *actor, const TeamRecords *team);
AuditTerms any_audit_terms(World *world);

/* Invites, drains or revokes a host. */
void fleet_manage(Actor *actor);
/* Joins with the token that this request, an invitation or the spawn of a manual member, was granted. */
void fleet_join(Actor *actor, const Call *call, const void *reply);
/* Starts each host that should run and does not, sooner or later. */
void hosts_revive(World *world);

Actor *shim_start(const Actor *host, const char *key, int64_t team);
/* Sends a request of the agent, whose turn waits for the reply. */
void shim_use_tool(Actor *shim, Op op, const void *request);
/* The token under which the agent's tools act. */
int64_t shim_fence(const Actor *shim);
/* Records its work for the claim of its turn, if it has a worktree to write. */
void shim_record_work(Actor *shim, ParcelKind kind);
/* What its host would save from its worktree. False if it has none. */
bool shim_leftovers(const Actor *shim, ParcelPut *put);
/* The shim's member, as the shim last heard of it. */
const Member *shim_self(const Actor *shim);

void agent_use_any_tool(Actor *shim, const TeamRecords *team);
