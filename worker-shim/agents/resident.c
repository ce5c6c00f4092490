#include "worker-shim/agents/resident.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "schemas/codec/fields.h"
#include "worker-shim/agents/trouble.h"
#include "worker-shim/agents/trusted.h"

#define DEFAULT_START_TIMEOUT (3 * MINUTE)
/* Gemini CLI stays after its input has ended. */
#define CLOSE_TIMEOUT SECOND
#define TERMINATE_TIMEOUT (5 * SECOND)

enum {
    CAUSE_BYTES = 1000,
    SHOWN_BYTES = 400,
    SAID_BYTES = 65536,
};

void resident_init(Resident *resident, Children *children, const AgentProfile *profile,
                   const AgentListener *listener)
{
    *resident = (Resident){
        .descriptor = agent_find(profile->spec->agent),
        .listener = *listener,
        .children = children,
        .arena = arena_new(),
        .start_timeout = profile->start_timeout ? profile->start_timeout : DEFAULT_START_TIMEOUT,
        .answer = g_string_new(NULL),
        .running = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .questions = json_object(),
        .confinement = profile->confinement,
    };
    record_detach(&CONFINEMENT_TYPE, &resident->confinement, resident->arena);
}

static bool put_in_settings(Resident *resident, GError **error)
{
    resident->has_trusted_settings = resident->confinement.trusted != NULL;
    return trusted_settings_put_in(&resident->confinement, error);
}

/* It gives up on failure, as the trusted settings would be committed over the team's work. */
static bool take_out_settings(Resident *resident)
{
    g_autoptr(GError) error = NULL;
    if (resident->has_trusted_settings && trusted_settings_take_out(resident->confinement.checkout, &error))
        resident->has_trusted_settings = false;
    if (error)
        resident_give_up(resident, "%s", error->message);
    return !error;
}

void resident_clear(Resident *resident)
{
    take_out_settings(resident);
    g_clear_handle_id(&resident->timer, g_source_remove);
    g_clear_pointer(&resident->home, agent_home_free);
    agent_process_clear(&resident->process);
    g_string_free(resident->answer, TRUE);
    g_hash_table_destroy(resident->running);
    json_decref(resident->questions);
    g_free(resident->failure);
    g_free(resident->cause);
    arena_free(resident->arena);
}

bool resident_move_home(Resident *resident, Launch *launch, GError **error)
{
    const AgentDescriptor *agent = resident->descriptor;
    resident->confinement.agent_settings =
        agent_home_settings(agent, &resident->confinement, resident->arena);
    return resident->confinement.sandbox == SANDBOX_NONE || !agent->state_folder ||
           (resident->home = agent_home_new(agent, launch->profile, &launch->environment, error));
}

static void set_timer(Resident *resident, int64_t delay, GSourceFunc fire)
{
    g_clear_handle_id(&resident->timer, g_source_remove);
    resident->timer = g_timeout_add((guint)delay, fire, resident);
}

static void on_complaint(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    agent_process_complain(&((Resident *)data)->process, bytes, size);
}

static void give_up_late(Resident *resident)
{
    g_autofree char *said = agent_process_words(&resident->process, true);
    g_autofree char *patience = duration_format(resident->start_timeout);
    resident->is_late = false;
    resident_give_up(resident, "the agent did not become ready in %s (--start-timeout)%s%s", patience,
                     *said ? ": " : ", and has said nothing; see whether it starts when you run it yourself",
                     said);
    resident->listener.timed_out(resident->listener.data);
}

static void on_exited(void *data, int raw_status)
{
    Resident *resident = data;
    g_clear_handle_id(&resident->timer, g_source_remove);
    if (resident->is_late)
        give_up_late(resident);
    agent_process_kill(&resident->process);
    resident->in_turn = false;
    g_autofree char *fate = exit_describe(agent_process_status(&resident->process, raw_status));
    g_autofree char *said = agent_process_words(&resident->process, true);
    g_autofree char *why = resident->failure ? g_strdup(resident->failure)
                                             : g_strconcat("the agent ", fate, *said ? ": " : "", said, NULL);
    resident->listener.exited(resident->listener.data, why);
}

