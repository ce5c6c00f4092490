#include "lead/ops/wait.h"

#include <signal.h>

#include "base/signals.h"
#include "lead/core/host_restarter.h"
#include "lead/ops/baseline.h"
#include "schemas/codec/fields.h"

enum {
    POLL_MS = 250,
};

typedef struct {
    Lead *lead;
    WaitEnd *end;
    GError *error;
    StopMode requested_stop;
    int64_t wait_call, stop_call;
    guint timer, interrupt_watch, terminate_watch, hangup_watch;
    guint poll_timer;
} Wait;

static bool is_over(const Wait *wait)
{
    return wait->end->cause != WAIT_IN_PROGRESS || wait->error;
}

static void on_standstill(void *data, const void *reply, const GError *error)
{
    Wait *wait = data;
    const Standstill *standstill = reply;
    if (is_over(wait))
        return;
    if (error) {
        wait->error = g_error_copy(error);
        return;
    }
    *wait->end = (WaitEnd){standstill->blocked ? WAIT_BLOCKED : WAIT_REACHED, .team = standstill->view};
    record_detach(&TEAM_VIEW_TYPE, &wait->end->team, wait->lead->arena);
}

static gboolean on_timeout(void *data)
{
    Wait *wait = data;
    wait->timer = 0;
    if (!is_over(wait))
        wait->end->cause = WAIT_TIMED_OUT;
    return G_SOURCE_REMOVE;
}

static gboolean on_poll_due(void *data)
{
    ((Wait *)data)->poll_timer = 0;
    return G_SOURCE_REMOVE;
}

static void run_until_over(Wait *wait, const WaitOptions *options)
{
    while (!is_over(wait)) {
        if (options->poll && !wait->poll_timer)
            wait->poll_timer = g_timeout_add(POLL_MS, on_poll_due, wait);
        g_main_context_iteration(NULL, TRUE);
        GError *error = NULL;
        if (options->poll && !wait->poll_timer && !is_over(wait) && !options->poll(options->data, &error)) {
            g_clear_error(&wait->error);
            wait->error = error;
        }
    }
    g_clear_handle_id(&wait->poll_timer, g_source_remove);
}

static void on_stop_answered(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    Wait *wait = data;
    /* Any other refusal means that the team has just ended by itself, which the wait will report. */
    if (error && error_exit_status(error) == STATUS_BROKER && !is_over(wait)) {
        wait->error = g_error_copy(error);
        g_prefix_error(&wait->error, "cannot stop the team: ");
    }
}

static void ask_to_stop(Wait *wait, StopMode mode, const char *note)
{
    Client *client = wait->lead->client;
    lead_note(wait->lead, "%s", note);
    wait->requested_stop = mode;
    client_forget(client, wait->stop_call);
    wait->stop_call = client_send(client, OP_TEAM_STOP, &(TeamStop){.mode = mode}, on_stop_answered, wait);
}

static void abandon_wait(Wait *wait, int signal_number)
{
    if (is_over(wait))
        return;
    wait->end->cause = WAIT_ABANDONED;
    wait->end->signal = signal_number;
}

static void on_terminate(void *data)
{
    Wait *wait = data;
    if (wait->requested_stop != STOP_CANCEL)
        ask_to_stop(wait, STOP_CANCEL, "cancelling");
}

static void on_interrupt(void *data)
{
    Wait *wait = data;
    if (wait->requested_stop == STOP_UNSET)
        ask_to_stop(wait, STOP_DRAIN, "stopping once the current tasks end; Ctrl-C again cancels them");
    else if (wait->requested_stop == STOP_DRAIN)
        on_terminate(wait);
    else
        abandon_wait(wait, SIGINT);
}

static void on_hangup(void *data)
{
    abandon_wait(data, SIGHUP);
}

static void watch_signals(Wait *wait)
{
    wait->interrupt_watch = signal_watch(SIGINT, on_interrupt, wait);
    wait->terminate_watch = signal_watch(SIGTERM, on_terminate, wait);
    /* Under nohup, the report is still wanted. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        wait->hangup_watch = signal_watch(SIGHUP, on_hangup, wait);
}

/* A signal that came too late to be handled is dropped, so that it does not end us before the report. */
static void release_signal(int signal_number, guint watch)
{
    if (!watch)
        return;
    g_source_remove(watch);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, signal_number);
    sigtimedwait(&signals, NULL, &(struct timespec){0});
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

bool lead_wait(Lead *lead, const TeamView *team, const WaitOptions *options, WaitEnd *end, GError **error)
{
    Client *client = lead_client(lead, error);
    if (!client)
        return false;
    *end = (WaitEnd){.team = *team};
    Wait wait = {.lead = lead, .end = end};
    if (options->signals_stop_team)
        watch_signals(&wait);
    const Frontend *frontend = &lead->frontend;
    WaitState state = {team, options, end};
    if (frontend->wait_began && !options->poll)
        frontend->wait_began(frontend->data, &state);
    Baseline *baseline = options->quiet ? NULL : baseline_watch(lead, team);
    HostRestarter *restarter = team->team.members ? host_restarter_new(lead, team->host_key) : NULL;
    wait.wait_call = client_send(client, OP_TEAM_WAIT, &options->until, on_standstill, &wait);
    if (options->timeout)
        wait.timer = g_timeout_add((guint)MIN(options->timeout, G_MAXINT), on_timeout, &wait);

    run_until_over(&wait, options);

    g_clear_pointer(&restarter, host_restarter_free);
    if (baseline)
        baseline_end(baseline, end->cause == WAIT_REACHED || end->cause == WAIT_BLOCKED);
    if (frontend->wait_ended && !options->poll)
        frontend->wait_ended(frontend->data, &state);
    client_forget(client, wait.wait_call);
    client_forget(client, wait.stop_call);
    g_clear_handle_id(&wait.timer, g_source_remove);
    release_signal(SIGINT, wait.interrupt_watch);
    release_signal(SIGTERM, wait.terminate_watch);
    release_signal(SIGHUP, wait.hangup_watch);
    if (wait.error)
        return fail_with(error, &wait.error);
    return end->cause != WAIT_TIMED_OUT || ask_team_get(lead, &(TeamGet){0}, &end->team, error);
}

void wait_hold_signals(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigprocmask(SIG_BLOCK, &held, NULL);
}
