#include "lead/mcp/job.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/builtin.h"
#include "client/step.h"
#include "client/tools/page.h"
#include "lead/core/child_call.h"
#include "lead/mcp/brief.h"
#include "lead/mcp/model_key.h"
#include "lead/mcp/news.h"
#include "lead/mcp/tools.h"
#include "lead/render/dashboard.h"

enum {
    /*
     * These limit how much news one call returns, unless a single message is longer. The news is sent in
     * pages.
     */
    INBOX_BYTES = 60000,
    HOOK_BYTES = 8000,
};

/* Fills the template's `content` with the JSON, whose reference it takes. */
static json_t *render_hook_result(Lead *lead, const char *template, const char *team, json_t *content,
                                  GError **error)
{
    g_autofree char *printed = json_print(content, false);
    json_decref(content);
    const char *text = builtin_render(
        "leading", template, (const char *[]){"team", team, "content", printed, NULL}, lead->arena, error);
    return text ? json_pack("{s:s}", "text", text) : NULL;
}

/* After a compaction, the model may have forgotten the team's name, its members and its open approvals. */
static json_t *serve_briefing(Lead *lead, GError **error)
{
    TeamView team;
    if (!lead_get_team(lead, &team, error))
        return NULL;
    if (team.team.stopping.stop == STOP_DELETE)
        return json_object();
    g_autoptr(json_t) status = status_describe(lead, false, error);
    return status ? render_hook_result(lead, "briefing", team.team.spec.name,
                                       page_condense(brief_result(&(ToolCall){.tool = TOOL_STATUS}, status)),
                                       error)
                  : NULL;
}

static json_t *serve_hook(Lead *lead, ToolJob *job, News *news, GError **error)
{
    if (!model_key_switch_to(lead, error))
        return NULL;
    if (job->briefs)
        return serve_briefing(lead, error);
    if (!news_fetch(lead, &job->bookmark, HOOK_BYTES, job->waits ? NEWS_NO_DEADLINE : 0, news, error))
        return NULL;
    if (!news->messages.len && !news->digest)
        return json_object();
    return render_hook_result(lead, "news", news->team, news_encode(news), error);
}

static bool sync_bookmark_to_team(Lead *lead, Bookmark *bookmark, GError **error)
{
    return lead->team.team_id == bookmark->team || news_begin(lead, bookmark, error);
}

/* A model's team is never chosen by the directory, because another `lead mcp` may have a team there. */
static bool choose_team_for_call(Lead *lead, ToolCall *call, Bookmark *bookmark, GError **error)
{
    if (lead_tool_makes_team(TOOLS[call->tool].name))
        return true;
    if (lead->team.team) {
        TeamView team;
        return lead_get_team(lead, &team, error) && sync_bookmark_to_team(lead, bookmark, error);
    }
    if (!bookmark->team && call->tool == TOOL_STATUS)
        ((StatusTool *)call->arguments)->all = true;
    return bookmark->team || call->tool == TOOL_STATUS ||
           fail(error, ERROR_NOT_FOUND,
                "you have no team yet; make one with TeamCreate or RunBlueprint, or pass as `team` one that "
                "Status lists");
}

static json_t *serve_tool(Lead *lead, ToolJob *job, News *news, GError **error)
{
    g_autoptr(json_t) arguments =
        job->arguments ? json_parse(job->arguments, strlen(job->arguments), NULL) : NULL;
    ToolCall call;
    if (!lead_tool_read(lead, job->tool, arguments, job->delegate, &call, error))
        return NULL;
    bool makes_team = lead_tool_makes_team(job->tool);
    bool reads_settings = makes_team || call.tool == TOOL_SPAWN;
    if (((reads_settings || !job->bookmark.team) && !model_key_admit(lead, reads_settings, error)) ||
        !model_key_switch_to(lead, error) || !choose_team_for_call(lead, &call, &job->bookmark, error))
        return NULL;
    if (call.tool == TOOL_READ_INBOX) {
        int64_t deadline = clock_monotonic() + ((const ReadInboxTool *)call.arguments)->wait_seconds * SECOND;
        return news_fetch(lead, &job->bookmark, INBOX_BYTES, deadline, news, error) ? news_encode(news)
                                                                                    : NULL;
    }
    json_t *result = lead_tool_serve(lead, &call, &news->messages, error);
    if (makes_team && lead->team.team_id != job->bookmark.team)
        job->bookmark = (Bookmark){.team = lead->team.team_id};
    return brief_result(&call, result);
}

bool job_serve(Lead *lead, const Screen *screen, GError **error)
{
    ToolJob job = {0};
    if (!step_read_job(&TOOL_JOB_TYPE, &job, lead->arena, error))
        return false;
    if (job.waits && (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != job.parent))
        return fail(error, ERROR_FAILED, "the server that started this call has ended");
    lead_pin_team(lead, job.bookmark.team);
    if (job.read.len)
        return model_key_switch_to(lead, error) &&
               ask_message_mark(lead, &(MessageMark){job.read, RECEIPT_READ}, NULL, error);
    g_autoptr(GError) cause = NULL;
    News news = {0};
    json_t *result = (job.tool ? serve_tool : serve_hook)(lead, &job, &news, &cause);
    json_t *answer = child_call_answer(result, cause);
    json_object_set_new(answer, "bookmark", json_encode(&BOOKMARK_TYPE, &job.bookmark));
    ToolJob receipt = {.bookmark = job.bookmark};
    LIST_EACH (message, news.messages)
        *LIST_PUSH(lead->arena, &receipt.read) = message->id;
    if (result && receipt.read.len)
        json_object_set_new(answer, "receipt", json_encode(&TOOL_JOB_TYPE, &receipt));
    screen_line(screen, answer);
    return screen_flush(screen, error);
}
