/* Building a team by hand. */
#include "lead/cli/commands/create.h"

#include "lead/cli/flags.h"
#include "lead/cli/preferences.h"
#include "lead/compose/roles/installed.h"
#include "lead/compose/roles/resolver.h"
#include "lead/ops/invite.h"
#include "lead/ops/team.h"
#include "lead/render/listing.h"
#include "schemas/grants.h"

bool team_create(Invocation *lead, const Arguments *flags, TeamCreate *request, TeamView *team,
                 GError **error)
{
    Trust trust = preferences_trust(lead);
    Preferences preferences;
    if (!settings_load(flags, &trust, &preferences, lead->arena, error))
        return false;
    request->charter.directory = lead->directory;
    if (request->charter.setup)
        preferences.all.team.setup = NULL;
    if (request->charter.base)
        preferences.all.team.base = NULL;
    settings_apply_to_team(&preferences.all.team, request, lead->arena);
    return found_team(lead, request, false, team, error);
}

static bool run_create(Invocation *lead, GError **error)
{
    TeamView team;
    if (!team_create(lead, &lead->arguments, &(TeamCreate){.spec.name = invocation_word(lead, 0)}, &team,
                     error))
        return false;
    screen_outcome(&lead->screen, &TEAM_VIEW_TYPE, &team,
                   "Created team %s. `lead spawn NAME --agent shell --team %s` adds a member.",
                   team.team.spec.name, team.team.spec.name);
    return true;
}

bool member_describe(Invocation *lead, const Arguments *flags, const char *name, MemberSettings own,
                     MemberSpec *spec, GError **error)
{
    Trust trust = preferences_trust(lead);
    Preferences preferences;
    if (!settings_load(flags, &trust, &preferences, lead->arena, error))
        return false;
    MemberSettings settings = member_settings_complete(member_settings_over(own, &preferences.flags.member),
                                                       &preferences.all.member);
    RoleResolver *resolver = role_resolver_new(&trust, &preferences.all, lead->arena, error);
    if (!resolver)
        return false;
    resolver->by_hand = true;
    if (!member_settings_check(&settings, error) ||
        (flags && !text_or_input(lead, &settings.prompt, LIMIT_TEXT_BYTES, error)) ||
        !role_resolver_fill(resolver, &settings, error) || !role_resolver_finish(resolver, &settings, error))
        return false;
    *spec = member_settings_spec(name, &settings, lead->arena);
    GRANTS_ADD(spec, preferences.flags.team.grants, lead->arena);
    spec->manual = flags && option_is_set(flags, "manual");
    if (!agent_require(spec, error) ||
        (!agent_is_shell(spec->agent) && !trust_require_for_agents(&trust, error)))
        return false;
    LIST_EACH (note, resolver->notes)
        screen_note("%s", *note);
    return true;
}

static bool spawn_manual(Invocation *lead, MemberSettings own, GError **error)
{
    MemberSpec spec;
    Member member;
    IssuedInvitation issued;
    if (!member_describe(lead, &lead->arguments, invocation_word(lead, 0), own, &spec, error))
        return false;
    if (!flag_is_set(lead, "hosts"))
        spec.hosts = (TextList){0};
    if (!enlist(lead, GUEST_WORKER, flag_text(lead, "address"), &issued, error) ||
        !found_member(lead, &spec, issued.invitation.key, 0, &member, error))
        return false;
    if (lead->screen.json) {
        json_t *json = json_encode(&MEMBER_TYPE, &member);
        json_object_update_new(json,
                               json_pack("{s:s,s:s}", "token", issued.token, "command", issued.command));
        screen_document(&lead->screen, json);
    } else {
        screen_note("Added %s. Run this within an hour, in the directory where it should work:",
                    member.spec.name);
    }
    screen_say(&lead->screen, "%s", issued.command);
    return true;
}

static bool run_spawn(Invocation *lead, GError **error)
{
    Member member;
    MemberSettings own = {.worker_budget = flag_text(lead, "budget")};
    if (flag_is_set(lead, "manual"))
        return spawn_manual(lead, own, error);
    MemberSpec spec;
    int64_t patience = 0;
    if (!flag_duration(lead, "timeout", &patience, error) ||
        !member_describe(lead, &lead->arguments, invocation_word(lead, 0), own, &spec, error) ||
        !found_member(lead, &spec, NULL, patience, &member, error))
        return false;
    if (member.state == MEMBER_COLD)
        screen_outcome(&lead->screen, &MEMBER_TYPE, &member, "Added %s, which is cold: %s", member.spec.name,
                       member.reason ? member.reason : "it starts when there is work for it");
    else
        screen_outcome(&lead->screen, &MEMBER_TYPE, &member, "%s is ready.", member.spec.name);
    return true;
}

const Command CREATE_COMMANDS[] = {
    {
        .name = "team create",
        .arguments = "NAME",
        .min_words = 1,
        .max_words = 1,
        .summary = "Make an empty team that works in this directory",
        .details = "It lives until `lead stop`, `lead cancel` or `lead team delete`.",
        .example = "lead team create docs --gate 'make test'",
        .groups = {&TEAM_OPTIONS, &TRUST_OPTIONS},
        .run = run_create,
    },
    {
        .name = "spawn",
        .arguments = "NAME [-- ARGV...]",
        .min_words = 1,
        .max_words = 1,
        .takes_argv = true,
        .summary = "Add a member and start it",
        .details = "It returns when the member is ready, or is cold because its host is full. A `shell` "
                   "member runs tasks' commands. A `command` member runs ARGV once for each turn, with the "
                   "prompt on standard input.",
        .example = "lead spawn builder --agent shell\n"
                   "lead spawn alice --agent command --plan -- ./my-agent --fast",
        .groups = {OPTIONS(
                       {"budget", "BUDGET", "The same as --worker-budget", 0},
                       {"timeout", "DURATION",
                        "Wait no longer than this (13m): exit 5, and it goes on starting", 0},
                       {"manual", NULL,
                        "Print the command that starts it, to run in a pane or container of your own", 0},
                       {"address", "ADDR:PORT", "With --manual: where the broker is reached from there", 0}),
                   &MEMBER_OPTIONS, &GRANT_OPTIONS, &MODEL_OPTIONS, &TRUST_OPTIONS},
        .run = run_spawn,
    },
    {0},
};
