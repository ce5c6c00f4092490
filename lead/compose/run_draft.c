#include "lead/compose/run_draft.h"

#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "lead/compose/blueprint/preview.h"
#include "lead/compose/project/project.h"
#include "lead/compose/roles/payers.h"
#include "lead/compose/roles/resolver.h"
#include "lead/core/host_selector.h"
#include "schemas/budget.h"
#include "schemas/names.h"

bool run_draft_open(Lead *lead, const char *goal, const SettingsLayer *flags, RunDraft *draft, GError **error)
{
    Preferences *preferences = &draft->preferences;
    *draft = (RunDraft){.trust = lead_trust(lead)};
    if (!settings_load(flags, &draft->trust, preferences, lead->arena, error))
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

bool run_draft_choose(Lead *lead, const char *blueprint, RunDraft *draft, GError **error)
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

static bool check_budgets(const TeamCreate *request, GError **error)
{
    if (!budget_check_team(&request->spec, error))
        return false;
    LIST_EACH (member, request->members)
        if (member->agent && !budget_check_member(&request->spec, member, error))
            return false;
    return true;
}

bool run_draft_compile(Lead *lead, RunDraft *draft, GError **error)
{
    TeamCreate *request = &draft->request;
    Compiled compiled;
    if (!blueprint_compile(&draft->input, &compiled, lead->arena, error) ||
        !check_budgets(&compiled.request, error))
        return false;
    if (!draft->preferences.all.run.quiet) {
        lead_notes(lead, compiled.notes);
        lead_notes(lead, draft->input.resolver->notes);
    }
    *request = compiled.request;
    LIST_EACH (reason, compiled.reasons)
        *LIST_PUSH(lead->arena, &draft->reasons) = *reason;
    if (!lead->team.team)
        return true;
    /* A name from SQUADBUS_TEAM gets a number, because it may be the team whose task started this run. */
    request->spec.name = lead->team.team;
    request->numbered = !lead->typed_team;
    return name_check_unreserved(request->spec.name, error);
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

void run_draft_explain(Lead *lead, RunDraft *draft, const char *format, ...)
{
    *LIST_PUSH(lead->arena, &draft->reasons) = arena_take(lead->arena, FORMAT_VARARGS(format));
}

DryRun run_draft_preview(Lead *lead, const RunDraft *draft)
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

bool run_draft_check(Lead *lead, RunDraft *draft, GError **error)
{
    /* The base is fixed now, so it needs trust even if agents join only later. */
    const Codebase *code = draft->request.charter.code;
    return (!code || project_require_trust(code, &draft->trust, lead->arena, error)) &&
           (!members_have_agents(draft->request.members) ||
            (run_draft_check_agents(draft, error) && trust_require_for_agents(&draft->trust, error)));
}

bool run_draft_has_plan(const RunDraft *draft)
{
    const RunSettings *run = &draft->preferences.all.run;
    return !text_is_empty(run->plan_file) ||
           (!text_is_empty(run->aa_ma) && !g_str_equal(run->aa_ma, "false"));
}
