/* Writing results to an AA-MA task's files. Writing the same result twice changes nothing. */
#pragma once

#include "lead/plans/aama.h"
#include "schemas/types.h"

typedef struct {
    const PlanOrigin *origin;
    const char *team;
    const char *cursor_path;
    WriteBackCursor cursor;
    Arena *arena;
} AamaLog;

/* The result of a step, or of the milestone. */
typedef struct {
    const PlanPart *part;
    StepStatus status;  /* STEP_UNKNOWN leaves the tasks file alone */
    const char *ending; /* for the provenance log: "COMPLETE", "FAILED" */
    const char *report; /* the agent's own words; NULL for the milestone */
    const char *commit; /* may be NULL */
    int64_t task, at;
    bool awaits_merge; /* the step is written as IN_PROGRESS until then */
} StepResult;

bool aama_log_load_cursor(AamaLog *aama_log, GError **error);
bool aama_log_save_cursor(const AamaLog *aama_log, GError **error);

/* Returns a name such as "Step 2.1" or "Milestone 2". */
const char *aama_log_name(const AamaLog *aama_log, const PlanPart *part);
/* Appends to the task's reference, its context log and its provenance log. */
bool aama_log_append(const AamaLog *aama_log, const StepResult *result, GError **error);
bool aama_log_decision(const AamaLog *aama_log, const char *about, const char *decision, int64_t at,
                       GError **error);

enum {
    HELD_GONE = -1,
    HELD_UNFIT = -2, /* see aama_settle */
};

/*
 * Sets the status in the tasks file. Unless `overrule`, it leaves alone a step that the user changed, or a
 * milestone that has an open step, and sets `*held_at` to its line. For a step that can never be written,
 * `*held_at` is HELD_GONE or HELD_UNFIT.
 */
bool aama_log_settle(AamaLog *aama_log, const StepResult *result, bool overrule, int *held_at,
                     GError **error);
