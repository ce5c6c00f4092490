#include "lead/forge/feedback.h"

#include <inttypes.h>

#include "base/text.h"
#include "git/git.h"
#include "lead/forge/api.h"

#define ACTIONS_PAGE "/actions/runs/"
#define LOG_ERROR_MARK "##[error]"
/* Matches the timestamp that begins each line of an Actions log, and the escape codes for colours. */
#define LOG_NOISE "^\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z ?|\\x1b\\[[\\d;?]*[A-Za-z]"

enum {
    MAX_LOG_BYTES = 16000,
    MAX_SUMMARY_BYTES = 8000,
};

static bool field_is_one_of(const Forge *forge, const json_t *json, const char *path,
                            const char *const *values)
{
    return g_strv_contains(values, forge_text(forge, json, path));
}

static void add_comment(const Forge *forge, const char *kind, const json_t *json, CodePlace place,
                        PullCommentList *comments)
{
    g_autoptr(GString) text = g_string_new(forge_text(forge, json, "body"));
    g_string_replace(text, "\r\n", "\n", 0);
    if (!*g_strstrip(text->str) || g_str_has_prefix(text->str, FORGE_COMMENT_MARK))
        return;
    *LIST_PUSH(forge->arena, comments) =
        (PullComment){arena_printf(forge->arena, "%s-%" PRId64, kind, forge_number(json, "id")),
                      forge_text(forge, json, "user.login"), arena_text(forge->arena, text->str), place};
}

/* A comment on a line that was removed, or has changed since, is about the file as a whole. */
static void add_line_comment(const Forge *forge, const json_t *json, PullCommentList *comments)
{
    CodePlace place = {.file = forge_text(forge, json, "path")};
    int64_t first = forge_number(json, "start_line");
    if (!field_is_one_of(forge, json, "side", GIT_WORDS("LEFT")))
        place.line = MAX(forge_number(json, forge->kind == FORGE_GITEA ? "position" : "line"), 0);
    if (first > 0 && first < place.line && !field_is_one_of(forge, json, "start_side", GIT_WORDS("LEFT")))
        place = (CodePlace){place.file, first, place.line};
    size_t count = comments->len;
    if (!json_is_object(json_at(json, "resolver")))
        add_comment(forge, "line", json, *place.file ? place : (CodePlace){0}, comments);
    const char *hunk = forge_text(forge, json, "diff_hunk");
    if (comments->len > count && !place.line && *hunk)
        comments->items[count].text =
            arena_printf(forge->arena, "%s\n\nThe comment is on the last line of this earlier diff:\n%s",
                         comments->items[count].text, text_tail(hunk, LIMIT_LINE_BYTES));
}

static bool is_pending_or_dismissed(const Forge *forge, const json_t *review)
{
    return json_is_true(json_at(review, "dismissed")) ||
           field_is_one_of(forge, review, "state", GIT_WORDS("PENDING", "DISMISSED"));
}

/* GitHub has one list of a request's comments on lines, and Gitea a list for each review. */
static bool add_line_comments(const Forge *forge, const char *pull, const json_t *reviews,
                              PullCommentList *comments, GError **error)
{
    Arena *arena = forge->arena;
    g_autoptr(json_t) all = forge->kind == FORGE_GITHUB && json_array_size(reviews)
                                ? forge_list(forge, arena_printf(arena, "%s/comments", pull), NULL, error)
                                : json_array();
    JSON_EACH (review, reviews) {
        int64_t id = forge_number(review, "id");
        if (!all || is_pending_or_dismissed(forge, review))
            continue;
        const char *path = arena_printf(arena, "%s/reviews/%" PRId64 "/comments", pull, id);
        g_autoptr(json_t) lines = forge->kind == FORGE_GITEA && forge_number(review, "comments_count")
                                      ? forge_call(forge, "GET", path, NULL, error)
                                      : json_incref(all);
        if (!lines)
            return false;
        JSON_EACH (line, lines)
            if (forge_number(line, "pull_request_review_id") == id)
                add_line_comment(forge, line, comments);
    }
    return all != NULL;
}

