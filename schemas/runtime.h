/* What a member runs in, as the lead and the broker both work it out. */
#pragma once

#include "schemas/types.h"

/* Its own, or the default. A container is always the sandbox of what runs in it. */
SandboxKind member_sandbox(const MemberSpec *member);
/* Refuses a container with no image or with bad limits, and either of those with no container. */
bool runtime_check(RuntimeKind runtime, SandboxKind sandbox, const ContainerSpec *container, GError **error);
