/* Adaptive plan approval: a member plans first if others depend on its files. */
#include <inttypes.h>

#include "lead/compose/choose/imports.h"
#include "lead/compose/choose/team_fit.h"
#include "schemas/names.h"

#define FRONTEND_MEMBER "frontend"
#define BACKEND_MEMBER "backend"
#define TESTER_ROLE "tester"

enum {
    MIN_IMPORTERS_FOR_PLAN = 3,
    MAX_SHOWN_RISKS = 3,
};

typedef struct {
    BlueprintMember *member;
    TextList files;
} Writer;

typedef LIST_OF(Writer) WriterList;

/* A role that cannot be read is left for the compiler to refuse. */
static bool writes_code(const TeamFit *team_fit, const BlueprintMember *member)
{
    const RunDraft *draft = team_fit->draft;
    MemberSettings settings = member->settings;
    return !agent_is_shell(settings.agent) && !member->on_request &&
           !draft->preferences.all.member.read_only &&
           role_resolver_fill(draft->input.resolver, &settings, NULL) && !settings.read_only;
}

/* Maps each member's folded name to the paths that a plan gives for its tasks. */
static GHashTable *index_task_paths(const TeamFit *team_fit)
{
    Arena *arena = team_fit->lead->arena;
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    if (!run_draft_has_plan(team_fit->draft))
        return paths;
    LIST_EACH (task, team_fit->draft->file.blueprint.tasks) {
        if (!task->member || !task->terms.paths.len)
            continue;
        char *name = arena_take(arena, name_fold(task->member));
        TextList *list = g_hash_table_lookup(paths, name);
        if (!list)
            g_hash_table_insert(paths, name, list = ARENA_NEW(arena, TextList));
        LIST_EACH (path, task->terms.paths)
            *LIST_PUSH(arena, list) = *path;
    }
    return paths;
}

static bool has_frontend_and_backend(const Blueprint *blueprint)
{
    bool front = false, back = false;
    LIST_EACH (member, blueprint->members) {
        front |= name_equal(member->identity.name, FRONTEND_MEMBER);
        back |= name_equal(member->identity.name, BACKEND_MEMBER);
    }
    return front && back;
}

static TextList files_of_side(const TeamFit *team_fit, bool is_front)
{
    TextList files = {0};
    LIST_EACH (file, team_fit->scope.files)
        if (file_is_frontend(team_fit->kinds, *file) == is_front)
            *LIST_PUSH(team_fit->lead->arena, &files) = *file;
    return files;
}

static WriterList find_writers(const TeamFit *team_fit)
{
    Blueprint *blueprint = &team_fit->draft->file.blueprint;
    g_autoptr(GHashTable) task_paths = index_task_paths(team_fit);
    bool is_split = has_frontend_and_backend(blueprint);
    WriterList writers = {0};
    LIST_EACH (member, blueprint->members) {
        const char *name = member->identity.name, *role = member->settings.role;
        if ((role && name_equal(role, TESTER_ROLE)) || !writes_code(team_fit, member))
            continue;
        g_autofree char *folded = name_fold(name);
        const TextList *planned_paths = g_hash_table_lookup(task_paths, folded);
        bool is_front = name_equal(name, FRONTEND_MEMBER);
        bool has_side = is_split && (is_front || name_equal(name, BACKEND_MEMBER));
        *LIST_PUSH(team_fit->lead->arena, &writers) = (Writer){
            member,
            planned_paths ? scope_of(&team_fit->tree, *planned_paths).files
            : has_side    ? files_of_side(team_fit, is_front)
                          : team_fit->scope.files,
        };
    }
    return writers;
}

/* Maps each file that calls for an approved plan to the reason. */
static GHashTable *find_risky_files(const TeamFit *team_fit, WriterList writers)
{
    static const char *const RISKS[FILE_FRONTEND + 1] = {
        [FILE_CONTRACT] = "an API contract",
        [FILE_SCHEMA] = "a database schema",
        [FILE_CONFIGURATION] = "configuration",
    };
    Arena *arena = team_fit->lead->arena;
    GHashTable *risks = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    TextList modules = {0};
    LIST_EACH (writer, writers)
        LIST_EACH (file, writer->files) {
            /* A file that was already seen is treated as a test, so that it is skipped. */
            FileKind kind =
                g_hash_table_add(seen, (void *)*file) ? file_kind_of(team_fit->kinds, *file) : FILE_TEST;
            if (RISKS[kind])
                g_hash_table_insert(risks, (void *)*file,
                                    arena_printf(arena, "%s is %s", *file, RISKS[kind]));
            else if (kind != FILE_TEST)
                *LIST_PUSH(arena, &modules) = *file;
        }
    IntList importers = imports_count(&team_fit->tree, team_fit->kinds, modules);
    for (size_t i = 0; i < modules.len; i++)
        if (importers.items[i] >= MIN_IMPORTERS_FOR_PLAN)
            g_hash_table_insert(
                risks, (void *)modules.items[i],
                arena_printf(arena, "%" PRId64 " files import %s", importers.items[i], modules.items[i]));
    return risks;
}

static bool require_plan(const TeamFit *team_fit, const Writer *writer, GHashTable *risks)
{
    g_autoptr(GString) why = g_string_new(NULL);
    size_t count = 0;
    LIST_EACH (file, writer->files) {
        const char *risk = g_hash_table_lookup(risks, *file);
        if (risk && ++count <= MAX_SHOWN_RISKS)
            g_string_append_printf(why, "%s%s", why->len ? "; " : "", risk);
    }
    if (!count)
        return false;
    if (count > MAX_SHOWN_RISKS)
        g_string_append_printf(why, "; and %zu more", count - MAX_SHOWN_RISKS);
    writer->member->settings.plan = true;
    run_draft_explain(team_fit->lead, team_fit->draft, "%s needs an approved plan: %s.",
                      writer->member->identity.name, why->str);
    return true;
}

void plan_approval_apply(const TeamFit *team_fit)
{
    WriterList writers = find_writers(team_fit);
    g_autoptr(GHashTable) risks = find_risky_files(team_fit, writers);
    bool anyone_plans = false, has_files = false;
    LIST_EACH (writer, writers) {
        anyone_plans |= require_plan(team_fit, writer, risks) || writer->member->settings.plan;
        has_files |= writer->files.len > 0;
    }
    if (has_files && !anyone_plans && !team_fit->draft->preferences.flags.run.plan_criteria)
        run_draft_explain(team_fit->lead, team_fit->draft,
                          "The files call for no plan approval: none is an API contract, a database schema, "
                          "configuration, or a module that %d or more files import.",
                          MIN_IMPORTERS_FOR_PLAN);
}
