#include "lead/console/terminal.h"

#include <curses.h>
#include <glib-unix.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/signals.h"
#include "base/text.h"

#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"

enum {
    FRAME_MS = 25,
    MIN_COLUMNS = 12,
};

static const int FATAL_SIGNALS[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
                                    SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};

struct Terminal {
    TerminalCallbacks callbacks;
    SCREEN *screen;
    Keyboard *keyboard;
    struct termios modes;   /* as they were before curses started */
    GString *exit_sequence; /* the escape sequences that leave the full screen */
    struct sigaction previous_actions[G_N_ELEMENTS(FATAL_SIGNALS)];
    guint input_watch, frame_timer, resize_watch, stop_watch, resume_watch;
    int64_t drawn_at;
    bool is_quitting;
};

/* This is a global because a signal handler takes no data. */
static const Terminal *volatile active_terminal;

static void on_fatal_signal(int number)
{
    /* After Ctrl+Z the terminal is the shell's, and touching it would stop us again. */
    pid_t owner = tcgetpgrp(STDIN_FILENO);
    if (owner < 0 || owner == getpgrp()) {
        G_GNUC_UNUSED ssize_t written =
            write(STDOUT_FILENO, active_terminal->exit_sequence->str, active_terminal->exit_sequence->len);
        tcsetattr(STDIN_FILENO, TCSANOW, &active_terminal->modes);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(FATAL_SIGNALS); i++)
        sigaction(FATAL_SIGNALS[i], &active_terminal->previous_actions[i], NULL);
    (void)raise(number);
}

static void prepare_exit(Terminal *terminal)
{
    static const char *const CAPABILITIES[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    terminal->exit_sequence = g_string_new(PASTE_OFF);
    for (size_t i = 0; i < G_N_ELEMENTS(CAPABILITIES); i++) {
        const char *sequence = tigetstr(CAPABILITIES[i]);
        /* What follows `$` is padding, which only curses can read. */
        if (sequence)
            g_string_append_len(terminal->exit_sequence, sequence, (gssize)strcspn(sequence, "$"));
    }
    active_terminal = terminal;
    for (size_t i = 0; i < G_N_ELEMENTS(FATAL_SIGNALS); i++)
        if (terminal->previous_actions[i].sa_handler != SIG_IGN)
            sigaction(FATAL_SIGNALS[i], &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
}

static void send_sequence(const char *sequence)
{
    write_all(STDOUT_FILENO, sequence, strlen(sequence));
}

static void draw(Terminal *terminal)
{
    g_clear_handle_id(&terminal->frame_timer, g_source_remove);
    Area screen = {0, 0, COLS, LINES};
    paint_begin();
    if (COLS < MIN_COLUMNS)
        pen_put(&(Pen){.end = COLS}, STYLE_FAINT, "Too small");
    else
        terminal->callbacks.draw(terminal->callbacks.data, screen);
    paint_end();
    terminal->drawn_at = clock_monotonic();
}

static gboolean on_frame(void *data)
{
    Terminal *terminal = data;
    terminal->frame_timer = 0;
    draw(terminal);
    return G_SOURCE_REMOVE;
}

void terminal_redraw(Terminal *terminal)
{
    int64_t wait = CLAMP(terminal->drawn_at + FRAME_MS - clock_monotonic(), 0, FRAME_MS);
    if (!terminal->frame_timer)
        terminal->frame_timer = g_timeout_add((guint)wait, on_frame, terminal);
}

static void on_resized(void *data)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
    draw(data);
}

static void on_resumed(void *data)
{
    reset_prog_mode();
    on_resized(data);
    send_sequence(PASTE_ON);
}

/* `target` is passed to kill(). If no shell could resume the process, the kernel ignores the signal. */
static void suspend(Terminal *terminal, pid_t target)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    send_sequence(PASTE_OFF);
    endwin();
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    kill(target, SIGTSTP);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    on_resumed(terminal);
}

static void on_stop(void *data)
{
    suspend(data, getpid());
}

