/* What a command's handler works with. It returns false with an error, which the dispatcher prints. */
#pragma once

#include "base/error.h"
#include "client/call.h"
#include "lead/cli/command.h"
#include "lead/render/screen.h"

struct Invocation {
    Arena *arena; /* lives until the command ends */
    const Command *command;
    Arguments arguments;
    Screen screen; /* `screen.json` is --json */
    const char *home;
    const char *directory; /* the working directory, without links */
    TeamChoice team;       /* --team, else SQUADBUS_TEAM, else the directory; the broker resolves it */
    ExitStatus status;     /* for a handler that has no error to give, and yet is not done */
    bool has_read_input;
    bool is_model;        /* `client` has the key of a model's lead */
    Client *client;       /* use invocation_client */
    const char *host_key; /* see invocation_tend_host */
};

/* The command's argument at this place, counted from 0, or NULL. */
const char *invocation_word(const Invocation *lead, size_t index);

/* Connects on first use, starting a broker if none runs. The invocation owns it. */
Client *invocation_client(Invocation *lead, GError **error);
/* The same, but it starts none. */
Client *invocation_client_if_running(Invocation *lead, GError **error);
void invocation_choose_team(Invocation *lead, const TeamChoice *choice);
/* Later requests mean this team, whatever becomes of its name or of other teams in the directory. */
void invocation_pin_team(Invocation *lead, int64_t id);
/* From now on, if this team's local host dies during a request that waits, it is started again. */
void invocation_tend_host(Invocation *lead, const TeamView *team);
/* Describes the chosen team, pins it, and tends its host. */
bool invocation_team(Invocation *lead, TeamView *team, GError **error);

/* As client_call. */
bool invocation_call(Invocation *lead, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
                     GError **error);
/* The same, with the reply in the invocation's arena. */
bool invocation_ask(Invocation *lead, Op op, const void *request, void *reply, int64_t timeout,
                    GError **error);

/* A typed wrapper for each request: ask_task_get(lead, &(TaskGet){...}, &task, error). */
#define DEFINE_ASK(op, name, RequestType, ReplyType)                                                         \
    static inline bool ask_##name(Invocation *lead, const RequestType *request,                              \
                                  __typeof__(ReplyType) *reply, GError **error)                              \
    {                                                                                                        \
        return invocation_ask(lead, op, request, reply, 0, error);                                           \
    }
EACH_OP(DEFINE_ASK)
#undef DEFINE_ASK

/* A command for the user to type next: "lead approve 3", with --team if this command had it. */
const char *invocation_hint(const Invocation *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);
