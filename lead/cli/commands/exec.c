/* Running one program on many hosts. */
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lead/cli/flags.h"
#include "lead/cli/follow.h"
#include "lead/render/exec.h"
#include "schemas/selector.h"

enum {
    INPUT_WAIT_MS = 200, /* for the first bytes from a pipe that is still open */
};

static bool flag_count(const Invocation *cli, const char *name, int64_t least, int64_t *count, GError **error)
{
    const char *text = flag_text(cli, name);
    gint64 number = 0;
    if (text && !g_ascii_string_to_signed(text, 10, least, G_MAXINT32, &number, NULL))
        return fail(error, ERROR_INVALID, "--%s: '%.80s' is not a number of hosts, from %d up", name, text,
                    (int)least);
    *count = number;
    return true;
}

/* A program such as `tee FILE` would empty its file, because the user's input does not reach it. */
static bool refuse_input(GError **error)
{
    int size = 0;
    if (!isatty(STDIN_FILENO) && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, INPUT_WAIT_MS) > 0)
        ioctl(STDIN_FILENO, FIONREAD, &size);
    return !size || fail(error, ERROR_INVALID,
                         "the program gets no standard input, so nothing was run; if the input is not meant "
                         "for it, add </dev/null");
}

static bool read_request(const Invocation *cli, ExecRequest *request, GError **error)
{
    *request = (ExecRequest){.argv = cli->arguments.rest};
    if (flag_is_set(cli, "max-fail") && !flag_is_set(cli, "serial"))
        return fail(error, ERROR_INVALID, "--max-fail needs --serial; without it, all hosts start at once");
    return refuse_input(error) && flag_hosts(cli, &request->hosts, error) &&
           flag_count(cli, "serial", 1, &request->serial, error) &&
           flag_count(cli, "max-fail", 0, &request->max_fail, error) &&
           flag_duration(cli, "timeout", &request->timeout, error) &&
           flag_duration(cli, "lease", &request->lease, error);
}

static bool run_exec(Invocation *cli, GError **error)
{
    ExecRequest request;
    Exec exec;
    Screen *screen = &cli->screen;
    if (!read_request(cli, &request, error) || !lead_exec_start(cli->lead, &request, &exec, error))
        return false;
    /* The selector decides the form, so that a script's output does not change when a label gains a host. */
    bool is_bare = !request.hosts.len || (request.hosts.len == 1 && selector_is_name(*request.hosts.items));
    g_autoptr(ExecPrinter) printer = exec_printer_new(cli->lead, screen, is_bare);
    if (!lead_exec_follow(cli->lead, &exec, exec_printer_listener(printer), error))
        return false;
    if (exec.end.cause == WAIT_ABANDONED) {
        follow_note_detached(cli, &exec.end);
        return true;
    }
    if (screen->json && !exec_print_json(cli->lead, screen, exec.results, error))
        return false;
    if (!is_bare)
        exec_print_summary(screen, exec.results);
    LIST_EACH (result, exec.results)
        cli->status = (*result)->end.error ? STATUS_FAILED : cli->status;
    return lead_exec_clean_up(cli->lead, &exec, error);
}

const Command EXEC_COMMANDS[] = {
    {
        .name = "exec",
        .arguments = "-- ARGV...",
        .accepts = "[-- ARGV...]",
        .summary = "Run one program on many hosts, and show the output by host",
        .details =
            "No shell reads ARGV; use `sh -c` for pipes and variables. A daemon that the program starts "
            "keeps running. Ctrl-C starts no more hosts, and a second Ctrl-C ends the programs. The run goes "
            "on if lead is killed. --team names the run's team, which is then kept.",
        .example = "lead exec --hosts all -- uptime\n"
                   "lead exec --hosts 'role=web&env=prod' --serial 2 -- sudo systemctl restart nginx\n"
                   "lead exec --hosts db1 -- pg_dump shop > shop.sql",
        .groups = {OPTIONS(
            {"hosts", "HOST,...", "A selector, such as all, 'web*' or 'role=web&!env=prod' (local)", 0},
            {"serial", "N", "Run on N hosts at a time, in order of name, and stop at a failure", 0},
            {"max-fail", "N", "With --serial: go on until more than N hosts have failed (0)", 0},
            {"timeout", "DURATION", "End the program on a host after this long (30m)", 0},
            {"lease", "DURATION", "How long a host may be silent before it counts as offline (30s)", 0})},
        .run = run_exec,
    },
    {0},
};
