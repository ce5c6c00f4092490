/*
 * Fuzzes the real adapters with agents' output. The first line names the agent. A line that begins with `!`
 * is an action of the shim, and every other line is the agent's output.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "tests/fuzz/fuzz.h"
#include "worker-shim/agents/acp.h"

typedef struct {
    const Adapter *adapter;
    Agent *agent;
    bool ready, in_turn;
    int64_t ticket, question;
} Shim;

static Descriptor agents_end = -1;

/* The linker substitutes these for the agent's process, and for random ids that no input could guess. */
bool keep_channel(AgentProcess *process, Children *children, const Confinement *confinement, Program program,
                  const ChildWatcher *watcher, GError **error) __asm__("__wrap_agent_process_start");
void kill_nothing(AgentProcess *process) __asm__("__wrap_agent_process_kill");
char *known_uuid(void) __asm__("__wrap_g_uuid_string_random");

bool keep_channel(AgentProcess *process, G_GNUC_UNUSED Children *children,
                  G_GNUC_UNUSED const Confinement *confinement, Program program,
                  G_GNUC_UNUSED const ChildWatcher *watcher, G_GNUC_UNUSED GError **error)
{
    process->error_output = g_string_new(NULL);
    agents_end = dup(program.channel);
    return true;
}

void kill_nothing(G_GNUC_UNUSED AgentProcess *process)
{
}

char *known_uuid(void)
{
    return g_strdup("uuid");
}

static void assert_text(const char *text)
{
    g_assert(text && g_utf8_validate(text, -1, NULL));
}

static void on_ready(void *data, const char *conversation)
{
    assert_text(conversation);
    ((Shim *)data)->ready = true;
}

static void on_output(void *data, const char *bytes, size_t size, G_GNUC_UNUSED bool is_answer)
{
    g_assert(((Shim *)data)->in_turn && g_utf8_validate_len(bytes, size, NULL));
}

static void on_progress(void *data, G_GNUC_UNUSED int64_t number)
{
    g_assert(((Shim *)data)->in_turn);
}

static void on_working(void *data, int64_t tools, G_GNUC_UNUSED bool may_have_written)
{
    on_progress(data, tools);
}

static void on_answered(void *data)
{
    g_assert(((Shim *)data)->in_turn);
}

static void on_usage(G_GNUC_UNUSED void *data, const Usage *usage)
{
    g_assert(usage->context >= 0 && usage->window >= 0 && usage->micro_usd.value >= 0);
}

static void on_permission(void *data, int64_t id, const ToolUse *use)
{
    assert_text(use->tool);
    assert_text(use->detail);
    LIST_EACH (path, use->edits)
        assert_text(*path);
    ((Shim *)data)->question = id;
}

static void on_asked_user(void *data, int64_t id, AgentQuestionList questions)
{
    Shim *shim = data;
    LIST_EACH (question, questions) {
        assert_text(question->text);
        LIST_EACH (option, question->options)
            assert_text(*option);
        *(question->options.len ? &question->answer : &question->advice) = "an outcome";
    }
    shim->adapter->answer_questions(shim->agent, id, questions);
}

static void on_told_user(void *data, const char *text)
{
    on_output(data, text, strlen(text), false);
}

static void on_turn_ended(void *data, const TurnReport *report)
{
    Shim *shim = data;
    g_assert(shim->in_turn && report->retry_after >= 0);
    assert_text(report->answer);
    if (report->provider_error)
        assert_text(report->end);
    shim->in_turn = false;
}

/* Performs an action only if the shim could do so in the current state. */
static void act(Shim *shim, const char *verb, const AgentProfile *profile)
{
    const Adapter *adapter = shim->adapter;
    if (!shim->ready)
        return;
    if (*verb == 'a' || *verb == 'd') {
        adapter->answer(shim->agent, shim->question, *verb == 'd' ? "denied" : NULL);
    } else if (!shim->in_turn) {
        shim->in_turn = true;
        if (*verb == 'c' && ((PersistentAgent *)shim->agent)->descriptor->compacts)
            adapter->compact(shim->agent, "");
        else
            adapter->prompt(shim->agent, profile, "a task", ++shim->ticket, NULL);
    } else if (*verb == 's' && ((PersistentAgent *)shim->agent)->descriptor->steers) {
        adapter->steer(shim->agent, "a message", ++shim->ticket);
    } else if (*verb == 'i') {
        adapter->interrupt(shim->agent);
    }
}

static void say(const char *line, size_t size)
{
    enum {
        PIECE_BYTES = 16384
    };
    char heard[PIECE_BYTES];
    for (size_t said = 0; said < size; said += PIECE_BYTES) {
        g_assert_true(write_all(agents_end, line + said, MIN(size - said, PIECE_BYTES)));
        do
            while (recv(agents_end, heard, sizeof heard, MSG_DONTWAIT) > 0)
                continue;
        while (g_main_context_iteration(NULL, FALSE));
    }
}

/* "codex", which may be followed by "resumed" and "tuned". */
static bool describe(const char *heading, MemberSpec *spec, AgentProfile *profile)
{
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        if (g_str_has_prefix(heading, agent->name))
            spec->agent = agent->name;
    profile->conversation = strstr(heading, "resumed") ? "earlier" : NULL;
    spec->model = strstr(heading, "tuned") ? "model" : NULL;
    spec->effort = spec->model ? EFFORT_HIGH : 0;
    return spec->agent;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    const char *text = arena_copy(arena, data, size), *end = text + size;
    /* A container's programs are not looked for on this machine. */
    MemberSpec spec = {.name = "fuzzed", .sandbox = SANDBOX_CONTAINER};
    *LIST_PUSH(arena, &spec.argv) = "agent";
    AgentProfile profile = {
        &spec, .confinement = {.sandbox = SANDBOX_NONE, .workspace = "/project", .folder = "/worker"},
        .environment = (char *[]){NULL}, .start_timeout = HOUR};
    const char *line = text + strcspn(text, "\n");
    if (!describe(arena_copy(arena, text, (size_t)(line - text)), &spec, &profile))
        return 0;

    Shim shim = {.adapter = adapter_for(spec.agent)};
    AgentListener listener = {on_ready, on_output,     on_working,    on_progress,  on_answered,
                              on_usage, on_permission, on_asked_user, on_told_user, on_turn_ended,
                              NULL,     NULL,          &shim};
    /* No program is there to be asked for its settings, and no folder to write files in. */
    AgentDescriptor *descriptor = (AgentDescriptor *)agent_find(spec.agent);
    descriptor->opencode_config = false;
    descriptor->files.len = 0;
    shim.agent = shim.adapter->start(NULL, &profile, &listener, NULL);
    g_assert(shim.agent);
    for (const char *next; line < end; line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next + 1 : end;
        if (*line == '!')
            act(&shim, line + 1, &profile);
        else
            say(line, (size_t)(next - line));
    }
    shim.adapter->stop(shim.agent);
    descriptor_close(agents_end);
    return 0;
}
