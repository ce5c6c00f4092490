#include "lead/forge/issues.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/text_list.h"
#include "client/builtin.h"
#include "git/commit_message.h"
#include "lead/forge/api.h"

#define HISTORY_QUERY                                                                                        \
    "query($id: ID!) { node(id: $id) { ... on Issue { body createdAt lastEditedAt "                          \
    "userContentEdits(first: 100) { nodes { editedAt deletedAt diff } } } } }"
#define RELABEL_ADVICE "; read it, then remove the label and add it again"
#define APPROVING_REACTION "rocket"

enum {
    MAX_TITLE_BYTES = 200,
    MAX_BODY_BYTES = 32768,
    MARK_CHARS = 16,
};

/* The names that a forge uses for the list of an issue's events, and for the events' types and fields. */
typedef struct {
    const char *list, *type, *actor;
    const char *labelled, *added; /* the type of event, and a field that is empty if the label was removed */
    const char *renamed, *old_title;
} EventFields;

static const EventFields EVENT_FIELDS[] = {
    [FORGE_GITEA] = {"timeline", "type", "user.login", "label", "body", "change_title", "old_title"},
    [FORGE_GITHUB] = {"events", "event", "actor.login", "labeled", "event", "renamed", "rename.from"},
};

/* What an issue's events say. Times are in seconds. */
typedef struct {
    int64_t labelled_at;   /* by someone with write access; 0 if it never was */
    bool hides_edits;      /* the forge does not say when the text was edited */
    const char *old_title; /* the title at `labelled_at`, if the issue has been renamed since */
} Timeline;

static int64_t parse_time(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return time ? g_date_time_to_unix(time) : 0;
}

static int64_t read_time_field(const Forge *forge, const json_t *reply, const char *path)
{
    return parse_time(forge_text(forge, reply, path));
}

static bool has_label(const Forge *forge, const json_t *issue, const char *label)
{
    const json_t *labels = json_at(issue, "labels");
    for (size_t i = 0; i < json_array_size(labels); i++)
        if (!g_ascii_strcasecmp(forge_text(forge, json_array_get(labels, i), "name"), label))
            return true;
    return false;
}

/* With no `label`, any label that the issue still has counts. */
static bool read_timeline(const Forge *forge, const json_t *issue, const char *label, Timeline *timeline,
                          GError **error)
{
    const EventFields *fields = &EVENT_FIELDS[forge->kind];
    const char *path =
        arena_printf(forge->arena, "issues/%" PRId64 "/%s", forge_number(issue, "number"), fields->list);
    g_autoptr(json_t) events = forge_list(forge, path, NULL, error);
    *timeline = (Timeline){0};
    for (size_t i = json_array_size(events); i-- && !timeline->labelled_at;) {
        const json_t *event = json_array_get(events, i);
        const char *type = forge_text(forge, event, fields->type),
                   *name = forge_text(forge, event, "label.name");
        int64_t at = read_time_field(forge, event, "created_at");
        if (g_str_equal(type, fields->renamed))
            timeline->old_title = forge_text(forge, event, fields->old_title);
        if (!g_str_equal(type, fields->labelled) || !*forge_text(forge, event, fields->added) ||
            (label ? g_ascii_strcasecmp(name, label) != 0 : !has_label(forge, issue, name)))
            continue;
        bool can_write;
        if (!forge_user_can_write(forge, forge_text(forge, event, fields->actor), &can_write, error))
            return false;
        timeline->labelled_at = can_write ? at : 0;
        /* An approval that was taken back is not revived when someone else adds the label again. */
        if (label)
            break;
    }
    return events != NULL;
}

/*
 * Returns when the issue's text was last edited, 0 if it never was, or -1 if that is unknown. Gitea's API
 * does not list edits. The issue's web page lists them, newest first, but accepts no token, so this works
 * only for public repositories.
 */
static int64_t find_last_gitea_edit(const Forge *forge, const json_t *issue)
{
    const char *url = arena_printf(forge->arena, "%s/%s/issues/%" PRId64 "/content-history/list?comment_id=0",
                                   forge->address, forge->project, forge_number(issue, "number"));
    const char *text = forge_download_public(forge, url, "application/json");
    g_autoptr(json_t) reply = text ? json_parse(text, strlen(text), NULL) : NULL;
    const json_t *versions = json_object_get(reply, "results"), *count = json_at(issue, "content_version");
    if (!versions)
        return json_is_integer(count) && !json_integer_value(count) ? 0 : -1;
    if (json_array_size(versions) < 2)
        return 0;
    TextList times = text_list_matches(forge->arena, " datetime=\"([^\"]+)\"", 0,
                                       forge_text(forge, json_array_get(versions, 0), "name"));
    int64_t at = times.len ? parse_time(times.items[times.len - 1]) : 0;
    return at ? at : -1;
}

