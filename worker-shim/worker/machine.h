/*
 * The worker's state machine. It does no I/O and reads no clock: the shim gives it each input, and carries
 * out the actions that it returns, in the order of their declaration.
 */
#pragma once

#include "schemas/protocol.h"

/* The kinds of input. "number:" says what the field `number` of the Input holds. */
typedef enum {
    INPUT_ASSIGNMENT,
    INPUT_MAIL,
    INPUT_SCRATCHPAD_SYNCED, /* number: the revision that the scratchpad's folder shows */
    INPUT_ANSWERED,          /* number: the revision that shows a report's effect, or 0 if that was refused */
    INPUT_AGENT_READY,
    INPUT_AGENT_GONE,    /* the agent was stopped, or could not resume */
    INPUT_AGENT_WORKING, /* a sign of life; number: how many of the agent's own tools are running */
    INPUT_ASKING_LEAD,   /* number: how many permissions and questions wait for the lead */
    INPUT_SIGN_OF_LIFE,
    INPUT_TOOLS_RUNNING, /* number: how many calls of our tools are open */
    INPUT_CLAIM_SETTLED, /* a tool has settled the claim */
    INPUT_CLAIM_VETOED,  /* a check has refused to complete the task */
    INPUT_CLAIM_TAKEN,   /* a tool has claimed a task; number: the claim's fence */
    INPUT_TURN_ENDED,
    INPUT_STEP_ENDED,
    INPUT_PREPARED, /* the worktree is ready, or with `vetoed` could not be prepared */
    INPUT_TAKEOVER, /* number: whether a person wants, or still has, the conversation */
    INPUT_LEASE_LAPSED,
    INPUT_LEASE_RENEWED,
    INPUT_DEADLINE,
    INPUT_LEAVE,
} InputKind;

typedef struct {
    int64_t first;  /* the first waiting message that calls for a turn, if any */
    int64_t newest; /* the highest id that has ever arrived */
    bool any;
    bool for_steering; /* a message waits that a running turn should get */
} MailSummary;

/* How a persistent agent has ended a turn. */
typedef enum {
    ENDING_DONE,
    ENDING_OPEN,    /* with its task unsettled or no plan given, and no question asked */
    ENDING_LIMITED, /* by a rate limit */
    ENDING_FAILED,  /* by any other error of its provider */
} TurnEnding;

typedef struct {
    InputKind kind;
    int64_t now, number;
    const Assignment *assignment;    /* must stay valid until the next assignment */
    MailSummary mail;                /* also set after a turn, which may put back unread messages */
    bool needs_upload, needs_checks; /* after a turn */
    TurnEnding ending;
    bool vetoed; /* after a step */
} Input;

typedef enum {
    ACTION_FREEZE = 1 << 0,
    ACTION_THAW = 1 << 1,
    ACTION_STOP_AGENT = 1 << 2,
    ACTION_FORGET = 1 << 3,
    ACTION_START_AGENT = 1 << 4,
    ACTION_REPORT_READY = 1 << 5,
    ACTION_DISMISS_MAIL = 1 << 6,
    ACTION_PREPARE = 1 << 7,
    ACTION_REPORT_UNPREPARED = 1 << 8,
    ACTION_BEGIN_TURN = 1 << 9,
    ACTION_REMIND = 1 << 10,
    ACTION_ASK_STATUS = 1 << 11,
    ACTION_STEER = 1 << 12,
    ACTION_INTERRUPT = 1 << 13,
    ACTION_ABORT_STEP = 1 << 14,
    ACTION_REPORT_STALLED = 1 << 15,
    ACTION_REPORT_WAITING = 1 << 16,
    ACTION_REPORT_BUSY = 1 << 17,
    ACTION_UPLOAD = 1 << 18,
    ACTION_RUN_CHECKS = 1 << 19,
    ACTION_REPORT_END = 1 << 20,
    ACTION_RUN_IDLE_HOOKS = 1 << 21,
    ACTION_REPORT_IDLE = 1 << 22,
    ACTION_AGREE_TO_EXIT = 1 << 23,
    ACTION_GIVE_UP_HUNG = 1 << 24,
    ACTION_EXIT = 1 << 25,
    ACTION_REPORT_TAKEN_OVER = 1 << 26,
    ACTION_BEGIN_TAKEOVER = 1 << 27,
} Action;

