#include "lead/ops/run.h"

#include "base/text.h"
#include "lead/compose/choose/classify.h"
#include "lead/ops/team.h"
#include "lead/plans/plans.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/json.h"

bool lead_compile_run(Lead *lead, const char *blueprint, RunDraft *draft, GError **error)
{
    return (blueprint ? run_draft_choose(lead, blueprint, draft, error)
                      : classify_goal(lead, draft, plans_active_milestone(lead, draft), error)) &&
           plans_compile_run(lead, draft, error);
}

static bool read_settings(Lead *lead, const Settings *settings, SettingsLayer *layer, GError **error)
{
    *layer = (SettingsLayer){.values = *settings, .directory = lead->directory};
    for (const Field *field = SETTINGS_TYPE.fields; field < SETTINGS_TYPE.fields + SETTINGS_TYPE.count;
         field++)
        if (!field_is_absent(field, settings))
            *LIST_PUSH(lead->arena, &layer->given) = field;
    return sandbox_lists_read(&SETTINGS_TYPE, &layer->values, lead->directory, lead->arena, error);
}

static bool draft_run(Lead *lead, const RunRequest *request, RunDraft *draft, Proposal *proposal,
                      GError **error)
{
    SettingsLayer flags;
    if (!read_settings(lead, &request->settings, &flags, error) ||
        !run_draft_open(lead, request->goal, &flags, draft, error) ||
        !lead_compile_run(lead, text_is_empty(request->blueprint) ? NULL : request->blueprint, draft,
                          error) ||
        !run_draft_check(lead, draft, error))
        return false;
    proposal->preview = run_draft_preview(lead, draft);
    g_autofree char *text = json_print_record(&DRY_RUN_TYPE, &proposal->preview);
    proposal->digest = arena_take(lead->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1));
    record_detach(&PROPOSAL_TYPE, proposal, lead->arena);
    return true;
}

bool lead_propose_run(Lead *lead, const RunRequest *request, Proposal *proposal, GError **error)
{
    RunDraft draft;
    return draft_run(lead, request, &draft, proposal, error);
}

bool lead_start_run(Lead *lead, const RunRequest *request, TeamView *team, GError **error)
{
    RunDraft draft;
    Proposal proposal;
    if (!draft_run(lead, request, &draft, &proposal, error))
        return false;
    if (g_strcmp0(request->accepted, proposal.digest) != 0)
        return fail(
            error, ERROR_CONFLICT,
            "the run is no longer as it was proposed, so nothing was started; ask for a new proposal");
    return lead_open_team(lead, &draft.request, false, team, error);
}
