/* Collecting comments on a team's work, which `lead resume` hands out. */
#include "lead/ops/comment.h"

#include <inttypes.h>

#include "base/text.h"
#include "lead/cli/flags.h"
#include "lead/ops/team.h"
#include "lead/render/records.h"

static void add_comment_row(Table *table, const void *record)
{
    const Comment *comment = record;
    table_id(table, comment->id);
    table_take(table, STYLE_STRONG, place_describe(&comment->given.place));
    table_cell(table, STYLE_PLAIN, comment->member);
    table_id(table, comment->task);
    table_cell(table, comment->status == TASK_FAILED ? STYLE_BAD : STYLE_PLAIN,
               comment->task      ? enum_name(&TASK_STATUS_TYPE, comment->status)
               : comment->dropped ? "dropped"
                                  : "waiting");
    table_cell(table, STYLE_FAINT, comment->given.source);
    table_cell(table, STYLE_PLAIN, comment->given.text);
}

static const RecordFormat COMMENT_FORMAT = {
    .type = &COMMENT_TYPE,
    .columns = (const Column[]){{"ID", .right = true},
                                {"PLACE", .optional = true},
                                {"FOR", .optional = true},
                                {"TASK", .right = true, .optional = true},
                                {.title = "STATE"},
                                {"FROM", .elastic = true, .optional = true},
                                {"TEXT", .elastic = true},
                                {0}},
    .add_row = add_comment_row,
};

static bool run_comment(Invocation *cli, GError **error)
{
    NewComment given = {.text = invocation_word(cli, 1)};
    TeamView team;
    Comment comment;
    if (!text_or_input(cli, &given.text, LIMIT_COMMENT_BYTES, error) ||
        !lead_get_team(cli->lead, &team, error) ||
        !lead_read_place(cli->lead, &team, invocation_word(cli, 0), &given.place, error))
        return false;
    if (team.charter.code && team.team.counts.in_progress)
        lead_note(cli->lead,
                  "Lines are counted in the completed work, without the tasks that are running. To correct a "
                  "running task, use `%s`.",
                  lead_hint(cli->lead, "send MEMBER TEXT"));
    given.text = g_strstrip(arena_text(cli->arena, given.text));
    if (!lead_add_comment(cli->lead, &given, &comment, error))
        return false;
    g_autofree char *place = place_describe(&comment.given.place);
    if (comment.excerpt && !cli->screen.json)
        screen_quote(&cli->screen, comment.excerpt);
    screen_outcome(&cli->screen, &COMMENT_TYPE, &comment,
                   "Added comment %" PRId64 " on %s, %s%s. `%s` hands it out%s.", comment.id, place,
                   comment.member ? "for " : "whose author is not known",
                   comment.member ? comment.member : "", lead_hint(cli->lead, "resume"),
                   comment.member ? "" : "; add --to to choose the member");
    return true;
}

static bool run_comments(Invocation *cli, GError **error)
{
    IntList dropped = {0};
    bool all = flag_is_set(cli, "all");
    return flag_ids(cli, "drop", &dropped, error) && lead_get_team(cli->lead, &(TeamView){0}, error) &&
           (!dropped.len || lead_drop_comments(cli->lead, dropped, error)) &&
           print_list(cli, OP_LIST_COMMENTS, &(ListComments){.all = all}, &COMMENT_FORMAT,
                      all ? "The team has no comments." : "No comment is waiting.", error);
}

const Command COMMENT_COMMANDS[] = {
    {
        .name = "comment",
        .arguments = "FILE:LINE TEXT",
        .summary = "Comment on lines of the team's work, for their author",
        .details =
            "The comment waits until `lead resume` hands it out. Lines are counted in the team's result, as "
            "`lead diff` shows it. Give FILE:FIRST-LAST for a range, or only FILE for the whole file. TEXT "
            "may be `-`, for standard input.",
        .example = "lead comment src/form.js:42 'Use the shared button'\n"
                   "lead comment src/api.js:10-25 'This needs a time-out'\nlead resume",
        .run = run_comment,
    },
    {
        .name = "comments",
        .summary = "List the comments that wait to be handed out, or drop some",
        .example = "lead comments\nlead comments --drop 2,3\nlead comments --all",
        .groups = {OPTIONS({"all", NULL, "Also list those that were handed out or dropped", 0},
                           {"drop", "ID,...", "First drop these waiting comments", 0})},
        .run = run_comments,
    },
    {0},
};
