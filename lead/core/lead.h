/*
 * What every operation works with: a connection to the broker, the chosen team, and a way to reach the user.
 * It knows no command, flag, screen or exit status, so that every front end can make one.
 */
#pragma once

#include "base/error.h"
#include "client/call.h"
#include "client/model/pager.h"
#include "client/trust.h"

typedef struct WaitState WaitState; /* see lead/ops/wait.h */

/* How an operation talks to the user while it runs. Each callback may be NULL. */
typedef struct {
    void (*note)(void *data, const char *text);
    /* These two are NULL if nobody can be asked. `ask` returns a line to g_free, or NULL at the end of input.
     */
    bool (*confirm)(const char *question);
    char *(*ask)(const char *question);
    /* These are called around each wait for a team, so that the front end can show progress meanwhile. */
    void (*wait_began)(void *data, const WaitState *wait);
    void (*wait_ended)(void *data, const WaitState *wait);
    void *data;
} Frontend;

typedef struct {
    Arena *arena; /* holds the results of operations */
    const char *home;
    const char *directory;  /* the working directory, without links */
    TeamChoice team;        /* the broker resolves it */
    const char *typed_team; /* the team's name if the user gave one, which hints then repeat */
    bool is_model;          /* `client` uses a model lead's key */
    Client *client;         /* use lead_client; whoever made the Lead frees it */
    const char *host_key;   /* see lead_watch_host */
    Frontend frontend;
} Lead;

/* Connects on first use, and starts a broker if none runs. */
Client *lead_client(Lead *lead, GError **error);
/* Like lead_client, but it starts no broker. */
Client *lead_client_if_running(Lead *lead, GError **error);

void lead_choose_team(Lead *lead, const TeamChoice *choice);
/* Later requests mean this team, whatever becomes of its name or of other teams in the directory. */
void lead_pin_team(Lead *lead, int64_t id);
/* From now on, if this team's local host dies during a request that waits, the host is started again. */
void lead_watch_host(Lead *lead, const TeamView *team);
/* Fetches the chosen team, pins it, and watches its host. */
bool lead_get_team(Lead *lead, TeamView *team, GError **error);

/* Like client_call, but it connects first, and restarts a watched host during a request that waits. */
bool lead_call(Lead *lead, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
               GError **error);
/* Like lead_call, with the reply in the lead's arena. */
bool lead_ask(Lead *lead, Op op, const void *request, void *reply, int64_t timeout, GError **error);

/* A typed wrapper for each request: ask_task_get(lead, &(TaskGet){...}, &task, error). */
#define DEFINE_ASK(op, name, RequestType, ReplyType)                                                         \
    static inline bool ask_##name(Lead *lead, const RequestType *request, __typeof__(ReplyType) *reply,      \
                                  GError **error)                                                            \
    {                                                                                                        \
        return lead_ask(lead, op, request, reply, 0, error);                                                 \
    }
EACH_OP(DEFINE_ASK)
#undef DEFINE_ASK

/* Tells the user something that is not the operation's result. */
void lead_note(const Lead *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);
void lead_notes(const Lead *lead, TextList notes);
/* A command for the user to type next, such as "lead approve 3", with --team if they named the team. */
const char *lead_hint(const Lead *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The user's trust in the repository of the working directory. */
Trust lead_trust(const Lead *lead);

/* A copy of a model's Lead that has the person's key. The broker does not limit it, so the caller must. */
typedef Lead Person;
Person person_begin(const Lead *lead);
void person_end(Person *person);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Person, person_end)

/* Connects if needed, and starts reading a list_* request or a feed. Returns NULL on failure. */
Pager *lead_pager(Lead *lead, Op op, const void *request, GError **error);

/* `item` is valid only during the call. */
typedef bool (*Visit)(void *data, const void *item, GError **error);

/* Calls `visit` for each item of a list_* request. */
bool lead_visit(Lead *lead, Op op, const void *request, Visit visit, void *data, GError **error);
/*
 * Appends a copy of each item to `list`, which is a LIST_OF that item type. The copies are in the lead's
 * arena.
 */
bool lead_collect(Lead *lead, Op op, const void *request, void *list, GError **error);

/*
 * Pins the team, and visits each Feed of a stream. With `from->wait` it goes on until the team is archived.
 */
bool lead_visit_feed(Lead *lead, const FeedRead *from, Visit visit, void *data, GError **error);
