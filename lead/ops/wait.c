#include "lead/ops/wait.h"

#include <signal.h>

#include "base/signals.h"
#include "lead/cli/progress.h"
#include "lead/core/host_restarter.h"
#include "lead/ops/baseline.h"
#include "lead/panes/fullscreen_child.h"
#include "schemas/codec/fields.h"

typedef struct {
    Invocation *lead;
    const TeamView *team;
    const WaitOptions *terms;
    FullscreenChild *console;
    TextList remarks;   /* they wait while the console is open */
    Progress *progress; /* NULL meanwhile */
    WaitEnd *end;
    GError *error;
    StopMode asked;
    int64_t wait_call, stop_call;
    guint timer, interrupt_watch, terminate_watch, hangup_watch;
} Wait;

static bool is_over(const Wait *wait)
{
    return wait->end->cause != WAIT_UNENDED || wait->error;
}

static void remark(void *data, const char *text)
{
    Wait *wait = data;
    if (wait->progress)
        progress_remark(wait->progress, text);
    else
        *LIST_PUSH(wait->lead->arena, &wait->remarks) = arena_text(wait->lead->arena, text);
}

static void close_console(Wait *wait)
{
    g_clear_pointer(&wait->console, fullscreen_end);
    LIST_EACH (text, wait->remarks)
        screen_note("%s", *text);
    wait->remarks.len = 0;
}

static void show_progress(Wait *wait)
{
    wait->progress = progress_new(wait->lead->client, wait->team, !wait->terms->until.or_blocked);
}

static void on_console_left(void *data)
{
    Wait *wait = data;
    close_console(wait);
    if (is_over(wait))
        return;
    screen_note("the team goes on, and is still followed here; Ctrl-C %s",
                wait->terms->in_charge ? "stops it" : "leaves it alone");
    show_progress(wait);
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

static void on_stop_answered(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    Wait *wait = data;
    /* Any other refusal means that the team has just ended by itself, which the wait is about to say. */
    if (error && error_exit_status(error) == STATUS_BROKER && !is_over(wait)) {
        wait->error = g_error_copy(error);
        g_prefix_error(&wait->error, "cannot stop the team: ");
    }
}

static void ask_to_stop(Wait *wait, StopMode mode, const char *what)
{
    Client *client = wait->lead->client;
    remark(wait, what);
    wait->asked = mode;
    client_forget(client, wait->stop_call);
    wait->stop_call = client_send(client, OP_TEAM_STOP, &(TeamStop){.mode = mode}, on_stop_answered, wait);
}

static void leave(Wait *wait, int number)
{
    if (is_over(wait))
        return;
    wait->end->cause = WAIT_LEFT;
    wait->end->signal = number;
}

static void on_terminate(void *data)
{
    Wait *wait = data;
    if (wait->asked != STOP_CANCEL)
        ask_to_stop(wait, STOP_CANCEL, "cancelling");
}

static void on_interrupt(void *data)
{
    Wait *wait = data;
    if (wait->asked == STOP_UNSET)
        ask_to_stop(wait, STOP_DRAIN, "stopping once the current tasks end; Ctrl-C again cancels them");
    else if (wait->asked == STOP_DRAIN)
        on_terminate(wait);
    else
        leave(wait, SIGINT);
}

static void on_hangup(void *data)
{
    leave(data, SIGHUP);
}

static void take_signals(Wait *wait)
{
    wait->interrupt_watch = signal_watch(SIGINT, on_interrupt, wait);
    wait->terminate_watch = signal_watch(SIGTERM, on_terminate, wait);
    /* Under nohup, the report is still wanted. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        wait->hangup_watch = signal_watch(SIGHUP, on_hangup, wait);
}

/* One that came too late to be handled is dropped, so that it does not cost the report. */
static void release_signal(int number, guint watch)
{
    if (!watch)
        return;
    g_source_remove(watch);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigtimedwait(&only, NULL, &(struct timespec){0});
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

bool lead_wait(Invocation *lead, const TeamView *team, const WaitOptions *terms, WaitEnd *end, GError **error)
{
    Client *client = invocation_client(lead, error);
    if (!client)
        return false;
    *end = (WaitEnd){.team = *team};
    Wait wait = {.lead = lead, .team = team, .terms = terms, .end = end};
    if (terms->in_charge)
        take_signals(&wait);
    if (terms->in_console && team->team.state != TEAM_ARCHIVED)
        wait.console = fullscreen_console(lead, team->team.spec.name, on_console_left, &wait);
    if (!wait.console)
        show_progress(&wait);
    Baseline *baseline = terms->quiet ? NULL : baseline_watch(client, team, remark, &wait);
    HostRestarter *restarter =
        team->team.members ? host_restarter_new(lead->home, team->host_key, remark, &wait) : NULL;
    wait.wait_call = client_send(client, OP_TEAM_WAIT, &terms->until, on_standstill, &wait);
    if (terms->timeout)
        wait.timer = g_timeout_add((guint)MIN(terms->timeout, G_MAXINT), on_timeout, &wait);

    while (!is_over(&wait))
        g_main_context_iteration(NULL, TRUE);

    g_clear_pointer(&restarter, host_restarter_free);
    if (baseline)
        baseline_end(baseline, end->cause == WAIT_REACHED || end->cause == WAIT_BLOCKED);
    close_console(&wait);
    g_clear_pointer(&wait.progress, progress_free);
    client_forget(client, wait.wait_call);
    client_forget(client, wait.stop_call);
    g_clear_handle_id(&wait.timer, g_source_remove);
    release_signal(SIGINT, wait.interrupt_watch);
    release_signal(SIGTERM, wait.terminate_watch);
    release_signal(SIGHUP, wait.hangup_watch);
    if (wait.error) {
        g_propagate_error(error, wait.error);
        return false;
    }
    return end->cause != WAIT_TIMED_OUT || ask_team_get(lead, &(TeamGet){0}, &end->team, error);
}
