/* What the shim sees of an agent, whatever its kind. Each protocol is a table of functions. */
#pragma once

#include "base/children.h"
#include "client/agents.h"

typedef enum {
    PROVIDER_ERROR_NONE,
    PROVIDER_ERROR_RATE_LIMIT, /* or an overload, or a usage limit */
    PROVIDER_ERROR_LOGIN,
    PROVIDER_ERROR_NO_CREDIT,
    PROVIDER_ERROR_OTHER,
} ProviderError;

/* What a rate limit covers besides the model that met it. */
typedef struct {
    bool whole_account;
    const char *family; /* a static string in the names of the other limited models */
} LimitScope;

typedef struct {
    int status;               /* of a one-shot agent, as from waitpid */
    const char *end;          /* a description of how the turn went wrong */
    const KeeperReport *kept; /* of a one-shot agent: what it has left running */
    /* The rest is for a persistent agent. */
    const char *answer;           /* what the agent said after its last tool call */
    ProviderError provider_error; /* how the request to the model's provider failed, if it did */
    int64_t retry_after;
    LimitScope scope;
    bool forgotten; /* the agent has dropped the whole turn from its conversation, including the prompt */
} TurnReport;

/* Tokens and cost are those since the last report. A correction may be negative. */
typedef struct {
    int64_t input, cached, output; /* `input` leaves out `cached` */
    Maybe micro_usd;
    int64_t context, window; /* 0 if unknown */
    bool compacted;
} Usage;

/* Agents name their tools differently, so every adapter translates to these names. */
#define SHELL_TOOL "Bash"
#define EDIT_TOOL "Edit"
#define READ_TOOL "Read"

typedef struct {
    const char *tool, *detail;
    TextList edits;      /* the files that the tool would change */
    bool is_only_reader; /* the agent has no other tool that reads files */
    bool asks;           /* the agent asks for permission; if false, the shim may only object */
} ToolUse;

/* A question to the lead. Once it is settled, it has either an `answer` or `advice` on what to do without
 * one. */
typedef struct {
    const char *text;
    TextList options;
    int64_t id; /* of its approval, or 0 if it was refused */
    const char *answer, *advice;
} AgentQuestion;
typedef LIST_OF(AgentQuestion) AgentQuestionList;

static inline const char *question_outcome(const AgentQuestion *question)
{
    return question->answer ? question->answer : question->advice;
}

/* An adapter's callbacks. None is called from within a function of the adapter. */
typedef struct {
    /* `conversation` is NULL for an agent that has none. */
    void (*ready)(void *data, const char *conversation);
    /* All output goes to the transcript. Output that `is_answer` also becomes the turn's result. */
    void (*output)(void *data, const char *bytes, size_t size, bool is_answer);
    /*
     * The agent has shown a sign of life, and has `tools` tools running. `may_have_written` is true if a tool
     * that can write has just begun or ended.
     */
    void (*working)(void *data, int64_t tools, bool may_have_written);
    /* The text with this ticket is in the conversation, and stays there even if its request fails. */
    void (*kept)(void *data, int64_t ticket);
    /* The model has answered a request that holds every text that was reported as kept. */
    void (*answered)(void *data);
    void (*usage)(void *data, const Usage *usage);
    /* The agent waits for Adapter.answer with this id, unless the turn ends first. */
    void (*permission)(void *data, int64_t id, const ToolUse *use);
    /*
     * The agent has asked its user with a tool of its own, and waits for Adapter.answer_questions with this
     * id. If `id` is 0, the agent goes on working instead.
     */
    void (*asked_user)(void *data, int64_t id, AgentQuestionList questions);
    /* The agent has said this to its user with a tool of its own, and goes on working. */
    void (*told_user)(void *data, const char *text);
    /* The agent is idle, and has dropped any text that was not reported as kept. */
    void (*turn_ended)(void *data, const TurnReport *report);
    /* The agent has not become ready in time, and is being killed. `exited` follows. */
    void (*timed_out)(void *data);
    /* The agent has crashed, failed to start or been closed. Only this callback may call Adapter.stop. */
    void (*exited)(void *data, const char *why);
    void *data;
} AgentListener;

/* How the agent is confined, and what it finds in its environment. The adapter copies what it keeps. */
typedef struct {
    const MemberSpec *spec;
    const char *model; /* the task's model, or else the member's; NULL for the agent's default */
    Confinement confinement;
    /* Where the user would run the agent: their checkout's top, or the workspace. NULL on another machine. */
    const char *project;
    char **environment;
    const char *conversation; /* the conversation to resume, or NULL */
    int64_t micro_usd;        /* what that conversation has cost so far */
    int64_t start_timeout;    /* how long the agent may take to become ready */
    int64_t idle_timeout;     /* how long it may do nothing meanwhile, or 0 for no such limit */
    int64_t stall;            /* how long it may be silent in a turn */
    const TaskSpec *task;     /* for a `shell` agent's turn, the task */
} AgentProfile;

typedef struct Agent Agent;

typedef struct {
    /* Starts the agent without running a turn. Returns NULL on failure. */
    Agent *(*start)(Children *children, const AgentProfile *profile, const AgentListener *listener,
                    GError **error);
    /*
     * For a `shell` agent the text is a command. A persistent agent ignores the profile, and keeps the one
     * that it was started with.
     */
    bool (*prompt)(Agent *agent, const AgentProfile *profile, const char *text, int64_t ticket,
                   GError **error);
    /* Interrupts the running turn. `turn_ended` follows. */
    void (*interrupt)(Agent *agent);
    /* Frees an agent that has no process. */
    void (*stop)(Agent *agent);

    /* The rest is for a persistent agent. */
    /* Adds a text to the running turn, if the agent's descriptor has `steers`. */
    void (*steer)(Agent *agent, const char *text, int64_t ticket);
    /* Allows the tool if `refusal` is NULL. Returns false if the model could not be told the refusal. */
    bool (*answer)(Agent *agent, int64_t id, const char *refusal);
    /* Between turns, lets the agent save its conversation and exit. `exited` follows. */
    void (*close)(Agent *agent);
    /*
     * Compacts the conversation between turns, if the agent's descriptor has `compacts`. This runs as a turn,
     * so `turn_ended` follows. `advice` says what to keep; it may be empty, and some agents ignore it.
     */
    void (*compact)(Agent *agent, const char *advice);
    /* Returns false if the agent no longer waits for the answers. */
    bool (*answer_questions)(Agent *agent, int64_t id, AgentQuestionList questions);
} Adapter;

extern const Adapter ONESHOT_ADAPTER, CLAUDE_ADAPTER, CODEX_ADAPTER, ACP_ADAPTER;

const Adapter *adapter_for(const char *name);
