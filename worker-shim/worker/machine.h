/*
 * What a worker does next, as a function of what it has heard. It does no I/O and reads no clock: the shim
 * gives it each input, and carries out the actions that it returns, in the order of their declaration.
 */
#pragma once

#include "schemas/protocol.h"

typedef enum {
    INPUT_ASSIGNMENT,
    INPUT_MAIL,
    INPUT_MIRRORED, /* number: the revision of the scratchpad that its folder shows */
    INPUT_ANSWERED, /* number: the revision that shows a report's effect, or 0 if that was refused */
    INPUT_AGENT_READY,
    INPUT_SIGN_OF_LIFE,
    INPUT_TOOLS_RUNNING, /* number: how many */
    INPUT_CLAIM_SETTLED, /* by a tool */
    INPUT_CLAIM_TAKEN,   /* by a tool; number: its fence */
    INPUT_TURN_ENDED,
    INPUT_STEP_ENDED,
    INPUT_LEASE_LAPSED,
    INPUT_LEASE_RENEWED,
    INPUT_DEADLINE,
    INPUT_LEAVE,
} InputKind;

typedef struct {
    int64_t first;  /* the first waiting message that calls for a turn, if any */
    int64_t newest; /* the highest id that has ever arrived */
    bool any;
} MailSummary;

typedef struct {
    InputKind kind;
    int64_t now, number;
    const Assignment *assignment; /* which must last until the next one */
    MailSummary mail;
    bool needs_upload, needs_checks; /* after a turn */
    bool vetoed;                     /* after a step */
} Input;

typedef enum {
    ACTION_FREEZE = 1 << 0,
    ACTION_THAW = 1 << 1,
    ACTION_STOP_AGENT = 1 << 2,
    ACTION_START_AGENT = 1 << 3,
    ACTION_REPORT_READY = 1 << 4,
    ACTION_DISMISS_MAIL = 1 << 5,
    ACTION_BEGIN_TURN = 1 << 6,
    ACTION_INTERRUPT = 1 << 7,
    ACTION_ABORT_STEP = 1 << 8,
    ACTION_REPORT_STALLED = 1 << 9,
    ACTION_REPORT_BUSY = 1 << 10,
    ACTION_UPLOAD = 1 << 11,
    ACTION_RUN_CHECKS = 1 << 12,
    ACTION_REPORT_END = 1 << 13,
    ACTION_RUN_IDLE_HOOKS = 1 << 14,
    ACTION_REPORT_IDLE = 1 << 15,
    ACTION_AGREE_TO_EXIT = 1 << 16,
    ACTION_GIVE_UP_HUNG = 1 << 17,
    ACTION_EXIT = 1 << 18,
} Action;

typedef enum {
    PURPOSE_TASK,
    PURPOSE_PLAN,
    PURPOSE_MESSAGE,
    PURPOSE_KEEP_WORKING, /* a TeammateIdle hook has vetoed */
} Purpose;

typedef enum {
    CUT_NONE,
    CUT_INTERRUPTED,
    CUT_TIMED_OUT,
    CUT_REVOKED,
} Cut;

/* The current turn, or the last. */
typedef struct {
    Purpose purpose;
    Claim claim;   /* that it is for, if any */
    int64_t fence; /* under which its tools act */
    bool may_write;
    int64_t timeout;
    Cut cut;

    int64_t deadline, last_sign;
    bool stalled, settled, needs_upload, needs_checks;
} Turn;

typedef enum {
    STAGE_IDLE,
    STAGE_TURN,
    STAGE_AFTER_TURN,
    STAGE_STEP,
    STAGE_IDLE_HOOKS,
    STAGE_LEAVING,
} Stage;

typedef enum {
    PRESENCE_OFF,
    PRESENCE_STARTING,
    PRESENCE_READY,
} Presence;

/* Begins zeroed, but for `has_idle_hooks`. */
typedef struct {
    bool has_idle_hooks;
    const Assignment *assignment;
    MailSummary mail;
    int64_t mirrored, tools_running;

    Stage stage;
    Presence agent;
    Turn turn;
    Claim last_claim_turn;
    int64_t starts_answered, interrupts_seen;
    int64_t unanswered, awaited_revision;
    int64_t frozen_at;
    bool lingering, told_to_keep_working;
    int idle_vetoes;
} Worker;

/* Returns a set of Actions. */
unsigned worker_step(Worker *worker, const Input *input);
/* When it wants INPUT_DEADLINE; 0 for never. */
int64_t worker_deadline(const Worker *worker);
