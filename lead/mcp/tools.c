#include "lead/mcp/tools.h"

#include <jansson.h>

#include "base/clock.h"
#include "client/settings.h"
#include "lead/mcp/brief.h"
#include "lead/mcp/run_tool.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/member.h"
#include "lead/ops/merge.h"
#include "lead/ops/message.h"
#include "lead/ops/report.h"
#include "lead/ops/task.h"
#include "lead/ops/team.h"
#include "lead/render/dashboard.h"
#include "lead/render/report/write.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/json.h"
#include "schemas/codec/json_schema.h"

/* Opens an approval for a person. The result has it as `approval`, and what the model should do as `next`. */
static json_t *ask_person(Lead *lead, Petition petition, GError **error)
{
    TeamView team;
    Approval approval;
    if (!lead_petition(lead, petition, &team, &approval, error))
        return NULL;
    const char *next =
        arena_printf(lead->arena,
                     "Only the user can allow this. Ask them to see `lead approvals --team %s` in a "
                     "terminal. Their answer reaches you as a message, and a yes takes effect by itself.",
                     team.team.spec.name);
    return json_pack("{s:o,s:s}", "approval", json_encode(&APPROVAL_TYPE, &approval), "next", next);
}

/*
 * The time-out is short, because the merge and the delivery of its branch must both end before the MCP client
 * times out.
 */
#define MODEL_MERGE_TIMEOUT (15 * SECOND)

/* A new merge would cancel one that is under way, so a model that calls again waits for that one. */
static bool merge_for_model(Lead *lead, TeamView *team, MergeEnd *end, GError **error)
{
    WaitOptions options = {
        .until.or_blocked = !team->team.merging_after, .timeout = MODEL_MERGE_TIMEOUT, .quiet = true};
    int64_t open_merge_id = 0, deadline = clock_monotonic() + MODEL_MERGE_TIMEOUT;
    g_autoptr(Pager) tasks = pager_new(lead->client, OP_LIST_TASKS, &(ListTasks){.brief = true});
    for (const Task *task; (task = pager_next(tasks));)
        if (task->spec.duty == DUTY_MERGE && !task_has_ended(task))
            open_merge_id = task->identity.id;
    if (!pager_check(tasks, error) ||
        (open_merge_id && (!lead_revive_host(lead, team, error) ||
                           !merge_await(lead, team, open_merge_id, options, end, error))))
        return false;
    if (open_merge_id && !end->is_merged)
        return true;
    options.timeout = MAX(deadline - clock_monotonic(), 1);
    return lead_merge(lead, team, (MergeGoal){0}, options, end, error);
}

static bool petition_to_update_branch(Lead *lead, const TeamView *team, const char *into, json_t *result,
                                      GError **error)
{
    Branches branches;
    bool has_result;
    if (!branches_update(lead, team, &branches, error) ||
        !merge_branch_has(lead, team, into, branches.result, &has_result, error))
        return false;
    if (has_result || !branches.result)
        return true;
    json_t *petition = ask_person(lead, (Petition){.into = &(MergeInto){into, branches.result->id}}, error);
    return petition && json_object_update_new(result, petition) == 0;
}

static const char *merge_state_name(const MergeEnd *end)
{
    if (end->is_merged)
        return "done";
    if (end->cause == WAIT_BLOCKED)
        return "blocked";
    return end->cause == WAIT_TIMED_OUT ? "running" : "failed";
}

static json_t *serve_merge(Lead *lead, const void *arguments, GError **error)
{
    const char *into = ((const MergeTool *)arguments)->into;
    TeamView team;
    MergeEnd end;
    Report report;
    if (!lead_get_team(lead, &team, error) ||
        (into && team.charter.code && !merge_branch_has(lead, &team, into, NULL, &(bool){false}, error)) ||
        !(lead->is_model ? merge_for_model(lead, &team, &end, error)
                         : lead_merge(lead, &team, (MergeGoal){.into = into},
                                      (WaitOptions){.until.or_blocked = true}, &end, error)) ||
        !report_compute(lead, &team,
                        &(ReportScope){.settled = end.cause == WAIT_REACHED,
                                       .into = end.is_merged && !lead->is_model ? into : NULL,
                                       .gained = end.gained},
                        &report, error))
        return NULL;
    g_autoptr(json_t) result = json_encode(&REPORT_TYPE, &report);
    json_object_set_new(result, "merge", json_string(merge_state_name(&end)));
    if (!end.is_merged && end.cause != WAIT_REACHED)
        json_object_set_new(
            result, "next",
            json_string(end.cause == WAIT_BLOCKED
                            ? "Call Merge again once the open approvals are answered."
                            : "The merge goes on. Call Merge again, with the same arguments."));
    if (into && end.is_merged && lead->is_model &&
        !petition_to_update_branch(lead, &team, into, result, error))
        return NULL;
    return g_steal_pointer(&result);
}

