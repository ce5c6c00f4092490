#include "lead/panes/panes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "lead/core/helper_process.h"
#include "lead/panes/fullscreen_child.h"
#include "lead/panes/tmux.h"

enum {
    CLOSE_TIMEOUT_MS = 5000,
};

bool display_check(Display display, GError **error)
{
    return display != DISPLAY_TMUX || program_is_installed("tmux") ||
           fail(error, ERROR_NOT_FOUND, "tmux is not on the PATH; install it, or use --display in-process");
}

/*
 * Returns the name of the team's tmux session, or NULL inside tmux. Dots are replaced, because tmux reads a
 * dot as the start of a pane's index.
 */
static const char *tmux_session_of(const TeamView *team, Arena *arena)
{
    return tmux_own_pane() ? NULL
                           : g_strdelimit(arena_printf(arena, "squadbus-%s", team->team.spec.name), ".", '_');
}

static bool tmux_session_exists(const char *tmux_session, Arena *arena)
{
    return tmux_session && tmux_run(TMUX_WORDS("has-session", "-t", arena_printf(arena, "=%s", tmux_session)),
                                    NULL, arena, NULL);
}

static bool start_manager(Lead *lead, const TeamView *team, Display display, bool ends_with_input,
                          Panes *panes, GError **error)
{
    Arena *arena = lead->arena;
    *panes = (Panes){.tie = -1, .tmux_session = tmux_session_of(team, arena)};
    if (!display_check(DISPLAY_TMUX, error))
        return false;
    if (tmux_session_exists(panes->tmux_session, arena))
        return true;
    TextList words = {0};
    *LIST_PUSH(arena, &words) = "panes";
    *LIST_PUSH(arena, &words) = arena_printf(arena, "--team=%s", team->team.spec.name);
    *LIST_PUSH(arena, &words) = arena_printf(arena, "--keep=%s", display == DISPLAY_AUTO ? "auto" : "tmux");
    if (ends_with_input)
        *LIST_PUSH(arena, &words) = "--tied";
    if (panes->tmux_session)
        *LIST_PUSH(arena, &words) = arena_printf(arena, "--session=%s", panes->tmux_session);
    struct winsize size;
    if (panes->tmux_session && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col &&
        size.ws_row > 1) {
        *LIST_PUSH(arena, &words) = arena_printf(arena, "--columns=%d", size.ws_col);
        /* One row is left for tmux's status line. */
        *LIST_PUSH(arena, &words) = arena_printf(arena, "--rows=%d", size.ws_row - 1);
    }
    *LIST_PUSH(arena, &words) = NULL;
    Daemon manager;
    if (!helper_process_start(lead, words.items, &manager, error))
        return false;
    g_auto(Descriptor) tie = ends_with_input ? fcntl(manager.hold_fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (!daemon_await(&manager, error))
        return false;
    panes->manager = manager.pid;
    panes->tie = g_steal_fd(&tie);
    return true;
}

Panes display_open(Lead *lead, const TeamView *team, Display display)
{
    bool wanted =
        display == DISPLAY_TMUX || (display == DISPLAY_AUTO && tmux_own_pane() && lead->frontend.ask);
    g_autoptr(GError) error = NULL;
    Panes panes;
    if (wanted && team->team.state != TEAM_ARCHIVED &&
        start_manager(lead, team, display, true, &panes, &error))
        return panes;
    if (error && display == DISPLAY_TMUX)
        lead_note(lead, "the workers get no panes: %s", error->message);
    return (Panes){0};
}

static void note_how_to_attach(const Lead *lead, const char *tmux_session)
{
    lead_note(lead, "the workers' panes are in a tmux session; to see them: tmux attach -t %s", tmux_session);
}

void display_attach(const Lead *lead, const Panes *panes, bool may_block)
{
    if (!panes->tmux_session)
        return;
    g_autoptr(Arena) arena = arena_new();
    const char *argv[] = {"tmux", "attach-session", "-t", arena_printf(arena, "=%s", panes->tmux_session),
                          NULL};
    if (may_block && fullscreen_is_possible())
        fullscreen_run(argv);
    if (tmux_session_exists(panes->tmux_session, arena))
        note_how_to_attach(lead, panes->tmux_session);
}

void display_close(const Panes *panes)
{
    if (!panes->manager)
        return;
    g_auto(Descriptor) manager = pidfd_open(panes->manager, 0);
    close(panes->tie);
    if (manager >= 0)
        poll(&(struct pollfd){.fd = manager, .events = POLLIN}, 1, CLOSE_TIMEOUT_MS);
    waitpid(panes->manager, NULL, WNOHANG);
}

bool display_leave_open(Lead *lead, const TeamView *team, GError **error)
{
    Panes panes;
    if (!start_manager(lead, team, DISPLAY_TMUX, false, &panes, error))
        return false;
    if (panes.tmux_session)
        note_how_to_attach(lead, panes.tmux_session);
    return true;
}

void display_open_detached(Lead *lead, const TeamView *team, Display display)
{
    g_autoptr(GError) error = NULL;
    if (display == DISPLAY_TMUX && !display_leave_open(lead, team, &error))
        lead_note(lead, "the workers get no panes: %s", error->message);
}
