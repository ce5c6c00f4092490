/* Decides which members get a worktree, and adds the gates, setup and merge tasks that worktrees need. */
#include "base/text.h"
#include "lead/compose/blueprint/compiler.h"
#include "lead/compose/project/changes.h"
#include "lead/compose/project/project.h"
#include "lead/compose/project/project_kind.h"
#include "lead/core/describe.h"
#include "schemas/duties.h"

void compiler_explain(const Compiler *compiler, const char *reason)
{
    *LIST_PUSH(compiler->arena, compiler->reasons) = reason;
}

static bool is_writer(const DeclaredMember *declared)
{
    return !declared->is_absent && !declared->member.settings.read_only;
}

static bool runs_only_locally(const DeclaredMember *declared)
{
    bool all = true;
    LIST_EACH (member_host, declared->member_hosts)
        all &= member_host->is_local;
    return all;
}

static Workspace workspace_of(const DeclaredMember *declared)
{
    if (declared->is_absent)
        return WORKSPACE_DIRECTORY;
    if (declared->member.workspace)
        return declared->member.workspace;
    if (declared->member.settings.worktree)
        return WORKSPACE_REPO;
    return declared_is_shell(declared) || !text_is_empty(declared->member.dir) ? WORKSPACE_DIRECTORY
                                                                               : WORKSPACE_UNSET;
}

/* Members that do not set a workspace follow the others, because they must see each other's files. */
static bool wants_worktrees(const Compiler *compiler)
{
    bool is_requested = false, has_writer = false, works_in_place = false;
    LIST_EACH (declared, compiler->declared_members) {
        is_requested |= workspace_of(declared) == WORKSPACE_REPO;
        has_writer |= is_writer(declared) && !workspace_of(declared);
        works_in_place |= is_writer(declared) && workspace_of(declared) == WORKSPACE_DIRECTORY;
    }
    return is_requested || (has_writer && !works_in_place);
}

static bool has_named_changes(const Compiler *compiler)
{
    return compiler->input.blueprint->reviews_changes && changes_are_named(compiler->request->charter.goal);
}

/* Returns whether any member requires a worktree. */
static bool assign_worktrees(Compiler *compiler)
{
    bool by_default = wants_worktrees(compiler),
         project_needs_worktrees = by_default || has_named_changes(compiler);
    bool required = false;
    LIST_EACH (declared, compiler->declared_members)
        project_needs_worktrees |=
            workspace_of(declared) == WORKSPACE_PROJECT && !runs_only_locally(declared);
    LIST_EACH (declared, compiler->declared_members) {
        Workspace workspace = workspace_of(declared);
        bool needs_worktree =
            workspace == WORKSPACE_REPO || (workspace == WORKSPACE_PROJECT && project_needs_worktrees);
        declared->member.settings.worktree = needs_worktree || (!workspace && by_default);
        compiler->merges |= declared->member.settings.worktree && is_writer(declared);
        required |= needs_worktree;
    }
    return required;
}

static bool has_worktrees(const Compiler *compiler)
{
    bool any = false;
    LIST_EACH (declared, compiler->declared_members)
        any |= declared->member.settings.worktree;
    return any;
}

static void explain_base(const Compiler *compiler, const Project *project)
{
    const Codebase *code = &project->code;
    Arena *arena = compiler->arena;
    const char *start = code->branch ? arena_printf(arena, "%s (%.12s)", code->branch, code->base)
                                     : arena_printf(arena, "commit %.12s", code->base);
    size_t count = project_count_uncommitted(project);
    bool makes_branch = compiler->merges && !compiler->input.lands_elsewhere;
    compiler_explain(compiler,
                     arena_printf(arena, "Members work in checkouts of their own, from %s.%s", start,
                                  makes_branch ? " The result is a new branch; yours stays as it is." : ""));
    const char *gaps = project_describe_gaps(project);
    if (gaps)
        compiler_explain(compiler, gaps);
    if (count)
        compiler_explain(
            compiler,
            arena_printf(arena,
                         "Your uncommitted changes (%s) stay as they are, and the team does not see them; "
                         "commit first what it should build on.",
                         arena_take(arena, count_describe((int64_t)count, "path"))));
}

static bool describe_changes(Compiler *compiler, Project *project, GError **error)
{
    const char *changes = changes_in_place(project);
    if (compiler->project &&
        !changes_check_out(project, compiler->request->charter.goal,
                           compiler->input.preferences->all.run.dry_run, compiler->notes, &changes, error))
        return false;
    g_hash_table_insert(compiler->values, CHANGES_VAR, (void *)changes);
    if (has_named_changes(compiler))
        compiler_explain(
            compiler,
            "The changes are read in a checkout that has your agents' settings, not their author's.");
    else if (project)
        compiler_explain(compiler,
                         compiler->project
                             ? "Your uncommitted changes are read, and are sent to the hosts for that."
                             : "Your uncommitted changes are read where they are.");
    return true;
}

