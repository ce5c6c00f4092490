#include "lead/compose/run_draft.h"

#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/cli/follow.h"
#include "lead/cli/preferences.h"
#include "lead/cli/proposal.h"
#include "lead/compose/blueprint/preview.h"
#include "lead/compose/project/project.h"
#include "lead/compose/roles/installed.h"
#include "lead/compose/roles/payers.h"
#include "lead/core/host_finder.h"
#include "lead/ops/team.h"
#include "lead/panes/panes.h"
#include "lead/render/report/write.h"
#include "schemas/budget.h"
#include "schemas/names.h"

bool run_draft_open(Invocation *lead, const char *goal, RunDraft *draft, GError **error)
{
    Preferences *preferences = &draft->preferences;
    *draft = (RunDraft){.trust = preferences_trust(lead)};
    /* An unset shell variable would otherwise have this machine stand in for the servers. */
    if (flag_is_set(lead, "hosts") && !flag_list(lead, "hosts").len)
        return fail(error, ERROR_INVALID, "--hosts names no host; write `local` for this machine");
    if (flag_is_set(lead, "manual"))
        return fail(
            error, ERROR_INVALID,
            "--manual prints the command of one member, and a blueprint's are started by their hosts; "
            "`lead spawn NAME --manual` adds one to a running team, and --hosts runs them elsewhere");
    if (!settings_load(&lead->arguments, &draft->trust, preferences, lead->arena, error) ||
        !text_or_input(lead, &goal, LIMIT_COMMAND_BYTES, error) ||
        !text_or_input(lead, &preferences->flags.member.prompt, LIMIT_TEXT_BYTES, error))
        return false;
    draft->type = preferences->all.run.type;
    draft->input = (CompileInput){
        .goal = goal ? g_strchomp(arena_text(lead->arena, goal)) : NULL,
        .directory = lead->directory,
        .sees_repository = true,
        .preferences = preferences,
        .hosts = host_finder(lead, preferences->all.run.dry_run),
        .resolver = role_resolver_new(&draft->trust, &preferences->all, lead->arena, error),
    };
    return draft->input.resolver != NULL;
}

bool run_draft_choose(Invocation *lead, const char *blueprint, RunDraft *draft, GError **error)
{
    BlueprintFile *file = &draft->file;
    Trust *trust = &draft->trust;
    *file = (BlueprintFile){0};
    if (!catalog_find(blueprint, trust->repository, &file->entry, lead->arena, error) ||
        (file->entry.source == ORIGIN_REPOSITORY && !trust_require(trust, error)) ||
        !blueprint_read(file, trust->repository, lead->arena, error) ||
        !blueprint_decode(file, lead->arena, error))
        return false;
    draft->input.blueprint = &file->blueprint;
    draft->input.source = file->source;
    return true;
}

static void print_notes(const RunDraft *draft, TextList notes)
{
    LIST_EACH (note, notes)
        if (!draft->preferences.all.run.quiet)
            screen_note("%s", *note);
}

static bool check_budgets(const TeamCreate *request, GError **error)
{
    if (!budget_check_team(&request->spec, error))
        return false;
    LIST_EACH (member, request->members)
        if (member->agent && !budget_check_member(&request->spec, member, error))
            return false;
    return true;
}

bool run_draft_compile(Invocation *lead, RunDraft *draft, GError **error)
{
    TeamCreate *request = &draft->request;
    Compiled compiled;
    if (!blueprint_compile(&draft->input, &compiled, lead->arena, error) ||
        !check_budgets(&compiled.request, error))
        return false;
    print_notes(draft, compiled.notes);
    print_notes(draft, draft->input.resolver->notes);
    *request = compiled.request;
    LIST_EACH (reason, compiled.reasons)
        *LIST_PUSH(lead->arena, &draft->reasons) = *reason;
    if (!lead->team.team)
        return true;
    /* SQUADBUS_TEAM may be that of a team whose task started this run. */
    request->spec.name = lead->team.team;
    request->numbered = !flag_is_set(lead, "team");
    return name_check_new(request->spec.name, error);
}

