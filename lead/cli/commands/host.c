/* Inviting other machines as hosts or leads, and revoking them. */
#include <inttypes.h>
#include <string.h>

#include "base/text_list.h"
#include "lead/cli/flags.h"
#include "lead/ops/broker.h"
#include "lead/ops/ssh/ssh.h"
#include "lead/render/records.h"

static bool issue_invitation(Invocation *cli, Invite *request, GError **error)
{
    IssuedInvitation issued;
    request->name = invocation_word(cli, 0);
    if (!flag_duration(cli, "expires", &request->expires, error) ||
        !lead_invite(cli->lead, *request, flag_text(cli, "address"), &issued, error))
        return false;
    const Invitation *invitation = &issued.invitation;
    g_autofree char *expiry = moment_describe(invitation->expires_at);
    /* Standard output is the command alone, so that it can be piped to ssh. */
    if (!cli->screen.json && invitation->uses > 1)
        screen_note("Run this on up to %" PRId64 " machines, before %s. Keep it secret.", invitation->uses,
                    expiry);
    else if (!cli->screen.json)
        screen_note("Run this on %s, before %s. It works once; keep it secret until then.", invitation->name,
                    expiry);
    screen_outcome(&cli->screen, &ISSUED_INVITATION_TYPE, &issued, "%s", issued.command);
    return true;
}

static bool run_invite_host(Invocation *cli, GError **error)
{
    Invite request = {.kind = GUEST_HOST};
    return flag_field(cli, "label", &INVITE_TYPE, "labels", &request, error) &&
           flag_field(cli, "uses", &INVITE_TYPE, "uses", &request, error) &&
           issue_invitation(cli, &request, error);
}

static bool run_invite_lead(Invocation *cli, GError **error)
{
    Invite request = {.kind = GUEST_LEAD, .read_only = flag_is_set(cli, "read-only")};
    return flag_hosts(cli, &request.hosts, error) && issue_invitation(cli, &request, error);
}

static bool run_list(Invocation *cli, GError **error)
{
    FleetPage fleet;
    Screen *screen = &cli->screen;
    bool only_invitations = flag_is_set(cli, "invitations");
    if (!ask_list_fleet(cli->lead, &(ListFleet){flag_list(cli, "hosts")}, &fleet, error))
        return false;
    if (!only_invitations)
        screen_list(screen, &HOST_FORMAT, &fleet.hosts,
                    "No host has joined. `lead host add --ssh SERVER` adds one.");
    LIST_EACH (host, fleet.hosts)
        LIST_EACH (folder, host->kept)
            if (!only_invitations)
                screen_say(screen, "%s keeps work that could not be saved in %s", host->name, *folder);
    if (!only_invitations && fleet.invitations.len)
        screen_say(screen, "%s", "");
    if (only_invitations || !screen->json)
        screen_list(screen, &INVITATION_FORMAT, &fleet.invitations,
                    only_invitations ? "No invitation is open." : NULL);
    return true;
}

static bool run_drain(Invocation *cli, GError **error)
{
    HostDrain request = {invocation_word(cli, 0), flag_is_set(cli, "undo")};
    Host host;
    if (!ask_host_drain(cli->lead, &request, &host, error))
        return false;
    g_autofree char *workers = count_describe(host.workers, "worker");
    if (request.undo)
        screen_outcome(&cli->screen, &HOST_TYPE, &host, "%s takes work again.", host.name);
    else
        screen_outcome(&cli->screen, &HOST_TYPE, &host, "%s takes no new work; it has %s left.", host.name,
                       workers);
    return true;
}

static bool run_label(Invocation *cli, GError **error)
{
    HostLabel request = {invocation_word(cli, 0), .remove = flag_list(cli, "remove")};
    for (size_t i = 1; i < cli->arguments.words.len; i++) {
        const char *word = invocation_word(cli, i), *equals = strchr(word, '=');
        if (!equals)
            return fail(error, ERROR_INVALID, "'%.80s' is not KEY=VALUE; --remove KEY takes a label away",
                        word);
        *LIST_PUSH(cli->arena, &request.labels) =
            (Pair){arena_printf(cli->arena, "%.*s", (int)(equals - word), word), equals + 1};
    }
    Host host;
    if (!ask_host_label(cli->lead, &request, &host, error))
        return false;
    TextList labels = {0};
    LIST_EACH (label, host.labels)
        *LIST_PUSH(cli->arena, &labels) = arena_printf(cli->arena, "%s=%s", label->name, label->value);
    screen_outcome(&cli->screen, &HOST_TYPE, &host, "The labels of %s: %s", host.name,
                   labels.len ? text_list_join(cli->arena, labels) : "none");
    return true;
}

