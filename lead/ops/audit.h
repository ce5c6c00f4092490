/*
 * The records that outlive an audit: each check's last finding, the history, silences, and archived audits.
 */
#pragma once

#include "lead/core/lead.h"

/* Erases the oldest audits of the new audit's schedule. A failure is left for the next audit to retry. */
void lead_trim_audits(Lead *lead, const Charter *new_audit);
/* Call this once the user has the report. If it fails, the next audit reports the same changes again. */
void lead_acknowledge_audit(Lead *lead, const TeamView *team);

/* In the next two functions, the host `local` stands for this machine. */
bool lead_silence(Lead *lead, const AuditSilence *request, Silence *silence, GError **error);
/* Gives at most `request->limit` entries. */
bool lead_audit_history(Lead *lead, const ListHistory *request, HistoryEntryList *entries, GError **error);

/* For each schedule and host, lists the checks of the latest audit that has ended, and of any later audit. */
bool lead_current_checks(Lead *lead, LastCheckList *checks, GError **error);