/*
 * Takes ownership of `refusal`. Returns true if only a person may allow the request, and otherwise moves
 * `refusal` to `error`.
 */
static bool consume_if_needs_person(GError *refusal, GError **error)
{
    bool is_blocked = error_code(refusal) == ERROR_BLOCKED;
    if (is_blocked)
        g_error_free(refusal);
    else
        g_propagate_error(error, refusal);
    return is_blocked;
}

/* An approval belongs to a team, so the team is made first, with the user's own settings. */
static json_t *create_team_and_petition(Lead *lead, TeamCreate *requested, GError **error)
{
    TeamCreate default_request = {
        .spec = requested->spec,
        .charter = {.goal = requested->charter.goal, .base = requested->charter.base}};
    default_request.spec.budget = NULL;
    default_request.spec.prices = (PairList){0};
    TeamTerms terms = team_terms(requested);
    TeamView team;
    if (!lead_create_team(lead, NULL, &default_request, &team, error))
        return NULL;
    json_t *result = ask_person(lead, (Petition){.terms = &terms}, error);
    if (result)
        json_object_update_missing_new(result, json_encode(&TEAM_VIEW_TYPE, &team));
    else
        g_prefix_error(error, "team %s was made with the user's own settings, but: ", team.team.spec.name);
    return result;
}

static json_t *serve_team_create(Lead *lead, const void *arguments, GError **error)
{
    const TeamCreateTool *given = arguments;
    TeamCreate requested = {.spec.name = given->name ? given->name : given->team_name,
                            .charter.goal = given->description};
    if (!requested.spec.name) {
        error_set(error, ERROR_INVALID, "TeamCreate: 'name' is missing");
        return NULL;
    }
    TeamSettings settings = given->settings;
    if (!sandbox_lists_read(&TEAM_SETTINGS_TYPE, &settings, lead->directory, lead->arena, error))
        return NULL;
    settings_apply_to_team(&settings, &requested, lead->arena);
    TeamCreate request = requested;
    record_detach(&TEAM_CREATE_TYPE, &request, lead->arena);
    TeamView team;
    GError *refusal = NULL;
    if (lead_create_team(lead, NULL, &request, &team, &refusal))
        return json_encode(&TEAM_VIEW_TYPE, &team);
    return consume_if_needs_person(refusal, error) ? create_team_and_petition(lead, &requested, error) : NULL;
}

static json_t *serve_spawn(Lead *lead, const void *arguments, GError **error)
{
    const SpawnTool *given = arguments;
    /* A model goes on while its members start, and gets a message about one that cannot. */
    SpawnRequest request = {given->name, given->settings, .grants = given->grants,
                            .returns_at_once = lead->is_model};
    if (!sandbox_lists_read(&GRANTS_TYPE, &request.grants, lead->directory, lead->arena, error))
        return NULL;
    Spawned spawned;
    GError *refusal = NULL;
    if (lead_spawn(lead, &request, &spawned, &refusal))
        return json_encode(&MEMBER_TYPE, &spawned.member);
    return consume_if_needs_person(refusal, error)
               ? ask_person(lead, (Petition){.member = &spawned.spec}, error)
               : NULL;
}

static json_t *serve_run_command(Lead *lead, const void *arguments, GError **error)
{
    const RunCommandTool *given = arguments;
    NewTask task = {.spec = {.subject = given->subject, .command = given->command, .assignee = given->owner}};
    TasksAdded added;
    GError *refusal = NULL;
    if (lead_add_tasks(lead, &(TaskAdd){.tasks = {&task, 1, 1}}, &added, &refusal))
        return json_encode(&TASK_TYPE, added.task);
    return consume_if_needs_person(refusal, error) ? ask_person(lead, (Petition){.task = &task.spec}, error)
                                                   : NULL;
}

