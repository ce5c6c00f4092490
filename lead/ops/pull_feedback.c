#include "lead/ops/pull_feedback.h"

#include <inttypes.h>

#include "base/text.h"
#include "lead/forge/api.h"
#include "lead/forge/feedback.h"
#include "lead/ops/comment.h"

enum {
    MAX_NAME_BYTES = 200,
};

const char *pull_feedback_key(const TeamPull *team_pull, const char *id)
{
    return arena_printf(team_pull->lead->arena, "pull %" PRId64 " %s", team_pull->state.id, id);
}

bool pull_feedback_known(const TeamPull *team_pull, CommentList *known, GError **error)
{
    const char *prefix = pull_feedback_key(team_pull, "");
    CommentList all;
    *known = (CommentList){0};
    if (!lead_list_comments(team_pull->lead, true, &all, error))
        return false;
    LIST_EACH (comment, all)
        if (comment->given.key && g_str_has_prefix(comment->given.key, prefix))
            *LIST_PUSH(team_pull->lead->arena, known) = *comment;
    return true;
}

static const char *short_name(const char *name, Arena *arena)
{
    g_autofree char *line = text_for_line(name);
    return arena_take(arena, text_clip(line, MAX_NAME_BYTES));
}

static bool add_comments(const TeamPull *team_pull, GHashTable *seen, NewCommentList *fresh, GError **error)
{
    Arena *arena = team_pull->lead->arena;
    PullCommentList comments;
    if (!pull_comments(&team_pull->forge, team_pull->state.number, &comments, error))
        return false;
    g_autoptr(GHashTable) can_write_by_author = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (comment, comments) {
        const char *key = pull_feedback_key(team_pull, comment->id),
                   *author = short_name(comment->author, arena);
        bool can_write = g_hash_table_lookup(can_write_by_author, author) != NULL;
        if (g_hash_table_contains(seen, key))
            continue;
        if (!g_hash_table_contains(can_write_by_author, author) &&
            !forge_user_can_write(&team_pull->forge, comment->author, &can_write, error))
            return false;
        g_hash_table_insert(can_write_by_author, (void *)author, GINT_TO_POINTER(can_write));
        if (can_write)
            *LIST_PUSH(arena, fresh) = (NewComment){
                strlen(comment->place.file ? comment->place.file : "") <= LIMIT_LINE_BYTES ? comment->place
                                                                                           : (CodePlace){0},
                arena_take(arena, text_clip(comment->text, LIMIT_COMMENT_BYTES)),
                arena_printf(arena, "%s, on the pull request", author), key};
        else if (g_hash_table_add(seen, g_strdup(key)) && g_hash_table_add(seen, g_strdup(author)))
            lead_note(team_pull->lead, "ignoring the comments of %s, who is not known to have write access",
                      author);
    }
    return true;
}

/*
 * A check's key ends with its name, a newline and the commit. No name contains a newline, so a prefix that
 * ends with one matches a single check.
 */
static int count_fixes(const TeamPull *team_pull, CommentList known, const char *key_prefix)
{
    int count = 0;
    LIST_EACH (comment, known)
        count +=
            comment->id > team_pull->state.counted_after && g_str_has_prefix(comment->given.key, key_prefix);
    return count;
}

static bool add_checks(const TeamPull *team_pull, CommentList known, GHashTable *seen, PullFeedback *feedback,
                       GError **error)
{
    Arena *arena = team_pull->lead->arena;
    PullCheckList checks;
    bool sees_all, has_failure = false;
    if (!pull_checks(&team_pull->forge, team_pull->pull.commit, &checks, &sees_all, error))
        return false;
    if (!sees_all && g_hash_table_add(seen, g_strdup("check runs")))
        lead_note(team_pull->lead, "the token may not read check runs, so only commit statuses are followed");
    int fixes = count_fixes(team_pull, known, pull_feedback_key(team_pull, "check ")), successful_fixes = 0;
    LIST_EACH (check, checks) {
        const char *name = short_name(check->name, arena);
        const char *check_prefix = pull_feedback_key(team_pull, arena_printf(arena, "check %s\n", name));
        const char *key = arena_printf(arena, "%s%s", check_prefix, team_pull->pull.commit);
        has_failure |= check->state == CHECK_FAILED;
        successful_fixes += check->state == CHECK_PASSED ? count_fixes(team_pull, known, check_prefix) : 0;
        if (check->state != CHECK_FAILED || g_hash_table_contains(seen, key))
            continue;
        if (count_fixes(team_pull, known, check_prefix) >= MAX_FIXES) {
            *LIST_PUSH(arena, &feedback->exhausted) = name;
            continue;
        }
        /* A log that is out of reach is waited for only once, so that it cannot hold up the fix for ever. */
        bool is_first_try = g_hash_table_add(seen, g_strconcat("log of ", key, NULL));
        const char *report =
            pull_check_report(&team_pull->forge, team_pull->pull.commit, check, is_first_try ? error : NULL);
        if (!report)
            return false;
        *LIST_PUSH(arena, &feedback->fresh) =
            (NewComment){.text = report, .source = "a failed check of the pull request", .key = key};
    }
    feedback->has_recovered = fixes && successful_fixes >= fixes && !has_failure;
    return true;
}

bool pull_feedback_read(const TeamPull *team_pull, CommentList known, bool with_checks, GHashTable *seen,
                        PullFeedback *feedback, GError **error)
{
    *feedback = (PullFeedback){0};
    LIST_EACH (comment, known)
        g_hash_table_add(seen, g_strdup(comment->given.key));
    return add_comments(team_pull, seen, &feedback->fresh, error) &&
           (!with_checks || add_checks(team_pull, known, seen, feedback, error));
}