typedef enum {
    PURPOSE_TASK,
    PURPOSE_PLAN,
    PURPOSE_MESSAGE,
    PURPOSE_KEEP_WORKING, /* a TeammateIdle hook has vetoed */
    PURPOSE_CONTINUE,     /* a limit or a takeover cut short a turn that had no task */
    PURPOSE_COMPACT,      /* the agent compacts its conversation itself */
    PURPOSE_SUMMARISE,    /* for an agent that cannot compact: a fresh one starts from its summary */
    PURPOSE_RELAY,
} Purpose;

/* An upkeep turn maintains the agent's context. It belongs to no claim, and takes no messages. */
static inline bool purpose_is_upkeep(Purpose purpose)
{
    return purpose >= PURPOSE_COMPACT;
}

typedef enum {
    CUT_NONE,
    CUT_INTERRUPTED,
    CUT_TIMED_OUT,
    CUT_REVOKED,
    CUT_BUDGET,
    CUT_TAKEN_OVER,
} CutReason;

/* After a pause, the agent goes on with the work of the turn that was cut. */
static inline bool cut_is_pause(CutReason cut)
{
    return cut == CUT_BUDGET || cut == CUT_TAKEN_OVER;
}

/* The current turn, or the last. */
typedef struct {
    Purpose purpose;
    Claim claim;   /* the claim that the turn is for, if any */
    int64_t fence; /* the fence under which its tools act */
    bool may_write;
    int64_t timeout;
    CutReason cut;
    bool outlasts_lease;   /* see task_outlasts_lease */
    bool is_retry;         /* a limit ended the last turn, which was for the same work */
    bool ignored_reminder; /* its claim was left open even after a reminder */

    int64_t deadline, last_sign_of_life;
    bool stalled, settled, needs_upload, needs_checks;
    int64_t agent_tools, asking_since, cut_at;
    TurnEnding ending;
    bool reminded, asking_status; /* `asking_status`: the agent was interrupted to be asked for its status */
} Turn;

typedef enum {
    STAGE_IDLE,
    STAGE_PREPARING, /* the worktree is being prepared */
    STAGE_TURN,
    STAGE_AFTER_TURN,
    STAGE_STEP,
    STAGE_IDLE_HOOKS,
    STAGE_TAKEN_OVER, /* a person has the conversation, and the agent is off */
    STAGE_LEAVING,
} Stage;

typedef enum {
    AGENT_STATE_OFF,
    AGENT_STATE_STARTING,
    AGENT_STATE_READY,
    AGENT_STATE_STOPPING,
} AgentState;

/* The shim sets the first four fields. The rest begin zeroed, and belong to the state machine. */
typedef struct {
    bool has_idle_hooks, has_worktree;
    /* The agent is persistent: it stays between turns, and must restart to gain or lose write access. */
    bool is_persistent;
    bool steers; /* its agent takes messages in mid-turn */
    const Assignment *assignment;
    MailSummary mail;
    int64_t scratchpad_revision, tools_running;

    Stage stage;
    AgentState agent;
    bool agent_writes;  /* the access that its agent was started with */
    GQuark agent_model; /* the model that it was started with */
    GQuark agent_name;  /* the agent that was started; the member may have fallen back since */
    bool agent_is_new;  /* the agent has changed, and the broker has not been told */
    Turn turn;
    Claim last_claim_turn;
    bool has_checkout;
    Claim prepared; /* the claim that the worktree was, or is being, prepared for */
    int64_t starts_answered, interrupts_seen, compacts_seen, renewals_seen;
    int64_t unanswered, awaited_revision;
    int64_t frozen_at;
    bool idle_hooks_due, told_to_keep_working, continuation_due;
    bool takeover_wanted;
    int idle_vetoes;
} Worker;

/* Returns the model that the member's next turn needs. */
const char *assignment_model(const Assignment *assignment);
/* Whether a turn that begins now may write to the workspace. */
bool member_may_write(const Member *member);
/* Returns a set of Actions. */
unsigned worker_step(Worker *worker, const Input *input);
/* When the shim should send INPUT_DEADLINE, or 0 for never. */
int64_t worker_deadline(const Worker *worker);
