#include "worker-shim/worker/host_policy.h"

#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "client/probes.h"
#include "schemas/runtime.h"
#include "schemas/terms.h"
#include "worker-shim/code/worktree_record.h"

#define LOWER_CASE_NAME "^[a-z][a-z0-9_]*$"
#define PLAIN_WORD "^[A-Za-z0-9_][A-Za-z0-9_.-]*$"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY, 0);
}

/*
 * Keeps lower-case variables. The variables that affect programs and the loader are upper-case, except those
 * for proxies and npm, which are dropped too.
 */
static PairList harmless_variables(PairList variables, Arena *arena)
{
    PairList kept = {0};
    LIST_EACH (pair, variables)
        if (matches(LOWER_CASE_NAME, pair->name) && !g_str_has_suffix(pair->name, "_proxy") &&
            !g_str_has_prefix(pair->name, "npm_config_"))
            *LIST_PUSH(arena, &kept) = *pair;
    return kept;
}

static bool choose_workspace(const HostPolicy *policy, const Assignment *assignment, const char **workspace,
                             Arena *arena, GError **error)
{
    const char *dir = policy->terms.audit_only ? NULL : assignment->member->spec.dir;
    const Team *team = assignment->team;
    if (!dir && policy->shared)
        dir = ".";
    if (!dir) {
        Placement placement = {
            .team = team->id, .member = assignment->member->id, .created_at = team->created_at};
        *workspace = arena_take(arena, member_workspace_path(policy, &placement));
        return folder_make(*workspace, error);
    }
    *workspace = arena_take(arena, g_canonicalize_filename(dir, policy->workdir));
    char *real = realpath(*workspace, NULL), *root = realpath(policy->workdir, NULL);
    bool is_inside_workdir = real && root && path_is_within(real, root);
    free(real);
    free(root);
    return terms_allow_anything(&policy->terms) || is_inside_workdir ||
           fail(error, ERROR_FORBIDDEN, "this host lets members work only in folders of %s (--workdir)",
                policy->workdir);
}

/* The terms compare paths as text, but a link inside an allowed folder may lead out of it. */
static bool check_links(const HostTerms *terms, TextList readable, Arena *arena, GError **error)
{
    LIST_EACH (path, readable) {
        const char *real = path_resolve(arena, *path);
        bool is_inside = !real || terms_allow_anything(terms);
        LIST_EACH (allowed, terms->grants.sandbox_readable) {
            const char *root = path_resolve(arena, *allowed);
            is_inside = is_inside || (root && path_is_within(real, root));
        }
        if (!is_inside)
            return fail(error, ERROR_FORBIDDEN,
                        "this host does not allow what %s leads to (--allow-readable)", *path);
    }
    return true;
}

static bool check_terms(const HostTerms *terms, const Charter *charter, const MemberSpec *spec, Arena *arena,
                        GError **error)
{
    const char *refusal = terms_refusal(terms, charter, spec, arena);
    if (refusal)
        return fail(error, ERROR_FORBIDDEN, "this host %s", refusal);
    return member_sandbox(spec) == SANDBOX_NONE ||
           check_links(terms, text_list_union(charter->readable, spec->readable, arena), arena, error);
}

bool host_policy_admit_member(const HostPolicy *policy, const Assignment *assignment, Charter *charter,
                              const char **workspace, Arena *arena, GError **error)
{
    const MemberSpec *spec = &assignment->member->spec;
    if (!policy) {
        *workspace =
            arena_take(arena, g_canonicalize_filename(spec->dir ? spec->dir : ".", charter->directory));
        return true;
    }
    const HostTerms *terms = &policy->terms;
    if (!check_terms(terms, charter, spec, arena, error))
        return false;
    /* The charter's writable paths belong to the lead's machine. */
    if (!policy->shared)
        charter->writable = (TextList){0};
    /* The sandbox's own program gets these variables while it is still unconfined. */
    if (!terms_allow_anything(terms))
        charter->vars = harmless_variables(charter->vars, arena);
    if (terms->audit_only) {
        charter->hooks = (HookList){0};
        charter->gates = (TextList){0};
    }
    return spec->worktree || choose_workspace(policy, assignment, workspace, arena, error);
}

/* The path of the installed check that the task's command names, or NULL if the command is anything else. */
static const char *installed_check(const HostPolicy *policy, const TaskSpec *task, Arena *arena)
{
    if (!task->check || !task->command || !matches(PLAIN_WORD, task->command))
        return NULL;
    const char *path = arena_printf(arena, "%s/%s", policy->checks, task->command);
    return access(path, X_OK) == 0 ? path : NULL;
}

/* If nsenter fails, the check exits 3 (`unknown`), because nsenter's own status would read as a warning. */
static void run_on_node(TaskSpec *task, Arena *arena)
{
    *LIST_PUSH(arena, &task->env) = (Pair){"SQUADBUS_ON_NODE", task->command};
    task->command =
        "on_node() { nsenter --target 1 --mount --uts --ipc --net --cgroup -- /bin/sh -c \"$1\"; }; "
        "on_node : || exit 3; on_node \"$SQUADBUS_ON_NODE\"";
}

static bool admit_task(const HostPolicy *policy, TaskSpec *task, Arena *arena, GError **error)
{
    const HostTerms *terms = &policy->terms;
    if (!terms_allow_anything(terms))
        task->env = harmless_variables(task->env, arena);
    const char *check = installed_check(policy, task, arena);
    if (check) {
        task->command = "exec \"$SQUADBUS_CHECK\"";
        *LIST_PUSH(arena, &task->env) = (Pair){"SQUADBUS_CHECK", check};
        return true;
    }
    if (!terms->audit_only)
        return true;
    if (!task->probe || !task->check)
        return fail(
            error, ERROR_FORBIDDEN,
            "this host is --audit-only: it runs only its own probes, and programs in %s by their names",
            policy->checks);
    const char *script = probe_load(task->probe, arena, error);
    if (script)
        probe_attach(task, task->probe, script, arena);
    if (script && policy->audits_node)
        run_on_node(task, arena);
    return script != NULL;
}

const char *host_policy_restrict(const HostPolicy *policy, Assignment *assignment, Arena *arena)
{
    if (!policy)
        return NULL;
    g_autoptr(GError) error = NULL;
    Task *task = assignment->task ? (void *)arena_copy(arena, assignment->task, sizeof *task) : NULL;
    assignment->task = task;
    const char *command = task ? task->spec.command : NULL;
    /* A check that exits 3 counts as `unknown`. */
    if (task && !admit_task(policy, &task->spec, arena, &error)) {
        task->spec.command = "printf '%s\\n' \"$SQUADBUS_REFUSAL\"; exit 3";
        *LIST_PUSH(arena, &task->spec.env) = (Pair){"SQUADBUS_REFUSAL", arena_text(arena, error->message)};
    }
    /* What this host has put in the command's place is a script. */
    if (task && task->spec.command != command)
        task->spec.direct = false;
    /* Hosts that `lead allow` adds beyond this host's limits stay refused, but the member keeps running. */
    Team *team = (void *)arena_copy(arena, assignment->team, sizeof *team);
    team->allowed = terms_allowed_network(&policy->terms, team->allowed, arena);
    assignment->team = team;
    /* The charter was checked when the shim began, but the member's own grants can grow. */
    g_autoptr(GError) refusal = NULL;
    return check_terms(&policy->terms, &(Charter){0}, &assignment->member->spec, arena, &refusal)
               ? NULL
               : arena_text(arena, refusal->message);
}
