#include "worker-shim/agents/persistent.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "schemas/codec/fields.h"
#include "worker-shim/agents/provider_error.h"
#include "worker-shim/sandbox/trusted_settings.h"

/* This is short because Gemini CLI keeps running after its input has ended. */
#define CLOSE_TIMEOUT SECOND
#define TERMINATE_TIMEOUT (5 * SECOND)

enum {
    MAX_CAUSE_BYTES = 1000,
    MAX_EXCERPT_BYTES = 400,
    MAX_MODEL_TEXT_BYTES = 65536,
};

void persistent_init(PersistentAgent *base, Children *children, const AgentProfile *profile,
                     const AgentListener *listener)
{
    *base = (PersistentAgent){
        .descriptor = agent_find(profile->spec->agent),
        .listener = *listener,
        .children = children,
        .arena = arena_new(),
        .start_timeout = profile->start_timeout,
        .idle_timeout = profile->idle_timeout,
        .answer = g_string_new(NULL),
        .running_tools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .questions = json_object(),
        .confinement = profile->confinement,
    };
    record_detach(&CONFINEMENT_TYPE, &base->confinement, base->arena);
}

static bool install_trusted_settings(PersistentAgent *base, GError **error)
{
    base->has_trusted_settings = base->confinement.trusted != NULL;
    return trusted_settings_put_in(&base->confinement, error);
}

/*
 * A failure ends the agent, because the trusted settings would otherwise be committed over the team's work.
 */
static bool remove_trusted_settings(PersistentAgent *base)
{
    g_autoptr(GError) error = NULL;
    if (base->has_trusted_settings && trusted_settings_take_out(base->confinement.checkout, &error))
        base->has_trusted_settings = false;
    if (error)
        persistent_give_up(base, "%s", error->message);
    return !error;
}

void persistent_free(PersistentAgent *base)
{
    remove_trusted_settings(base);
    g_clear_handle_id(&base->timer, g_source_remove);
    g_clear_pointer(&base->home, agent_home_free);
    agent_process_clear(&base->process);
    g_string_free(base->answer, TRUE);
    g_hash_table_destroy(base->running_tools);
    json_decref(base->questions);
    g_free(base->failure);
    g_free(base->cause);
    arena_free(base->arena);
    g_free(base);
}

bool persistent_make_home(PersistentAgent *base, Launch *launch, GError **error)
{
    const AgentDescriptor *agent = base->descriptor;
    base->confinement.agent_settings = agent_home_settings(agent, &base->confinement, base->arena);
    return base->confinement.sandbox == SANDBOX_NONE || !agent->state_folder ||
           (base->home = agent_home_new(agent, launch->profile, &launch->environment, error));
}

static void set_timer(PersistentAgent *base, int64_t delay, GSourceFunc callback)
{
    g_clear_handle_id(&base->timer, g_source_remove);
    base->timer = g_timeout_add((guint)delay, callback, base);
}

static void on_stderr(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    agent_process_add_stderr(&((PersistentAgent *)data)->process, bytes, size);
}

static void fail_start_timeout(PersistentAgent *base)
{
    g_autofree char *stderr_text = agent_process_stderr(&base->process, true);
    g_autofree char *timeout = duration_format(base->starting_for);
    base->start_timed_out = false;
    persistent_give_up(
        base, "the agent did not become ready in %s (--start-timeout)%s%s", timeout,
        *stderr_text ? ": " : ", and has said nothing; see whether it starts when you run it yourself",
        stderr_text);
    base->listener.timed_out(base->listener.data);
}

static void on_exited(void *data, int raw_status)
{
    PersistentAgent *base = data;
    g_clear_handle_id(&base->timer, g_source_remove);
    if (base->start_timed_out)
        fail_start_timeout(base);
    agent_process_kill(&base->process);
    base->in_turn = false;
    g_autofree char *exit_text = exit_describe(agent_process_status(&base->process, raw_status));
    g_autofree char *stderr_text = agent_process_stderr(&base->process, true);
    g_autofree char *why =
        base->failure ? g_strdup(base->failure)
                      : g_strconcat("the agent ", exit_text, *stderr_text ? ": " : "", stderr_text, NULL);
    base->listener.exited(base->listener.data, why);
}

