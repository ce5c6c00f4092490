#include "lead/web/routes.h"

#include "base/suggest.h"
#include "client/step.h"
#include "lead/compose/blueprint/catalog.h"
#include "lead/core/child_call.h"
#include "lead/mcp/tools.h"
#include "lead/ops/audit.h"
#include "lead/ops/backlog/items.h"
#include "lead/ops/comment.h"
#include "lead/ops/member.h"
#include "lead/ops/message.h"
#include "lead/ops/pull_request.h"
#include "lead/ops/report.h"
#include "lead/ops/run.h"
#include "lead/ops/task.h"
#include "lead/ops/team.h"
#include "lead/render/report/pull_request.h"
#include "lead/web/markdown.h"
#include "lead/web/views.h"

static bool send_message(Lead *lead, const MessageSend *request, MessagePage *sent, GError **error)
{
    return lead_send(lead, request, sent, error) && lead_warn_if_task_done(lead, request->to);
}

static bool resume_team(Lead *lead, const ResumeRequest *request, TeamView *team, GError **error)
{
    TeamResume resume = {0};
    if (request->text)
        LIST_PUSH(lead->arena, &resume.tasks)->spec = task_spec_of_text(request->text, lead->arena);
    return lead_waiting_comments(lead, &resume.comments, error) &&
           lead_resume(lead, resume, false, team, error);
}

static bool send_comments(Lead *lead, const CommentDrop *chosen, TeamView *team, GError **error)
{
    return lead_hand_out_comments(lead, chosen->comments, NULL, team, error);
}

/*
 * Nobody can answer an approval during a call, so merge_team and open_pull_request return when the team waits
 * for one.
 */
static bool merge_team(Lead *lead, const MergeRequest *request, Report *report, GError **error)
{
    MergeGoal goal = {.into = request->into, .squashes = request->squash, .message = request->message};
    TeamView team;
    MergeEnd end;
    return lead_get_team(lead, &team, error) &&
           lead_merge(lead, &team, goal, (WaitOptions){.until.or_blocked = true}, &end, error) &&
           report_compute(lead, &team,
                          &(ReportScope){.settled = end.cause == WAIT_REACHED,
                                         .into = end.is_merged ? goal.into : NULL,
                                         .gained = end.gained},
                          report, error);
}

static bool open_pull_request(Lead *lead, const PullRequestChoices *request, PullRequest *opened,
                              GError **error)
{
    PullRequestOptions options = {.base = request->base,
                                  .title = request->title,
                                  .creates = true,
                                  .is_draft = request->draft,
                                  .wait.until.or_blocked = true,
                                  .write = pull_request_write};
    return lead_pull_request(lead, &options, opened, error);
}

static json_t *list_blueprints(Lead *lead, G_GNUC_UNUSED const void *request, G_GNUC_UNUSED GError **error)
{
    CatalogList list = catalog_describe(lead->directory, lead->arena);
    return json_encode_list(&BLUEPRINT_ENTRY_TYPE, &list);
}

static json_t *list_backlog(Lead *lead, G_GNUC_UNUSED const void *request, GError **error)
{
    BacklogItemList items = {0};
    return lead_backlog_list(lead, &(Backlog){0}, &items, error)
               ? json_encode_list(&BACKLOG_ITEM_TYPE, &items)
               : NULL;
}

static bool add_item(Lead *lead, const ItemText *request, BacklogItem *item, GError **error)
{
    return lead_backlog_add(lead, request->text, item, error);
}

static bool retry_item(Lead *lead, const ItemChoice *request, BacklogItem *item, GError **error)
{
    return lead_backlog_retry(lead, request->id, item, error);
}

static bool cancel_item(Lead *lead, const ItemChoice *request, BacklogItem *item, GError **error)
{
    return lead_backlog_cancel(lead, request->id, item, error);
}

/* Each row has a route's name, whether it changes anything, its operation, and its request and result. */
#define EACH_OPERATION_ROUTE(X)                                                                              \
    X("decide", true, lead_decide, APPROVAL_DECIDE_TYPE, Approval, APPROVAL_TYPE)                            \
    X("send", true, send_message, MESSAGE_SEND_TYPE, MessagePage, MESSAGE_PAGE_TYPE)                         \
    X("interrupt", true, lead_interrupt, INTERRUPT_TOOL_TYPE, Member, MEMBER_TYPE)                           \
    X("shutdown", true, lead_shut_down, MEMBER_SHUTDOWN_TYPE, Member, MEMBER_TYPE)                           \
    X("task/update", true, lead_update_task, TASK_UPDATE_TYPE, Task, TASK_TYPE)                              \
    X("stop", true, lead_stop_team, TEAM_STOP_TYPE, TeamView, TEAM_VIEW_TYPE)                                \
    X("resume", true, resume_team, RESUME_REQUEST_TYPE, TeamView, TEAM_VIEW_TYPE)                            \
    X("comment", true, lead_add_comment, NEW_COMMENT_TYPE, Comment, COMMENT_TYPE)                            \
    X("comments/send", true, send_comments, COMMENT_DROP_TYPE, TeamView, TEAM_VIEW_TYPE)                     \
    X("merge", true, merge_team, MERGE_REQUEST_TYPE, Report, REPORT_TYPE)                                    \
    X("pr", true, open_pull_request, PULL_REQUEST_CHOICES_TYPE, PullRequest, PULL_REQUEST_TYPE)              \
    X("backlog/add", true, add_item, ITEM_TEXT_TYPE, BacklogItem, BACKLOG_ITEM_TYPE)                         \
    X("backlog/retry", true, retry_item, ITEM_CHOICE_TYPE, BacklogItem, BACKLOG_ITEM_TYPE)                   \
    X("backlog/cancel", true, cancel_item, ITEM_CHOICE_TYPE, BacklogItem, BACKLOG_ITEM_TYPE)                 \
    X("audit/silence", true, lead_silence, AUDIT_SILENCE_TYPE, Silence, SILENCE_TYPE)                        \
    X("run", true, lead_start_run, RUN_REQUEST_TYPE, TeamView, TEAM_VIEW_TYPE)

