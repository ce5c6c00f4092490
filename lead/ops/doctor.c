#include "lead/ops/doctor.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/children.h"
#include "base/clock.h"
#include "base/paths.h"
#include "base/text.h"
#include "client/agents.h"
#include "client/identity.h"
#include "client/settings.h"
#include "client/step.h"
#include "lead/compose/roles/resolver.h"
#include "lead/core/describe.h"
#include "lead/ops/broker.h"

#define FAILOVER_TIME (5 * SECOND)
#define TRIAL_TIMEOUT (20 * SECOND)

enum {
    MAX_OUTPUT_BYTES = 4096,
    MAX_DETAIL_BYTES = 300,
};

/* A program that is run with harmless arguments, such as --version, to see whether it works. */
typedef struct {
    Diagnosis diagnosis;
    const char *argv[5];
    const char *fix_if_broken;
    GString *output;
    pid_t pid; /* 0 once it has exited, and negative if it could not start */
    int status;
    bool timed_out;
} Trial;

typedef LIST_OF(Trial) TrialList;

static const Trial TOOL_TRIALS[] = {
    {{"git", .fix = "apt install git"}, .argv = {"git", "--version"}},
    {{"tmux", .fix = "apt install tmux; only panes and the tmux runtime need it"}, .argv = {"tmux", "-V"}},
    {{"docker", .fix = "apt install docker.io; only containers need it or podman"},
     {"docker", "version", "--format", "{{.Server.Version}}"},
     .fix_if_broken = "start its daemon, and join the group `docker`"},
    {{"podman", .fix = "apt install podman; only containers need it or docker"},
     {"podman", "info", "--format", "{{.Version.Version}}"},
     .fix_if_broken = "see what `podman info` says"},
};

static void on_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    Trial *trial = data;
    if (trial->output->len < MAX_OUTPUT_BYTES)
        g_string_append_len(trial->output, bytes, (gssize)size);
}

static void on_exited(void *data, int status)
{
    ((Trial *)data)->pid = 0;
    ((Trial *)data)->status = status;
}

static gboolean on_trials_timed_out(void *data)
{
    LIST_EACH (trial, *(TrialList *)data)
        if ((trial->timed_out = trial->pid > 0))
            kill(-trial->pid, SIGKILL);
    return G_SOURCE_CONTINUE;
}

static void start_trial(Children *children, Trial *trial)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_find_program_in_path(trial->argv[0]);
    trial->output = g_string_new(NULL);
    trial->diagnosis.state = path ? HEALTH_OK : HEALTH_MISSING;
    if (path)
        trial->pid =
            children_start(children, &(Program){trial->argv, .directory = "/"},
                           &(ChildWatcher){on_output, on_exited, trial, .merge_streams = true}, &error);
    if (error)
        g_string_assign(trial->output, error->message);
}

static Diagnosis diagnose_trial(const Trial *trial, Arena *arena)
{
    Diagnosis diagnosis = trial->diagnosis;
    g_autofree char *raw = g_string_free(trial->output, FALSE), *valid = g_utf8_make_valid(raw, -1),
                    *line = g_strstrip(text_for_line(valid));
    diagnosis.detail = diagnosis.state == HEALTH_MISSING
                           ? "not on the PATH"
                           : arena_take(arena, text_clip(line, MAX_DETAIL_BYTES));
    if (trial->timed_out)
        diagnosis.detail = "it does not answer";
    else if (trial->status && !*line)
        diagnosis.detail = arena_printf(arena, "it %s", arena_take(arena, exit_describe(trial->status)));
    if (trial->pid < 0 || trial->status) {
        diagnosis.state = HEALTH_BROKEN;
        diagnosis.fix = trial->fix_if_broken ? trial->fix_if_broken : diagnosis.fix;
    }
    diagnosis.fix = diagnosis.state == HEALTH_OK ? NULL : diagnosis.fix;
    return diagnosis;
}

static void examine_programs(Arena *arena, DiagnosisList *diagnoses)
{
    TrialList trials = {0};
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents) {
        const char *program = agent_program(agent->name);
        if (agent->error)
            *LIST_PUSH(arena, diagnoses) =
                (Diagnosis){agent->name, .state = HEALTH_BROKEN, .detail = agent->error,
                            .fix = "mend that file, or remove it"};
        else if (program)
            *LIST_PUSH(arena, &trials) =
                (Trial){{agent->name, .fix = agent->install}, .argv = {program, "--version"}};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(TOOL_TRIALS); i++)
        *LIST_PUSH(arena, &trials) = TOOL_TRIALS[i];
    g_autoptr(Children) children = children_new(NULL, NULL);
    LIST_EACH (trial, trials)
        start_trial(children, trial);
    guint timer = g_timeout_add(TRIAL_TIMEOUT, on_trials_timed_out, &trials);
    LIST_EACH (trial, trials) {
        while (trial->pid > 0)
            g_main_context_iteration(NULL, TRUE);
        *LIST_PUSH(arena, diagnoses) = diagnose_trial(trial, arena);
    }
    g_source_remove(timer);
}