static gboolean on_input(G_GNUC_UNUSED int fd, GIOCondition condition, void *data)
{
    Terminal *terminal = data;
    terminal->is_quitting |= (condition & (G_IO_HUP | G_IO_ERR | G_IO_NVAL)) != 0;
    for (KeyPress press; !terminal->is_quitting && keyboard_read(terminal->keyboard, &press);) {
        if (press.key == CONTROL('z'))
            suspend(terminal, 0);
        else if (press.key == CONTROL('l'))
            on_resized(terminal);
        else
            terminal->callbacks.pressed(terminal->callbacks.data, &press);
        terminal_redraw(terminal);
    }
    return G_SOURCE_CONTINUE;
}

bool terminal_is_present(void)
{
    const char *kind = g_getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !text_is_empty(kind) &&
           !g_str_equal(kind, "dumb");
}

/* ssh often passes on the name of a UTF-8 locale that this machine does not have. */
static void choose_locale(void)
{
    static const char *const VARIABLES[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    const char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES) && text_is_empty(name); i++)
        name = g_getenv(VARIABLES[i]);
    if (!setlocale(LC_CTYPE, "") && name && strcasestr(name, "utf"))
        setlocale(LC_CTYPE, "C.UTF-8");
}

/* ssh may also pass on a TERM that terminfo does not know here. */
static SCREEN *start_curses(GError **error)
{
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        screen = newterm("xterm", stdout, stdin);
    if (!screen)
        error_set(error, ERROR_FAILED,
                  "terminfo does not know the terminal '%s'; set TERM, or use `lead status`",
                  g_getenv("TERM"));
    return screen;
}

Terminal *terminal_open(const TerminalCallbacks *callbacks, GError **error)
{
    g_autofree Terminal *terminal = g_new0(Terminal, 1);
    terminal->callbacks = *callbacks;
    tcgetattr(STDIN_FILENO, &terminal->modes);
    for (size_t i = 0; i < G_N_ELEMENTS(FATAL_SIGNALS); i++)
        sigaction(FATAL_SIGNALS[i], NULL, &terminal->previous_actions[i]);
    choose_locale();
    if (!(terminal->screen = start_curses(error)))
        return NULL;
    prepare_exit(terminal);
    raw();
    noecho();
    nonl();
    typeahead(-1);
    paint_prepare(text_is_empty(g_getenv("NO_COLOR")));
    terminal->keyboard = keyboard_new();
    send_sequence(PASTE_ON);
    terminal->resize_watch = signal_watch(SIGWINCH, on_resized, terminal);
    terminal->stop_watch = signal_watch(SIGTSTP, on_stop, terminal);
    terminal->resume_watch = signal_watch(SIGCONT, on_resumed, terminal);
    terminal->input_watch = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, terminal);
    return g_steal_pointer(&terminal);
}

void terminal_close(Terminal *terminal)
{
    g_clear_handle_id(&terminal->frame_timer, g_source_remove);
    g_source_remove(terminal->input_watch);
    g_source_remove(terminal->resize_watch);
    g_source_remove(terminal->stop_watch);
    g_source_remove(terminal->resume_watch);
    send_sequence(PASTE_OFF);
    endwin();
    for (size_t i = 0; i < G_N_ELEMENTS(FATAL_SIGNALS); i++)
        sigaction(FATAL_SIGNALS[i], &terminal->previous_actions[i], NULL);
    active_terminal = NULL;
    delscreen(terminal->screen);
    keyboard_free(terminal->keyboard);
    g_string_free(terminal->exit_sequence, TRUE);
    g_free(terminal);
}

void terminal_run(Terminal *terminal)
{
    /* A new pane may have been resized before SIGWINCH was being watched. */
    on_resized(terminal);
    while (!terminal->is_quitting)
        g_main_context_iteration(NULL, TRUE);
}

void terminal_quit(Terminal *terminal)
{
    terminal->is_quitting = true;
}

void terminal_ring(void)
{
    beep();
}