static bool run_revoke(Invocation *cli, GError **error)
{
    FleetPage revoked;
    if (!ask_revoke(cli->lead, &(Revoke){invocation_word(cli, 0)}, &revoked, error))
        return false;
    ssh_target_forget(cli->lead, invocation_word(cli, 0));
    const Invitation *invitation = revoked.invitations.items;
    if (revoked.hosts.len)
        screen_outcome(&cli->screen, &HOST_TYPE, revoked.hosts.items, "Revoked the host %s, and its workers.",
                       revoked.hosts.items->name);
    if (revoked.invitations.len && !(revoked.hosts.len && cli->screen.json))
        screen_outcome(
            &cli->screen, &INVITATION_TYPE, invitation, "Revoked the %s %s.%s",
            invitation->guest_key ? "lead" : "invitation", invitation->name,
            invitation->kind == GUEST_HOST && invitation->used ? " The hosts that joined with it stay." : "");
    return true;
}

static bool run_join(Invocation *cli, GError **error)
{
    Membership membership;
    const char *token = invocation_word(cli, 0);
    if (!text_or_input(cli, &token, LIMIT_LINE_BYTES, error) ||
        !lead_join(cli->lead, token, &membership, error))
        return false;
    const char *address = membership.credentials.address;
    if (cli->screen.json)
        screen_document(&cli->screen, json_pack("{s:s,s:s?}", "name", membership.name, "address", address));
    screen_say(&cli->screen, "Joined the broker at %s as %s. `lead` uses it from now on, until `lead leave`.",
               address, membership.name);
    return true;
}

static bool run_leave(Invocation *cli, GError **error)
{
    Membership membership;
    if (!lead_leave(cli->lead, &membership, error))
        return false;
    if (cli->screen.json)
        screen_document(&cli->screen, json_pack("{s:s?,s:s?}", "name", membership.name, "address",
                                                membership.credentials.address));
    screen_say(&cli->screen,
               "This home uses its own broker again. On the other, `lead host revoke %s` frees the name.",
               membership.name ? membership.name : "NAME");
    return true;
}

static const OptionGroup INVITE_OPTIONS = {
    .options = (const Option[]){{"expires", "DURATION", "How long the token can be used (1h)", 0},
                                {"address", "ADDR:PORT",
                                 "Where the broker is reached from there, if not at its own address", 0},
                                {0}},
};

const Command HOST_COMMANDS[] = {
    {
        .name = "host invite",
        .arguments = "NAME",
        .summary = "Print the command with which a machine joins as a host",
        .details = "With --uses the token is a fleet's: each host names itself, and all get the labels.",
        .example = "lead host invite web1 --label role=web\nlead host invite pods --uses 1000 --expires 365d",
        .groups = {OPTIONS({"label", "KEY=VALUE", "A label that --hosts can ask for", 0},
                           {"uses", "N", "How many hosts may join with it (1)", 0}),
                   &INVITE_OPTIONS},
        .run = run_invite_host,
    },
    {
        .name = "host list",
        .alias = "hosts",
        .summary = "List the hosts that have joined, and the invitations",
        .example = "lead host list --hosts role=web",
        .groups = {OPTIONS({"hosts", "HOST,...", "Only those that this selector matches", 0},
                           {"invitations", NULL, "Only the invitations, and the leads that have joined", 0})},
        .run = run_list,
    },
    {
        .name = "host label",
        .arguments = "NAME [KEY=VALUE...]",
        .summary = "Change a host's labels",
        .details = "A label replaces the one that has the same key.",
        .example = "lead host label web1 env=prod zone=eu\nlead host label web1 --remove zone",
        .groups = {OPTIONS({"remove", "KEY,...", "Take these labels away", 0})},
        .run = run_label,
    },
    {
        .name = "host drain",
        .arguments = "NAME",
        .summary = "Give a host no new work, and move its members as they become idle",
        .example = "lead host drain web1\nlead host drain web1 --undo",
        .groups = {OPTIONS({"undo", NULL, "Give it work again", 0})},
        .run = run_drain,
    },
    {
        .name = "host revoke",
        .arguments = "NAME",
        .summary = "Take all rights from a host and its workers, a lead, or an invitation",
        .example = "lead host revoke web1",
        .run = run_revoke,
    },
    {
        .name = "invite",
        .arguments = "NAME",
        .summary = "Print the command with which a lead on another machine joins",
        .details =
            "Unless a flag limits it, that lead may do all that this one may, until `lead host revoke NAME`.",
        .example =
            "lead invite laptop\nlead invite ann --hosts env=staging\nlead invite dashboard --read-only",
        .groups = {OPTIONS({"read-only", NULL, "It can read everything, and change nothing", 0},
                           {"hosts", "HOST,...", "It can use only these hosts, and only its own teams", 0}),
                   &INVITE_OPTIONS},
        .run = run_invite_lead,
    },
    {
        .name = "join",
        .arguments = "TOKEN",
        .summary = "Use another machine's broker from now on",
        .details = "TOKEN is from `lead invite`. It may be a file that holds it, or `-`.",
        .example = "lead join token.txt",
        .run = run_join,
    },
    {
        .name = "leave",
        .summary = "Go back to this home's own broker",
        .example = "lead leave",
        .run = run_leave,
    },
    {0},
};
