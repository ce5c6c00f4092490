#include "lead/compose/roles/role_tools.h"

#include "base/text_list.h"
#include "client/user_input.h"

#define MCP_PREFIX "mcp__"
/* MCP tools, as Claude Code, Gemini CLI and Copilot name them. A role does not limit those. */
#define MCP_TOOL "^mcp_|/\\*$"

static const char *const COMMON_TOOLS[] = {"Edit", "Bash",     "Read",      "Glob",
                                           "Grep", "WebFetch", "WebSearch", NULL};
/* Claude Code's editing tools, which can be excluded one by one. */
static const char *const EDIT_TOOLS[] = {"Edit", "MultiEdit", "Write", "NotebookEdit", NULL};

/* `Bash(git log:*)` counts as Bash, because the shim cannot limit a tool's arguments. */
static const char *without_arguments(const char *name, Arena *arena)
{
    return g_strchomp(arena_copy(arena, name, strcspn(name, "(")));
}

static void add_common(ToolNamesList tools, const char *name, TextList *common, Arena *arena)
{
    LIST_EACH (tool, tools)
        LIST_EACH (alias, tool->value)
            if (!g_ascii_strcasecmp(*alias, name) && !text_list_has(*common, tool->name))
                *LIST_PUSH(arena, common) = tool->name;
}

/* Of Copilot's GROUP/TOOL, only the tool counts. */
static const char *without_group(const char *name)
{
    return strchr(name, '/') ? strrchr(name, '/') + 1 : name;
}

static TextList common_names(const char *name, Arena *arena)
{
    TextList common = {0};
    AgentDescriptorList agents = agents_all();
    name = without_arguments(name, arena);
    if (g_str_equal(name, "*"))
        text_list_add_all(arena, &common, COMMON_TOOLS);
    name = without_group(name);
    LIST_EACH (agent, agents) {
        add_common(agent->tools, name, &common, arena);
        add_common(agent->role_tools, name, &common, arena);
    }
    return common;
}

/* `mcp__db` stands for all of that server's tools. */
static void exclude_named(RoleHeader *header, const char *name, Arena *arena)
{
    const char *tool = without_arguments(name, arena);
    *LIST_PUSH(arena, &header->exclude_tools) = tool;
    if (g_str_has_prefix(tool, MCP_PREFIX) && !strstr(tool + strlen(MCP_PREFIX), "__"))
        *LIST_PUSH(arena, &header->exclude_tools) = arena_printf(arena, "%s__*", tool);
    if (!g_strv_contains(EDIT_TOOLS, tool))
        header->exclude_tools = text_list_union(header->exclude_tools, common_names(tool, arena), arena);
}

void role_tools_translate(RoleHeader *header, Arena *arena)
{
    TextList disallowed = user_list(header->disallowed_tools, arena), allowed = {0}, disallowed_names = {0};
    header->tools = user_list(header->tools, arena);
    header->exclude_tools = user_list(header->exclude_tools, arena);
    LIST_EACH (name, disallowed) {
        exclude_named(header, *name, arena);
        *LIST_PUSH(arena, &disallowed_names) = without_arguments(*name, arena);
    }
    LIST_EACH (name, header->tools)
        allowed = text_list_union(allowed, common_names(*name, arena), arena);
    /* No agent can change a file that it cannot read. */
    if (text_list_has(allowed, "Edit"))
        *LIST_PUSH(arena, &allowed) = "Read";
    Maybe implied_read_only = header->tools.len ? some(!text_list_has(allowed, "Edit")) : (Maybe){0};
    if (implied_read_only.value)
        text_list_add_all(arena, &header->exclude_tools, EDIT_TOOLS);
    /* The loop skips the first common tool, Edit, which was handled above. */
    for (const char *const *tool = COMMON_TOOLS + 1; header->tools.len && *tool; tool++)
        if (!text_list_has(allowed, *tool))
            *LIST_PUSH(arena, &header->exclude_tools) = *tool;
    if (g_strcmp0(header->permission_mode, "plan") == 0 ||
        (tool_is_excluded(disallowed_names, "Edit") && tool_is_excluded(disallowed_names, "Write")))
        implied_read_only = some(true);
    if (!header->read_only.set)
        header->read_only = implied_read_only;
}

static bool has_tool(const AgentDescriptor *agent, const char *common)
{
    LIST_EACH (tool, agent->tools)
        if (!g_ascii_strcasecmp(tool->name, common))
            return true;
    /* An agent that lists no tools may have any. */
    return !agent->tools.len;
}

static bool is_not_limited_by_roles(const char *name)
{
    for (Tool tool = 0; tool < TOOL_COUNT; tool++)
        if (g_strcmp0(TOOLS[tool].name, name) == 0)
            return true;
    return g_str_equal(name, NO_TOOLS) || g_regex_match_simple(MCP_TOOL, name, 0, 0) ||
           tool_is_excluded(agents_combined()->ignored_tools, without_group(name));
}

static bool can_be_refused(const AgentDescriptor *agent, const char *common)
{
    return tool_is_excluded(agent->asks_about, common) ||
           (agent->tools.len && agent_can_disable_tools(agent));
}

TextList role_tools_notes(const RoleHeader *header, const MemberSettings *member, Arena *arena)
{
    const AgentDescriptor *agent = agent_find(member->agent);
    TextList notes = {0}, missing = {0}, unenforced = {0};
    if (!agent)
        return notes;
    LIST_EACH (name, header->tools) {
        TextList common = common_names(*name, arena);
        bool is_available = is_not_limited_by_roles(*name) || tool_is_excluded(agent->other_tools, *name);
        LIST_EACH (tool, common)
            is_available |= has_tool(agent, *tool);
        if (!is_available)
            *LIST_PUSH(arena, &missing) = *name;
    }
    for (const char *const *tool = COMMON_TOOLS; *tool; tool++)
        if (tool_is_excluded(member->exclude_tools, *tool) && has_tool(agent, *tool) &&
            !can_be_refused(agent, *tool))
            *LIST_PUSH(arena, &unenforced) = *tool;
    if (missing.len)
        *LIST_PUSH(arena, &notes) =
            arena_printf(arena, "the role %s names tools that %s does not have in a squad: %s", header->name,
                         agent->name, text_list_join(arena, missing));
    if (unenforced.len)
        *LIST_PUSH(arena, &notes) =
            arena_printf(arena, "%s is refused these excluded tools only if it asks before it uses them: %s",
                         agent->name, text_list_join(arena, unenforced));
    return notes;
}
