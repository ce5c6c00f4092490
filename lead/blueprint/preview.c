#include "lead/blueprint/preview.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/paths.h"
#include "base/text.h"
#include "client/identity.h"
#include "lead/blueprint/hosts.h"
#include "lead/view/table.h"
#include "schemas/names.h"
#include "schemas/runtime.h"

static void file_under(GHashTable *index, const char *name, const MemberSpec *member)
{
    char *folded = name ? name_fold(name) : NULL;
    if (folded && !g_hash_table_contains(index, folded))
        g_hash_table_insert(index, folded, (void *)member);
    else
        g_free(folded);
}

/* `agents` has the first agent that each name, or each role and pool, stands for. Under "" is any. */
static const char *prompt_of(const TaskSpec *task, const char *owner, GHashTable *agents, Arena *arena)
{
    if (task->command || task->duty)
        return NULL;
    g_autofree char *folded = name_fold(owner ? owner : "");
    const MemberSpec *member = g_hash_table_lookup(agents, folded);
    return member && member->prompt ? arena_printf(arena, "%s\n\n%s", member->prompt, task->description)
                                    : task->description;
}

static const char *notice_for(MemberSpecList members)
{
    bool is_local = true;
    LIST_EACH (member, members)
        is_local &= hosts_are_local(member->hosts);
    g_autofree char *home = home_path();
    if (is_local || home_has_joined(home))
        return NULL;
    return "The broker is on this machine, so work on other hosts stops while it sleeps or is offline. "
           "`lead join` uses a broker on a server.";
}

DryRun preview_of(const TeamCreate *request, Arena *arena)
{
    DryRun preview = {
        .charter = request->charter, .team = request->spec.name, .notice = notice_for(request->members)};
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_role = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (member, request->members) {
        if (member->agent != AGENT_SHELL) {
            file_under(by_name, member->name, member);
            file_under(by_role, member->role, member);
            file_under(by_role, member->pool, member);
            file_under(by_role, "", member);
        }
        MemberSpec *shown = LIST_PUSH(arena, &preview.members);
        *shown = *member;
        shown->sandbox = member_sandbox(member);
    }
    LIST_EACH (task, request->tasks) {
        PlannedTask *shown = LIST_PUSH(arena, &preview.tasks);
        shown->identity.id = (int64_t)preview.tasks.len;
        shown->spec = task->spec;
        shown->owner = task->spec.assignee ? task->spec.assignee : task->spec.role;
        shown->prompt = prompt_of(&task->spec, shown->owner, task->spec.assignee ? by_name : by_role, arena);
        LIST_EACH (edge, task->blockers)
            *LIST_PUSH(arena, edge->kind == EDGE_AFTER_END ? &shown->after_end : &shown->after) =
                edge->index + 1;
    }
    return preview;
}

static char *join(TextList texts, const char *separator)
{
    GString *joined = g_string_new(NULL);
    LIST_EACH (text, texts)
        g_string_append_printf(joined, "%s%s", text == texts.items ? "" : separator, *text);
    return g_string_free(joined, FALSE);
}

static char *join_ids(IntList ids)
{
    GString *joined = g_string_new(NULL);
    LIST_EACH (id, ids)
        g_string_append_printf(joined, "%s%" PRId64, joined->len ? "," : "", *id);
    return g_string_free(joined, FALSE);
}

static const char *writes_of(const MemberSpec *member)
{
    if (member->agent == AGENT_SHELL && member->sandbox == SANDBOX_NONE)
        return NULL;
    if (member->sandbox == SANDBOX_NONE)
        return member->read_only || member->plan ? "anywhere: no sandbox enforces its limit"
                                                 : "anywhere: no sandbox";
    return member->read_only ? "no" : member->plan ? "under an approved plan" : "yes";
}

