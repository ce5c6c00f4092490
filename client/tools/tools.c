#include "client/tools/tools.h"

#include "base/error.h"
#include "base/suggest.h"
#include "client/tools/send_message.h"
#include "schemas/codec/json_schema.h"

static bool translate_task_create(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    const TaskCreateTool *given = call->arguments;
    TaskAdd *add = TOOL_REQUEST(call, arena, OP_TASK_ADD, TaskAdd);
    add->fence = call->fence;
    LIST_PUSH(arena, &add->tasks)->spec = (TaskSpec){
        .subject = given->subject,
        .description = given->description,
        .active_form = given->active_form,
        .paths = given->paths,
        .metadata = given->metadata,
    };
    call->hook = HOOK_TASK_CREATED;
    return true;
}

static bool translate_task_update(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    const TaskUpdateTool *given = call->arguments;
    *TOOL_REQUEST(call, arena, OP_TASK_UPDATE, TaskUpdate) = (TaskUpdate){
        .task = given->task_id,
        .fence = call->fence,
        .status = given->status == WANTED_DELETED ? TASK_CANCELLED : (TaskStatus)given->status,
        .owner = given->owner,
        .add_blocked_by = given->add_blocked_by,
        .add_blocks = given->add_blocks,
        .end = {.result = given->result,
                .verdict = given->verdict,
                .findings = given->findings,
                .winner = given->winner},
    };
    call->hook = given->status == WANTED_COMPLETED ? HOOK_TASK_COMPLETED : HOOK_UNSET;
    return true;
}

static bool translate_task_get(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    TOOL_REQUEST(call, arena, OP_TASK_GET, TaskGet)->task = ((const TaskGetTool *)call->arguments)->task_id;
    return true;
}

static bool translate_task_list(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    const TaskListTool *given = call->arguments;
    *TOOL_REQUEST(call, arena, OP_LIST_TASKS, ListTasks) =
        (ListTasks){.status = given->status, .after = given->after, .brief = true};
    return true;
}

static bool translate_list_peers(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    TOOL_REQUEST(call, arena, OP_LIST_MEMBERS, ListMembers)->after = 0;
    return true;
}

static bool translate_lock_paths(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    const LockPathsTool *given = call->arguments;
    *TOOL_REQUEST(call, arena, OP_LOCK_TAKE, LockTake) =
        (LockTake){.paths = given->paths, .fence = call->fence};
    return true;
}

static bool translate_unlock_paths(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    const UnlockPathsTool *given = call->arguments;
    *TOOL_REQUEST(call, arena, OP_LOCK_RELEASE, LockRelease) =
        (LockRelease){.paths = given->paths, .fence = call->fence};
    return true;
}

static bool translate_read_state(ToolCall *call, Arena *arena, G_GNUC_UNUSED GError **error)
{
    TOOL_REQUEST(call, arena, OP_STATE_GET, StateGet)->path = ((const ReadStateTool *)call->arguments)->path;
    return true;
}

static bool translate_write_state(ToolCall *call, Arena *arena, GError **error)
{
    const WriteStateTool *given = call->arguments;
    *TOOL_REQUEST(call, arena, OP_STATE_PUT, StatePut) = (StatePut){
        .path = given->path,
        .content = given->content,
        .append = given->append,
        .if_version = given->if_version,
        .fence = call->fence,
    };
    return given->content || fail(error, ERROR_INVALID, "'content' is missing");
}

static bool (*const TRANSLATIONS[TOOL_COUNT])(ToolCall *call, Arena *arena, GError **error) = {
    [TOOL_SEND_MESSAGE] = translate_send_message, [TOOL_TASK_CREATE] = translate_task_create,
    [TOOL_TASK_UPDATE] = translate_task_update,   [TOOL_TASK_GET] = translate_task_get,
    [TOOL_TASK_LIST] = translate_task_list,       [TOOL_LIST_PEERS] = translate_list_peers,
    [TOOL_LOCK_PATHS] = translate_lock_paths,     [TOOL_UNLOCK_PATHS] = translate_unlock_paths,
    [TOOL_READ_STATE] = translate_read_state,     [TOOL_WRITE_STATE] = translate_write_state,
};

static bool find_tool(const char *name, Caller caller, Tool *found, GError **error)
{
    Suggestion nearest = {.typed = name};
    for (Tool tool = 0; tool < TOOL_COUNT; tool++) {
        bool allowed = caller_may(TOOLS[tool].callers, caller);
        *found = tool;
        if (TOOLS[tool].callers && g_str_equal(TOOLS[tool].name, name))
            return allowed || fail(error, ERROR_FORBIDDEN, "%s is only for %s", name,
                                   caller == CALLER_WORKER ? "the lead" : "workers");
        if (allowed)
            suggestion_consider(&nearest, TOOLS[tool].name);
    }
    g_autofree char *hint = suggestion_phrase(&nearest);
    return fail(error, ERROR_INVALID, "there is no tool named '%.80s'%s", name, hint);
}

bool tool_read(const char *name, const json_t *arguments, Caller caller, ToolCall *call, Arena *arena,
               GError **error)
{
    *call = (ToolCall){.caller = caller};
    if (!find_tool(name, caller, &call->tool, error))
        return false;
    g_autoptr(json_t) no_arguments = json_object();
    const RecordType *type = TOOLS[call->tool].arguments;
    call->arguments = arena_alloc(arena, type->size);
    if (json_decode(type, arguments ? arguments : no_arguments, call->arguments, arena, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

bool tool_is_request(Tool tool)
{
    return TRANSLATIONS[tool] != NULL;
}

bool tool_translate(ToolCall *call, Arena *arena, GError **error)
{
    return TRANSLATIONS[call->tool](call, arena, error);
}

json_t *tool_format_result(const ToolCall *call, const void *reply)
{
    switch (call->op) {
    case OP_MESSAGE_SEND:
        return format_sent_message(call->request, reply);
    case OP_SHUTDOWN_ANSWER:
        return json_pack("{s:b}", "approve", ((const ShutdownAnswer *)call->request)->approve);
    case OP_TASK_ADD:
        return json_encode(&TASK_TYPE, ((const TasksAdded *)reply)->task);
    case OP_LIST_TASKS:
        return json_encode_list(&TASK_TYPE, &((const TaskPage *)reply)->tasks);
    case OP_LIST_MEMBERS:
        return json_encode_list(&MEMBER_TYPE, &((const MemberPage *)reply)->members);
    case OP_LOCK_TAKE:
    case OP_LOCK_RELEASE:
        return json_encode_list(&LOCK_TYPE, &((const LockPage *)reply)->locks);
    default:
        return json_encode(OPS[call->op].reply, reply);
    }
}

json_t *tool_describe(const ToolType *tool)
{
    return json_pack("{s:s,s:s,s:o,s:{s:b}}", "name", tool->name, "description", tool->doc, "inputSchema",
                     json_schema_of(tool->arguments), "annotations", "readOnlyHint", tool->read_only);
}

json_t *tools_describe(Caller caller)
{
    json_t *list = json_array();
    for (const ToolType *tool = TOOLS; tool < TOOLS + TOOL_COUNT; tool++)
        if (caller_may(tool->callers, caller))
            json_array_append_new(list, tool_describe(tool));
    return list;
}
