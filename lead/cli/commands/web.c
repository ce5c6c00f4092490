/* Starting the web console. */
#include <unistd.h>

#include "base/paths.h"
#include "lead/cli/flags.h"
#include "lead/web/routes.h"

static bool run_web(Invocation *cli, GError **error)
{
    if (flag_is_set(cli, "one-call")) {
        screen_line(&cli->screen, route_serve_job(cli->lead));
        return true;
    }
    WebSettings settings = {
        .listen = flag_text(cli, "listen"),
        .cert = flag_text(cli, "cert"),
        .key = flag_text(cli, "key"),
        .behind = flag_text(cli, "behind"),
        .team = cli->lead->typed_team,
        .read_only = flag_is_set(cli, "read-only"),
        .keep_token = flag_is_set(cli, "keep-token"),
        .no_open = flag_is_set(cli, "no-open"),
        .json = cli->screen.json,
    };
    g_autofree char *program = program_path("squadbus-web");
    g_autofree char *argument = json_print_record(&WEB_SETTINGS_TYPE, &settings);
    execl(program, program, argument, NULL);
    return fail_errno(error, ERROR_FAILED, "cannot run %s", program);
}

const Command WEB_COMMANDS[] = {
    {
        .name = "web",
        .summary = "Watch, review and approve from a browser",
        .details =
            "It prints an address, opens it, and serves until Ctrl-C. The address carries a token with "
            "all your rights, so keep it secret. Listening beyond this machine needs --cert and --key, "
            "or --behind.",
        .example = "lead web\nlead web --listen 0.0.0.0:7412 --cert cert.pem --key key.pem\n"
                   "lead web --behind https://squads.example.com --read-only",
        .groups = {OPTIONS(
            {"listen", "ADDRESS",
             "HOST:PORT, or the path of a Unix socket (a random port of 127.0.0.1; 7412 with --cert or "
             "--behind)",
             0},
            {"cert", "FILE", "Serve HTTPS with the certificate chain in this PEM file", 0},
            {"key", "FILE", "The PEM file with that certificate's private key", 0},
            {"behind", "URL", "The https address of a proxy that ends TLS for the console", 0},
            {"read-only", NULL, "Show the teams, and refuse every change", 0},
            {"keep-token", NULL, "Use the same token at each start; needs --cert or a Unix socket", 0},
            {"no-open", NULL, "Do not open a browser", 0},
            {"one-call", NULL, "Carry out one call; the web console itself uses this", 0})},
        .run = run_web,
    },
    {0},
};
