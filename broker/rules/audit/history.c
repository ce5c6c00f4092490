#include "broker/rules/audit/history.h"

#include "base/text.h"
#include "broker/rules/audit/silence.h"
#include "broker/rules/core/handlers.h"
#include "schemas/names.h"
#include "schemas/severity.h"

enum {
    KEPT_TEXT_BYTES = 600,
};

/* The store scans only forwards, so the keys count down to put the newest entry first. */
static Key entry_key(int64_t id)
{
    return KEY(NO_TEAM, TABLE_HISTORY, INT64_MAX - id);
}

void history_add(Context *ctx, const Task *task, const char *schedule, Severity previous)
{
    Scan newest = scan_all(KEY(NO_TEAM, TABLE_HISTORY));
    int64_t id = scan_next(ctx->store, &newest) ? INT64_MAX - key_last_number(&newest.key) + 1 : 1;
    Finding finding = finding_of(task, ctx->arena);
    HistoryEntry entry = {
        .id = id,
        .at = ctx->command->now,
        .schedule = schedule,
        .host = finding.host,
        .check = finding.check,
        .severity = finding.severity,
        .previous = previous,
        .message = arena_take(ctx->arena, text_clip(finding.message, KEPT_TEXT_BYTES)),
        .evidence = finding.severity < SEVERITY_OK
                        ? arena_take(ctx->arena, text_clip(finding.evidence, KEPT_TEXT_BYTES))
                        : NULL,
        .silenced = finding.silenced,
        .team = ctx->team->spec.name,
    };
    store_put(ctx->store, entry_key(id), &HISTORY_ENTRY_TYPE, &entry);
    if (id > LIMIT_AUDIT_HISTORY)
        store_delete(ctx->store, entry_key(id - LIMIT_AUDIT_HISTORY));
}

HANDLER(list_history, ListHistory, HistoryPage)
{
    Page page = {0};
    Key history_prefix = KEY(NO_TEAM, TABLE_HISTORY);
    SCAN_EACH (scan, ctx->store,
               request->after ? scan_after(history_prefix, entry_key(request->after))
                              : scan_all(history_prefix)) {
        HistoryEntry entry;
        record_read(ctx, scan.key, &HISTORY_ENTRY_TYPE, &entry);
        if ((request->host && !host_name_matches(ctx, request->host, entry.host)) ||
            (request->check && !check_name_matches(ctx, request->check, entry.check)) ||
            (request->schedule && !name_equal(request->schedule, entry.schedule)))
            continue;
        if ((reply->more = page_is_full(&page)))
            break;
        *LIST_PUSH(ctx->arena, &reply->entries) = entry;
        page_add(&page, &HISTORY_ENTRY_TYPE, &entry);
        if (page.items == request->limit)
            break;
    }
    return true;
}
