#include "broker/rules/audit/silence.h"

#include "broker/rules/core/handlers.h"
#include "schemas/names.h"

bool host_name_matches(Context *ctx, const char *glob, const char *host)
{
    return g_pattern_match_simple(context_fold_name(ctx, glob), context_fold_name(ctx, host));
}

bool check_name_matches(Context *ctx, const char *glob, const char *check)
{
    return host_name_matches(ctx, glob, check) ||
           host_name_matches(ctx, glob, arena_copy(ctx->arena, check, strcspn(check, " ")));
}

static SilencePage *stored_silences(Context *ctx)
{
    return record_ensure(ctx, KEY(NO_TEAM, TABLE_SILENCES), &SILENCE_PAGE_TYPE);
}

static bool is_active_and_matches(Context *ctx, const Silence *silence, const char *check, const char *host)
{
    return silence->until > ctx->command->now && host_name_matches(ctx, silence->host, host) &&
           check_name_matches(ctx, silence->check, check);
}

bool silence_covers(Context *ctx, const char *check, const char *host)
{
    SilenceList silences = stored_silences(ctx)->silences;
    LIST_EACH (silence, silences)
        if (is_active_and_matches(ctx, silence, check, host))
            return true;
    return false;
}

static SilenceList current_silences(Context *ctx)
{
    SilenceList stored = stored_silences(ctx)->silences, current = {0};
    LIST_EACH (silence, stored)
        if (silence->until > ctx->command->now)
            *LIST_PUSH(ctx->arena, &current) = *silence;
    return current;
}

static int64_t count_covered_checks(Context *ctx, const Silence *silence)
{
    int64_t count = 0;
    SCAN_EACH (scan, ctx->store, scan_all(KEY(NO_TEAM, TABLE_CHECKS))) {
        LastCheck last_check;
        record_read(ctx, scan.key, &LAST_CHECK_TYPE, &last_check);
        count += is_active_and_matches(ctx, silence, last_check.check, last_check.host);
    }
    return count;
}

HANDLER(audit_silence, AuditSilence, Silence)
{
    if (!*request->check || !*request->host)
        return fail(error, ERROR_INVALID, "a silence needs a check and a host; `*` stands for all");
    SilenceList current = current_silences(ctx), kept = {0};
    LIST_EACH (silence, current)
        if (!name_equal(silence->check, request->check) || !name_equal(silence->host, request->host))
            *LIST_PUSH(ctx->arena, &kept) = *silence;
    /* A request with no duration only ends the silence. */
    if (!request->duration && kept.len == current.len)
        return fail(error, ERROR_NOT_FOUND,
                    "there is no silence %.80s@%.80s; `lead audit silences` lists them", request->check,
                    request->host);
    if (kept.len == LIMIT_SILENCES)
        return fail(error, ERROR_LIMIT, "the silences are at their limit of %d; end some, or use a glob",
                    (int)LIMIT_SILENCES);
    *reply = (Silence){request->check, request->host, ctx->command->now + request->duration,
                       .reason = request->reason};
    if (request->duration) {
        reply->covers = count_covered_checks(ctx, reply);
        *LIST_PUSH(ctx->arena, &kept) = *reply;
    }
    SilencePage *stored = stored_silences(ctx);
    stored->silences = kept;
    record_changed(ctx, stored);
    return true;
}

HANDLER(list_silences, ListSilences, SilencePage)
{
    reply->silences = current_silences(ctx);
    return true;
}