static int64_t start_check_interval(const PersistentAgent *base)
{
    int64_t patience = base->idle_timeout ? base->idle_timeout : base->start_timeout;
    return MIN(agent_process_check_interval(patience), base->start_timeout - base->starting_for);
}

static gboolean on_start_check(void *data)
{
    PersistentAgent *base = data;
    int64_t interval = start_check_interval(base);
    base->timer = 0;
    base->starting_for += interval;
    if (base->idle_timeout)
        base->idle_for = agent_process_has_worked(&base->process, interval) ? 0 : base->idle_for + interval;
    if (base->starting_for < base->start_timeout &&
        (!base->idle_for || base->idle_for < base->idle_timeout)) {
        set_timer(base, start_check_interval(base), on_start_check);
        return G_SOURCE_REMOVE;
    }
    base->start_timed_out = true;
    /* The agent may be waiting at a prompt with no line end. Closing the stream flushes that text. */
    if (!base->channel || shutdown(base->channel, SHUT_RD) != 0)
        fail_start_timeout(base);
    return G_SOURCE_REMOVE;
}

bool persistent_run(PersistentAgent *base, Program program, const ChildWatcher *watcher, GError **error)
{
    if (!install_trusted_settings(base, error) ||
        !agent_process_start(&base->process, base->children, &base->confinement, program, watcher, error))
        return false;
    base->starting_for = base->idle_for = 0;
    set_timer(base, start_check_interval(base), on_start_check);
    return true;
}