static void print_members(const Screen *screen, MemberSpecList members)
{
    static const Column COLUMNS[] = {
        {.title = "MEMBER"},
        {"ROLE", .optional = true},
        {.title = "AGENT"},
        {"MODEL", .optional = true},
        {"HOSTS", .optional = true},
        {"WRITES", .optional = true},
        {"DIRECTORY", .elastic = true, .optional = true},
        {"PROGRAM", .elastic = true, .optional = true},
        {0},
    };
    g_autoptr(Table) table = table_new(screen, COLUMNS);
    LIST_EACH (member, members) {
        table_cell(table, STYLE_STRONG, member->name);
        table_cell(table, STYLE_PLAIN, member->role);
        table_cell(table, STYLE_PLAIN,
                   member->agent ? enum_name(&AGENT_KIND_TYPE, member->agent) : "(--agent)");
        table_cell(table, STYLE_PLAIN, member->model);
        table_take(table, STYLE_PLAIN, join(member->hosts, ","));
        table_cell(table, member->sandbox == SANDBOX_NONE ? STYLE_WARNING : STYLE_PLAIN, writes_of(member));
        table_cell(table, STYLE_PLAIN, member->dir);
        table_take(table, STYLE_PLAIN, join(member->argv, " "));
    }
    table_print(table);
}

/* A probe is an environment variable that its command only names. */
static const char *work_of(const TaskSpec *task, Arena *arena)
{
    if (task->command && task->duty)
        return NULL;
    if (task->command && task->check && task->env.len && g_str_has_prefix(task->command, "eval "))
        return NULL;
    return task->command ? arena_printf(arena, "$ %s", task->command) : task->description;
}

static void print_tasks(const Screen *screen, const DryRun *preview, Arena *arena)
{
    static const Column COLUMNS[] = {
        {"ID", .right = true},
        {"TASK", .elastic = true},
        {"OWNER", .optional = true},
        {"AFTER", .elastic = true, .optional = true},
        {"AFTER END", .elastic = true, .optional = true},
        {"PATHS", .elastic = true, .optional = true},
        {"WORK", .elastic = true, .optional = true},
        {0},
    };
    g_autoptr(Table) table = table_new(screen, COLUMNS);
    LIST_EACH (task, preview->tasks) {
        table_id(table, task->identity.id);
        table_cell(table, STYLE_PLAIN, task->spec.subject);
        table_cell(table, STYLE_PLAIN, task->owner);
        table_take(table, STYLE_PLAIN, join_ids(task->after));
        table_take(table, STYLE_PLAIN, join_ids(task->after_end));
        table_take(table, STYLE_PLAIN, join(task->spec.paths, ","));
        table_cell(table, STYLE_FAINT, work_of(&task->spec, arena));
    }
    table_print(table);
}

void preview_print(const Screen *screen, const DryRun *preview, Arena *arena)
{
    const Charter *charter = &preview->charter;
    screen_say(screen, "Team %s, from the blueprint %s, in %s", preview->team, charter->blueprint,
               charter->directory);
    if (charter->goal)
        screen_say(screen, "Goal: %s", arena_take(arena, text_for_line(charter->goal)));
    LIST_EACH (gate, charter->gates)
        screen_say(screen, "Gate: %s", *gate);
    if (charter->setup)
        screen_say(screen, "Setup: %s", charter->setup);
    LIST_EACH (hook, charter->hooks)
        screen_say(screen, "Hook on %s: %s", enum_name(&HOOK_EVENT_TYPE, hook->event), hook->command);
    LIST_EACH (path, charter->writable)
        screen_say(screen, "Agents may also write: %s", *path);
    putchar('\n');
    print_members(screen, preview->members);
    putchar('\n');
    print_tasks(screen, preview, arena);
    if (preview->reasons.len)
        putchar('\n');
    LIST_EACH (reason, preview->reasons)
        screen_say(screen, "%s", *reason);
    if (preview->notice)
        screen_say(screen, "\n%s", preview->notice);
}
