/* Adding and upgrading servers through ssh. */
#include "base/text_list.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/ops/ssh/install.h"
#include "lead/ops/ssh/inventory.h"
#include "lead/ops/ssh/tunnels.h"
#include "lead/render/records.h"

static const OptionGroup LIMIT_OPTIONS = {
    .title = "Limits, which the host remembers",
    .options = (const Option[]){{"reset-limits", NULL, "Forget the limits that it had", 0}, {0}},
    .record = &HOST_LIMITS_TYPE,
    .omitted = (const char *[]){"audit_node", NULL},
};

/* The limits are passed on unchecked, because they name paths and agents that only the server can check. */
static TextList collect_host_flags(const Invocation *cli)
{
    TextList flags = {0};
    for (const Option *option = group_options(&LIMIT_OPTIONS, cli->arena); option->name; option++) {
        TextList values = option_texts(&cli->arguments, option->name);
        if (!option->value && flag_is_set(cli, option->name))
            *LIST_PUSH(cli->arena, &flags) = arena_printf(cli->arena, "--%s", option->name);
        for (size_t i = 0; option->value && i < values.len; i++)
            *LIST_PUSH(cli->arena, &flags) =
                arena_printf(cli->arena, "--%s=%s", option->name, values.items[i]);
    }
    return flags;
}

static bool install_hosts(Invocation *cli, InstallRequest *request, GError **error)
{
    HostInstalls results = {0};
    if (!flag_duration(cli, "timeout", &request->timeout, error) ||
        !lead_install_hosts(cli->lead, request, &results, error))
        return false;
    screen_list(&cli->screen, &HOST_INSTALL_FORMAT, &results, NULL);
    LIST_EACH (result, results)
        if (result->error)
            cli->status = STATUS_FAILED;
    return true;
}

static bool run_add(Invocation *cli, GError **error)
{
    InstallRequest request = {.host_flags = collect_host_flags(cli),
                              .address = flag_text(cli, "address"),
                              .tunnel = flag_is_set(cli, "tunnel")};
    const char *inventory = flag_text(cli, "inventory");
    TextList words = cli->arguments.words;
    Invite label_flags = {0};
    if (!inventory && !words.len)
        return fail(error, ERROR_INVALID,
                    "name the servers, as in `lead host add --ssh web1 web2`, or give --inventory");
    if (request.tunnel && request.address)
        return fail(error, ERROR_INVALID, "give either --tunnel or --address");
    if (!flag_field(cli, "label", &INVITE_TYPE, "labels", &label_flags, error) ||
        (inventory && !inventory_read(cli->lead, inventory, words, &request.targets, error)))
        return false;
    for (size_t i = 0; !inventory && i < words.len; i++)
        *LIST_PUSH(cli->arena, &request.targets) = ssh_target_parse(words.items[i], cli->arena);
    LIST_EACH (target, request.targets)
        LIST_EACH (label, label_flags.labels)
            *LIST_PUSH(cli->arena, &target->labels) = *label;
    return install_hosts(cli, &request, error);
}

static bool run_upgrade(Invocation *cli, GError **error)
{
    FleetPage fleet;
    InstallRequest request = {0};
    TextList selector =
        text_list_concat(cli->arena, user_list(cli->arguments.words, cli->arena), flag_list(cli, "hosts"));
    if (!ask_list_fleet(cli->lead, &(ListFleet){selector}, &fleet, error))
        return false;
    LIST_EACH (host, fleet.hosts) {
        SshTarget target = ssh_target_load(cli->lead, host->name);
        target.labels = host->labels;
        if (host->state != HOST_REVOKED && target.name)
            *LIST_PUSH(cli->arena, &request.targets) = target;
        else if (host->state != HOST_REVOKED)
            screen_note("%s is left out, because it was not added from here with `lead host add`",
                        host->name);
    }
    return request.targets.len ? install_hosts(cli, &request, error)
                               : fail(error, ERROR_NOT_FOUND, "there is no host to upgrade");
}

static bool run_tunnels(Invocation *cli, GError **error)
{
    return tunnels_run(cli->lead, error);
}

static const OptionGroup WAIT_FOR_WORK_OPTIONS = {
    .options =
        (const Option[]){{"timeout", "DURATION", "Give up a host that still has work after this long", 0},
                         {0}},
};

const Command SSH_COMMANDS[] = {
    {
        .name = "host add",
        .arguments = "[SERVER...]",
        .summary = "Make servers into hosts through ssh, with nothing to install there",
        .details =
            "It copies squadbus to each server, joins it, and starts a service. A SERVER is what you would "
            "give to ssh. With --inventory, name hosts or groups to add only those.",
        .example = "lead host add --ssh web1 web2 --label role=web\nlead host add --inventory hosts.ini "
                   "--audit-only",
        .groups = {OPTIONS({"ssh", NULL, "Use your own ssh and its settings (the default)", 0},
                           {"inventory", "FILE",
                            "Add the hosts of an Ansible inventory, with their groups as labels", 0},
                           {"label", "KEY=VALUE", "A label that --hosts can ask for", 0},
                           {"tunnel", NULL,
                            "Keep a reverse tunnel open, for servers that cannot reach the broker", 0},
                           {"address", "ADDR:PORT", "Where the servers reach the broker", 0}),
                   &WAIT_FOR_WORK_OPTIONS, &LIMIT_OPTIONS},
        .run = run_add,
    },
    {
        .name = "host upgrade",
        .arguments = "[HOST...]",
        .summary = "Give the hosts that were added through ssh this build, each once it has no work",
        .example = "lead host upgrade\nlead host upgrade --hosts role=web",
        .groups = {OPTIONS({"hosts", "HOST,...", "Only those that these names or labels match", 0}),
                   &WAIT_FOR_WORK_OPTIONS},
        .run = run_upgrade,
    },
    {
        .name = "host tunnels",
        .summary = "Keep the tunnels of `host add --tunnel` open (started by lead)",
        .example = "lead host tunnels",
        .run = run_tunnels,
    },
    {0},
};