/* A question that it waits at has no line end, so the stream gives that up only when it is closed. */
static gboolean on_never_ready(void *data)
{
    Resident *resident = data;
    resident->timer = 0;
    resident->is_late = true;
    if (!resident->channel || shutdown(resident->channel, SHUT_RD) != 0)
        give_up_late(resident);
    return G_SOURCE_REMOVE;
}

bool resident_run(Resident *resident, Program program, const ChildWatcher *watcher, GError **error)
{
    if (!put_in_settings(resident, error) ||
        !agent_process_start(&resident->process, resident->children, &resident->confinement, program, watcher,
                             error))
        return false;
    set_timer(resident, MIN(resident->start_timeout, G_MAXINT), on_never_ready);
    return true;
}

bool resident_start(Resident *resident, Launch *launch, GError **error)
{
    Program program;
    int ends[2];
    if (!launch_finish(launch, &program, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot run %s", program.argv[0]);
    g_auto(Descriptor) ours = ends[0], theirs = ends[1];
    program.channel = theirs;
    if (!resident_run(resident, program, &(ChildWatcher){on_complaint, on_exited, resident, false}, error))
        return false;
    resident->channel = g_steal_fd(&ours);
    return true;
}

void resident_ready(Resident *resident, const char *conversation)
{
    if (resident->is_late || !take_out_settings(resident))
        return;
    g_clear_handle_id(&resident->timer, g_source_remove);
    resident->listener.ready(resident->listener.data, conversation);
}

void resident_give_up(Resident *resident, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!resident->failure)
        resident->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    agent_process_kill(&resident->process);
}

static gboolean on_still_running(void *data)
{
    Resident *resident = data;
    resident->timer = 0;
    agent_process_kill(&resident->process);
    return G_SOURCE_REMOVE;
}

static gboolean on_close_ignored(void *data)
{
    Resident *resident = data;
    agent_process_terminate(&resident->process);
    set_timer(resident, TERMINATE_TIMEOUT, on_still_running);
    return G_SOURCE_REMOVE;
}

void resident_close(Agent *agent)
{
    Resident *resident = (Resident *)agent;
    shutdown(resident->channel, SHUT_WR);
    set_timer(resident, CLOSE_TIMEOUT, on_close_ignored);
}

Admission resident_admit(Agent *agent, const char *host)
{
    Resident *resident = (Resident *)agent;
    Login *login = resident->home ? agent_home_login(resident->home) : NULL;
    Admission admission = login ? login_admit(login, host) : ADMIT_NOW;
    const char *note = "! Another process is refreshing the login.\n";
    if (admission == ADMIT_LATER && !resident->has_waited_for_login)
        resident->listener.output(resident->listener.data, note, strlen(note), false);
    resident->has_waited_for_login |= admission == ADMIT_LATER;
    return admission;
}

void resident_garbled(void *agent, const char *line, const GError *error)
{
    Resident *resident = agent;
    g_autofree char *words = g_strconcat(*line ? text_tail(line, CAUSE_BYTES) : error->message, "\n", NULL);
    agent_process_complain(&resident->process, words, strlen(words));
    resident_remark(resident, words);
}

/* Its exit is what counts, so this only sees to it that there is one. */
void resident_hung_up(void *agent)
{
    Resident *resident = agent;
    if (resident->is_late)
        give_up_late(resident);
    set_timer(resident, TERMINATE_TIMEOUT, on_still_running);
}

void resident_begin_turn(Resident *resident)
{
    g_autoptr(GError) error = NULL;
    if (resident->reads_settings_late && !put_in_settings(resident, &error))
        resident_give_up(resident, "%s", error->message);
    resident->in_turn = true;
    resident->interrupted = resident->forgotten = false;
    resident->trouble = TROUBLE_NONE;
    resident->retry_after = 0;
    resident->scope = (LimitScope){0};
    g_string_truncate(resident->answer, 0);
    g_string_truncate(resident->process.complaint, 0);
}

static void write_out(Resident *resident, const char *text, bool as_line)
{
    const AgentListener *listener = &resident->listener;
    size_t size = strlen(text);
    if (as_line && resident->mid_line)
        listener->output(listener->data, "\n", 1, false);
    resident->mid_line = size ? text[size - 1] != '\n' : resident->mid_line && !as_line;
    if (size)
        listener->output(listener->data, text, size, false);
    if (as_line && resident->mid_line)
        write_out(resident, "", true);
}

void resident_end_turn(Resident *resident)
{
    if (!resident->in_turn || !take_out_settings(resident))
        return;
    write_out(resident, "", true);
    resident->in_turn = false;
    g_hash_table_remove_all(resident->running);
    json_object_clear(resident->questions);
    g_autofree char *answer = g_strstrip(g_strdup(resident->answer->str));
    g_autofree char *cause = g_steal_pointer(&resident->cause);
    resident->listener.turn_ended(resident->listener.data, &(TurnReport){.end = cause,
                                                                         .answer = answer,
                                                                         .trouble = resident->trouble,
                                                                         .retry_after = resident->retry_after,
                                                                         .scope = resident->scope,
                                                                         .forgotten = resident->forgotten});
}

void resident_note_trouble(Resident *resident, Trouble trouble, const char *cause, int64_t retry_after)
{
    g_autofree char *clipped = text_clip(cause, CAUSE_BYTES);
    resident->trouble = trouble;
    resident->retry_after =
        MAX(resident->retry_after, retry_after ? retry_after : trouble_named_wait(clipped));
    g_free(resident->cause);
    resident->cause = text_for_line(clipped);
}

static void report_working(Resident *resident, bool may_have_written)
{
    if (resident->in_turn)
        resident->listener.working(resident->listener.data, g_hash_table_size(resident->running),
                                   may_have_written);
}

void resident_alive(Resident *resident)
{
    report_working(resident, false);
}

void resident_kept(Resident *resident, int64_t ticket)
{
    if (resident->in_turn && ticket)
        resident->listener.kept(resident->listener.data, ticket);
}

void resident_answered(Resident *resident)
{
    if (!resident->in_turn || !take_out_settings(resident))
        return;
    resident->reads_settings_late = false;
    resident->listener.answered(resident->listener.data);
}

void resident_say(Resident *resident, const char *text, bool is_whole)
{
    if (!resident->in_turn || !*text)
        return;
    if (resident->answer->len < LIMIT_OUTPUT_BYTES)
        g_string_append(g_string_append(resident->answer, text), is_whole ? "\n\n" : "");
    /* A transcript keeps only so much of a turn, and what follows this should be in it too. */
    g_autofree char *shown = text_clip(text, SAID_BYTES);
    write_out(resident, shown, is_whole);
}

static void show(Resident *resident, const char *mark, const char *text)
{
    g_autofree char *clipped = text_clip(text, SHOWN_BYTES);
    g_autofree char *lines = text_quote(g_strstrip(clipped), mark);
    if (resident->in_turn && *clipped)
        write_out(resident, lines, true);
}

void resident_remark(Resident *resident, const char *text)
{
    show(resident, "! ", text);
}

void resident_tool_began(Resident *resident, const char *id, const char *tool, const char *detail)
{
    if (!resident->in_turn || g_hash_table_contains(resident->running, id))
        return;
    /* These two are how an agent waits for its gates. */
    bool may_write = !g_regex_match_simple("TaskUpdate|Continue", tool, 0, 0);
    g_hash_table_insert(resident->running, g_strdup(id), GINT_TO_POINTER(may_write));
    g_autofree char *clipped = text_clip(detail, SHOWN_BYTES);
    g_autofree char *call = g_strconcat(tool, *detail ? ": " : "", clipped, NULL);
    g_autofree char *line = text_for_line(call);
    g_string_truncate(resident->answer, 0);
    show(resident, "* ", line);
    report_working(resident, may_write);
}

void resident_tool_ended(Resident *resident, const char *id, const char *output)
{
    bool may_write = g_hash_table_lookup(resident->running, id) != NULL;
    if (!g_hash_table_remove(resident->running, id))
        return;
    show(resident, "  | ", output);
    report_working(resident, may_write);
}

void resident_ask(Resident *resident, json_t *handle, const ToolUse *use)
{
    g_autofree char *key = g_strdup_printf("%" PRId64, ++resident->last_question);
    json_object_set_new(resident->questions, key, handle);
    resident->listener.permission(resident->listener.data, resident->last_question, use);
}

json_t *resident_take_question(Resident *resident, int64_t id)
{
    g_autofree char *key = g_strdup_printf("%" PRId64, id);
    json_t *handle = json_incref(json_object_get(resident->questions, key));
    json_object_del(resident->questions, key);
    return handle;
}