bool workspaces_compile(Compiler *compiler, GError **error)
{
    const CompileInput *input = &compiler->input;
    bool required = assign_worktrees(compiler), wanted = has_worktrees(compiler);
    LIST_EACH (declared, compiler->declared_members)
        if (declared->member.settings.worktree && !text_is_empty(declared->member.dir))
            return refuse_at(compiler, declared->written, NULL, error,
                             "%s works in a worktree, so it takes no `dir`", declared->member.identity.name);
    if (!input->sees_repository || (!wanted && !input->blueprint->reviews_changes))
        return true;
    Project *project = ARENA_NEW(compiler->arena, Project);
    g_autoptr(GError) cause = NULL;
    if (!project_examine(input->directory, input->preferences->all.team.base, project, compiler->arena,
                         &cause) ||
        (compiler->merges && (!project_check_portable(project, &cause) || !filters_check(project, &cause)))) {
        if (required || error_code(cause) != ERROR_NOT_FOUND)
            return fail(error, ERROR_INVALID, "%s", cause->message);
        if (wanted)
            compiler_explain(compiler, arena_printf(compiler->arena, "Agents edit this directory itself: %s.",
                                                    cause->message));
        LIST_EACH (declared, compiler->declared_members)
            declared->member.settings.worktree = false;
        compiler->merges = wanted = false;
        project = NULL;
    }
    if (wanted) {
        compiler->project = project;
        project->code.trailer = input->trailer;
        compiler->request->charter.code = &project->code;
        if (!compiler->merges && !filters_check(project, &cause))
            compiler_explain(compiler,
                             arena_printf(compiler->arena, "Some files may be unreadable to the team: %s.",
                                          cause->message));
    }
    if (input->blueprint->reviews_changes)
        return describe_changes(compiler, project, error);
    if (wanted)
        explain_base(compiler, project);
    return true;
}

static bool detect_gate_and_setup(const Compiler *compiler, GError **error)
{
    Charter *charter = &compiler->request->charter;
    ProjectKind kind;
    bool has_gate_setting = compiler->input.preferences->all.team.gate.len > 0;
    /*
     * An empty --gate declines the detected gate, and a blueprint that has its own gates also has its own
     * setup.
     */
    if (has_gate_setting != (charter->gates.len > 0) || !compiler->project)
        return true;
    if (!project_recognise(compiler->project, &kind, error))
        return false;
    if (kind.setup && !charter->setup && !compiler->input.preferences->all.team.setup) {
        charter->setup = kind.setup;
        compiler_explain(compiler, arena_printf(compiler->arena,
                                                "A checkout has no dependencies until `%s` has run there; "
                                                "--setup names another command, and --setup '' turns it off.",
                                                kind.setup));
    }
    if (has_gate_setting)
        return true;
    if (!kind.gate) {
        compiler_explain(compiler,
                         "No test command was found, so the result will be NOT TESTED; --gate names one.");
        return true;
    }
    *LIST_PUSH(compiler->arena, &charter->gates) = kind.gate;
    compiler_explain(
        compiler,
        arena_printf(compiler->arena,
                     "The gate `%s` comes from %s; --gate names another, and --gate '' turns it off.",
                     kind.gate, kind.file));
    return true;
}

bool workspaces_add_merge(Compiler *compiler, GError **error)
{
    TeamCreate *request = compiler->request;
    Arena *arena = compiler->arena;
    if (!compiler->merges)
        return true;
    if (!detect_gate_and_setup(compiler, error))
        return false;
    MemberSpec merger = merge_member_for(request->members, arena);
    *LIST_PUSH(arena, &request->members) = merger;
    size_t count = request->tasks.len;
    NewTask merge = {.spec = duty_task(DUTY_MERGE, merger.name)};
    for (size_t i = 0; i < count; i++)
        if (!request->tasks.items[i].spec.competes)
            *LIST_PUSH(arena, &merge.blockers) = (Edge){.index = (int64_t)i};
    *LIST_PUSH(arena, &request->tasks) = merge;
    if (!request->charter.gates.len && !request->charter.setup)
        return true;
    for (size_t i = 0; i < count; i++)
        /* Tasks that could start at once wait for the baseline task, which gets the index count + 1. */
        if (!request->tasks.items[i].blockers.len)
            *LIST_PUSH(arena, &request->tasks.items[i].blockers) = (Edge){.index = (int64_t)count + 1};
    LIST_PUSH(arena, &request->tasks)->spec = duty_task(DUTY_BASELINE, merger.name);
    return true;
}