static json_t *serve_status(Lead *lead, const void *arguments, GError **error)
{
    bool all = ((const StatusTool *)arguments)->all;
    g_autoptr(json_t) status = status_describe(lead, all, error);
    if (!status || all || !lead->team.team_id)
        return g_steal_pointer(&status);
    TeamView team;
    Branches branches;
    if (!lead_get_team(lead, &team, error) || !branches_update(lead, &team, &branches, error))
        return NULL;
    if (branches.delivery_error)
        lead_note(lead, "some work is not in the repository yet: %s", branches.delivery_error);
    json_t *saved = json_array();
    LIST_EACH (branch, branches.saved)
        json_array_append_new(saved, json_string(*branch));
    if (team.charter.code)
        json_object_update_new(status,
                               json_pack("{s:s?,s:O}", "branch",
                                         branches.result ? branches.result->branch : NULL, "saved", saved));
    json_decref(saved);
    return g_steal_pointer(&status);
}

static json_t *serve_list_hosts(Lead *lead, G_GNUC_UNUSED const void *arguments, GError **error)
{
    HostPage page;
    return ask_list_hosts(lead, &(ListHosts){0}, &page, error) ? json_encode_list(&HOST_TYPE, &page.hosts)
                                                               : NULL;
}

static json_t *serve_approvals(Lead *lead, const void *arguments, GError **error)
{
    ListApprovals request = {.all = ((const ApprovalsTool *)arguments)->all};
    ApprovalList approvals = {0};
    if (!lead_collect(lead, OP_LIST_APPROVALS, &request, &approvals, error))
        return NULL;
    return json_encode_list(&APPROVAL_TYPE, &approvals);
}

static json_t *serve_decide(Lead *lead, const void *arguments, GError **error)
{
    const DecideTool *given = arguments;
    ApprovalDecide request = {.id = given->id, .approve = given->approve.value, .feedback = given->feedback};
    Approval approval;
    return lead_decide(lead, &request, &approval, error) ? json_encode(&APPROVAL_TYPE, &approval) : NULL;
}

static json_t *serve_read_logs(Lead *lead, const void *arguments, GError **error)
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

static json_t *serve_result(Lead *lead, G_GNUC_UNUSED const void *arguments, GError **error)
{
    return report_json(lead, error);
}

/* A tool that names its `operation` in schemas/ needs no code of its own here. */
#define DEFINE_SERVE(tool, operation, Request, Result, result_type)                                          \
    bool operation(Lead *lead, const Request *request, __typeof__(Result) *result, GError **error);          \
    static json_t *serve_##operation(Lead *lead, const void *arguments, GError **error)                      \
    {                                                                                                        \
        Result result;                                                                                       \
        return operation(lead, arguments, &result, error) ? json_encode(&(result_type), &result) : NULL;     \
    }
EACH_OPERATION_TOOL(DEFINE_SERVE)
#define LIST_SERVE(tool, operation, ...) [tool] = serve_##operation,

static json_t *(*const TOOL_HANDLERS[TOOL_COUNT])(Lead *lead, const void *arguments,
                                                  GError **error) = {[TOOL_TEAM_CREATE] = serve_team_create,
                                                                     [TOOL_SPAWN] = serve_spawn,

                                                                     [TOOL_STATUS] = serve_status,
                                                                     [TOOL_LIST_HOSTS] = serve_list_hosts,
                                                                     [TOOL_APPROVALS] = serve_approvals,
                                                                     [TOOL_DECIDE] = serve_decide,
                                                                     [TOOL_READ_LOGS] = serve_read_logs,
                                                                     [TOOL_RESULT] = serve_result,
                                                                     [TOOL_RUN_COMMAND] = serve_run_command,
                                                                     [TOOL_RUN_BLUEPRINT] = run_tool_serve,
                                                                     [TOOL_MERGE] = serve_merge,
                                                                     EACH_OPERATION_TOOL(LIST_SERVE)};

