#include "lead/ops/audit.h"

#include "base/paths.h"
#include "lead/core/foreign_team.h"
#include "schemas/names.h"
#include "schemas/protocol.h"

enum {
    /* Thousands of audits from before an upgrade must not hold up the next one. */
    MAX_TRIMMED_AT_ONCE = 20,
};

/* An audit made by squadbus 0.2 has no schedule, and counts as an earlier audit of every schedule. */
static bool is_earlier_audit(const TeamView *team, const Charter *new_audit)
{
    const char *schedule = team->charter.audit.schedule;
    return team->team.state == TEAM_ARCHIVED && !team->charter.code && !team_is_foreign(team) &&
           g_strcmp0(team->charter.blueprint, new_audit->blueprint) == 0 &&
           (!schedule || name_equal(schedule, new_audit->audit.schedule));
}

void lead_trim_audits(Lead *lead, const Charter *new_audit)
{
    if (!new_audit->audit.keep_audits)
        return;
    IntList earlier = {0};
    g_autoptr(Pager) teams = lead_pager(lead, OP_LIST_TEAMS, &(ListTeams){0}, NULL);
    for (const TeamView *team; teams && (team = pager_next(teams));)
        if (is_earlier_audit(team, new_audit))
            *LIST_PUSH(lead->arena, &earlier) = team->team.id;
    TeamChoice saved_choice = lead->team;
    int64_t surplus = MIN((int64_t)earlier.len - new_audit->audit.keep_audits, MAX_TRIMMED_AT_ONCE);
    earlier.len = (size_t)CLAMP(surplus, 0, (int64_t)earlier.len);
    LIST_EACH (id, earlier) {
        lead_pin_team(lead, *id);
        ask_team_purge(lead, &(TeamPurge){0}, NULL, NULL);
    }
    lead_choose_team(lead, &saved_choice);
}

void lead_acknowledge_audit(Lead *lead, const TeamView *team)
{
    if (team->charter.audit.awaits_report && team->team.state == TEAM_ARCHIVED)
        ask_audit_acknowledge(lead, &(AuditAcknowledge){0}, NULL, NULL);
}

static const char *real_host_name(Lead *lead, const char *host)
{
    return name_equal(host, LOCAL_HOST) ? arena_take(lead->arena, machine_name()) : host;
}

bool lead_silence(Lead *lead, const AuditSilence *request, Silence *silence, GError **error)
{
    AuditSilence resolved = *request;
    resolved.host = real_host_name(lead, request->host);
    if (!ask_audit_silence(lead, &resolved, silence, error))
        return false;
    if (request->duration && !silence->covers)
        lead_note(lead, "no check that has run matches %s@%s; `lead audit history` shows the names",
                  silence->check, silence->host);
    return true;
}

bool lead_audit_history(Lead *lead, const ListHistory *request, HistoryEntryList *entries, GError **error)
{
    ListHistory resolved = *request;
    resolved.host = real_host_name(lead, request->host);
    g_autoptr(Pager) pager = lead_pager(lead, OP_LIST_HISTORY, &resolved, error);
    for (const HistoryEntry *entry;
         pager && (int64_t)entries->len < request->limit && (entry = pager_next(pager));)
        page_item_copy(OP_LIST_HISTORY, entry, entries, lead->arena);
    return pager && pager_check(pager, error);
}

static char *schedule_and_host_key(const LastCheck *check, Arena *arena)
{
    return arena_printf(arena, "%s\n%s", check->schedule, check->host);
}

/* A check that was taken out of the audit would otherwise keep its last finding for ever. */
bool lead_current_checks(Lead *lead, LastCheckList *checks, GError **error)
{
    LastCheckList all = {0};
    if (!lead_collect(lead, OP_LIST_CHECKS, &(ListChecks){0}, &all, error))
        return false;
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (check, all) {
        char *key = schedule_and_host_key(check, lead->arena);
        const LastCheck *other = g_hash_table_lookup(latest, key);
        if (!check->running && (!other || other->team < check->team))
            g_hash_table_insert(latest, key, check);
    }
    LIST_EACH (check, all) {
        const LastCheck *newest = g_hash_table_lookup(latest, schedule_and_host_key(check, lead->arena));
        if (!newest || check->team >= newest->team)
            *LIST_PUSH(lead->arena, checks) = *check;
    }
    return true;
}
