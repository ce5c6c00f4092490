/* What the parts of the compiler share. */
#pragma once

#include "base/error.h"
#include "lead/compose/blueprint/compile.h"
#include "lead/compose/blueprint/items.h"
#include "lead/compose/project/project.h"
#include "schemas/protocol.h"

/*
 * Where a member runs. A member with `each_host` has one of these for each host, and any other has just one.
 */
typedef struct {
    const char *host; /* NULL without `each_host` */
    bool is_local;    /* so the lead's paths hold there */
    bool is_named;    /* its members and tasks have the host in their names */
    PairList vars;    /* those that differ here */
    PairList checks;  /* the added ones */
    TextList skip;    /* tasks that are left out */
    size_t size;      /* how many copies of the member run there; more than one is a pool */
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

/*
 * Templates, fan-outs, pools and hosts multiply what a blueprint says, so the result is measured as it grows.
 */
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

/* Prefixes the error with the line of `value`, or else with the line of `owner`. Returns false. */
static inline bool blame(const Compiler *compiler, const void *value, const void *owner, GError **error)
{
    if (compiler->job.source)
        source_blame(compiler->job.source, value, owner, error);
    return false;
}

#define refuse_at(compiler, value, owner, error, ...)                                                        \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), blame(compiler, value, owner, error))

/* Adds to a count of Growth, and fails once the request would be too large to submit. */
bool growth_add(size_t *count, size_t bytes, GError **error);
/* The same for a record that joins the request. */
bool growth_add_record(const Compiler *compiler, const RecordType *type, const void *record, GError **error);

bool vars_compile(Compiler *compiler, GError **error);
/* Refuses a name that a command could not read as a variable of its own. */
bool var_name_check(const char *name, GError **error);
/* `template` points into the blueprint, so that an error can give its line. A NULL template gives NULL. */
bool vars_render(const Compiler *compiler, const char *const *template, const char **text, GError **error);
/* The items of a task that has `for_each`. */
bool vars_items(const Compiler *compiler, const BlueprintTask *task, ItemList *items, GError **error);

bool members_compile(Compiler *compiler, GError **error);
/* Adds the agent that --lead names. It is added after the tasks, because it takes none of them. */
bool members_add_lead(Compiler *compiler, GError **error);
/* `name` points into the blueprint, so that an error can give its line. */
DeclaredMember *members_find(const Compiler *compiler, const char *const *name, GError **error);
/* `number` counts from 1. */
const char *members_name_in_pool(const DeclaredMember *declared, const MemberHost *place, size_t number,
                                 Arena *arena);

Pair *pairs_find(PairList pairs, const char *name);
void pairs_set(PairList *pairs, const char *name, const char *value, Arena *arena);

bool member_hosts_compile(Compiler *compiler, GError **error);
/* Where this member does work that belongs to `other`. NULL if it has `each_host` and is not on that host. */
const MemberHost *member_host_beside(const DeclaredMember *declared, const MemberHost *other);
bool member_host_skips(const MemberHost *place, const char *task);
/* The name that the member or pool `name` has on this host. */
const char *member_name_on_host(const DeclaredMember *declared, const MemberHost *place, const char *name,
                                Arena *arena);
/* From now on, templates and fan-outs see this host's vars. With NULL they see the team's vars. */
void member_host_enter(Compiler *compiler, const MemberHost *place);

bool config_load(Compiler *compiler, GError **error);
/* Adds what the --config file says about this host. */
void config_apply(const Compiler *compiler, MemberHost *place);

/* A task of the request: where it was written, and its host if it is one of several copies. */
typedef struct {
    const BlueprintTask *written;
    const char *host;
} Copy;

typedef LIST_OF(Copy) CopyList;

/* A task that waits for a copied task keeps only the copies on its own host, if there are any. */
void copies_keep_to_hosts(CopyList copies, NewTaskList tasks, Arena *arena);

bool tasks_compile(Compiler *compiler, GError **error);

/* Adds a sentence to the proposal. */
void compiler_explain(const Compiler *compiler, const char *reason);
/* Decides which members get a worktree, and of which commit. */
bool workspaces_compile(Compiler *compiler, GError **error);
/* Adds the member that merges, and its tasks. Call this after the tasks and the team's gates are compiled. */
bool workspaces_add_merge(Compiler *compiler, GError **error);