bool pull_comments(const Forge *forge, int64_t number, PullCommentList *comments, GError **error)
{
    Arena *arena = forge->arena;
    const char *pull = arena_printf(arena, "pulls/%" PRId64, number);
    g_autoptr(json_t) general_comments =
        forge_list(forge, arena_printf(arena, "issues/%" PRId64 "/comments", number), NULL, error);
    g_autoptr(json_t) reviews =
        general_comments ? forge_list(forge, arena_printf(arena, "%s/reviews", pull), NULL, error) : NULL;
    *comments = (PullCommentList){0};
    JSON_EACH (comment, general_comments)
        add_comment(forge, "comment", comment, (CodePlace){0}, comments);
    JSON_EACH (review, reviews)
        if (!is_pending_or_dismissed(forge, review))
            add_comment(forge, "review", review, (CodePlace){0}, comments);
    return reviews && add_line_comments(forge, pull, reviews, comments, error);
}

static CheckState read_check_state(const Forge *forge, const json_t *json, const char *path)
{
    if (field_is_one_of(forge, json, path, GIT_WORDS("failure", "error", "timed_out")))
        return CHECK_FAILED;
    return field_is_one_of(forge, json, path, GIT_WORDS("success")) ? CHECK_PASSED : CHECK_UNDECIDED;
}

static PullCheck read_status(const Forge *forge, const json_t *json)
{
    PullCheck check = {forge_text(forge, json, "context"), forge_text(forge, json, "description"),
                       forge_text(forge, json, "target_url"),
                       .state =
                           read_check_state(forge, json, forge->kind == FORGE_GITEA ? "status" : "state")};
    if (*check.url == '/') {
        g_autofree char *url = g_uri_resolve_relative(forge->address, check.url, G_URI_FLAGS_ENCODED, NULL);
        check.url = url ? arena_text(forge->arena, url) : "";
    }
    /* Gitea's Actions report a cancelled job as a failure. */
    if (g_str_equal(check.summary, "Has been cancelled"))
        check.state = CHECK_UNDECIDED;
    return check;
}

static PullCheck read_check_run(const Forge *forge, const json_t *json)
{
    char *summary =
        arena_printf(forge->arena, "%s\n%s\n%s", forge_text(forge, json, "output.title"),
                     forge_text(forge, json, "output.summary"), forge_text(forge, json, "output.text"));
    return (PullCheck){forge_text(forge, json, "name"),
                       g_strstrip(summary),
                       forge_text(forge, json, "details_url"),
                       read_check_state(forge, json, "conclusion"),
                       forge_number(json, "id"),
                       field_is_one_of(forge, json, "app.slug", GIT_WORDS("github-actions"))};
}

/* Two workflows may each have a job with the same name. Only the worse result is kept. */
static void add_check(PullCheck check, PullCheckList *checks, Arena *arena)
{
    LIST_EACH (known, *checks)
        if (g_str_equal(known->name, check.name)) {
            *known = check.state > known->state ? check : *known;
            return;
        }
    *LIST_PUSH(arena, checks) = check;
}

bool pull_checks(const Forge *forge, const char *commit, PullCheckList *checks, bool *sees_all,
                 GError **error)
{
    Arena *arena = forge->arena;
    const char *path = arena_printf(arena, "commits/%s", forge_escape(forge, commit));
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) statuses = forge_list(forge, arena_printf(arena, "%s/status", path), "statuses", error);
    g_autoptr(json_t) runs =
        statuses && forge->kind == FORGE_GITHUB
            ? forge_list(forge, arena_printf(arena, "%s/check-runs", path), "check_runs", &cause)
            : NULL;
    *checks = (PullCheckList){0};
    *sees_all = !cause;
    JSON_EACH (status, statuses)
        add_check(read_status(forge, status), checks, arena);
    JSON_EACH (run, runs)
        add_check(read_check_run(forge, run), checks, arena);
    return statuses && (!cause || error_code(cause) == ERROR_FORBIDDEN || fail_with(error, &cause));
}

/* Returns the id of the run's job whose page has this path, or 0. */
static int64_t find_job_of_run(const Forge *forge, int64_t run, const char *page, GError **error)
{
    const char *path = arena_printf(forge->arena, "actions/runs/%" PRId64 "/jobs", run);
    g_autoptr(json_t) jobs = forge_list(forge, path, "jobs", error);
    JSON_EACH (job, jobs)
        if (g_str_has_suffix(forge_text(forge, job, "html_url"), page))
            return forge_number(job, "id");
    return 0;
}

