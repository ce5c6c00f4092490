#include "lead/run/vigil.h"

#include <signal.h>

#include "base/signals.h"
#include "lead/display/takeover.h"
#include "lead/run/baseline.h"
#include "lead/run/caretaker.h"
#include "lead/run/progress.h"
#include "schemas/codec/fields.h"

typedef struct {
    Invocation *lead;
    const TeamView *team;
    const VigilTerms *terms;
    Takeover *console;
    TextList remarks;   /* they wait while the console is open */
    Progress *progress; /* NULL meanwhile */
    VigilEnd *end;
    GError *error;
    StopMode asked;
    int64_t wait_call, stop_call;
    guint timer, interrupt_watch, terminate_watch, hangup_watch;
} Vigil;

static bool is_over(const Vigil *vigil)
{
    return vigil->end->cause != VIGIL_UNENDED || vigil->error;
}

static void remark(void *data, const char *text)
{
    Vigil *vigil = data;
    if (vigil->progress)
        progress_remark(vigil->progress, text);
    else
        *LIST_PUSH(vigil->lead->arena, &vigil->remarks) = arena_text(vigil->lead->arena, text);
}

static void close_console(Vigil *vigil)
{
    g_clear_pointer(&vigil->console, takeover_end);
    LIST_EACH (text, vigil->remarks)
        screen_note("%s", *text);
    vigil->remarks.len = 0;
}

static void show_progress(Vigil *vigil)
{
    vigil->progress = progress_new(vigil->lead->client, vigil->team, !vigil->terms->until.or_blocked);
}

static void on_console_left(void *data)
{
    Vigil *vigil = data;
    close_console(vigil);
    if (is_over(vigil))
        return;
    screen_note("the team goes on, and is still followed here; Ctrl-C %s",
                vigil->terms->in_charge ? "stops it" : "leaves it alone");
    show_progress(vigil);
}

static void on_standstill(void *data, const void *reply, const GError *error)
{
    Vigil *vigil = data;
    const Standstill *standstill = reply;
    if (is_over(vigil))
        return;
    if (error) {
        vigil->error = g_error_copy(error);
        return;
    }
    *vigil->end = (VigilEnd){standstill->blocked ? VIGIL_BLOCKED : VIGIL_REACHED, .team = standstill->view};
    record_detach(&TEAM_VIEW_TYPE, &vigil->end->team, vigil->lead->arena);
}

static gboolean on_timeout(void *data)
{
    Vigil *vigil = data;
    vigil->timer = 0;
    if (!is_over(vigil))
        vigil->end->cause = VIGIL_TIMED_OUT;
    return G_SOURCE_REMOVE;
}

static void on_stop_answered(void *data, G_GNUC_UNUSED const void *reply, const GError *error)
{
    Vigil *vigil = data;
    /* Any other refusal means that the team has just ended by itself, which the wait is about to say. */
    if (error && error_exit_status(error) == STATUS_BROKER && !is_over(vigil)) {
        vigil->error = g_error_copy(error);
        g_prefix_error(&vigil->error, "cannot stop the team: ");
    }
}

static void ask_to_stop(Vigil *vigil, StopMode mode, const char *what)
{
    Client *client = vigil->lead->client;
    remark(vigil, what);
    vigil->asked = mode;
    client_forget(client, vigil->stop_call);
    vigil->stop_call = client_send(client, OP_TEAM_STOP, &(TeamStop){.mode = mode}, on_stop_answered, vigil);
}

static void leave(Vigil *vigil, int number)
{
    if (is_over(vigil))
        return;
    vigil->end->cause = VIGIL_LEFT;
    vigil->end->signal = number;
}

static void on_terminate(void *data)
{
    Vigil *vigil = data;
    if (vigil->asked != STOP_CANCEL)
        ask_to_stop(vigil, STOP_CANCEL, "cancelling");
}

static void on_interrupt(void *data)
{
    Vigil *vigil = data;
    if (vigil->asked == STOP_UNSET)
        ask_to_stop(vigil, STOP_DRAIN, "stopping once the current tasks end; Ctrl-C again cancels them");
    else if (vigil->asked == STOP_DRAIN)
        on_terminate(vigil);
    else
        leave(vigil, SIGINT);
}

static void on_hangup(void *data)
{
    leave(data, SIGHUP);
}

static void take_signals(Vigil *vigil)
{
    vigil->interrupt_watch = signal_watch(SIGINT, on_interrupt, vigil);
    vigil->terminate_watch = signal_watch(SIGTERM, on_terminate, vigil);
    /* Under nohup, the report is still wanted. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        vigil->hangup_watch = signal_watch(SIGHUP, on_hangup, vigil);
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

bool vigil_keep(Invocation *lead, const TeamView *team, const VigilTerms *terms, VigilEnd *end,
                GError **error)
{
    Client *client = invocation_client(lead, error);
    if (!client)
        return false;
    *end = (VigilEnd){.team = *team};
    Vigil vigil = {.lead = lead, .team = team, .terms = terms, .end = end};
    if (terms->in_charge)
        take_signals(&vigil);
    if (terms->in_console && team->team.state != TEAM_ARCHIVED)
        vigil.console = takeover_console(lead, team->team.spec.name, on_console_left, &vigil);
    if (!vigil.console)
        show_progress(&vigil);
    Baseline *baseline = terms->quiet ? NULL : baseline_watch(client, team, remark, &vigil);
    Caretaker *caretaker =
        team->team.members ? caretaker_new(lead->home, team->host_key, remark, &vigil) : NULL;
    vigil.wait_call = client_send(client, OP_TEAM_WAIT, &terms->until, on_standstill, &vigil);
    if (terms->timeout)
        vigil.timer = g_timeout_add((guint)MIN(terms->timeout, G_MAXINT), on_timeout, &vigil);

    while (!is_over(&vigil))
        g_main_context_iteration(NULL, TRUE);

    g_clear_pointer(&caretaker, caretaker_free);
    if (baseline)
        baseline_end(baseline, end->cause == VIGIL_REACHED || end->cause == VIGIL_BLOCKED);
    close_console(&vigil);
    g_clear_pointer(&vigil.progress, progress_free);
    client_forget(client, vigil.wait_call);
    client_forget(client, vigil.stop_call);
    g_clear_handle_id(&vigil.timer, g_source_remove);
    release_signal(SIGINT, vigil.interrupt_watch);
    release_signal(SIGTERM, vigil.terminate_watch);
    release_signal(SIGHUP, vigil.hangup_watch);
    if (vigil.error) {
        g_propagate_error(error, vigil.error);
        return false;
    }
    return end->cause != VIGIL_TIMED_OUT || ask_team_get(lead, &(TeamGet){0}, &end->team, error);
}
