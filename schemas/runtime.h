/* A member's sandbox and container, which the lead and the broker must work out in the same way. */
#pragma once

#include "schemas/types.h"

/*
 * Returns the member's chosen sandbox, or else the default. A member in a container has that as its sandbox.
 */
SandboxKind member_sandbox(const MemberSpec *member);
/* Refuses a container with no image or with bad limits, and an image or limits with no container. */
bool runtime_check(RuntimeKind runtime, SandboxKind sandbox, const ContainerSpec *container, GError **error);