/* A program that is given by its path may be one that an earlier task builds. */
static bool check_agent(const MemberSpec *member, GError **error)
{
    if (!agent_require(member, error))
        return false;
    if (!member->argv.len || member->hosts.len || strchr(member->argv.items[0], '/'))
        return true;
    return program_is_installed(member->argv.items[0]) ||
           fail(error, ERROR_NOT_FOUND,
                "the agent of %s, '%.80s', is not on the PATH; install it, or give its path", member->name,
                member->argv.items[0]);
}

bool run_draft_check_agents(const RunDraft *draft, GError **error)
{
    LIST_EACH (member, draft->request.members)
        if (!check_agent(member, error))
            return false;
    return true;
}

void run_draft_explain(Invocation *lead, RunDraft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *LIST_PUSH(lead->arena, &draft->reasons) = arena_take(lead->arena, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

DryRun run_draft_preview(Invocation *lead, const RunDraft *draft)
{
    DryRun preview = preview_of(&draft->request, lead->arena);
    /* The setting `type` is for `launch`, and says nothing of a blueprint that was named. */
    bool is_chosen = draft->is_classified || draft->preferences.flags.run.type;
    preview.type = is_chosen ? draft->type : draft->file.blueprint.type;
    preview.scope = draft->scope;
    preview.reasons = draft->reasons;
    preview.payers = payers_find(lead, draft->request.members);
    return preview;
}

static bool approve(Invocation *lead, RunDraft *draft, GError **error)
{
    /* The base is fixed now, and so it is checked even if agents join only later. */
    const Codebase *code = draft->request.charter.code;
    if (code && !project_require_trust(code, &draft->trust, lead->arena, error))
        return false;
    if (!members_have_agents(draft->request.members))
        return true;
    if (!run_draft_check_agents(draft, error) || !trust_require_for_agents(&draft->trust, error))
        return false;
    if (!draft->preferences.all.run.yes)
        return proposal_make(lead, draft, error);
    print_notes(draft, draft->reasons);
    return true;
}

static void print_dry_run(Invocation *lead, const RunDraft *draft)
{
    DryRun preview = run_draft_preview(lead, draft);
    if (lead->screen.json)
        screen_document(&lead->screen, json_encode(&DRY_RUN_TYPE, &preview));
    else
        preview_print(&lead->screen, &preview, lead->arena);
}

static bool print_detached(Invocation *lead, const TeamView *team, GError **error)
{
    const char *name = team->team.spec.name;
    screen_say(&lead->screen, "Started team %s. To follow it: lead attach --team %s", name, name);
    Report report;
    return !lead->screen.json || (report_compute(lead, team, &(ReportScope){0}, &report, error) &&
                                  report_write(lead, &report, FORMAT_JSON, NULL, error));
}

bool run_draft_start(Invocation *lead, RunDraft *draft, GError **error)
{
    const RunSettings *run = &draft->preferences.all.run;
    if (run->dry_run) {
        print_dry_run(lead, draft);
        return true;
    }
    if (run->detach && draft->preferences.flags.run.report)
        return fail(error, ERROR_INVALID, "a detached run writes no --report; pass that to `lead attach`");
    FollowOptions options = {
        .report_path = run->report && *run->report == '~'
                           ? user_path(run->report, lead->directory, lead->arena)
                           : run->report,
        .wait_when_blocked = run->on_blocked == ON_BLOCKED_WAIT,
        .quiet = run->quiet,
        .display = run->display ? run->display : DISPLAY_AUTO,
    };
    TeamView team;
    if ((!run->detach && !follow_options_check(&options, error)) || !display_check(run->display, error) ||
        !approve(lead, draft, error) || !found_team(lead, &draft->request, !run->detach, &team, error))
        return false;
    if (!run->detach)
        return follow_team(lead, &team, &options, error);
    display_open_detached(lead, &team, run->display);
    return run->quiet || print_detached(lead, &team, error);
}