/* Runs a trivial gate, because gates use the same sandbox as agents. */
static Diagnosis examine_sandbox(const Lead *lead)
{
    if (!program_is_installed("bwrap"))
        return (Diagnosis){"sandbox", HEALTH_MISSING, "bwrap is not on the PATH",
                           "apt install bubblewrap; without it, agents run only with --sandbox none"};
    CheckJob job = {.confinement =
                        &(Confinement){.sandbox = SANDBOX_BUBBLEWRAP, .workspace = lead->directory},
                    .timeout = TRIAL_TIMEOUT};
    LIST_PUSH(lead->arena, &job.inputs)->hook_event_name = HOOK_TASK_COMPLETED;
    *LIST_PUSH(lead->arena, &job.gates) = "true";
    g_autoptr(GError) error = NULL;
    const char *notes;
    if (checks_run(&job, &notes, lead->arena, &error))
        return (Diagnosis){"sandbox", HEALTH_OK, "bubblewrap can confine a program here", NULL};
    char *message = arena_text(lead->arena, error->message), *advice = strrchr(message, '\n');
    if (advice)
        *advice++ = '\0';
    const char *cause = strstr(message, ": ");
    return (Diagnosis){"sandbox", HEALTH_BROKEN, cause ? cause + 2 : message,
                       advice ? advice : "correct that, or pass --sandbox none"};
}

static Diagnosis examine_settings(const Lead *lead)
{
    Trust trust = lead_trust(lead);
    trust.confirm = NULL;
    Preferences preferences;
    g_autoptr(GError) error = NULL;
    if (settings_load(NULL, &trust, &preferences, lead->arena, &error) &&
        role_resolver_new(&trust, &preferences.all, lead->arena, &error) &&
        trust_require_for_agents(&trust, &error))
        return (Diagnosis){"settings", HEALTH_OK, "they can be used", NULL};
    return (Diagnosis){"settings", HEALTH_BROKEN, arena_text(lead->arena, error->message),
                       error_code(error) == ERROR_UNTRUSTED ? "read those files, then run `lead trust`"
                                                            : "correct that"};
}

static Diagnosis examine_home(const Lead *lead)
{
    const char *existing_path = lead->home;
    while (!g_file_test(existing_path, G_FILE_TEST_EXISTS) && !g_str_equal(existing_path, "/"))
        existing_path = arena_take(lead->arena, g_path_get_dirname(existing_path));
    if (!g_file_test(existing_path, G_FILE_TEST_IS_DIR) || access(existing_path, W_OK | X_OK) != 0)
        return (Diagnosis){
            "broker", HEALTH_BROKEN,
            arena_printf(lead->arena, "%s is not a folder that you can write to", existing_path),
            "set SQUADBUS_HOME to one"};
    return (Diagnosis){
        "broker", HEALTH_OK,
        arena_printf(lead->arena, "not running; it starts in %s when it is needed", lead->home), NULL};
}

static Diagnosis examine_broker(Lead *lead)
{
    bool has_joined = home_has_joined(lead->home);
    g_autoptr(GError) error = NULL;
    BrokerReport report;
    if (!lead_find_broker(lead, &report, &error))
        return (Diagnosis){"broker", HEALTH_BROKEN, arena_text(lead->arena, error->message),
                           has_joined ? "check the machine that this home has joined"
                                      : arena_printf(lead->arena, "see the logs in %s", lead->home)};
    if (!report.running)
        return examine_home(lead);
    /* A standby that lacks the database cannot tell whether another broker is active. */
    if (report.standby && !lead_ask(lead, OP_PING, &(Ping){0}, NULL, FAILOVER_TIME, NULL))
        return (Diagnosis){"broker", HEALTH_BROKEN,
                           arena_printf(lead->arena, "no broker is active: %s", report.standby),
                           "see `lead broker status`"};
    return (Diagnosis){"broker", HEALTH_OK,
                       arena_printf(lead->arena, "version %s is running, with %s", report.version,
                                    arena_take(lead->arena, count_describe(report.live_teams, "live team"))),
                       NULL};
}

bool lead_diagnose(Lead *lead, DiagnosisList *diagnoses)
{
    Diagnosis broker = examine_broker(lead), settings = examine_settings(lead);
    *diagnoses = (DiagnosisList){0};
    *LIST_PUSH(lead->arena, diagnoses) = broker;
    *LIST_PUSH(lead->arena, diagnoses) = settings;
    *LIST_PUSH(lead->arena, diagnoses) = examine_sandbox(lead);
    examine_programs(lead->arena, diagnoses);
    return broker.state == HEALTH_OK && settings.state == HEALTH_OK;
}
