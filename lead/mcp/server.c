#include "lead/mcp/server.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/signals.h"
#include "client/builtin.h"
#include "client/tools/mcp.h"
#include "lead/core/child_call.h"
#include "lead/mcp/tools.h"
#include "lead/render/screen.h"

#define HOME_LEADS "leads"

enum {
    MAX_RUNNING = 32,
};

typedef struct {
    Children *children;
    Bookmark bookmark;
    Mcp *tools;
    GQueue queued, running;
    GPtrArray *receipts;  /* jobs that mark messages as read; each runs once its messages have been sent */
    int running_receipts; /* how many of those jobs are running */
    bool delegate, input_ended, told_to_stop;
} Server;

typedef struct {
    Server *server;
    Arena *arena;
    McpCall *mcp_call;
    ToolJob job;
    bool reads_news, is_cancelled;
    pid_t pid;
} Call;

const char *server_socket_path(const char *home, pid_t agent, Arena *arena)
{
    return arena_printf(arena, "%s/" HOME_LEADS "/%d", home, agent);
}

static void finish_call(Call *call, json_t *result, const GError *error)
{
    mcp_answer(call->mcp_call, result, error);
    arena_free(call->arena);
}

static json_t *empty_news_result(const Call *call)
{
    return call->job.tool ? json_array() : json_object();
}

static bool bookmarks_equal(const Bookmark *a, const Bookmark *b)
{
    return a->team == b->team && a->message == b->message && a->event == b->event;
}

static void cancel_waiting_calls(Server *server, bool only_hooks)
{
    for (GList *link = server->running.head; link; link = link->next) {
        Call *call = link->data;
        if (call->job.waits && (!only_hooks || !call->job.tool)) {
            call->is_cancelled = true;
            kill(call->pid, SIGTERM);
        }
    }
}

/* Returns false if another call has delivered the same news meanwhile, so that this call must run again. */
static bool move_bookmark(const Call *call, const Bookmark *moved, bool has_result)
{
    Bookmark *current = &call->server->bookmark;
    bool has_read_news = call->reads_news && has_result && !bookmarks_equal(moved, &call->job.bookmark);
    if (has_read_news && !bookmarks_equal(current, &call->job.bookmark))
        return false;
    bool changes_team = moved->team != call->job.bookmark.team && moved->team != current->team;
    if (has_read_news ? !mcp_call_is_awaited(call->mcp_call) : !changes_team)
        return true;
    /* A hook that waits on the old team would mark its next message as read, and nobody would get it. */
    if (changes_team)
        cancel_waiting_calls(call->server, true);
    *current = *moved;
    return true;
}

static void on_receipt_ended(void *server, G_GNUC_UNUSED const json_t *answer,
                             G_GNUC_UNUSED const char *notes, G_GNUC_UNUSED const GError *error)
{
    ((Server *)server)->running_receipts--;
}

/* If this fails, the messages only stay in `lead inbox`. */
static void on_news_sent(void *data, int64_t receipt_index)
{
    Server *server = data;
    g_autofree char *job = g_steal_pointer(&server->receipts->pdata[receipt_index]);
    server->running_receipts +=
        child_call_start(server->children, "mcp", job, on_receipt_ended, server, NULL) > 0;
}

/* A hook hands over the first page, and the model fetches any others with a tool. */
static void deliver_result(Call *call, json_t *result, const json_t *receipt_job)
{
    Server *server = call->server;
    McpReceipt receipt = {receipt_job ? on_news_sent : NULL, server, server->receipts->len};
    if (receipt_job)
        g_ptr_array_add(server->receipts, json_print(receipt_job, false));
    if (call->job.tool)
        mcp_call_track(call->mcp_call, receipt);
    bool is_hook = !call->job.tool && mcp_call_is_awaited(call->mcp_call);
    finish_call(call, is_hook ? mcp_first_page(server->tools, result, receipt) : json_incref(result), NULL);
}

static void handle_child_answer(Call *call, const json_t *answer, const char *notes, const GError *error)
{
    json_t *result = json_object_get(answer, "result");
    Bookmark moved = {0};
    if (json_object_get(answer, "bookmark") &&
        json_decode(&BOOKMARK_TYPE, json_object_get(answer, "bookmark"), &moved, call->arena, NULL) &&
        !move_bookmark(call, &moved, result != NULL)) {
        g_queue_push_head(&call->server->queued, call);
        return;
    }
    if (*notes && json_is_object(result))
        json_object_set_new(result, "notes", json_string(notes));
    if (error)
        finish_call(call, NULL, error);
    else
        deliver_result(call, result, json_object_get(answer, "receipt"));
}

static void start_queued(Server *server);

static void on_child_ended(void *data, const json_t *answer, const char *notes, const GError *error)
{
    Call *call = data;
    Server *server = call->server;
    g_queue_remove(&server->running, call);
    if (call->is_cancelled && !answer)
        finish_call(call, empty_news_result(call), NULL);
    else
        handle_child_answer(call, answer, notes, error);
    start_queued(server);
}

static void start_call(Call *call)
{
    Server *server = call->server;
    call->job.bookmark = server->bookmark;
    bool is_still_wanted = !call->reads_news || (mcp_call_is_awaited(call->mcp_call) && !call->is_cancelled);
    if (!is_still_wanted || (!call->job.tool && !server->bookmark.team)) {
        finish_call(call, empty_news_result(call), NULL);
        return;
    }
    g_autoptr(json_t) job = json_encode(&TOOL_JOB_TYPE, &call->job);
    g_autofree char *input = json_print(job, false);
    g_autoptr(GError) error = NULL;
    call->pid = child_call_start(server->children, "mcp", input, on_child_ended, call, &error);
    if (call->pid < 0)
        finish_call(call, NULL, error);
    else
        g_queue_push_tail(&server->running, call);
}

