/* Which member of a session gets a task, and why. */
#pragma once

#include "lead/cli/invocation.h"

typedef struct {
    const char *member;
    const char *domain; /* NULL if the task's words point to none */
    const char *reason;
} Route;

/*
 * `to`, which may be NULL, is the user's choice: a member, a domain or a role. Without it the task's words
 * decide; if they cannot, or `text` is NULL, the user is asked, and with no terminal it is ERROR_INVALID.
 */
bool route_choose(Invocation *lead, const TeamView *team, const char *text, const char *to, Route *route,
                  GError **error);
/* Adds its member if that is in reserve, or spawns it again if it has ended. */
bool route_staff(Invocation *lead, TeamView *team, const Route *route, GError **error);
