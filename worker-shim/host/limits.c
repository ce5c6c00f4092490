#include "worker-shim/host/limits.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "client/agents.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/json.h"
#include "schemas/codec/json_file.h"
#include "schemas/protocol.h"

#define DEFAULT_CHECKS "/etc/squadbus/checks"

static const char *flag_name(const Field *field, Arena *arena)
{
    return g_strdelimit(arena_text(arena, field->name), "_", '-');
}

static bool read_list(const Field *field, TextList given, HostLimits *limits, Arena *arena, GError **error)
{
    TextList *list = field_at(field, limits);
    if (list == &limits->allow_agent) {
        *list = user_list(given, arena);
        return list->len || fail(error, ERROR_INVALID, "it names no agent");
    }
    /* The other lists have the syntax of the --sandbox-* flags that they limit. */
    Field grant = *field;
    grant.name = arena_printf(arena, "sandbox%s", strchr(field->name, '_'));
    *list = given;
    if (!sandbox_list_read(&grant, limits, arena_take(arena, g_get_current_dir()), arena, error))
        return false;
    return list->len <= HOST_MAX_TERM_ITEMS ||
           fail(error, ERROR_LIMIT, "it takes at most %d", HOST_MAX_TERM_ITEMS);
}

static bool read_flag(const Field *field, TextList given, HostLimits *limits, Arena *arena, GError **error)
{
    if (field->list)
        return read_list(field, given, limits, arena, error);
    const char *text = given.len ? given.items[given.len - 1] : "true";
    /* Paths are made absolute, because the next start may be in another directory. */
    if (field_is_text(field))
        text = arena_take(arena, g_canonicalize_filename(text, NULL));
    return field_read(field, text, field_at(field, limits), arena, error);
}

static bool apply_audit_only(const Arguments *arguments, HostLimits *limits, GError **error)
{
    if (!limits->audit_only)
        return true;
    limits->allow_agent = (TextList){0};
    return !option_is_set(arguments, "allow-agent") ||
           fail(error, ERROR_INVALID, "--audit-only allows no agent%s",
                option_is_set(arguments, "audit-only") ? ""
                                                       : ", and this host remembers it; --" RESET_LIMITS
                                                         " lifts it");
}

bool limits_read(const Arguments *arguments, const char *path, HostLimits *limits, Arena *arena,
                 GError **error)
{
    *limits = (HostLimits){0};
    if (!option_is_set(arguments, RESET_LIMITS) && access(path, F_OK) == 0 &&
        !json_file_load(&HOST_LIMITS_TYPE, path, limits, arena, error)) {
        g_prefix_error(error,
                       "this host's limits cannot be read, so give them again with --" RESET_LIMITS ": ");
        return false;
    }
    for (size_t i = 0; i < HOST_LIMITS_TYPE.count; i++) {
        const Field *field = &HOST_LIMITS_TYPE.fields[i];
        const char *flag = flag_name(field, arena);
        if (option_is_set(arguments, flag) &&
            !read_flag(field, option_texts(arguments, flag), limits, arena, error)) {
            g_prefix_error(error, "--%s: ", flag);
            return false;
        }
    }
    return apply_audit_only(arguments, limits, error) && record_check(&HOST_LIMITS_TYPE, limits, error);
}

static void describe_limit(GString *text, const Field *field, const HostLimits *limits, Arena *arena)
{
    const char *flag = flag_name(field, arena);
    void *address = field_at(field, limits);
    if (field->kind == KIND_BOOL) {
        g_string_append_printf(text, " --%s", flag);
    } else if (field->kind == KIND_INT) {
        g_string_append_printf(text, " --%s %" PRId64, flag, *(const int64_t *)address);
    } else {
        TextList values = field->list ? *(const TextList *)address : (TextList){address, 1, 1};
        LIST_EACH (value, values)
            g_string_append_printf(text, " --%s %s", flag, *value);
    }
}

