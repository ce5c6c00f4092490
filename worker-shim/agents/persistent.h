/*
 * What the adapters for Claude Code, Codex and ACP share: a process that stays between turns and talks over a
 * socket, and the bookkeeping of a turn. Each adapter's Agent begins with a PersistentAgent.
 */
#pragma once

#include "worker-shim/agents/json_path.h"
#include "worker-shim/agents/launch.h"
#include "worker-shim/agents/process.h"

typedef struct {
    const AgentDescriptor *descriptor;
    AgentListener listener;
    Children *children;
    Arena *arena; /* for what lasts as long as the agent */
    AgentProcess process;
    AgentHome *home;
    bool has_waited_for_login;
    Confinement confinement;
    bool reads_settings_late;  /* the agent will read some project settings only in its first turn */
    bool has_trusted_settings; /* the trusted settings are in the worktree now */
    int channel;               /* the adapter's stream owns it */
    guint timer;
    int64_t start_timeout, idle_timeout;
    int64_t starting_for, idle_for; /* how long the start has taken, and for how long nothing has happened */
    bool start_timed_out;           /* the start has timed out, and the rest of the output is being read */
    char *failure;

    bool in_turn, interrupted, forgotten;
    GString *answer;
    ProviderError provider_error;
    char *cause;
    int64_t retry_after;
    LimitScope scope;
    GHashTable *running_tools; /* by the id of a tool call: whether it may write */
    json_t *questions;         /* by our id: what the adapter needs to answer each */
    int64_t last_question;
    bool mid_line;
} PersistentAgent;

void persistent_init(PersistentAgent *base, Children *children, const AgentProfile *profile,
                     const AgentListener *listener);
/* Also frees the Agent that begins with `base`. */
void persistent_free(PersistentAgent *base);
/* In a sandbox, gives the agent a folder of its own. */
bool persistent_make_home(PersistentAgent *base, Launch *launch, GError **error);
/* Runs a program with the trusted settings in place. It is killed unless persistent_ready follows in time. */
bool persistent_run(PersistentAgent *base, Program program, const ChildWatcher *watcher, GError **error);
/* Runs the agent itself in the same way, and sets `channel`. */
bool persistent_start(PersistentAgent *base, Launch *launch, GError **error);
/*
 * Gives the program of the agent's own interface, for the caller to run. The interface does not say when it
 * has read its settings, so the trusted ones stay in place until persistent_free.
 */
bool persistent_prepare_interface(PersistentAgent *base, Launch *launch, Program *program, GError **error);
void persistent_ready(PersistentAgent *base, const char *conversation);
/* Kills the agent. `exited` follows, with this cause. */
void persistent_give_up(PersistentAgent *base, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These can be used directly as callbacks of an Adapter or of a stream's listener. */
void persistent_close(Agent *agent);
/* The sandbox's proxy asks this before each connection; see login_admit. */
Admission persistent_admit(Agent *agent, const char *host);
void persistent_on_bad_line(void *agent, const char *line, const GError *error);
void persistent_on_closed(void *agent);

void persistent_begin_turn(PersistentAgent *base);
/* The shim may begin another turn from within this call. */
void persistent_end_turn(PersistentAgent *base);
/* Keeps the error for the turn's report. If `retry_after` is 0, the wait is read from the cause's text. */
void persistent_note_error(PersistentAgent *base, ProviderError provider_error, const char *cause,
                           int64_t retry_after);

/* These tell the listener, and do nothing between turns. */
void persistent_report_alive(PersistentAgent *base);
void persistent_report_kept(PersistentAgent *base, int64_t ticket);
void persistent_report_answered(PersistentAgent *base);
/* `is_whole` says that the text is a complete message, and not a streamed piece. */
void persistent_model_text(PersistentAgent *base, const char *text, bool is_whole);
/* Writes a line to the transcript that does not come from the model. */
void persistent_notice(PersistentAgent *base, const char *text);
void persistent_tool_began(PersistentAgent *base, const char *id, const char *tool, const char *detail);
void persistent_tool_ended(PersistentAgent *base, const char *id, const char *output);

/*
 * persistent_ask takes over `handle`. persistent_take_question returns it, or NULL if the question has
 * lapsed.
 */
void persistent_ask(PersistentAgent *base, json_t *handle, const ToolUse *use);
json_t *persistent_take_question(PersistentAgent *base, int64_t id);
/*
 * Like persistent_ask, for an agent's own tool for asking its user. `handle` is NULL if the agent does not
 * wait. All agents send a list of objects with a `question` or `title`, and `options`.
 */
void persistent_ask_user(PersistentAgent *base, json_t *handle, const json_t *questions);
