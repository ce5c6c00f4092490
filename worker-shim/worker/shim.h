/* What the files of a running worker share. */
#pragma once

#include "client/client.h"
#include "worker-shim/agents/agent.h"
#include "worker-shim/worker/capture.h"
#include "worker-shim/worker/inbox.h"
#include "worker-shim/worker/machine.h"
#include "worker-shim/worker/transcript.h"

/* A text that was given to a persistent agent, or the messages that a model has fetched. */
typedef struct {
    int64_t ticket;
    MessageList messages;
    bool is_prompt, briefs, is_kept, is_read;
    bool is_fetched, is_sent; /* fetched with ReadInbox; all of its pages have gone to the agent */
} Delivery;
typedef LIST_OF(Delivery) DeliveryList;

/* The data of the current turn that the state machine does not need. */
typedef struct {
    Arena *arena;
    Capture *capture;
    Capture *errors; /* a `direct` command's standard error */
    MessageList messages;
    TaskSpec task;
    const char *actor;                     /* the lead for whom the task runs */
    const char *output_file, *errors_file; /* each is set until its upload has ended */
    const char *upload_error;
    TurnEnd end;

    DeliveryList deliveries;
    bool is_running;
    /* Whether the agent has sent a message, and one with a question, since it last got a message. */
    bool has_sent, has_asked;
} TurnRecord;

/* The state of the agent's conversation, which outlasts the agent's process. */
typedef struct {
    char *id;
    bool briefed;
    bool lost_briefing;  /* a compaction or a forgotten turn has lost the briefing */
    bool was_taken_over; /* the user has had the conversation, and the model has not been told that this is
                            over */
    int64_t known_fence; /* the claim whose task the agent has been told of */
    char *refusal;       /* why a tool was refused, until the model has been told */
    char *veto;          /* why its task was vetoed, until the model has been told */
    int64_t micro_usd, unreported_tokens;
    double unreported_cost;
    MessageList to_repeat; /* read in a turn that the agent forgot; its next prompt repeats them */
    Arena *to_repeat_arena;
    GHashTable *unread;   /* the ids of messages that the agent holds, and that no model has answered */
    int unanswered_turns; /* how many turns in a row failed before a model answered their messages */
} Conversation;

/* A member's worktree. Only worktree.c sets it, and it stays zeroed for a member that has none. */
typedef struct {
    const char *name, *checkout, *mirror; /* `checkout` is its top folder, and `mirror` has its objects */
    const char *shown_at, *trusted;       /* as in a Confinement */
    PairList environments; /* the user's virtual environments, which the sandbox keeps in place */
    TurnEnd unprepared;    /* the report to send if it could not be prepared */
    char *setup_failure;   /* the output of a setup that failed, for the agent's prompt */
    struct WorktreeWatch *watch;
    int history_lease; /* a descriptor while git in the worktree must wait for the history, else 0 */
    bool has_prepared_ahead;
} ShimWorktree;

typedef struct {
    /* run.c makes these at the start, and they last as long as the shim. */
    Arena *arena;
    const char *folder;
    const HostPolicy *host_policy; /* NULL on a team's local host */
    Client *client;
    Children *children;
    Inbox *inbox;
    Transcript *transcript;
    struct ToolServer *tools;
    struct Network *network;

    /* run.c sets these from the broker's assignments: the first two each time, and the next four once. */
    Arena *assignment_arena;
    const Assignment *assignment;
    Charter charter;
    const char *workspace;
    ShimWorktree worktree;
    struct Terminals *terminals;
    bool revoked; /* the broker has revoked the shim's key */

    /* shim.c drives the state machine with these. */
    Worker worker;
    GQueue inputs;
    guint deadline_source;
    int64_t deadline;
    bool leaving;
    char *failure_reason; /* why the shim has failed, for its host */

    Agent *agent;              /* conversation.c starts and stops it */
    Conversation conversation; /* conversation.c resets it */
    TurnRecord turn;           /* turn.c resets it */
    char *idle_veto;           /* from turn.c: the feedback of a TeammateIdle hook */
    struct Step *step;         /* from turn.c or worktree.c: the step that the machine waits for */
    /* From conversation.c: what the agent has ever reported, and whether the lead knows what it has not. */
    bool has_counted_tokens, has_counted_cost, has_warned_of_budget;
    int64_t last_ticket;   /* the last ticket that delivery.c gave out */
    GQueue permissions;    /* the open questions of permission.c */
    GQueue question_waits; /* the waits of question.c */
} Shim;

/* Gives the state machine an input and carries out its actions. Inputs that the actions cause are queued. */
void shim_feed(Shim *shim, Input input);
void shim_feed_mail(Shim *shim);
/* Makes the shim exit, and tells the host why. */
void shim_fail(Shim *shim, const char *why);
/* Sends the lead a notice, after the member's name. */
void shim_notify_lead(const Shim *shim, const char *notice);
/* Sends one of the reports that the machine waits to have answered. */
void shim_report(Shim *shim, Op op, const void *request);

static inline const Member *shim_member(const Shim *shim)
{
    return shim->assignment->member;
}

/* The agent that was started last. The member may have fallen back to another since. */
static inline const char *shim_agent(const Shim *shim)
{
    return g_quark_to_string(shim->worker.agent_name);
}

static inline const Adapter *shim_adapter(const Shim *shim)
{
    return adapter_for(shim_agent(shim));
}