bool limits_save(const HostLimits *limits, const char *path, Arena *arena, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < HOST_LIMITS_TYPE.count; i++)
        if (!field_is_absent(&HOST_LIMITS_TYPE.fields[i], limits))
            describe_limit(text, &HOST_LIMITS_TYPE.fields[i], limits, arena);
    /*
     * The file is written only if it changes, so that a host can start on a full disk and an audit can report
     * the full disk.
     */
    HostLimits saved = {0};
    bool saved_is_readable =
        access(path, F_OK) != 0 || json_file_load(&HOST_LIMITS_TYPE, path, &saved, arena, NULL);
    g_autoptr(json_t) before = json_encode(&HOST_LIMITS_TYPE, &saved),
                      after = json_encode(&HOST_LIMITS_TYPE, limits);
    if (!(saved_is_readable && json_equal(before, after)) &&
        !json_file_save(&HOST_LIMITS_TYPE, path, limits, error))
        return false;
    if (text->len)
        log_line("limits, which last until --" RESET_LIMITS ":%s", text->str);
    else
        log_line("no limits are set, so a lead may run any command here");
    return true;
}

static void offer_agent_if_allowed(const char *name, TextList allowed, HostTerms *terms, Arena *arena)
{
    bool is_allowed = !allowed.len;
    LIST_EACH (allowed_name, allowed)
        is_allowed |= agent_is(*allowed_name, name);
    if (!is_allowed || !agent_check(name, NULL))
        return;
    const char *program = agent_program(name);
    if (program)
        *LIST_PUSH(arena, &terms->contained) = name;
    if (!program || program_is_installed(program))
        *LIST_PUSH(arena, &terms->agents) = name;
}

static bool find_agents(TextList allowed, HostTerms *terms, Arena *arena, GError **error)
{
    LIST_EACH (name, allowed) {
        if (!agent_check(*name, error)) {
            g_prefix_error(error, "--allow-agent: ");
            return false;
        }
    }
    offer_agent_if_allowed(AGENT_SHELL, terms->audit_only ? (TextList){0} : allowed, terms, arena);
    if (terms->audit_only)
        return true;
    offer_agent_if_allowed(AGENT_COMMAND, allowed, terms, arena);
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        offer_agent_if_allowed(agent->name, allowed, terms, arena);
    return true;
}

static void find_runtimes(HostTerms *terms, Arena *arena)
{
    *LIST_PUSH(arena, &terms->runtimes) = enum_name(&RUNTIME_KIND_TYPE, RUNTIME_PROCESS);
    if (terms->audit_only)
        return;
    if (program_is_installed("tmux"))
        *LIST_PUSH(arena, &terms->runtimes) = enum_name(&RUNTIME_KIND_TYPE, RUNTIME_TMUX);
    if (program_is_installed("podman") || program_is_installed("docker"))
        *LIST_PUSH(arena, &terms->runtimes) = enum_name(&RUNTIME_KIND_TYPE, RUNTIME_CONTAINER);
}

static bool check_node_access(const HostPolicy *policy, GError **error)
{
    if (!policy->terms.audit_only)
        return fail(error, ERROR_INVALID, "--audit-node goes with --audit-only");
    g_autofree char *our_namespace = g_file_read_link("/proc/self/ns/mnt", NULL);
    g_autofree char *init_namespace = g_file_read_link("/proc/1/ns/mnt", NULL);
    if (!init_namespace || g_strcmp0(our_namespace, init_namespace) == 0)
        return fail(error, ERROR_INVALID,
                    "--audit-node cannot see a node; it needs root in a privileged container that "
                    "shares its node's processes (hostPID)");
    return program_is_installed("nsenter") ||
           fail(error, ERROR_FAILED, "--audit-node needs nsenter; install it (apt install util-linux)");
}

bool host_policy_build(const HostLimits *limits, const char *home, HostPolicy *policy, Arena *arena,
                       GError **error)
{
    *policy = (HostPolicy){
        .terms = {.grants = {limits->allow_network, limits->allow_readable, limits->allow_env},
                  .audit_only = limits->audit_only,
                  .unsandboxed = limits->allow_unsandboxed},
        .workdir = limits->workdir ? limits->workdir : arena_printf(arena, "%s/" HOME_WORK, home),
        .checks = limits->checks ? limits->checks : DEFAULT_CHECKS,
        .audits_node = limits->audit_node,
    };
    if (policy->audits_node && !check_node_access(policy, error))
        return false;
    find_runtimes(&policy->terms, arena);
    return find_agents(limits->allow_agent, &policy->terms, arena, error) &&
           folder_make(policy->workdir, error);
}
