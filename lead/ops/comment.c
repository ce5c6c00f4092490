#include "lead/ops/comment.h"

#include "base/text.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/diff.h"
#include "lead/ops/team.h"
#include "schemas/codec/fields.h"

/* A column, as compilers print it after the line, is ignored. */
#define PLACE_PATTERN "^(.+?)(?::(\\d{1,9})(?:-(\\d{1,9})|:\\d+)?)?:?$"

bool lead_add_comment(Lead *lead, const NewComment *given, Comment *comment, GError **error)
{
    TeamView team;
    CommentAdd request = {.given = *given};
    if (!record_check(&COMMENT_ADD_TYPE, &request, error) || !lead_get_team(lead, &team, error))
        return false;
    Remark remark = {.place = given->place, .text = given->text};
    if (team.charter.code &&
        (!adopt_user_commits(lead, &team, error) || !lead_find_authors(lead, &team, &remark, error)))
        return false;
    if (remark.problem && !given->source)
        return fail(error, ERROR_NOT_FOUND, "%s", remark.problem);
    request.excerpt = remark.excerpt;
    request.work = remark.authors.len ? remark.authors.items[0] : 0;
    return ask_comment_add(lead, &request, comment, error);
}

bool lead_list_comments(Lead *lead, bool all, CommentList *comments, GError **error)
{
    *comments = (CommentList){0};
    return lead_collect(lead, OP_LIST_COMMENTS, &(ListComments){.all = all}, comments, error);
}

bool lead_waiting_comments(Lead *lead, IntList *ids, GError **error)
{
    CommentList waiting;
    if (!lead_list_comments(lead, false, &waiting, error))
        return false;
    LIST_EACH (comment, waiting)
        *LIST_PUSH(lead->arena, ids) = comment->id;
    return true;
}

bool lead_drop_comments(Lead *lead, IntList ids, GError **error)
{
    return ask_comment_drop(lead, &(CommentDrop){ids}, NULL, error);
}

bool lead_hand_out_comments(Lead *lead, IntList ids, const char *to, TeamView *team, GError **error)
{
    IntList waiting = {0};
    if (!lead_get_team(lead, team, error) || !lead_waiting_comments(lead, &waiting, error))
        return false;
    TeamResume request = {.comments = ids.len ? (IntList){0} : waiting, .to = to};
    LIST_EACH (id, ids)
        LIST_EACH (other, waiting)
            if (*id == *other)
                *LIST_PUSH(lead->arena, &request.comments) = *id;
    return !request.comments.len || lead_resume(lead, request, false, team, error);
}

bool lead_read_place(Lead *lead, const TeamView *team, const char *text, CodePlace *place, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple(PLACE_PATTERN, text, G_REGEX_RAW | G_REGEX_DOTALL, 0);
    /* The parts are the empty text before the match, and then its groups. */
    guint count = g_strv_length(parts);
    if (count < 2)
        return fail(error, ERROR_INVALID, "name a file, as in src/app.c:12");
    bool has_line = count > 2 && *parts[2], has_last_line = count > 3 && *parts[3];
    *place = (CodePlace){lead_path_from_top(lead, team, parts[1]),
                         has_line ? g_ascii_strtoll(parts[2], NULL, 10) : 0,
                         has_last_line ? g_ascii_strtoll(parts[3], NULL, 10) : 0};
    if (text_is_empty(place->file))
        return fail(error, ERROR_INVALID, "%s is not a file in the team's project", parts[1]);
    if (has_line && !place->line)
        return fail(error, ERROR_INVALID, "lines are counted from 1");
    return !has_last_line || place->last_line >= place->line ||
           fail(error, ERROR_INVALID, "the range %s-%s ends before it begins", parts[2], parts[3]);
}

static bool add_all_comments(Lead *lead, const TeamView *team, PairList comments, IntList *ids,
                             GError **error)
{
    LIST_EACH (pair, comments) {
        NewComment given = {.text = pair->value};
        Comment comment;
        if (!lead_read_place(lead, team, pair->name, &given.place, error) ||
            !lead_add_comment(lead, &given, &comment, error))
            return false;
        *LIST_PUSH(lead->arena, ids) = comment.id;
    }
    return ids->len ||
           fail(error, ERROR_INVALID, "give `comments`, such as {\"src/app.c:12\": \"Check for NULL\"}");
}

bool lead_comment_and_hand_out(Lead *lead, const CommentTool *request, CommentPage *page, GError **error)
{
    TeamView team;
    IntList ids = {0};
    *page = (CommentPage){0};
    if (!lead_get_team(lead, &team, error))
        return false;
    if (!add_all_comments(lead, &team, request->comments, &ids, error)) {
        /* The caller will send all the comments again, so those that were added are dropped. */
        lead_drop_comments(lead, ids, NULL);
        return false;
    }
    if (!lead_hand_out_comments(lead, ids, request->to, &team, error)) {
        g_prefix_error(error, "the comments are kept until the user runs `lead resume --team %s`: ",
                       team.team.spec.name);
        return false;
    }
    return lead_collect(lead, OP_LIST_COMMENTS, &(ListComments){ids.items[0] - 1, .all = true},
                        &page->comments, error);
}

char *place_describe(const CodePlace *place)
{
    if (!place->line)
        return g_strdup(place->file);
    return place->last_line > place->line ? g_strdup_printf("%s:%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT,
                                                            place->file, place->line, place->last_line)
                                          : g_strdup_printf("%s:%" G_GINT64_FORMAT, place->file, place->line);
}