static json_t *serve_read_inbox(Lead *lead, const ReadInboxTool *given, MessageList *unread, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (lead_read_inbox(lead, given->wait_seconds > 0, given->wait_seconds * SECOND, unread, &cause) ||
        error_code(cause) == ERROR_TIMEOUT)
        return json_encode_list(&MESSAGE_TYPE, unread);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

static bool send_request(Lead *lead, const ToolCall *call, void *reply, GError **error)
{
    switch (call->op) {
    case OP_TASK_ADD:
        return lead_add_tasks(lead, call->request, reply, error);
    case OP_TASK_UPDATE:
        return lead_update_task(lead, call->request, reply, error);
    case OP_MESSAGE_SEND:
        return lead_send(lead, call->request, reply, error);
    case OP_MEMBER_SHUTDOWN:
        return lead_shut_down(lead, call->request, reply, error);
    case OP_APPROVAL_DECIDE:
        return lead_decide(lead, call->request, reply, error);
    default:
        return lead_ask(lead, call->op, call->request, reply, 0, error);
    }
}

static json_t *serve_as_request(Lead *lead, ToolCall *call, GError **error)
{
    if (!tool_translate(call, lead->arena, error))
        return NULL;
    void *reply = arena_alloc(lead->arena, OPS[call->op].reply->size);
    return send_request(lead, call, reply, error) ? tool_format_result(call, reply) : NULL;
}

json_t *lead_tool_serve(Lead *lead, ToolCall *call, MessageList *delivered, GError **error)
{
    if (call->tool == TOOL_READ_INBOX)
        return serve_read_inbox(lead, call->arguments, delivered, error);
    return tool_is_request(call->tool) ? serve_as_request(lead, call, error)
                                       : TOOL_HANDLERS[call->tool](lead, call->arguments, error);
}

static bool is_allowed_in_delegate_mode(Tool tool)
{
    static const bool COORDINATES[TOOL_COUNT] = {
        [TOOL_TEAM_CREATE] = true,   [TOOL_TEAM_DELETE] = true,  [TOOL_SPAWN] = true,
        [TOOL_INTERRUPT] = true,     [TOOL_SEND_MESSAGE] = true, [TOOL_READ_INBOX] = true,
        [TOOL_DECIDE] = true,        [TOOL_TASK_CREATE] = true,  [TOOL_TASK_UPDATE] = true,
        [TOOL_RUN_BLUEPRINT] = true, [TOOL_COMMENT] = true,
    };
    return COORDINATES[tool] || TOOLS[tool].read_only;
}

bool lead_tool_makes_team(const char *name)
{
    return g_strcmp0(name, TOOLS[TOOL_TEAM_CREATE].name) == 0 ||
           g_strcmp0(name, TOOLS[TOOL_RUN_BLUEPRINT].name) == 0;
}

/*
 * The tools that a lead shares with workers do not declare `team`, because a worker has only one team. The
 * argument is therefore added and read in this file.
 */
static bool takes_team(const char *name)
{
    return !lead_tool_makes_team(name);
}

json_t *lead_tools_describe(void)
{
    g_autoptr(json_t) team_argument = json_schema_of(&TEAM_ARGUMENT_TYPE);
    json_t *all = tools_describe(CALLER_LEAD);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *tool = json_array_get(all, i);
        if (takes_team(json_string_value(json_object_get(tool, "name"))))
            json_object_update(json_object_get(json_object_get(tool, "inputSchema"), "properties"),
                               json_object_get(team_argument, "properties"));
    }
    return all;
}

json_t *lead_tools_offer(bool delegate)
{
    json_t *offered = json_array();
    for (Tool tool = 0; tool < TOOL_COUNT; tool++)
        if (caller_may(TOOLS[tool].callers, CALLER_LEAD) && (!delegate || is_allowed_in_delegate_mode(tool)))
            json_array_append_new(offered, brief_description(tool));
    return offered;
}

bool lead_tool_read(Lead *lead, const char *name, const json_t *arguments, bool delegate, ToolCall *call,
                    GError **error)
{
    g_autoptr(json_t) other_arguments = json_deep_copy(arguments);
    g_autoptr(json_t) team_argument =
        json_pack("{s:O*}", "team", takes_team(name) ? json_object_get(other_arguments, "team") : NULL);
    if (json_object_size(team_argument))
        json_object_del(other_arguments, "team");
    TeamArgument decoded = {0};
    if (!tool_read(name, other_arguments, CALLER_LEAD, call, lead->arena, error) ||
        !json_decode(&TEAM_ARGUMENT_TYPE, team_argument, &decoded, lead->arena, error))
        return false;
    if (decoded.team)
        lead_choose_team(lead, &(TeamChoice){.team = decoded.team});
    return !delegate || is_allowed_in_delegate_mode(call->tool) ||
           fail(error, ERROR_FORBIDDEN, "%s is not offered in delegate mode; give the work to a member",
                name);
}
