/* What the parts of the compiler share. */
#pragma once

#include "base/error.h"
#include "lead/compose/blueprint/compile.h"
#include "lead/compose/blueprint/items.h"
#include "lead/compose/project/project.h"
#include "schemas/protocol.h"

/* One host of a member with `each_host`, or wherever any other member runs. */
typedef struct {
    const char *host; /* NULL without `each_host` */
    bool is_local;    /* so the lead's paths hold there */
    bool is_named;    /* its members and tasks have the host in their names */
    PairList vars;    /* those that differ here */
    PairList checks;  /* the added ones */
    TextList skip;    /* tasks that are left out */
    size_t size;      /* of the member there; more than one makes it a pool */
} MemberHost;

typedef struct Config Config;

/* A member of the blueprint, with its flags and settings applied. */
typedef struct {
    const BlueprintMember *written;
    BlueprintMember member;
    LIST_OF(MemberHost) places;
    bool is_absent; /* it is `on_request`, and was not asked for */
} DeclaredMember;

static inline bool declared_is_shell(const DeclaredMember *declared)
{
    return agent_is_shell(declared->member.settings.agent);
}

/* Templates, fan-outs, pools and hosts multiply what is written, so each is counted as it grows. */
typedef struct {
    size_t expanded; /* bytes of rendered text and split lists */
    size_t encoded;  /* bytes of the request */
} Growth;

typedef struct {
    CompileInput job;
    TeamCreate *request;
    TextList *notes, *reasons;
    GHashTable *values; /* of the vars and the goal, for templates */
    LIST_OF(DeclaredMember) declared_members;
    GHashTable *declared_by_name; /* folded */
    PairList added_checks;
    IntList last_tasks; /* by their index */
    Project *project;   /* NULL if no member has a worktree */
    bool merges;
    Config *config;          /* NULL without --config */
    const MemberHost *place; /* see member_host_enter */
    Growth *growth;
    Arena *arena;
} Compiler;

#define CHANGES_VAR "changes"
#define PLAN_JUDGE "plan-reviewer"

/* Puts the line of `value`, else that of `owner`, before the error. Returns false. */
static inline bool blame(const Compiler *compiler, const void *value, const void *owner, GError **error)
{
    if (compiler->job.source)
        source_blame(compiler->job.source, value, owner, error);
    return false;
}

#define refuse_at(compiler, value, owner, error, ...)                                                        \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), blame(compiler, value, owner, error))

/* Adds to one of the counts of Growth, and refuses what could no longer be submitted. */
bool growth_add(size_t *count, size_t bytes, GError **error);
/* The same for a record that joins the request. */
bool growth_add_record(const Compiler *compiler, const RecordType *type, const void *record, GError **error);

bool vars_compile(Compiler *compiler, GError **error);
/* Refuses a name that a command could not read as a variable of its own. */
bool var_name_check(const char *name, GError **error);
/* `*template` is a field of the blueprint, for its line. NULL stays NULL. */
bool vars_render(const Compiler *compiler, const char *const *template, const char **text, GError **error);
/* The items of a task that has `for_each`. */
bool vars_items(const Compiler *compiler, const BlueprintTask *task, ItemList *items, GError **error);

bool members_compile(Compiler *compiler, GError **error);
/* The agent of --lead. It comes after the tasks, none of which it takes. */
bool members_add_lead(Compiler *compiler, GError **error);
/* `*name` is a field of the blueprint, for its line. */
DeclaredMember *members_find(const Compiler *compiler, const char *const *name, GError **error);
/* `number` counts from 1. */
const char *members_name_in_pool(const DeclaredMember *declared, const MemberHost *place, size_t number,
                                 Arena *arena);

Pair *pairs_find(PairList pairs, const char *name);
void pairs_set(PairList *pairs, const char *name, const char *value, Arena *arena);

bool member_hosts_compile(Compiler *compiler, GError **error);
/* The declared's place for work at `other`. NULL if it has one on each of its hosts, and none on that. */
const MemberHost *member_host_beside(const DeclaredMember *declared, const MemberHost *other);
bool member_host_skips(const MemberHost *place, const char *task);
/* What the member or pool `name` of this declared is called there. */
const char *member_name_on_host(const DeclaredMember *declared, const MemberHost *place, const char *name,
                                Arena *arena);
/* From now on templates and fan-outs see this place's vars, or with NULL the team's. */
void member_host_enter(Compiler *compiler, const MemberHost *place);

bool config_load(Compiler *compiler, GError **error);
/* Adds what the file says for the place's host. */
void config_apply(const Compiler *compiler, MemberHost *place);

/* A task of the request: where it was written, and its host if it is one of several copies. */
typedef struct {
    const BlueprintTask *written;
    const char *host;
} Copy;

typedef LIST_OF(Copy) CopyList;

/* Of the copies of a task that it waits for, each keeps those on its own host, if there are any. */
void copies_keep_to_hosts(CopyList copies, NewTaskList tasks, Arena *arena);

bool tasks_compile(Compiler *compiler, GError **error);
/* `*name` is a field of the blueprint. A pool is asked for as a role is. */
bool tasks_assign(const Compiler *compiler, const char *const *name, bool has_command, const char **assignee,
                  const char **role, GError **error);
/* One that comes out empty is NULL. */
bool tasks_render_line(const Compiler *compiler, const char *const *template, const char **line,
                       GError **error);
/* One that comes out empty leaves `*timeout` as it is. */
bool tasks_render_timeout(const Compiler *compiler, const char *const *template, int64_t *timeout,
                          GError **error);
/* What is for the current place goes with its tasks: the team's vars reach every host. */
void tasks_bind_to_host(const Compiler *compiler, TaskSpec *spec, bool follow_up_moves);

/* After the written tasks, of which `copies` has one entry each. */
bool checks_compile(Compiler *compiler, const AddedChecks *terms, CopyList copies, GError **error);

/* What may come of a task: its follow-ups, its verdict and its retries. */
bool follow_ups_compile(const Compiler *compiler, const BlueprintTask *task, TaskSpec *spec, GError **error);

/* Adds a sentence to the proposal. */
void compiler_explain(const Compiler *compiler, const char *reason);
/* Decides which members get a worktree, and of which commit. */
bool workspaces_compile(Compiler *compiler, GError **error);
/* After the tasks and the team's gates: the member that merges, and its tasks. */
bool workspaces_add_merge(Compiler *compiler, GError **error);
