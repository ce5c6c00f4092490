/*
 * The current state of one team, for front ends that show it live. A team_watch request keeps the model up to
 * date, so nothing runs while the team does not change. The model never blocks and knows no terminal.
 */
#pragma once

#include "client/model/row_cache.h"

typedef enum {
    TEAM_PART_VIEW = 1 << 0, /* `view`, `member` and `error`; always kept */
    TEAM_PART_MEMBERS = 1 << 1,
    TEAM_PART_APPROVALS = 1 << 2,
    TEAM_PART_RUNNING = 1 << 3,
    TEAM_PART_ROWS = 1 << 4,       /* `tasks` and `messages`, which fetch only the rows that are asked for */
    TEAM_PART_CONNECTION = 1 << 5, /* client_connection_error(client) */
} TeamPart;

/*
 * Callers may read these fields, but not change them. A pointer into a part is valid until the next callback
 * for that part.
 */
typedef struct {
    Client *client;
    TeamView view;
    const Member *member; /* the member that the options name, if any */
    GError *error;        /* why the model has stopped, for example because the team was purged */
    MemberList members;
    bool has_members;       /* whether `members` has been read yet */
    ApprovalList approvals; /* the open ones */
    TaskList running;       /* the tasks in progress, in their brief form */
    RowCache *tasks, *messages;
} TeamModel;

typedef struct {
    unsigned parts; /* which of the lists to keep, and whether to report the connection */
    /* Called after a part has been read or has changed. It may not free the model. */
    void (*changed)(void *data, TeamPart part);
    void *data;
    const Member *member; /* if set, only changes to this member and to the team's state are noticed */
    /* Uses the given client, which must be pinned to the team, instead of a client_open_persistent copy. */
    bool shares_client;
} TeamModelOptions;

/* The model starts with a copy of `view`. Changes that come close together are reported as one. */
TeamModel *team_model_new(Client *client, const TeamView *view, const TeamModelOptions *options);
void team_model_free(TeamModel *team);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TeamModel, team_model_free)
