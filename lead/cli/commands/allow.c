/* Letting a team's sandboxes reach more. */
#include "base/text_list.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/render/listing.h"
#include "schemas/terms.h"

/* A team that has ended has no hosts to ask about. */
static void note_limits(Invocation *cli, TextList grants)
{
    HostPage page;
    if (!ask_list_hosts(cli->lead, &(ListHosts){0}, &page, NULL))
        return;
    LIST_EACH (host, page.hosts)
        LIST_EACH (grant, grants)
            if (!host->team && host->workers &&
                !terms_bound_hosts(&host->terms, (TextList){grant, 1, 1}, cli->arena).len)
                screen_note("%s stays refused on the host %s, which needs --allow-network for it", *grant,
                            host->name);
}

static bool run_allow(Invocation *cli, GError **error)
{
    NetworkAllow request = {user_list(cli->arguments.words, cli->arena)};
    TeamView team;
    if (!ask_network_allow(cli->lead, &request, &team, error))
        return false;
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &team, "The sandboxes of team %s may now reach %s.",
                   team.team.spec.name, text_list_join(cli->arena, request.hosts));
    note_limits(cli, request.hosts);
    return true;
}

const Command ALLOW_COMMANDS[] = {
    {
        .name = "allow",
        .arguments = "HOST...",
        .min_words = 1,
        .max_words = ANY_NUMBER,
        .summary = "Let the team's sandboxes reach a host, with no restart",
        .details = "A HOST is a name, a wildcard, NAME:PORT or localhost:PORT. No agent is told, so send a "
                   "message to one that waits for it. A joined host may limit what it allows.",
        .example = "lead allow docs.example.org\nlead allow '*.example.org' localhost:5432",
        .run = run_allow,
    },
    {0},
};
