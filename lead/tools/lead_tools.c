#include "lead/tools/lead_tools.h"

#include "base/clock.h"
#include "client/settings.h"
#include "client/tools/tools.h"
#include "lead/commands/create.h"
#include "lead/commands/message.h"
#include "lead/commands/status.h"
#include "lead/commands/team.h"
#include "lead/paging.h"
#include "lead/report/formats.h"
#include "lead/work.h"
#include "schemas/codec/fields.h"

static json_t *serve_team_create(Invocation *lead, const void *arguments, GError **error)
{
    const TeamCreateTool *given = arguments;
    TeamCreate request = {.spec.name = given->name ? given->name : given->team_name,
                          .charter.goal = given->description};
    if (!request.spec.name) {
        error_set(error, ERROR_INVALID, "TeamCreate: 'name' is missing");
        return NULL;
    }
    settings_apply_to_team(&given->settings, &request, lead->arena);
    TeamView team;
    return team_create(lead, NULL, &request, &team, error) ? json_encode(&TEAM_VIEW_TYPE, &team) : NULL;
}

static json_t *serve_spawn(Invocation *lead, const void *arguments, GError **error)
{
    const SpawnTool *given = arguments;
    Member member;
    return member_spawn(lead, NULL, given->name, given->settings, &member, error)
               ? json_encode(&MEMBER_TYPE, &member)
               : NULL;
}

static json_t *serve_team_delete(Invocation *lead, G_GNUC_UNUSED const void *arguments, GError **error)
{
    TeamView team;
    return team_delete(lead, &team, error) ? json_encode(&TEAM_VIEW_TYPE, &team) : NULL;
}

static json_t *serve_interrupt(Invocation *lead, const void *arguments, GError **error)
{
    MemberInterrupt request = {.name = ((const InterruptTool *)arguments)->name};
    Member member;
    return ask_member_interrupt(lead, &request, &member, error) ? json_encode(&MEMBER_TYPE, &member) : NULL;
}

static json_t *serve_status(Invocation *lead, const void *arguments, GError **error)
{
    return status_describe(lead, ((const StatusTool *)arguments)->all, error);
}

static json_t *serve_list_hosts(Invocation *lead, G_GNUC_UNUSED const void *arguments, GError **error)
{
    HostPage page;
    return ask_list_hosts(lead, &(ListHosts){0}, &page, error) ? json_encode_list(&HOST_TYPE, &page.hosts)
                                                               : NULL;
}

static json_t *serve_approvals(Invocation *lead, const void *arguments, GError **error)
{
    ListApprovals request = {.all = ((const ApprovalsTool *)arguments)->all};
    ApprovalList approvals = {0};
    if (!paging_collect(lead, OP_LIST_APPROVALS, &request, &approvals, error))
        return NULL;
    return json_encode_list(&APPROVAL_TYPE, &approvals);
}

static json_t *serve_decide(Invocation *lead, const void *arguments, GError **error)
{
    const DecideTool *given = arguments;
    ApprovalDecide request = {.id = given->id, .approve = given->approve.value, .feedback = given->feedback};
    Approval approval;
    return work_decide(lead, &request, &approval, error) ? json_encode(&APPROVAL_TYPE, &approval) : NULL;
}

static json_t *serve_read_logs(Invocation *lead, const void *arguments, GError **error)
{
    const ReadLogsTool *given = arguments;
    FeedRead request = {
        .stream = FEED_TRANSCRIPT,
        .member = given->name,
        .after = given->after,
        .credit = given->count,
    };
    Feed feed;
    if (!ask_feed_read(lead, &request, &feed, error))
        return NULL;
    return json_pack("{s:o,s:I,s:b}", "entries", json_encode_list(&ENTRY_TYPE, &feed.entries), "cursor",
                     (json_int_t)feed.cursor, "more", feed.more);
}

static json_t *serve_result(Invocation *lead, G_GNUC_UNUSED const void *arguments, GError **error)
{
    return report_json(lead, error);
}

static json_t *(*const OWN_TOOLS[TOOL_COUNT])(Invocation *lead, const void *arguments, GError **error) = {
    [TOOL_TEAM_CREATE] = serve_team_create, [TOOL_SPAWN] = serve_spawn,
    [TOOL_TEAM_DELETE] = serve_team_delete, [TOOL_INTERRUPT] = serve_interrupt,
    [TOOL_STATUS] = serve_status,           [TOOL_LIST_HOSTS] = serve_list_hosts,
    [TOOL_APPROVALS] = serve_approvals,     [TOOL_DECIDE] = serve_decide,
    [TOOL_READ_LOGS] = serve_read_logs,     [TOOL_RESULT] = serve_result,
};

static json_t *serve_own(Invocation *lead, const ToolCall *call, GError **error)
{
    const Field *field = field_find(TOOLS[call->tool].arguments, "team", NULL);
    if (field && !field_is_absent(field, call->arguments))
        invocation_choose_team(lead, &(TeamChoice){.team = *(const char **)field_at(field, call->arguments)});
    return OWN_TOOLS[call->tool](lead, call->arguments, error);
}

static json_t *serve_read_inbox(Invocation *lead, const ReadInboxTool *given, MessageList *unread,
                                GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (inbox_fetch(lead, given->wait_seconds > 0, given->wait_seconds * SECOND, unread, &cause) ||
        error_code(cause) == ERROR_TIMEOUT)
        return json_encode_list(&MESSAGE_TYPE, unread);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

static bool send_request(Invocation *lead, const ToolCall *call, void *reply, GError **error)
{
    switch (call->op) {
    case OP_TASK_ADD:
        return work_add_tasks(lead, call->request, reply, error);
    case OP_TASK_UPDATE:
        return work_update_task(lead, call->request, reply, error);
    case OP_MESSAGE_SEND:
        return work_send(lead, call->request, reply, error);
    case OP_APPROVAL_DECIDE:
        return work_decide(lead, call->request, reply, error);
    default:
        return invocation_ask(lead, call->op, call->request, reply, 0, error);
    }
}

static json_t *serve_shared(Invocation *lead, ToolCall *call, GError **error)
{
    if (!tool_translate(call, lead->arena, error))
        return NULL;
    void *reply = arena_alloc(lead->arena, OPS[call->op].reply->size);
    return send_request(lead, call, reply, error) ? tool_present(call, reply) : NULL;
}

json_t *lead_tool_call(Invocation *lead, const char *name, const json_t *arguments, MessageList *handed_over,
                       GError **error)
{
    ToolCall call;
    if (!tool_read(name, arguments, CALLER_LEAD, &call, lead->arena, error))
        return NULL;
    if (call.tool == TOOL_READ_INBOX)
        return serve_read_inbox(lead, call.arguments, handed_over, error);
    return tool_is_request(call.tool) ? serve_shared(lead, &call, error) : serve_own(lead, &call, error);
}
