/* Severities, the history of audits, and silences. */
#include "lead/ops/finding.h"
#include "lead/render/records.h"

Style severity_style(Severity severity)
{
    static const Style STYLES[] = {
        [SEVERITY_CRITICAL] = STYLE_BAD, [SEVERITY_UNKNOWN] = STYLE_BAD,   [SEVERITY_WARNING] = STYLE_WARNING,
        [SEVERITY_OK] = STYLE_GOOD,      [SEVERITY_SKIPPED] = STYLE_FAINT,
    };
    return STYLES[severity];
}

static void add_history_row(Table *table, const void *record)
{
    const HistoryEntry *entry = record;
    g_autoptr(Arena) arena = arena_new();
    Finding finding = {.previous = entry->previous,
                       .changed = entry->previous && entry->previous != entry->severity,
                       .silenced = entry->silenced};
    table_take(table, STYLE_PLAIN, moment_describe(entry->at));
    table_cell(table, STYLE_FAINT, entry->schedule);
    table_cell(table, STYLE_PLAIN, entry->host);
    table_cell(table, STYLE_PLAIN, entry->check);
    table_cellf(table, severity_style(entry->severity), "%s%s", severity_name(entry->severity),
                finding_change(&finding, arena));
    table_cell(table, STYLE_PLAIN, entry->message);
}

const RecordFormat HISTORY_FORMAT = {
    .type = &HISTORY_ENTRY_TYPE,
    .columns = (const Column[]){{.title = "TIME"},
                                {"SCHEDULE", .optional = true},
                                {.title = "HOST"},
                                {"CHECK", .elastic = true},
                                {.title = "FOUND"},
                                {"MESSAGE", .elastic = true, .wraps = true},
                                {0}},
    .add_row = add_history_row,
};

static void add_silence_row(Table *table, const void *record)
{
    const Silence *silence = record;
    table_cellf(table, STYLE_PLAIN, "%s@%s", silence->check, silence->host);
    table_take(table, STYLE_PLAIN, moment_describe(silence->until));
    table_cell(table, STYLE_PLAIN, silence->reason);
}

const RecordFormat SILENCE_FORMAT = {
    .type = &SILENCE_TYPE,
    .columns =
        (const Column[]){
            {.title = "SILENCED"}, {.title = "UNTIL"}, {"REASON", .elastic = true, .wraps = true}, {0}},
    .add_row = add_silence_row,
};