/*
 * A status from Gitea's Actions gives only the job's web page, so the job's id is looked up through its run.
 * Only the repository's owner may list the runs. For anyone else, the number in the page's path is tried as
 * the run's id, which works in some versions of Gitea.
 */
static int64_t find_gitea_job(const Forge *forge, const char *commit, const char *page, GError **error)
{
    const char *path = arena_printf(forge->arena, "actions/runs?head_sha=%s", forge_escape(forge, commit));
    g_autoptr(json_t) runs = forge_list(forge, path, "workflow_runs", NULL);
    int64_t id = g_ascii_strtoll(page + strlen(ACTIONS_PAGE), NULL, 10);
    JSON_EACH (run, runs)
        if (g_str_has_suffix(forge_text(forge, run, "html_url"),
                             arena_printf(forge->arena, ACTIONS_PAGE "%" PRId64, id)))
            return find_job_of_run(forge, forge_number(run, "id"), page, error);
    return find_job_of_run(forge, id, page, error);
}

/* Returns NULL, and may set no error, if there is no log. */
static const char *download_log(const Forge *forge, const char *commit, const PullCheck *check,
                                GError **error)
{
    const char *page = forge->kind == FORGE_GITEA ? strstr(check->url, ACTIONS_PAGE) : NULL;
    int64_t job = page ? find_gitea_job(forge, commit, page, error) : check->is_actions_job ? check->run : 0;
    if (job)
        return forge_download(forge, arena_printf(forge->arena, "actions/jobs/%" PRId64 "/logs", job), error);
    /* A public repository's Actions show their logs to anyone. */
    return forge_download_public(forge, page ? arena_printf(forge->arena, "%s/logs", check->url) : check->url,
                                 "text/plain");
}

/* What follows the last error of an Actions job is only the job's clean-up. */
static const char *log_excerpt(const char *log, Arena *arena)
{
    const char *last_error = g_strrstr(log, LOG_ERROR_MARK);
    if (last_error)
        log = arena_copy(arena, log, (size_t)(last_error - log) + strcspn(last_error, "\n"));
    g_autoptr(GRegex) noise = g_regex_new(LOG_NOISE, G_REGEX_MULTILINE, 0, NULL);
    const char *tail = text_tail(log + text_bom_size(log, SIZE_MAX), (size_t)2 * MAX_LOG_BYTES);
    g_autofree char *plain = g_regex_replace_literal(noise, tail, -1, 0, "", 0, NULL);
    return text_tail(arena_take(arena, text_for_terminal(plain ? plain : tail)), MAX_LOG_BYTES);
}

static void add_annotations(const Forge *forge, int64_t run, GString *summary)
{
    const char *path = arena_printf(forge->arena, "check-runs/%" PRId64 "/annotations", run);
    g_autoptr(json_t) annotations = forge_list(forge, path, NULL, NULL);
    JSON_EACH (annotation, annotations)
        if (field_is_one_of(forge, annotation, "annotation_level", GIT_WORDS("failure")))
            g_string_append_printf(summary, "\n%s:%" PRId64 ": %s", forge_text(forge, annotation, "path"),
                                   forge_number(annotation, "start_line"),
                                   forge_text(forge, annotation, "message"));
}

const char *pull_check_report(const Forge *forge, const char *commit, const PullCheck *check, GError **error)
{
    Arena *arena = forge->arena;
    g_autoptr(GError) cause = NULL;
    const char *log = download_log(forge, commit, check, &cause);
    if (!log && cause && error_code(cause) == ERROR_UNREACHABLE && error) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    g_autofree char *name = text_for_line(check->name);
    g_autoptr(GString) summary = g_string_new(NULL);
    g_string_printf(summary, "The check %s has failed.\n%s", name, check->summary);
    if (check->run)
        add_annotations(forge, check->run, summary);
    if (*check->url)
        g_string_append_printf(summary, "\nIts page: %s", check->url);
    g_autofree char *start = text_clip(summary->str, MAX_SUMMARY_BYTES);
    return log ? arena_printf(arena, "%s\n\nThe end of its log:\n%s", start, log_excerpt(log, arena))
               : arena_printf(arena, "%s\n\nIts log could not be fetched, so reproduce the failure yourself.",
                              start);
}
