#include "lead/cli/completion_words.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "client/agents.h"
#include "client/model/pager.h"
#include "lead/compose/blueprint/catalog.h"
#include "lead/compose/roles/roles.h"
#include "schemas/codec/fields.h"

enum {
    /* This is short, because the user has pressed Tab and the shell is waiting. */
    TIMEOUT_MS = 1500,
    MAX_PAGES = 10,
    MAX_DESCRIPTION_BYTES = 100,
};

typedef void (*Finder)(Candidates *candidates);

void candidates_offer(Candidates *candidates, const char *word, const char *description)
{
    Arena *arena = candidates->cli->arena;
    g_autofree char *folded = g_utf8_casefold(word, -1), *typed = g_utf8_casefold(candidates->typed, -1);
    g_autofree char *sanitized = text_for_line(word), *line = text_for_line(description ? description : "");
    if (g_str_has_prefix(folded, typed) && g_str_equal(sanitized, word))
        *LIST_PUSH(arena, &candidates->found) =
            (Pair){arena_printf(arena, "%s%s", candidates->list_prefix, word),
                   arena_take(arena, text_clip(line, MAX_DESCRIPTION_BYTES))};
}

/* Appends the items of the first pages to `list`. An error only makes the list shorter. */
static void fetch_list(Candidates *candidates, Op op, const void *request, void *list)
{
    Lead *lead = candidates->cli->lead;
    if (!lead_client_if_running(lead, NULL))
        return;
    g_autoptr(Pager) pager = pager_new(lead->client, op, request);
    pager_set_timeout(pager, TIMEOUT_MS);
    const void *page;
    for (int pages = 0; pages < MAX_PAGES && (page = pager_next_page(pager)); pages++)
        page_copy_items(op, page, list, lead->arena);
}

static void offer_id(Candidates *candidates, int64_t id, const char *description)
{
    candidates_offer(candidates, arena_printf(candidates->cli->arena, "%" PRId64, id), description);
}

static void find_teams(Candidates *candidates)
{
    TeamViewList teams = {0};
    fetch_list(candidates, OP_LIST_TEAMS, &(ListTeams){0}, &teams);
    LIST_EACH (view, teams)
        candidates_offer(candidates, view->team.spec.name, enum_name(&TEAM_STATE_TYPE, view->team.state));
}

static void find_members(Candidates *candidates)
{
    MemberList members = {0};
    fetch_list(candidates, OP_LIST_MEMBERS, &(ListMembers){0}, &members);
    LIST_EACH (member, members)
        candidates_offer(candidates, member->spec.name, enum_name(&MEMBER_STATE_TYPE, member->state));
}

static void find_tasks(Candidates *candidates)
{
    TaskList tasks = {0};
    fetch_list(candidates, OP_LIST_TASKS, &(ListTasks){.brief = true}, &tasks);
    LIST_EACH (task, tasks)
        offer_id(candidates, task->identity.id, task->spec.subject);
}

static void find_approvals(Candidates *candidates)
{
    ApprovalList approvals = {0};
    fetch_list(candidates, OP_LIST_APPROVALS, &(ListApprovals){0}, &approvals);
    LIST_EACH (approval, approvals)
        offer_id(candidates, approval->id,
                 arena_printf(candidates->cli->arena, "%s from %s",
                              enum_name(&APPROVAL_KIND_TYPE, approval->kind), approval->from));
}

static void find_state_files(Candidates *candidates)
{
    StateFileList files = {0};
    fetch_list(candidates, OP_LIST_STATE, &(ListState){0}, &files);
    LIST_EACH (file, files)
        candidates_offer(candidates, file->path, NULL);
}

static void find_hosts(Candidates *candidates)
{
    HostList hosts = {0};
    fetch_list(candidates, OP_LIST_FLEET, &(ListFleet){0}, &hosts);
    LIST_EACH (host, hosts)
        candidates_offer(candidates, host->name, enum_name(&HOST_STATE_TYPE, host->state));
}

static void find_host_selectors(Candidates *candidates)
{
    candidates_offer(candidates, LOCAL_HOST, "this machine");
    candidates_offer(candidates, "all", "every joined host");
    find_hosts(candidates);
}

static void find_blueprints(Candidates *candidates)
{
    Arena *arena = candidates->cli->arena;
    CatalogList entries = catalog_list(repository_find(candidates->cli->lead->directory, arena), arena);
    LIST_EACH (entry, entries)
        if (!entry->error)
            candidates_offer(candidates, entry->name, enum_name(&ORIGIN_TYPE, entry->source));
    candidates->files = true;
}

static void find_agents(Candidates *candidates)
{
    candidates_offer(candidates, AGENT_COMMAND, NULL);
    candidates_offer(candidates, AGENT_SHELL, NULL);
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        candidates_offer(candidates, agent->name, agent->command.len ? agent->title : NULL);
}

static void find_roles(Candidates *candidates)
{
    Arena *arena = candidates->cli->arena;
    RoleList roles = roles_list(repository_find(candidates->cli->lead->directory, arena), arena);
    LIST_EACH (role, roles)
        if (!role->error)
            candidates_offer(candidates, role->header.name, role->header.description);
}

static void find_files(Candidates *candidates)
{
    candidates->files = true;
}

/*
 * What to offer for each placeholder in the commands' descriptors. `where` is a flag, or the start of a
 * command's name. NULL matches anything, and the first matching row is used.
 */