/* A reaction does not change `updated_at`, so a later one shows that a writer has seen the present text. */
static bool check_reactions(const Forge *forge, const json_t *issue, int64_t changed_at, bool *is_approved,
                            GError **error)
{
    const char *path =
        arena_printf(forge->arena, "issues/%" PRId64 "/reactions", forge_number(issue, "number"));
    g_autoptr(json_t) reactions = forge_list(forge, path, NULL, error);
    JSON_EACH (reaction, reactions)
        if (!*is_approved && g_str_equal(forge_text(forge, reaction, "content"), APPROVING_REACTION) &&
            read_time_field(forge, reaction, "created_at") > changed_at &&
            !forge_user_can_write(forge, forge_text(forge, reaction, "user.login"), is_approved, error))
            return false;
    return reactions != NULL;
}

/*
 * Sets `body` to NULL if the text may have changed since the issue was labelled. If the time of the last edit
 * is unknown, `updated_at` is used. The labelling itself sets that time, up to a second later, and so hides
 * an edit that follows at once. That is harmless only if the author is a writer, who could label the new text
 * too.
 */
static bool find_gitea_body(const Forge *forge, const json_t *issue, Timeline *timeline, const char **body,
                            GError **error)
{
    int64_t edited_at = find_last_gitea_edit(forge, issue),
            changed_at = read_time_field(forge, issue, "updated_at");
    timeline->hides_edits = edited_at < 0;
    bool is_approved = !timeline->hides_edits && edited_at < timeline->labelled_at;
    if (timeline->hides_edits && changed_at) {
        if (changed_at <= timeline->labelled_at + 1 &&
            !forge_user_can_write(forge, forge_text(forge, issue, "user.login"), &is_approved, error))
            return false;
        if (!is_approved && !check_reactions(forge, issue, changed_at, &is_approved, error))
            return false;
    }
    *body = is_approved ? forge_text(forge, issue, "body") : NULL;
    return true;
}

/* Only GitHub's GraphQL API has the edits. They come newest first, and each `diff` is a whole text. */
static bool find_github_body(const Forge *forge, const json_t *issue, Timeline *timeline, const char **body,
                             GError **error)
{
    g_autoptr(json_t) query = json_pack("{ss s{ss}}", "query", HISTORY_QUERY, "variables", "id",
                                        forge_text(forge, issue, "node_id"));
    const char *path = g_str_has_suffix(forge_api_url(forge), "/v3") ? "/../graphql" : "/graphql";
    g_autoptr(json_t) reply = forge_call(forge, "POST", path, query, error);
    const json_t *history = json_at(reply, "data.node"), *edits = json_at(history, "userContentEdits.nodes");
    if (!reply)
        return false;
    if (!json_is_object(history))
        return fail(error, ERROR_UNREACHABLE, "%s did not give the edits of issue #%" PRId64, forge->address,
                    forge_number(issue, "number"));
    *body = NULL;
    if (read_time_field(forge, history, "lastEditedAt") < timeline->labelled_at) {
        *body = forge_text(forge, history, "body");
        return true;
    }
    for (size_t i = 0; i < json_array_size(edits); i++) {
        const json_t *edit = json_array_get(edits, i);
        int64_t at = read_time_field(forge, edit, "editedAt");
        if (at > timeline->labelled_at)
            continue;
        /* An edit in the same second as the labelling may have come before or after it. */
        bool is_first_text =
            i + 1 == json_array_size(edits) && at == read_time_field(forge, history, "createdAt");
        if ((at < timeline->labelled_at || is_first_text) && !read_time_field(forge, edit, "deletedAt"))
            *body = json_string_value(json_at(edit, "diff")) ? forge_text(forge, edit, "diff") : NULL;
        break;
    }
    return true;
}