bool persistent_start(PersistentAgent *base, Launch *launch, GError **error)
{
    Program program;
    int ends[2];
    if (!launch_finish(launch, &program, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot run %s", program.argv[0]);
    g_auto(Descriptor) shim_end = ends[0], agent_end = ends[1];
    program.channel = agent_end;
    if (!persistent_run(base, program, &(ChildWatcher){on_stderr, on_exited, .data = base}, error))
        return false;
    base->channel = g_steal_fd(&shim_end);
    return true;
}

bool persistent_prepare_interface(PersistentAgent *base, Launch *launch, Program *program, GError **error)
{
    launch->is_interactive = true;
    /* The agent chose this name, and it must not pass for an option. */
    if (*launch->profile->conversation == '-')
        return fail(error, ERROR_INVALID, "the name of the agent's conversation begins with a dash");
    return persistent_make_home(base, launch, error) && launch_finish(launch, program, error) &&
           install_trusted_settings(base, error);
}

void persistent_ready(PersistentAgent *base, const char *conversation)
{
    if (base->start_timed_out || !remove_trusted_settings(base))
        return;
    g_clear_handle_id(&base->timer, g_source_remove);
    base->listener.ready(base->listener.data, conversation);
}

void persistent_give_up(PersistentAgent *base, const char *format, ...)
{
    if (!base->failure)
        base->failure = FORMAT_VARARGS(format);
    agent_process_kill(&base->process);
}

static gboolean on_terminate_timeout(void *data)
{
    PersistentAgent *base = data;
    base->timer = 0;
    agent_process_kill(&base->process);
    return G_SOURCE_REMOVE;
}

static gboolean on_close_timeout(void *data)
{
    PersistentAgent *base = data;
    agent_process_terminate(&base->process);
    set_timer(base, TERMINATE_TIMEOUT, on_terminate_timeout);
    return G_SOURCE_REMOVE;
}

void persistent_close(Agent *agent)
{
    PersistentAgent *base = (PersistentAgent *)agent;
    shutdown(base->channel, SHUT_WR);
    set_timer(base, CLOSE_TIMEOUT, on_close_timeout);
}

Admission persistent_admit(Agent *agent, const char *host)
{
    PersistentAgent *base = (PersistentAgent *)agent;
    Login *login = base->home ? agent_home_login(base->home) : NULL;
    Admission admission = login ? login_admit(login, host) : ADMIT_NOW;
    const char *note = "! Another process is refreshing the login.\n";
    if (admission == ADMIT_LATER && !base->has_waited_for_login)
        base->listener.output(base->listener.data, note, strlen(note), false);
    base->has_waited_for_login |= admission == ADMIT_LATER;
    return admission;
}

void persistent_on_bad_line(void *agent, const char *line, const GError *error)
{
    PersistentAgent *base = agent;
    g_autofree char *message =
        g_strconcat(*line ? text_tail(line, MAX_CAUSE_BYTES) : error->message, "\n", NULL);
    agent_process_add_stderr(&base->process, message, strlen(message));
    persistent_notice(base, message);
}

/* Only the agent's exit is reported, so this just makes sure that it exits. */
void persistent_on_closed(void *agent)
{
    PersistentAgent *base = agent;
    if (base->start_timed_out)
        fail_start_timeout(base);
    set_timer(base, TERMINATE_TIMEOUT, on_terminate_timeout);
}

void persistent_begin_turn(PersistentAgent *base)
{
    g_autoptr(GError) error = NULL;
    if (base->reads_settings_late && !install_trusted_settings(base, &error))
        persistent_give_up(base, "%s", error->message);
    base->in_turn = true;
    base->interrupted = base->forgotten = false;
    base->provider_error = PROVIDER_ERROR_NONE;
    base->retry_after = 0;
    base->scope = (LimitScope){0};
    g_string_truncate(base->answer, 0);
    g_string_truncate(base->process.error_output, 0);
}

static void write_transcript(PersistentAgent *base, const char *text, bool as_line)
{
    const AgentListener *listener = &base->listener;
    size_t size = strlen(text);
    if (as_line && base->mid_line)
        listener->output(listener->data, "\n", 1, false);
    base->mid_line = size ? text[size - 1] != '\n' : base->mid_line && !as_line;
    if (size)
        listener->output(listener->data, text, size, false);
    if (as_line && base->mid_line)
        write_transcript(base, "", true);
}

void persistent_end_turn(PersistentAgent *base)
{
    if (!base->in_turn || !remove_trusted_settings(base))
        return;
    write_transcript(base, "", true);
    base->in_turn = false;
    g_hash_table_remove_all(base->running_tools);
    json_object_clear(base->questions);
    g_autofree char *answer = g_strstrip(g_strdup(base->answer->str));
    g_autofree char *cause = g_steal_pointer(&base->cause);
    base->listener.turn_ended(base->listener.data, &(TurnReport){.end = cause,
                                                                 .answer = answer,
                                                                 .provider_error = base->provider_error,
                                                                 .retry_after = base->retry_after,
                                                                 .scope = base->scope,
                                                                 .forgotten = base->forgotten});
}

void persistent_note_error(PersistentAgent *base, ProviderError provider_error, const char *cause,
                           int64_t retry_after)
{
    g_autofree char *clipped = text_clip(cause, MAX_CAUSE_BYTES);
    base->provider_error = provider_error;
    base->retry_after = MAX(base->retry_after, retry_after ? retry_after : provider_error_wait(clipped));
    g_free(base->cause);
    base->cause = text_for_line(clipped);
}

static void report_working(PersistentAgent *base, bool may_have_written)
{
    if (base->in_turn)
        base->listener.working(base->listener.data, g_hash_table_size(base->running_tools), may_have_written);
}

void persistent_report_alive(PersistentAgent *base)
{
    report_working(base, false);
}

void persistent_report_kept(PersistentAgent *base, int64_t ticket)
{
    if (base->in_turn && ticket)
        base->listener.kept(base->listener.data, ticket);
}

void persistent_report_answered(PersistentAgent *base)
{
    if (!base->in_turn || !remove_trusted_settings(base))
        return;
    base->reads_settings_late = false;
    base->listener.answered(base->listener.data);
}

void persistent_model_text(PersistentAgent *base, const char *text, bool is_whole)
{
    if (!base->in_turn || !*text)
        return;
    if (base->answer->len < LIMIT_OUTPUT_BYTES)
        g_string_append(g_string_append(base->answer, text), is_whole ? "\n\n" : "");
    /*
     * Long text is clipped, because a transcript keeps only so much of a turn and should show what follows
     * too.
     */
    g_autofree char *shown = text_clip(text, MAX_MODEL_TEXT_BYTES);
    write_transcript(base, shown, is_whole);
}

static void write_excerpt(PersistentAgent *base, const char *prefix, const char *text)
{
    g_autofree char *clipped = text_clip(text, MAX_EXCERPT_BYTES);
    g_autofree char *lines = text_quote(g_strstrip(clipped), prefix);
    if (base->in_turn && *clipped)
        write_transcript(base, lines, true);
}

void persistent_notice(PersistentAgent *base, const char *text)
{
    write_excerpt(base, "! ", text);
}

void persistent_tool_began(PersistentAgent *base, const char *id, const char *tool, const char *detail)
{
    if (!base->in_turn || g_hash_table_contains(base->running_tools, id))
        return;
    /* An agent waits for its gates with these two tools, so they do not count as writing. */
    bool may_write = !g_regex_match_simple("TaskUpdate|Continue", tool, 0, 0);
    g_hash_table_insert(base->running_tools, g_strdup(id), GINT_TO_POINTER(may_write));
    g_autofree char *clipped = text_clip(detail, MAX_EXCERPT_BYTES);
    g_autofree char *call = g_strconcat(tool, *detail ? ": " : "", clipped, NULL);
    g_autofree char *line = text_for_line(call);
    g_string_truncate(base->answer, 0);
    write_excerpt(base, "* ", line);
    report_working(base, may_write);
}

void persistent_tool_ended(PersistentAgent *base, const char *id, const char *output)
{
    bool may_write = g_hash_table_lookup(base->running_tools, id) != NULL;
    if (!g_hash_table_remove(base->running_tools, id))
        return;
    write_excerpt(base, "  | ", output);
    report_working(base, may_write);
}

static int64_t keep_handle(PersistentAgent *base, json_t *handle)
{
    g_autofree char *key = g_strdup_printf("%" PRId64, ++base->last_question);
    json_object_set_new(base->questions, key, handle);
    return base->last_question;
}

void persistent_ask(PersistentAgent *base, json_t *handle, const ToolUse *use)
{
    base->listener.permission(base->listener.data, keep_handle(base, handle), use);
}

static AgentQuestion read_question(const json_t *given, Arena *arena)
{
    AgentQuestion question = {.text = text_at(given, json_at(given, "question") ? "question" : "title")};
    if (json_is_true(json_at(given, "multiSelect")))
        question.text = arena_printf(arena, "%s (You may name several.)", question.text);
    JSON_EACH (option, json_at(given, "options")) {
        const char *label = json_is_string(option) ? json_string_value(option) : text_at(option, "label");
        const char *description = text_at(option, "description");
        *LIST_PUSH(arena, &question.options) =
            *description ? arena_printf(arena, "%s: %s", label, description) : label;
    }
    return question;
}

void persistent_ask_user(PersistentAgent *base, json_t *handle, const json_t *questions)
{
    g_autoptr(Arena) arena = arena_new();
    AgentQuestionList list = {0};
    JSON_EACH (given, questions) {
        AgentQuestion question = read_question(given, arena);
        *LIST_PUSH(arena, &list) = question;
    }
    base->listener.asked_user(base->listener.data, handle ? keep_handle(base, handle) : 0, list);
}

json_t *persistent_take_question(PersistentAgent *base, int64_t id)
{
    g_autofree char *key = g_strdup_printf("%" PRId64, id);
    json_t *handle = json_incref(json_object_get(base->questions, key));
    json_object_del(base->questions, key);
    return handle;
}
