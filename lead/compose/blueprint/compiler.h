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
    const char *host;     /* NULL without `each_host` */
    bool is_local;        /* if so, the lead's paths are valid there */
    bool has_host_suffix; /* member and task names end with the host's name */
    PairList vars;        /* the vars that have other values on this host */
    PairList checks;      /* the checks that --check and --config add */
    TextList skip;        /* tasks that are left out */
    size_t size;          /* how many copies of the member run there; more than one is a pool */
} MemberHost;

typedef struct Config Config;

/* A member of the blueprint, with its flags and settings applied. */
typedef struct {
    const BlueprintMember *written;
    BlueprintMember member;
    LIST_OF(MemberHost) member_hosts;
    LIST_OF(MemberSettings)
    agents;         /* with `each_agent` and --agents, the settings of each member of the pool */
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
    CompileInput input;
    TeamCreate *request;
    TextList *notes, *reasons;
    GHashTable *values; /* the values of the vars and the goal, for templates */
    LIST_OF(DeclaredMember) declared_members;
    GHashTable *declared_by_name; /* keyed by case-folded name */
    PairList added_checks;
    IntList last_tasks; /* the indexes of the tasks that have `last` */
    Project *project;   /* NULL if no member has a worktree */
    bool merges;
    Config *config;                /* NULL without --config */
    const MemberHost *member_host; /* see member_host_enter */
    Growth *growth;
    Arena *arena;
} Compiler;

#define CHANGES_VAR "changes"
#define PLAN_JUDGE "plan-reviewer"

/* Prefixes the error with the line of `value`, or else with the line of `owner`. Returns false. */
static inline bool blame(const Compiler *compiler, const void *value, const void *owner, GError **error)
{
    if (compiler->input.source)
        source_prefix_error(compiler->input.source, value, owner, error);
    return false;
}

#define refuse_at(compiler, value, owner, error, ...)                                                        \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), blame(compiler, value, owner, error))

/* Adds to a count of Growth, and fails once the request would be too large to submit. */
bool growth_add(size_t *count, size_t bytes, GError **error);
/* As growth_add, for the encoded size of a record that is added to the request. */
bool growth_add_record(const Compiler *compiler, const RecordType *type, const void *record, GError **error);

bool vars_compile(Compiler *compiler, GError **error);
/* Refuses a name that is reserved, or is not valid for an environment variable. */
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
const char *members_name_in_pool(const DeclaredMember *declared, const MemberHost *member_host, size_t number,
                                 Arena *arena);

Pair *pairs_find(PairList pairs, const char *name);
void pairs_set(PairList *pairs, const char *name, const char *value, Arena *arena);

bool member_hosts_compile(Compiler *compiler, GError **error);
/*
 * Returns the member's entry for the same host as `other`, or its only entry if it lacks `each_host`. Returns
 * NULL if the member has `each_host` and does not run on that host.
 */
const MemberHost *member_host_matching(const DeclaredMember *declared, const MemberHost *other);
bool member_host_skips(const MemberHost *member_host, const char *task);
/* The name that the member or pool `name` has on this host. */
const char *member_name_on_host(const DeclaredMember *declared, const MemberHost *member_host,
                                const char *name, Arena *arena);
/* From now on, templates and fan-outs see this host's vars. With NULL they see the team's vars. */
void member_host_enter(Compiler *compiler, const MemberHost *member_host);

bool config_load(Compiler *compiler, GError **error);
/* Adds what the --config file says about this host. */
void config_apply(const Compiler *compiler, MemberHost *member_host);

/* A task of the request: where it was written, and its host if it is one of several copies. */
typedef struct {
    const BlueprintTask *written;
    const char *host;
} TaskCopy;

typedef LIST_OF(TaskCopy) TaskCopyList;

/* A task that waits for a copied task keeps only the copies on its own host, if there are any. */
void copies_drop_cross_host_blockers(TaskCopyList copies, NewTaskList tasks, Arena *arena);

/* Gives the pool the agents of --agents. Call this before the member's own settings are finished. */
bool contest_choose_agents(const Compiler *compiler, DeclaredMember *declared, GError **error);
/* Marks the entries of each task with `picks_one`. Call this once the tasks are linked. */
bool contest_mark_entries(const Compiler *compiler, TaskCopyList copies, GError **error);

bool tasks_compile(Compiler *compiler, GError **error);

/* Adds a sentence to the proposal. */
void compiler_explain(const Compiler *compiler, const char *reason);
/* Decides which members get a worktree, and of which commit. */
bool workspaces_compile(Compiler *compiler, GError **error);
/* Adds the member that merges, and its tasks. Call this after the tasks and the team's gates are compiled. */
bool workspaces_add_merge(Compiler *compiler, GError **error);
