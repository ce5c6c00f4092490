/* Adding servers as hosts, and upgrading them, through ssh. */
#pragma once

#include "lead/ops/ssh/ssh.h"

typedef struct {
    SshTargets targets;
    TextList host_flags; /* for `worker-shim host` */
    const char *address; /* where the servers reach the broker; NULL to work that out */
    bool tunnel;
    int64_t timeout; /* how long to wait for a host's running work; 0 for no limit */
} InstallRequest;

typedef LIST_OF(HostInstall) HostInstalls;

/*
 * Makes each server an online host that runs this build. A server that is a host already is restarted only if
 * something changes, and only when it has no work. A server that fails does not stop the others, and its
 * result has an `error`.
 */
bool lead_install_hosts(Lead *lead, const InstallRequest *request, HostInstalls *results, GError **error);
