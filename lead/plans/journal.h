/* What write-back says in an AA-MA task's files. Saying a thing twice changes nothing. */
#pragma once

#include "lead/plans/aama.h"
#include "schemas/types.h"

typedef struct {
    const PlanOrigin *origin;
    const char *team;
    const char *cursor_path;
    WriteBackCursor cursor;
    Arena *arena;
} Journal;

/* What came of a step, or of the milestone. */
typedef struct {
    const PlanPart *part;
    StepStatus status;  /* STEP_UNKNOWN leaves the tasks file alone */
    const char *ending; /* for the provenance log: "COMPLETE", "FAILED" */
    const char *report; /* the agent's own words; NULL for the milestone */
    const char *commit; /* may be NULL */
    int64_t task, at;
} Settlement;

bool journal_load_cursor(Journal *journal, GError **error);
bool journal_save_cursor(const Journal *journal, GError **error);

/* "Step 2.1", or "Milestone 2". */
const char *journal_name(const Journal *journal, const PlanPart *part);
/* The reference, the context log and the provenance log. */
bool journal_log(const Journal *journal, const Settlement *settlement, GError **error);
bool journal_log_decision(const Journal *journal, const char *about, const char *decision, int64_t at,
                          GError **error);

enum {
    HELD_GONE = -1,
    HELD_UNFIT = -2, /* see aama_settle */
};

/*
 * The tasks file. Unless `overrule`, it leaves a step that the user changed, or a milestone that has an open
 * step, and sets `*held_at` to its line. Or it sets one of the above, for a step that is always left.
 */
bool journal_settle(Journal *journal, const Settlement *settlement, bool overrule, int *held_at,
                    GError **error);
