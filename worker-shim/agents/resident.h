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
    Trouble trouble;
    char *cause;
    int64_t retry_after;
    LimitScope scope;
    GHashTable *running; /* by the id of a tool call: whether it may write */
    json_t *questions;   /* by our id: what the adapter needs to answer each */
    int64_t last_question;
    bool mid_line;
} Resident;

void resident_init(Resident *resident, Children *children, const AgentProfile *profile,
                   const AgentListener *listener);
void resident_clear(Resident *resident);
/* In a sandbox, gives the agent a folder of its own. */
bool resident_move_home(Resident *resident, Launch *launch, GError **error);
/* Runs a program on the trusted settings. Unless resident_ready follows in time, it gives up. */
bool resident_run(Resident *resident, Program program, const ChildWatcher *watcher, GError **error);
/* The same for the agent itself. Sets `channel`. */
bool resident_start(Resident *resident, Launch *launch, GError **error);
void resident_ready(Resident *resident, const char *conversation);
/* Kills it. `exited` follows, with this cause. */
void resident_give_up(Resident *resident, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These suit an Adapter or a stream's listener as they are. */
void resident_close(Agent *agent);
/* For its sandbox's proxy: see login_admit. */
Admission resident_admit(Agent *agent, const char *host);
void resident_garbled(void *agent, const char *line, const GError *error);
void resident_hung_up(void *agent);

void resident_begin_turn(Resident *resident);
/* The shim may begin another turn from within it. */
void resident_end_turn(Resident *resident);
/* Keeps it for the turn's report. A wait of 0 is looked for in the cause. */
void resident_note_trouble(Resident *resident, Trouble trouble, const char *cause, int64_t retry_after);

/* These tell the listener, and do nothing between turns. */
void resident_alive(Resident *resident);
void resident_kept(Resident *resident, int64_t ticket);
void resident_answered(Resident *resident);
/* `is_whole`: a message, and not a piece of one. */
void resident_say(Resident *resident, const char *text, bool is_whole);
/* A line for the transcript that is not the model's. */
void resident_remark(Resident *resident, const char *text);
void resident_tool_began(Resident *resident, const char *id, const char *tool, const char *detail);
void resident_tool_ended(Resident *resident, const char *id, const char *output);

/* Takes over `handle`, and gives it back, or NULL if the question has lapsed. */
void resident_ask(Resident *resident, json_t *handle, const ToolUse *use);
json_t *resident_take_question(Resident *resident, int64_t id);
