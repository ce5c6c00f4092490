/* Hosts, and which members are placed on them. */
#pragma once

#include "broker/rules/context.h"

Host *host_get(Context *ctx, int64_t id);
/* Call it when what the host should run has changed. */
void host_changed(Context *ctx, Host *host);
bool host_add_local(Context *ctx, const char *key, const char *name, GError **error);
void host_go_offline(Context *ctx, Host *host);

/* Refuses a selector that matches no host. */
bool hosts_check(Context *ctx, TextList selector, GError **error);
/* Where the member runs or would. NULL, with the reason unless that is NULL, if no such host is online. */
Host *host_for(Context *ctx, const Member *member, const char **reason);
const char *host_name_for(Context *ctx, const Member *member);

static inline bool host_is_full(const Host *host)
{
    return host->seated >= host->capacity;
}

void host_place(Context *ctx, Host *host, Member *member);
void host_unplace(Context *ctx, Member *member);
/* Whether a placed member counts towards its host's limit. */
void host_seat(Context *ctx, Member *member, bool seated);
