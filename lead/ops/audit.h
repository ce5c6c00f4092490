/* What outlives one audit: its schedule's memory, the history, silences, and the archived audits. */
#pragma once

#include "lead/core/lead.h"

/* Erases the oldest audits of the new audit's schedule. A failure is left for the next audit to retry. */
void lead_trim_audits(Lead *lead, const Charter *new_audit);
/* Call this once the user has the team's report. If it fails, the next audit repeats the news. */
void lead_acknowledge_audit(Lead *lead, const TeamView *team);

/* In these two, the host `local` stands for this machine. */
bool lead_silence(Lead *lead, const AuditSilence *request, Silence *silence, GError **error);
/* Gives at most `request->limit` entries. */
bool lead_audit_history(Lead *lead, const ListHistory *request, HistoryEntryList *entries, GError **error);

/* For each schedule and host, the checks of the latest audit that has ended, and of any later one. */
bool lead_current_checks(Lead *lead, LastCheckList *checks, GError **error);
