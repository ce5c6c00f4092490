/* Showing teams, members, locks and scratchpad files. */
#include <inttypes.h>

#include "lead/render/records.h"

const char *team_standing(const Team *team, Style *style)
{
    static const Style STYLES[] = {
        [OUTCOME_COMPLETED] = STYLE_GOOD, [OUTCOME_FAILED] = STYLE_BAD, [OUTCOME_CANCELLED] = STYLE_WARNING};
    if (team->state == TEAM_ARCHIVED) {
        *style = STYLES[team->outcome];
        return enum_name(&OUTCOME_TYPE, team->outcome);
    }
    *style = team->state == TEAM_RUNNING ? STYLE_ACTIVE : STYLE_WARNING;
    return enum_name(&TEAM_STATE_TYPE, team->state);
}

static void add_team_row(Table *table, const void *record)
{
    const TeamView *view = record;
    const Team *team = &view->team;
    Style style;
    const char *standing = team_standing(team, &style);
    table_cell(table, STYLE_PLAIN, team->spec.name);
    table_cellf(table, style, team->state == TEAM_ARCHIVED ? "archived, %s" : "%s", standing);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, team->members);
    table_cellf(table, STYLE_PLAIN, "%" PRId64 "/%" PRId64, team->counts.completed, team->counts.tasks);
    table_id(table, team->open_approvals);
    table_take(table, STYLE_PLAIN, age_describe(team->created_at));
    table_cell(table, STYLE_FAINT, view->charter.directory);
}

const RecordFormat TEAM_FORMAT = {
    .type = &TEAM_VIEW_TYPE,
    .columns = (const Column[]){{.title = "TEAM"},
                                {.title = "STATE"},
                                {"MEMBERS", .right = true},
                                {"DONE", .right = true},
                                {"APPROVALS", .right = true, .optional = true},
                                {.title = "CREATED"},
                                {"DIRECTORY", .elastic = true},
                                {0}},
    .add_row = add_team_row,
};

Style member_style(const Member *member)
{
    static const Style STYLES[] = {
        [MEMBER_COLD] = STYLE_FAINT,    [MEMBER_STARTING] = STYLE_ACTIVE, [MEMBER_IDLE] = STYLE_GOOD,
        [MEMBER_BUSY] = STYLE_ACTIVE,   [MEMBER_PLANNING] = STYLE_ACTIVE, [MEMBER_WAITING] = STYLE_WARNING,
        [MEMBER_STALLED] = STYLE_BAD,   [MEMBER_LOST] = STYLE_BAD,        [MEMBER_DRAINING] = STYLE_WARNING,
        [MEMBER_STOPPED] = STYLE_FAINT, [MEMBER_FAILED] = STYLE_BAD,
    };
    return STYLES[member->state];
}

static void add_member_row(Table *table, const void *record)
{
    const Member *member = record;
    table_cell(table, STYLE_PLAIN, member->spec.name);
    table_cell(table, member_style(member), enum_name(&MEMBER_STATE_TYPE, member->state));
    table_id(table, member->claim.task);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, member->tasks_done);
    table_cell(table, STYLE_PLAIN, member->spec.agent);
    table_cell(table, STYLE_PLAIN, member->spec.role);
    table_cell(table, STYLE_PLAIN, member->spec.model);
    table_cell(table, STYLE_PLAIN, member->host);
    if (member->waiting_for)
        table_cellf(table, STYLE_FAINT, "waits for %s", member->waiting_for);
    else
        table_cell(table, STYLE_FAINT, member->reason);
}

const RecordFormat MEMBER_FORMAT = {
    .type = &MEMBER_TYPE,
    .columns = (const Column[]){{.title = "MEMBER"},
                                {.title = "STATE"},
                                {"TASK", .right = true, .optional = true},
                                {"DONE", .right = true},
                                {.title = "AGENT"},
                                {"ROLE", .optional = true},
                                {"MODEL", .elastic = true, .optional = true},
                                {"HOST", .elastic = true, .optional = true},
                                {"NOTE", .elastic = true, .optional = true},
                                {0}},
    .add_row = add_member_row,
};

static void add_lock_row(Table *table, const void *record)
{
    const Lock *lock = record;
    table_cell(table, STYLE_PLAIN, lock->path);
    table_cell(table, STYLE_PLAIN, lock->owner);
    table_id(table, lock->task);
    table_take(table, STYLE_PLAIN, age_describe(lock->since));
}

const RecordFormat LOCK_FORMAT = {
    .type = &LOCK_TYPE,
    .columns = (const Column[]){{.title = "PATH"},
                                {.title = "OWNER"},
                                {"TASK", .right = true, .optional = true},
                                {.title = "TAKEN"},
                                {0}},
    .add_row = add_lock_row,
};

static void add_file_row(Table *table, const void *record)
{
    const StateFile *file = record;
    table_cell(table, STYLE_PLAIN, file->path);
    table_id(table, file->version);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, file->size);
    table_cell(table, STYLE_PLAIN, file->by);
    table_take(table, STYLE_PLAIN, age_describe(file->updated_at));
}

const RecordFormat STATE_FILE_FORMAT = {
    .type = &STATE_FILE_TYPE,
    .columns = (const Column[]){{.title = "PATH"},
                                {"VERSION", .right = true},
                                {"BYTES", .right = true},
                                {.title = "BY"},
                                {.title = "WRITTEN"},
                                {0}},
    .add_row = add_file_row,
};
