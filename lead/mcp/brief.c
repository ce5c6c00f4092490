#include "lead/mcp/brief.h"

#include "schemas/codec/json_schema.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The fields of a record that are kept. */
typedef struct {
    const RecordType *type;
    const char *const *kept_fields;
} Excerpt;

static const Excerpt TEAM = {&TEAM_VIEW_TYPE,
                             NAMES("name", "state", "outcome", "timed_out", "blueprint", "goal",
                                   "max_workers", "budget", "hooks", "gates", "setup", "writable", "network",
                                   "readable", "sandbox_env", "tasks", "pending", "stuck", "in_progress",
                                   "completed", "failed", "cancelled", "deferred")};
static const Excerpt MEMBER = {&MEMBER_TYPE, NAMES("name", "role", "agent", "model", "plan", "read_only",
                                                   "worktree", "state", "reason", "waiting_for", "task",
                                                   "tasks_done", "cost", "context_percent")};
static const Excerpt TASK = {
    &TASK_TYPE, NAMES("id", "subject", "status", "owner", "role", "blocked_by", "stuck", "error", "verdict")};
static const Excerpt APPROVAL = {&APPROVAL_TYPE, NAMES("id", "kind", "state", "from", "task", "text",
                                                       "options", "on_approve", "on_reject", "feedback")};
static const Excerpt DECISION = {&APPROVAL_TYPE, NAMES("id", "state")};
static const Excerpt RECEIVED = {&MESSAGE_TYPE, NAMES("id", "from", "type", "text", "request_id", "approve")};
static const Excerpt SENT = {&MESSAGE_TYPE, NAMES("id", "to", "state", "reason")};

static json_t *brief_schema(Tool tool)
{
    g_autoptr(json_t) full_schema = json_schema_of(TOOLS[tool].arguments);
    json_t *properties = json_object(), *required = json_object_get(full_schema, "required");
    for (const char *const *name = TOOLS[tool].listed; *name; name++) {
        json_t *property = json_object_get(json_object_get(full_schema, "properties"), *name);
        json_object_del(property, "description");
        json_object_del(property, "minimum");
        json_object_set(properties, *name, property);
    }
    /* Nearly every tool takes `team`, but listing it for one tool is enough to let the model switch teams. */
    if (tool == TOOL_STATUS)
        json_object_set_new(properties, "team", json_pack("{s:s}", "type", "string"));
    return json_pack("{s:s,s:o,s:O*}", "type", "object", "properties", properties, "required",
                     json_array_size(required) ? required : NULL);
}

json_t *brief_description(Tool tool)
{
    return json_pack("{s:s,s:s,s:o,s:{s:b}}", "name", TOOLS[tool].name, "description", TOOLS[tool].brief,
                     "inputSchema", brief_schema(tool), "annotations", "readOnlyHint", TOOLS[tool].read_only);
}

/*
 * Trims a record, or each record of a list. Keys that are not the record's, such as `approval` and `next`,
 * stay.
 */
static void trim_to_excerpt(json_t *json, const Excerpt *excerpt)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        trim_to_excerpt(json_array_get(json, i), excerpt);
    for (size_t i = 0; i < excerpt->type->count; i++) {
        const Field *field = &excerpt->type->fields[i];
        const json_t *value = json_object_get(json, field->name);
        bool is_unset = (field->kind == KIND_BOOL && json_is_false(value)) || json_is_null(value) ||
                        (field->kind == KIND_INT && !json_integer_value(value));
        if (!field->hidden && (is_unset || !g_strv_contains(excerpt->kept_fields, field->name)))
            json_object_del(json, field->name);
    }
}

static void shorten_status(json_t *status)
{
    for (size_t i = 0; i < json_array_size(status); i++)
        shorten_status(json_array_get(status, i));
    trim_to_excerpt(json_object_get(status, "team"), &TEAM);
    trim_to_excerpt(json_object_get(status, "members"), &MEMBER);
    trim_to_excerpt(json_object_get(status, "stuck"), &TASK);
    trim_to_excerpt(json_object_get(status, "failed"), &TASK);
    trim_to_excerpt(json_object_get(status, "approvals"), &APPROVAL);
}

/* SendMessage also asks for a shutdown and answers a plan, and its result is then that request's. */
static const Excerpt *excerpt_of_request(Op op)
{
    return op == OP_MEMBER_SHUTDOWN ? &MEMBER : op == OP_APPROVAL_DECIDE ? &DECISION : &SENT;
}

json_t *brief_result(const ToolCall *call, json_t *result)
{
    static const Excerpt *const EXCERPTS[TOOL_COUNT] = {
        [TOOL_TEAM_CREATE] = &TEAM,    [TOOL_TEAM_DELETE] = &TEAM, [TOOL_RUN_BLUEPRINT] = &TEAM,
        [TOOL_SPAWN] = &MEMBER,        [TOOL_INTERRUPT] = &MEMBER, [TOOL_LIST_PEERS] = &MEMBER,
        [TOOL_TASK_CREATE] = &TASK,    [TOOL_TASK_UPDATE] = &TASK, [TOOL_TASK_LIST] = &TASK,
        [TOOL_RUN_COMMAND] = &TASK,    [TOOL_DECIDE] = &DECISION,  [TOOL_APPROVALS] = &APPROVAL,
        [TOOL_READ_INBOX] = &RECEIVED,
    };
    bool is_proposal =
        call->tool == TOOL_RUN_BLUEPRINT && !((const RunBlueprintTool *)call->arguments)->confirm;
    if (call->tool == TOOL_STATUS)
        shorten_status(result);
    else if (call->tool == TOOL_SEND_MESSAGE)
        trim_to_excerpt(result, excerpt_of_request(call->op));
    else if (EXCERPTS[call->tool] && !is_proposal)
        trim_to_excerpt(result, EXCERPTS[call->tool]);
    trim_to_excerpt(json_object_get(result, "approval"), &APPROVAL);
    return result;
}