static const struct {
    const char *placeholder, *where;
    Finder find;
    const EnumType *choices;
    const char *words;
} COMPLETION_RULES[] = {
    {NULL, "--team", .find = find_teams},
    {NULL, "--owner", .find = find_members},
    {NULL, "--to", .find = find_members},
    {NULL, "--agent", .find = find_agents},
    {NULL, "--lead", .find = find_agents},
    {NULL, "--role", .find = find_roles},
    {NULL, "--hosts", .find = find_host_selectors},
    {NULL, "--after", .find = find_tasks},
    {NULL, "--after-end", .find = find_tasks},
    {NULL, "--format", .choices = &REPORT_FORMAT_TYPE},
    {NULL, "--status", .choices = &TASK_STATUS_TYPE},
    {NULL, "--on-blocked", .choices = &ON_BLOCKED_TYPE},
    {NULL, "--display", .choices = &DISPLAY_TYPE},
    {NULL, "--model", .words = "haiku sonnet opus"},
    {NULL, "--report", .find = find_files},
    {NULL, "--config", .find = find_files},
    {NULL, "--plan-file", .find = find_files},
    {NULL, "--paths", .find = find_files},
    {NULL, "--sandbox-writable", .find = find_files},
    {"NAME", "team delete", .find = find_teams},
    {"NAME", "team purge", .find = find_teams},
    {"NAME", "host drain", .find = find_hosts},
    {"NAME", "host revoke", .find = find_hosts},
    {"NAME", "role show", .find = find_roles},
    {"NAME", "view", .find = find_members},
    {"NAME", "logs", .find = find_members},
    {"NAME", "interrupt", .find = find_members},
    {"NAME", "shutdown", .find = find_members},
    {"NAME", "compact", .find = find_members},
    {"NAME", "relay", .find = find_members},
    {"NAME", "takeover", .find = find_members},
    {"NAME", "shell", .find = find_members},
    {"MEMBER", NULL, .find = find_members},
    {"TO", NULL, .find = find_members},
    {"ID", "approve", .find = find_approvals},
    {"ID", "reject", .find = find_approvals},
    {"ID", "answer", .find = find_approvals},
    {"ID", NULL, .find = find_tasks},
    {"PATH", "state", .find = find_state_files},
    {"PATH", NULL, .find = find_files},
    {"FILE", NULL, .find = find_files},
    {"FOLDER", NULL, .find = find_files},
    {"BLUEPRINT", NULL, .find = find_blueprints},
    {"AGENT", "setup", .words = "claude codex gemini opencode"},
    {"SHELL", NULL, .words = "bash zsh"},
};

static void offer_choices(Candidates *candidates, const EnumType *choices)
{
    for (int value = 1; value < choices->count; value++)
        candidates_offer(candidates, enum_name(choices, value), NULL);
}

static bool context_matches(const char *context, const char *where)
{
    return g_str_has_prefix(context, where) && (!context[strlen(where)] || context[strlen(where)] == ' ');
}

static void offer_for_placeholder(Candidates *candidates, const char *placeholder, const char *context)
{
    for (size_t i = 0; i < G_N_ELEMENTS(COMPLETION_RULES); i++) {
        if ((COMPLETION_RULES[i].placeholder && !g_str_equal(COMPLETION_RULES[i].placeholder, placeholder)) ||
            (COMPLETION_RULES[i].where && !context_matches(context, COMPLETION_RULES[i].where)))
            continue;
        g_auto(GStrv) words = g_strsplit(COMPLETION_RULES[i].words ? COMPLETION_RULES[i].words : "", " ", -1);
        for (char **word = words; *word; word++)
            candidates_offer(candidates, *word, NULL);
        if (COMPLETION_RULES[i].choices)
            offer_choices(candidates, COMPLETION_RULES[i].choices);
        if (COMPLETION_RULES[i].find)
            COMPLETION_RULES[i].find(candidates);
        return;
    }
}

void candidates_of_commands(Candidates *candidates, const char *family)
{
    Arena *arena = candidates->cli->arena;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Family *file = FAMILIES; file->commands; file++) {
        for (const Command *command = file->commands; command->name; command++) {
            char *first = arena_copy(arena, command->name, strcspn(command->name, " "));
            if (family && command_is_under(command, family))
                candidates_offer(candidates, command->name + strlen(family) + 1, command->summary);
            else if (!family && g_hash_table_add(seen, first))
                candidates_offer(candidates, first,
                                 command_is_under(command, first) ? file->topic : command->summary);
        }
    }
}

void candidates_of_flag(Candidates *candidates, const Command *command, const Option *option)
{
    Arena *arena = candidates->cli->arena;
    const char *name = g_strdelimit(arena_text(arena, option->name), "-", '_');
    for (const OptionGroup *const *group = command ? command->groups : NULL; group && *group; group++) {
        const Field *field = (*group)->record ? field_find((*group)->record, name, NULL) : NULL;
        if (field && field->choices) {
            offer_choices(candidates, field->choices);
            return;
        }
    }
    offer_for_placeholder(candidates, option->value, arena_printf(arena, "--%s", option->name));
}

void candidates_of_argument(Candidates *candidates, const Command *command, TextList before)
{
    if (before.len >= command_word_count(command).max)
        return;
    if (g_strcmp0(command->arguments, "[COMMAND]") == 0) {
        candidates_of_commands(candidates, before.len ? before.items[0] : NULL);
        return;
    }
    g_auto(GStrv) placeholders = g_strsplit(command->arguments, " ", -1);
    char *placeholder = placeholders[MIN(before.len, g_strv_length(placeholders) - 1)];
    offer_for_placeholder(candidates, g_strstrip(g_strdelimit(placeholder, "[].", ' ')), command->name);
}
