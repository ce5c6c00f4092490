/*
 * Where members and tasks may run. A selector is a list of terms, and matches the hosts that any of them
 * does: `local`, `all` (every joined host), a name, or a label as `key=value`.
 */
#pragma once

#include "broker/rules/core/records.h"

typedef LIST_OF(Host *) HostChoices;

/* Refuses a term that matches no host. */
bool hosts_check(Context *ctx, TextList selector, GError **error);
bool hosts_reach_beyond_local(Context *ctx, TextList selector);
/* Says which host to upgrade; NULL if its release can do all that the member needs. */
const char *host_too_old_for(Context *ctx, const Host *host, const Member *member);
/* Why its limits do not allow the member; NULL if they do. */
const char *host_refusal(Context *ctx, const Host *host, const Member *member);
bool host_suits(Context *ctx, const Host *host, const Lane *lane);

/*
 * The hosts where the member runs or could be started now, best first, for the lane's tasks unless that is
 * NULL. If there is none, `reason` (which may be NULL) says why.
 */
HostChoices hosts_for(Context *ctx, const Member *member, const Lane *lane, const char **reason);
/* The first of them, or NULL. */
Host *host_for(Context *ctx, const Member *member, const char **reason);
/* The name of the one host that it can run on, reachable or not. NULL if there are several. */
const char *host_name_for(Context *ctx, const Member *member);

/* A worker on a joined host sees no command that is another host's, and no task that must run elsewhere. */
bool task_is_visible(Context *ctx, const Task *task);
/* Whether it could match more than one host. */
bool selector_leaves_a_choice(TextList selector);
