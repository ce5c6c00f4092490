#include "schemas/runtime.h"

#include "base/error.h"
#include "schemas/protocol.h"

#define IMAGE_PATTERN "^[a-z0-9][a-z0-9_.:/@-]*$"
#define MEMORY_PATTERN "^[1-9][0-9]{0,8}[mg]b?$"
#define CPUS_PATTERN "^(?=.*[1-9])[0-9]{1,4}(\\.[0-9]{1,2})?$"

SandboxKind member_sandbox(const MemberSpec *member)
{
    if (member->runtime == RUNTIME_CONTAINER)
        return SANDBOX_CONTAINER;
    if (member->sandbox)
        return member->sandbox;
    return agent_is_shell(member->agent) && !member->read_only ? SANDBOX_NONE : SANDBOX_BUBBLEWRAP;
}

static bool is_malformed(const char *text, const char *pattern)
{
    return text && !g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0);
}

bool runtime_check(RuntimeKind runtime, SandboxKind sandbox, const ContainerSpec *container, GError **error)
{
    if (runtime != RUNTIME_CONTAINER)
        return !(container->image || container->memory || container->cpus || sandbox == SANDBOX_CONTAINER) ||
               fail(error, ERROR_INVALID,
                    "--image, --memory, --cpus and --sandbox container go with --runtime container");
    if (!container->image)
        return fail(error, ERROR_INVALID, "--runtime container needs --image, the name of an image");
    if (is_malformed(container->image, IMAGE_PATTERN))
        return fail(error, ERROR_INVALID, "--image takes a name such as debian:12, not '%.80s'",
                    container->image);
    if (is_malformed(container->memory, MEMORY_PATTERN))
        return fail(error, ERROR_INVALID, "--memory takes a size such as 512m or 4g, not '%.80s'",
                    container->memory);
    return !is_malformed(container->cpus, CPUS_PATTERN) ||
           fail(error, ERROR_INVALID, "--cpus takes a number above 0, such as 2 or 0.5, not '%.80s'",
                container->cpus);
}
