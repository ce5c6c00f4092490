/* What the shim sees of an agent, whatever its kind. Each kind is a table of functions. */
#pragma once

#include "base/children.h"
#include "schemas/types.h"

typedef struct {
    int status;      /* as from waitpid */
    const char *end; /* in words, with the last of what it said on standard error */
} TurnReport;

/* None of these is called from within a function of the adapter. */
typedef struct {
    void (*ready)(void *data);
    /* All of it goes to the transcript, and what `is_answer` also makes the turn's result. */
    void (*output)(void *data, const char *bytes, size_t size, bool is_answer);
    void (*turn_ended)(void *data, const TurnReport *report);
    /* It has crashed, or could not start. */
    void (*exited)(void *data, const char *why);
    void *data;
} AgentListener;

/* How the agent is confined, and what it finds in its environment. The adapter copies what it keeps. */
typedef struct {
    const MemberSpec *spec;
    Confinement confinement;
    char **environment;
} AgentProfile;

typedef struct Agent Agent;

typedef struct {
    /* NULL on failure. Starting runs no turn. */
    Agent *(*start)(Children *children, const AgentProfile *profile, const AgentListener *listener,
                    GError **error);
    /* For a `shell` agent the text is a command. */
    bool (*prompt)(Agent *agent, const AgentProfile *profile, const char *text, GError **error);
    /* `turn_ended` follows. */
    void (*interrupt)(Agent *agent);
    /* Frees an agent that is between turns, or whose processes are gone. */
    void (*stop)(Agent *agent);
} Adapter;

const Adapter *adapter_for(AgentKind kind);
