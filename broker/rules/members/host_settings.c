#include "broker/rules/members/host_settings.h"

#include <string.h>

#include "broker/rules/core/handlers.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"
#include "schemas/selector.h"

Host *host_find(Context *ctx, const char *name, GError **error)
{
    Host *host = host_named(ctx, name);
    if (!host && hosts_check(ctx, (TextList){&name, 1, 1}, error))
        error_set(error, ERROR_INVALID, "'%.80s' is not the name of one joined host", name);
    return host;
}

bool labels_check(PairList labels, GError **error)
{
    LIST_EACH (label, labels) {
        const char *value = label->value ? label->value : "";
        bool valid = *label->name && g_str_is_ascii(label->name) &&
                     !strpbrk(label->name, SELECTOR_SYMBOLS "= \t\r\n") && *value &&
                     !strpbrk(value, SELECTOR_SYMBOLS "\r\n") &&
                     strlen(label->name) + strlen(value) <= LIMIT_SCRATCHPAD_PATH_BYTES;
        if (!valid)
            return fail(error, ERROR_INVALID,
                        "'%.80s' cannot be a label: write KEY=VALUE, short, with no comma and none of %s",
                        label->name, &SELECTOR_SYMBOLS[1]);
    }
    return true;
}

static void move_idle_members(Context *ctx, const Host *host)
{
    SCAN_EACH (scan, ctx->store, host_members(host)) {
        team_enter(ctx, key_number(&scan.key, 1));
        member_leave_if_drained(ctx, member_get(ctx, key_last_number(&scan.key)));
    }
}

HANDLER(host_drain, HostDrain, Host)
{
    Host *host = host_find(ctx, request->name, error);
    if (!host)
        return false;
    host->draining = !request->undo;
    record_changed(ctx, host);
    host_set_reachable(ctx, host, host->state != HOST_OFFLINE);
    move_idle_members(ctx, host);
    *reply = *host;
    return true;
}

/* Returns whether the host had a label with this key. */
static bool remove_label(Context *ctx, Host *host, const char *key)
{
    PairList before = host->labels;
    host->labels = (PairList){0};
    LIST_EACH (label, before)
        if (g_ascii_strcasecmp(label->name, key) != 0)
            *LIST_PUSH(ctx->arena, &host->labels) = *label;
    return host->labels.len < before.len;
}

HANDLER(host_label, HostLabel, Host)
{
    Host *host = host_find(ctx, request->name, error);
    if (!host || !labels_check(request->labels, error))
        return false;
    LIST_EACH (key, request->remove)
        if (!remove_label(ctx, host, *key))
            return fail(error, ERROR_NOT_FOUND, "%s has no label with the key '%.80s'", host->name, *key);
    LIST_EACH (label, request->labels)
        remove_label(ctx, host, label->name);
    LIST_EACH (label, request->labels)
        *LIST_PUSH(ctx->arena, &host->labels) = *label;
    if (host->labels.len > LIMIT_HOST_LABELS)
        return fail(error, ERROR_LIMIT, "a host is limited to %d labels", (int)LIMIT_HOST_LABELS);
    host_changed(ctx, host);
    ctx->joined_hosts_changed = true;
    move_idle_members(ctx, host);
    *reply = *host;
    return true;
}
