/*
 * What the agents that converse have in common: a process that stays between turns and talks over a socket,
 * and the bookkeeping of a turn. Each adapter's Agent begins with one.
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
    bool reads_settings_late;  /* it has yet to read some of the project's, which it does in its first turn */
    bool has_trusted_settings; /* they are in its worktree */
    int channel;               /* the adapter's stream owns it */
    guint timer;
    int64_t start_timeout;
    bool is_late; /* it has timed out, and the rest of its output is being read */
    char *failure;

    bool in_turn, interrupted, forgotten;
    GString *answer;
    ProviderError provider_error;
    char *cause;
    int64_t retry_after;
    LimitScope scope;
    GHashTable *running; /* by the id of a tool call: whether it may write */
    json_t *questions;   /* by our id: what the adapter needs to answer each */
    int64_t last_question;
    bool mid_line;
} PersistentAgent;

void persistent_init(PersistentAgent *base, Children *children, const AgentProfile *profile,
                     const AgentListener *listener);
void persistent_clear(PersistentAgent *base);
/* In a sandbox, gives the agent a folder of its own. */
bool persistent_make_home(PersistentAgent *base, Launch *launch, GError **error);
/* Runs a program on the trusted settings. Unless persistent_ready follows in time, it gives up. */
bool persistent_run(PersistentAgent *base, Program program, const ChildWatcher *watcher, GError **error);
/* The same for the agent itself. Sets `channel`. */
bool persistent_start(PersistentAgent *base, Launch *launch, GError **error);
void persistent_ready(PersistentAgent *base, const char *conversation);
/* Kills it. `exited` follows, with this cause. */
void persistent_give_up(PersistentAgent *base, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These suit an Adapter or a stream's listener as they are. */
void persistent_close(Agent *agent);
/* For its sandbox's proxy: see login_admit. */
Admission persistent_admit(Agent *agent, const char *host);
void persistent_on_bad_line(void *agent, const char *line, const GError *error);
void persistent_on_closed(void *agent);

void persistent_begin_turn(PersistentAgent *base);
/* The shim may begin another turn from within it. */
void persistent_end_turn(PersistentAgent *base);
/* Keeps it for the turn's report. A wait of 0 is looked for in the cause. */
void persistent_note_error(PersistentAgent *base, ProviderError provider_error, const char *cause,
                           int64_t retry_after);

/* These tell the listener, and do nothing between turns. */
void persistent_alive(PersistentAgent *base);
void persistent_kept(PersistentAgent *base, int64_t ticket);
void persistent_answered(PersistentAgent *base);
/* `is_whole`: a message, and not a piece of one. */
void persistent_model_text(PersistentAgent *base, const char *text, bool is_whole);
/* A line for the transcript that is not the model's. */
void persistent_notice(PersistentAgent *base, const char *text);
void persistent_tool_began(PersistentAgent *base, const char *id, const char *tool, const char *detail);
void persistent_tool_ended(PersistentAgent *base, const char *id, const char *output);

/* Takes over `handle`, and gives it back, or NULL if the question has lapsed. */
void persistent_ask(PersistentAgent *base, json_t *handle, const ToolUse *use);
json_t *persistent_take_question(PersistentAgent *base, int64_t id);