#define DEFINE_OPERATION(name, changes, operation, request_type, Result, result_type)                        \
    static json_t *serve_##operation(Lead *lead, const void *request, GError **error)                        \
    {                                                                                                        \
        Result result = {0};                                                                                 \
        return operation(lead, request, &result, error) ? json_encode(&(result_type), &result) : NULL;       \
    }
EACH_OPERATION_ROUTE(DEFINE_OPERATION)
#define LIST_OPERATION(name, changes, operation, request_type, ...)                                          \
    {name, changes, serve_##operation, .request = &(request_type)},

/* Each row has a route's name, and one of the lead's read-only tools. */
#define EACH_TOOL_ROUTE(X)                                                                                   \
    X("status", STATUS)                                                                                      \
    X("result", RESULT)                                                                                      \
    X("logs", READ_LOGS)                                                                                     \
    X("diff", DIFF)

#define DEFINE_TOOL(name, TOOL)                                                                              \
    static json_t *serve_##TOOL(Lead *lead, const void *request, GError **error)                             \
    {                                                                                                        \
        g_assert(TOOLS[TOOL_##TOOL].read_only);                                                              \
        ToolCall call = {TOOL_##TOOL, (void *)request, .caller = CALLER_LEAD};                               \
        return lead_tool_serve(lead, &call, &(MessageList){0}, error);                                       \
    }
EACH_TOOL_ROUTE(DEFINE_TOOL)
#define LIST_TOOL(name, TOOL) {name, false, serve_##TOOL, .request = &TOOL##_TOOL_TYPE},

static const Route ROUTES[] = {{"teams", .op = OP_LIST_TEAMS},
                               {"hosts", .op = OP_LIST_FLEET},
                               {"audit/history", .op = OP_LIST_HISTORY},
                               {"audit/silences", .op = OP_LIST_SILENCES},
                               {"team", .op = OP_TEAM_GET},
                               {"peers", .op = OP_LIST_MEMBERS},
                               {"tasks", .op = OP_LIST_TASKS},
                               {"task", .op = OP_TASK_NEIGHBOURS},
                               {"messages", .op = OP_LIST_MESSAGES},
                               {"approvals", .op = OP_LIST_APPROVALS},
                               {"comments", .op = OP_LIST_COMMENTS},
                               {"comments/drop", .changes = true, .op = OP_COMMENT_DROP},
                               {"messages/mark", .changes = true, .op = OP_MESSAGE_MARK},
                               {"blueprints", .serve = list_blueprints, &NOTHING_TYPE},
                               {"backlog", .serve = list_backlog, &NOTHING_TYPE},
                               {"markdown", .serve = markdown_render_texts, &MARKDOWN_TEXTS_TYPE},
                               {"drawings", .serve = view_drawings, &NOTHING_TYPE},
                               {"summary", .serve = view_summary, &NOTHING_TYPE},
                               /* Proposing a review may fetch a pull request. */
                               {"proposal", .changes = true, view_proposal, &RUN_REQUEST_TYPE},
                               EACH_OPERATION_ROUTE(LIST_OPERATION) EACH_TOOL_ROUTE(LIST_TOOL)};

const Route *route_find(const char *name, GError **error)
{
    g_autofree char *typed = g_utf8_make_valid(name, -1);
    Suggestion nearest = {.typed = typed};
    for (const Route *route = ROUTES; route < ROUTES + G_N_ELEMENTS(ROUTES); route++) {
        if (g_str_equal(route->name, name))
            return route;
        suggestion_consider(&nearest, route->name);
    }
    g_autofree char *hint = suggestion_phrase(&nearest);
    error_set(error, ERROR_NOT_FOUND, "the API has no route '%.80s'%s", typed, hint);
    return NULL;
}

void *route_decode(const Route *route, const json_t *arguments, Arena *arena, GError **error)
{
    g_assert(route->serve || route->changes == OPS[route->op].writes);
    const RecordType *type = route->serve ? route->request : OPS[route->op].request;
    void *request = arena_alloc(arena, type->size);
    return json_decode(type, arguments, request, arena, error) ? request : NULL;
}

static json_t *serve_job(Lead *lead, GError **error)
{
    WebJob job = {0};
    if (!step_read_job(&WEB_JOB_TYPE, &job, lead->arena, error))
        return NULL;
    const Route *route = route_find(job.route, error);
    if (!route || (!route->serve && !fail(error, ERROR_INVALID, "%s needs no child process", job.route)))
        return NULL;
    g_autoptr(json_t) arguments = json_parse(job.arguments, strlen(job.arguments), NULL);
    const void *request = route_decode(route, arguments, lead->arena, error);
    lead->typed_team = job.choice.team;
    lead_choose_team(lead, &job.choice);
    return request ? route->serve(lead, request, error) : NULL;
}

static void add_note(void *notes, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_array_append_new(notes, json_string(valid));
}

/* The notes go in the answer, since a note on standard error would end the child once the server is gone. */
json_t *route_serve_job(Lead *lead)
{
    g_autoptr(GError) error = NULL;
    json_t *notes = json_array();
    lead->frontend = (Frontend){.note = add_note, .data = notes};
    json_t *result = serve_job(lead, &error), *answer = child_call_answer(result, error);
    lead->frontend = (Frontend){0};
    json_object_set_new(answer, "notes", notes);
    return answer;
}