/* HTML comments are dropped, because whoever labelled the issue did not see them. */
static const char *compose_goal(const Forge *forge, const Issue *issue, const char *body, GError **error)
{
    g_autoptr(GRegex) hidden_text =
        g_regex_new("<!--.*?(?:-->|\\z)|\\r", G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autofree char *visible = g_regex_replace_literal(hidden_text, body, -1, 0, "", 0, NULL);
    g_autofree char *whole = g_strdup_printf("%s\n\n%s", issue->title, visible ? g_strstrip(visible) : "");
    g_autofree char *clipped = text_clip(g_strchomp(whole), MAX_BODY_BYTES),
                    *quoted = text_quote(clipped, "> ");
    const char *values[] = {"number", arena_printf(forge->arena, "%" PRId64, issue->number),
                            "title",  issue->title,
                            "text",   quoted,
                            NULL};
    const char *goal = builtin_render("issues", "goal", values, forge->arena, error);
    return goal ? g_strchomp(arena_text(forge->arena, goal)) : NULL;
}

/* The events are read after the issue, so they include any change that its text already has. */
static bool read_issue(const Forge *forge, const json_t *reply, const char *label, Issue *issue,
                       GError **error)
{
    Timeline timeline;
    const char *current = forge_text(forge, reply, "body"), *body = current;
    if (!read_timeline(forge, reply, label, &timeline, error) ||
        (timeline.labelled_at && !(forge->kind == FORGE_GITHUB ? find_github_body : find_gitea_body)(
                                     forge, reply, &timeline, &body, error)))
        return false;
    const char *old_title = timeline.labelled_at ? timeline.old_title : NULL;
    /* The title becomes that of a commit and a pull request, which must close no other issue. */
    g_autofree char *title = text_for_line(
        without_closing_words(old_title ? old_title : forge_text(forge, reply, "title"), forge->arena));
    *issue = (Issue){forge_number(reply, "number"), forge_text(forge, reply, "html_url"),
                     arena_take(forge->arena, text_clip(title, MAX_TITLE_BYTES)),
                     .is_edited = old_title || g_strcmp0(body, current) != 0};
    const char *reason =
        label && !timeline.labelled_at ? "was not labelled by someone with write access" RELABEL_ADVICE
        : body                         ? NULL
        : timeline.hides_edits
            ? "may have changed since it was labelled, and the forge does not list the edits in a private "
              "repository; read it, then give it a new :" APPROVING_REACTION ": reaction"
            : "has changed since it was labelled, and the forge does not give its earlier "
              "text" RELABEL_ADVICE;
    if (reason)
        issue->skipped = arena_printf(forge->arena, "Issue #%" PRId64 " %s.", issue->number, reason);
    return reason || (issue->goal = compose_goal(forge, issue, body, error));
}

static bool is_pull_request(const json_t *issue)
{
    return json_is_object(json_at(issue, "pull_request"));
}

static int compare_numbers(const void *first, const void *second)
{
    int64_t a = ((const Issue *)first)->number, b = ((const Issue *)second)->number;
    return (a > b) - (a < b);
}

bool forge_issues_labelled(const Forge *forge, const char *label, IntList known, IssueList *issues,
                           GError **error)
{
    *issues = (IssueList){0};
    if (!*label || strchr(label, ','))
        return fail(error, ERROR_INVALID, "give one label, with no comma in it");
    const char *path = arena_printf(forge->arena, "issues?state=open&labels=%s%s", forge_escape(forge, label),
                                    forge->kind == FORGE_GITEA ? "&type=issues" : "");
    g_autoptr(json_t) replies = forge_list(forge, path, NULL, error);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    LIST_EACH (number, known)
        g_hash_table_add(seen, GSIZE_TO_POINTER(*number));
    for (size_t i = 0; i < json_array_size(replies); i++) {
        const json_t *reply = json_array_get(replies, i);
        /* Gitea lists every issue if the repository has no such label. */
        if (!is_pull_request(reply) && has_label(forge, reply, label) &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(forge_number(reply, "number"))) &&
            !read_issue(forge, reply, label, LIST_PUSH(forge->arena, issues), error))
            return false;
    }
    if (issues->len)
        qsort(issues->items, issues->len, sizeof *issues->items, compare_numbers);
    return replies != NULL;
}

bool forge_issue_get(const Forge *forge, int64_t number, Issue *issue, GError **error)
{
    g_autoptr(json_t) reply =
        forge_call(forge, "GET", arena_printf(forge->arena, "issues/%" PRId64, number), NULL, error);
    if (!reply) {
        g_prefix_error(error, "cannot get issue #%" PRId64 " of %s: ", number, forge->project);
        return false;
    }
    if (is_pull_request(reply))
        return fail(error, ERROR_INVALID, "#%" PRId64 " is a pull request, not an issue", number);
    if (!g_str_equal(forge_text(forge, reply, "state"), "open"))
        return fail(error, ERROR_CONFLICT, "issue #%" PRId64 " is closed; reopen it first", number);
    return read_issue(forge, reply, NULL, issue, error) &&
           (!issue->skipped || fail(error, ERROR_CONFLICT, "%s", issue->skipped));
}

bool forge_issue_comment_once(const Forge *forge, int64_t number, const char *key, const char *markdown,
                              GError **error)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    const char *mark = arena_printf(forge->arena, FORGE_COMMENT_MARK "%.*s -->", MARK_CHARS, digest);
    const char *text = arena_printf(forge->arena, "%s\n\n%s", mark, markdown);
    g_autoptr(json_t) comments =
        forge_list(forge, arena_printf(forge->arena, "issues/%" PRId64 "/comments", number), NULL, error);
    for (size_t i = 0; i < json_array_size(comments); i++) {
        const json_t *comment = json_array_get(comments, i);
        const char *body = forge_text(forge, comment, "body");
        /* A stranger's comment with the mark must not take the place of ours. */
        bool is_ours = g_str_equal(body, text);
        if (!is_ours && g_str_has_prefix(body, mark) &&
            !forge_user_can_write(forge, forge_text(forge, comment, "user.login"), &is_ours, error))
            return false;
        if (is_ours)
            return true;
    }
    return comments && forge_comment(forge, number, text, error);
}
