/* Reading an Ansible inventory through `ansible-inventory`, which knows all its formats and plug-ins. */
#pragma once

#include "lead/ops/ssh/ssh.h"

/*
 * Appends the inventory's hosts, each with a label GROUP=true for every group that it is in. If `wanted` is
 * not empty, only those hosts and groups are taken.
 */
bool inventory_read(const Lead *lead, const char *path, TextList wanted, SshTargets *targets, GError **error);
