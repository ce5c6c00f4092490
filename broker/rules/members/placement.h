/* These rules decide where members and tasks may run. schemas/selector.h describes selectors. */
#pragma once

#include "broker/rules/core/records.h"

typedef LIST_OF(Host *) HostChoices;

/* Whether the member may stay on the host, whose labels may have changed since the member was placed. */
bool host_is_selected_for(Context *ctx, const Host *host, const Member *member);
/* Refuses a selector that is unclear, or that has an item or term that matches no host that may be used. */
bool hosts_check(Context *ctx, TextList selector, GError **error);
bool selector_matches_joined_host(Context *ctx, TextList selector);
/* Returns a message that names the host to upgrade, or NULL if the host's release can run the member. */
const char *host_too_old_for(Context *ctx, const Host *host, const Member *member);
/* Returns why the host's limits do not allow the member, or NULL if they do. */
const char *host_refusal(Context *ctx, const Host *host, const Member *member);
/* Whether the lane's tasks may run on the host. */
bool host_suits(Context *ctx, const Host *host, const Lane *lane);

/*
 * The hosts where the member runs or could start now, best first. If `lane` is given, the hosts must also
 * suit its tasks. If there are no such hosts and `reason` is not NULL, it is set to say why.
 */
HostChoices hosts_for(Context *ctx, const Member *member, const Lane *lane, const char **reason);
/* The best host for the member, whatever its tasks, or NULL. */
Host *best_host_for(Context *ctx, const Member *member, const char **reason);
/*
 * The name of the only host that the member may run on, even if that host is offline. Returns NULL if there
 * are none or several.
 */
const char *only_host_name_for(Context *ctx, const Member *member);

/*
 * Whether the caller may see the task. A worker on a joined host cannot see another host's commands, or tasks
 * that must run elsewhere. An isolated member sees only its own tasks.
 */
bool task_is_visible(Context *ctx, const Task *task);
/* Whether the selector could match more than one host. */
bool selector_can_match_several(TextList selector);