static bool is_tool(const Call *call, Tool tool)
{
    return g_strcmp0(call->job.tool, TOOLS[tool].name) == 0;
}

/* No call starts while TeamCreate or RunBlueprint is running, because later calls refer to the new team. */
static void start_queued(Server *server)
{
    while (server->queued.length && server->running.length < MAX_RUNNING &&
           !(server->running.length &&
             lead_tool_makes_team(((Call *)g_queue_peek_tail(&server->running))->job.tool)))
        start_call(g_queue_pop_head(&server->queued));
}

static void enqueue(Server *server, McpCall *mcp_call, ToolJob job, const json_t *arguments)
{
    Arena *arena = arena_new();
    Call *call = ARENA_NEW(arena, Call);
    *call = (Call){
        .server = server,
        .arena = arena,
        .mcp_call = mcp_call,
        .job = {.tool = arena_text(arena, job.tool),
                .waits = job.waits,
                .briefs = job.briefs,
                .parent = getpid(),
                .delegate = server->delegate},
    };
    if (arguments)
        call->job.arguments = arena_take(arena, json_print(arguments, false));
    call->reads_news = !job.tool || is_tool(call, TOOL_READ_INBOX);
    g_queue_push_tail(&server->queued, call);
    start_queued(server);
}

static void on_tool_called(void *server, McpCall *mcp_call, const char *name, const json_t *arguments)
{
    bool waits = g_str_equal(name, TOOLS[TOOL_READ_INBOX].name) && json_object_get(arguments, "wait_seconds");
    g_autoptr(GError) error = NULL;
    if (!mcp_is_under_worker()) {
        enqueue(server, mcp_call, (ToolJob){.tool = name, .waits = waits}, arguments);
        return;
    }
    error_set(&error, ERROR_FORBIDDEN, "a worker's agent does not get the lead's tools");
    mcp_answer(mcp_call, NULL, error);
}

/* Each end of a turn starts another waiting hook, and only the newest should stay. */
static void on_hook_called(void *server, McpCall *mcp_call, G_GNUC_UNUSED const char *name,
                           const json_t *arguments)
{
    ToolJob job = {.waits = json_is_true(json_object_get(arguments, "wait")),
                   .briefs = json_is_true(json_object_get(arguments, "brief"))};
    if (job.waits)
        cancel_waiting_calls(server, true);
    enqueue(server, mcp_call, job, NULL);
}

static void on_input_ended(void *server)
{
    ((Server *)server)->input_ended = true;
    cancel_waiting_calls(server, false);
}

static void on_signal(void *server)
{
    ((Server *)server)->told_to_stop = true;
}

/* A server that was killed leaves its socket behind. Each socket is named after its agent's pid. */
static void remove_stale_sockets(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *process = g_build_filename("/proc", name, NULL),
                        *path = g_build_filename(folder, name, NULL);
        if (!g_file_test(process, G_FILE_TEST_EXISTS))
            unlink(path);
    }
}

static Mcp *listen_for_hooks(Server *server, const char *home, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    remove_stale_sockets(folder);
    Mcp *hooks = home_prepare(home, &error) && folder_make(folder, &error)
                     ? mcp_listen(path, CALLER_UNSET, on_hook_called, server, &error)
                     : NULL;
    if (!hooks)
        screen_note("hooks will get no news: %s", error->message);
    return hooks;
}

static bool make_offer(const Lead *lead, bool delegate, McpOffer *offer, GError **error)
{
    if (mcp_is_under_worker()) {
        offer->tools = json_array();
        return true;
    }
    const char *instructions = builtin_render("leading", "instructions", NULL, lead->arena, error);
    const char *delegate_instructions =
        instructions && delegate ? builtin_render("leading", "delegate", NULL, lead->arena, error) : "";
    if (!instructions || !delegate_instructions)
        return false;
    *offer = (McpOffer){lead_tools_offer(delegate),
                        arena_printf(lead->arena, "%s\n%s", instructions, delegate_instructions)};
    return true;
}

static void abandon_calls(GQueue *calls)
{
    for (Call *call; (call = g_queue_pop_head(calls));)
        finish_call(call, json_null(), NULL);
}

bool server_run(Lead *lead, const Bookmark *bookmark, bool delegate, GError **error)
{
    McpOffer offer = {0};
    if (!make_offer(lead, delegate, &offer, error))
        return false;
    g_autoptr(Children) children = children_new(NULL, NULL);
    /* The broker and the hosts that calls start outlive us, and must not be ended with our descendants. */
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    g_autoptr(GPtrArray) receipts = g_ptr_array_new_with_free_func(g_free);
    Server server = {.children = children, .receipts = receipts, .bookmark = *bookmark, .delegate = delegate};
    guint signals[] = {signal_watch(SIGTERM, on_signal, &server), signal_watch(SIGINT, on_signal, &server)};
    const char *path = server_socket_path(lead->home, getppid(), lead->arena);
    Mcp *hooks = mcp_is_under_worker() ? NULL : listen_for_hooks(&server, lead->home, path);
    server.tools = mcp_serve_stdio(&offer, on_tool_called, on_input_ended, &server);
    while (!server.told_to_stop && (!server.input_ended || server.running.length || server.running_receipts))
        g_main_context_iteration(NULL, TRUE);

    mcp_free(server.tools);
    if (hooks) {
        mcp_free(hooks);
        unlink(path);
    }
    abandon_calls(&server.running);
    abandon_calls(&server.queued);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        g_source_remove(signals[i]);
    return true;
}
